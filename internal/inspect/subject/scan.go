package subject

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/binfmt"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
)

// Inventory is what a subject holds.
type Inventory struct {
	*Subject
	Members    []*Member
	MachO      []*MachOMember
	MachOStore dyld.Store
	Bundles    []*Bundle
	// Links lists the names of the symbolic links.
	Links []string
	// Damaged holds the errors of recorded files that do not parse, by name.
	Damaged map[string]error

	root *vfs.Root // in which the subject is at home
	home string
}

// MachOMember is a program, dylib or bundle of a subject.
type MachOMember struct {
	Name string
	*dyld.Object
	Mode    fs.FileMode
	Outside bool
}

// Member is an ELF program or library of a subject.
type Member struct {
	Name string // in the subject's FS
	*ldso.Object
	Arch   *arch.Arch
	Mode   fs.FileMode
	Secure bool
	// Outside marks a link to a file that is not part of the subject.
	Outside bool
}

// Scan finds and parses the subject's binaries and records.
func (s *Subject) Scan(ctx context.Context, store *ldso.Store) (*Inventory, error) {
	inv := &Inventory{Subject: s, root: vfs.NewRoot(s.FS), home: "/", Damaged: map[string]error{}}
	if s.Dir != "" {
		inv.root, inv.home = vfs.NewRoot(vfs.Host), s.Dir
	}
	names, err := inv.list(ctx)
	if err != nil {
		return nil, err
	}
	if err := inv.readRecords(names); err != nil {
		return nil, err
	}
	results, err := parallel.Map(ctx, names, func(name string) (parsed, error) { return inv.parse(name, store), nil })
	for i, result := range results {
		if bundle, _ := inv.Recorded(names[i]); result.err != nil && (bundle == nil || !bundle.Whole) {
			return nil, fmt.Errorf("%s: %w", s.Locate(names[i]), vfs.Cause(result.err))
		}
		switch {
		case result.err != nil:
			inv.Damaged[names[i]] = result.err
		case result.elf != nil:
			inv.Members = append(inv.Members, result.elf)
		case result.macho != nil:
			inv.MachO = append(inv.MachO, result.macho)
		}
	}
	return inv, err
}

func (inv *Inventory) list(ctx context.Context) (names []string, err error) {
	if inv.Files != nil {
		return slices.Sorted(maps.Keys(inv.Files)), nil
	}
	err = fs.WalkDir(inv.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", inv.Locate(name), vfs.Cause(err))
		case entry.IsDir() && slices.Contains([]string{"/proc", "/sys", "/dev"}, path.Join(inv.home, name)):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			names, inv.Links = append(names, name), append(inv.Links, name)
		case entry.Type().IsRegular():
			names = append(names, name)
		}
		return context.Cause(ctx)
	})
	return names, err
}

// parsed is one file. All its fields are nil if that is no program or library.
type parsed struct {
	elf   *Member
	macho *MachOMember
	err   error
}

func (inv *Inventory) parse(name string, store *ldso.Store) parsed {
	at := path.Join(inv.home, name)
	entry, err := inv.root.Resolve(at)
	if err != nil || !entry.Info.Mode().IsRegular() {
		return parsed{} // a broken link is judged on the target
	}
	outside := !vfs.Contains(inv.home, entry.Path)
	if entry.Path != at && !outside && inv.Files == nil {
		return parsed{} // it is checked under its own name
	}
	// In a bundle, what is for another system was shipped as data.
	bundle, _ := inv.Recorded(name)
	isData := func(os, arch string) bool {
		return bundle != nil && inv.Files == nil && (bundle.OS != os || arch != "" && bundle.Arch != arch)
	}
	switch format, err := binfmt.Sniff(inv.root, entry); {
	case format == binfmt.Other, format == binfmt.MachO && isData("darwin", ""):
		return parsed{err: err}
	case format == binfmt.MachO:
		object, err := inv.MachOStore.Get(inv.root, entry)
		if errors.Is(err, machofile.ErrFatArchive) || err == nil && !object.IsDynamic() && !object.IsProgram() {
			return parsed{}
		}
		return parsed{macho: &MachOMember{name, object, entry.Info.Mode(), outside}, err: err}
	}
	object, err := store.Get(inv.root, entry)
	if err != nil {
		return parsed{err: err}
	}
	m := &Member{Name: name, Object: object, Arch: arch.Of(&object.Header), Mode: entry.Info.Mode(), Outside: outside}
	if m.Arch == nil || object.Kind == elffile.Inert || isData("linux", m.Arch.Name) {
		return parsed{}
	}
	m.Secure = object.Kind == elffile.Program && vfs.IsPrivileged(entry)
	return parsed{elf: m}
}

// Count returns how many programs and libraries the subject holds.
func (inv *Inventory) Count() (programs, libraries int) {
	for _, m := range inv.Members {
		if m.Kind == elffile.Library {
			libraries++
		}
	}
	for _, m := range inv.MachO {
		if !m.IsProgram() {
			libraries++
		}
	}
	return len(inv.Members) + len(inv.MachO) - libraries, libraries
}

// Architectures lists those of the members.
func (inv *Inventory) Architectures() []*arch.Arch {
	return slices.DeleteFunc(slices.Clone(arch.All()), func(a *arch.Arch) bool {
		return !slices.ContainsFunc(inv.Members, func(m *Member) bool { return m.Arch == a })
	})
}
