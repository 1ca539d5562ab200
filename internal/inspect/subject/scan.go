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
	"github.com/bundle/bundle/manifest"
)

// Inventory is what a subject holds.
type Inventory struct {
	*Subject
	Members []*Member
	Bundles []*Bundle
	// Links lists the names of the symbolic links.
	Links []string
	// Damaged holds the errors of recorded files that do not parse, by name.
	Damaged map[string]error

	skipped []Skipped
	// containers lists the files that are named like archives.
	containers []string

	root *vfs.Root // in which the subject is at home
	home string
	// The stores hold the parsed files.
	elfStore   *ldso.Store
	machoStore dyld.Store
}

// Member is a program or library of a subject. One of ELF and MachO is set.
type Member struct {
	Name  string // in the subject's FS
	ELF   *ldso.Object
	MachO *dyld.Object
	Arch  *arch.Arch // nil for Mach-O, where each slice has its own
	Mode  fs.FileMode
	// Privileged marks a program that is setuid or setgid, or has capabilities.
	Privileged bool
	// Outside marks a link to a file that is not part of the subject.
	Outside bool
	// Portable is set in a tree that carries its glibc. Fallback marks the files
	// there that are used only where the host's do not serve.
	Portable *Portable
	Fallback bool
}

// IsProgram reports whether the member is one, static or not.
func (m *Member) IsProgram() bool {
	if m.MachO != nil {
		return m.MachO.IsProgram()
	}
	return m.ELF.Kind != elffile.Library
}

// scan finds and parses the subject's binaries and records.
func (s *Subject) scan(ctx context.Context, store *ldso.Store) (*Inventory, error) {
	inv := &Inventory{Subject: s, root: vfs.NewRoot(s.FS), home: "/", Damaged: map[string]error{}, elfStore: store}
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
	type parsed struct {
		member *Member
		err    error
	}
	results, err := parallel.Map(ctx, names, func(name string) (result parsed, _ error) {
		result.member, result.err = inv.parse(name)
		return result, nil
	})
	for i, result := range results {
		switch bundle, _ := inv.Recorded(names[i]); {
		case result.err != nil && (bundle == nil || !bundle.Whole):
			inv.skip(names[i], result.err)
		case result.err != nil:
			inv.Damaged[names[i]] = result.err
		case result.member != nil:
			inv.Members = append(inv.Members, result.member)
		}
	}
	inv.findPortable()
	return inv, err
}

func (inv *Inventory) list(ctx context.Context) (names []string, err error) {
	if inv.Files != nil {
		return slices.Sorted(maps.Keys(inv.Files)), nil
	}
	err = fs.WalkDir(inv.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return fmt.Errorf("%s: %w", inv.Locate(name), vfs.Cause(err))
		case err != nil:
			inv.skip(name, err)
		case entry.IsDir() && slices.Contains([]string{"/proc", "/sys", "/dev"}, path.Join(inv.home, name)):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			names, inv.Links = append(names, name), append(inv.Links, name)
		case entry.Type().IsRegular():
			names = append(names, name)
			if isNamedLikeContainer(name) {
				inv.containers = append(inv.containers, name)
			}
		}
		return context.Cause(ctx)
	})
	return names, err
}

// parse returns nil for a file that is no program or library.
func (inv *Inventory) parse(name string) (*Member, error) {
	at := path.Join(inv.home, name)
	entry, err := inv.root.Resolve(at)
	if err != nil || !entry.Info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // a broken link is judged on the target
	}
	m := &Member{Name: name, Mode: entry.Info.Mode(), Outside: !vfs.Contains(inv.home, entry.Path)}
	if entry.Path != at && !m.Outside && inv.Files == nil {
		return nil, nil // it is checked under its own name
	}
	// In a bundle, what is for another system was shipped as data.
	bundle, recorded := inv.Recorded(name)
	if recorded != nil && recorded.Role == manifest.RoleForeign && inv.Files == nil {
		return nil, nil
	}
	isData := func(os, arch string) bool {
		return bundle != nil && inv.Files == nil && (bundle.OS != os || arch != "" && bundle.Arch != arch)
	}
	switch format, err := binfmt.Sniff(inv.root, entry); {
	case format == binfmt.Other, format == binfmt.MachO && isData("darwin", ""):
		return nil, err
	case format == binfmt.MachO:
		m.MachO, err = inv.machoStore.Get(inv.root, entry)
		if errors.Is(err, machofile.ErrFatArchive) || err == nil && !m.MachO.IsDynamic() && !m.IsProgram() {
			return nil, nil
		}
		return m, err
	}
	if m.ELF, err = inv.elfStore.Get(inv.root, entry); err != nil {
		return nil, err
	}
	if m.ELF.ABIVersion == appImageMark {
		return nil, errAppImage
	}
	m.Arch = arch.Of(&m.ELF.Header)
	if m.Arch == nil || m.ELF.Kind == elffile.Inert || isData("linux", m.Arch.Name) {
		return nil, nil
	}
	m.Privileged = m.ELF.Kind == elffile.Program && vfs.IsPrivileged(entry)
	return m, nil
}

// has reports whether there is a member of an architecture, or for nil a Mach-O one.
func (inv *Inventory) has(a *arch.Arch) bool {
	return slices.ContainsFunc(inv.Members, func(m *Member) bool { return m.Arch == a })
}
