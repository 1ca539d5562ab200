package subject

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/arch"
	"github.com/bundle/bundle/internal/elffile"
	"github.com/bundle/bundle/internal/loader"
	"github.com/bundle/bundle/internal/parallel"
	"github.com/bundle/bundle/internal/vfs"
	"github.com/bundle/bundle/manifest"
)

const maxRecordSize = 256 << 20

// Inventory is what a subject holds.
type Inventory struct {
	*Subject
	Members []*Member
	Bundles []*Bundle
	// Links lists the names of the symbolic links.
	Links []string
	// Damaged holds the errors of recorded files that do not parse, by name.
	Damaged map[string]error

	root *vfs.Root // in which the subject is at home
	home string
}

// Member is a program or library of a subject.
type Member struct {
	Name string // in the subject's FS
	*loader.Object
	Arch   *arch.Arch
	Mode   fs.FileMode
	Secure bool
	// Outside marks a link to a file that is not part of the subject.
	Outside bool
}

// Bundle is a record, with the directory that it describes.
type Bundle struct {
	*manifest.Record
	Dir string
	// Whole is set if all of the bundle lies in the subject. Dir is then a name
	// in the subject's FS, and otherwise a path of this machine.
	Whole bool

	files     map[string]*manifest.File
	libraries map[string]*manifest.Library
	vendored  map[string]bool
}

// IsVendored reports whether a file of the bundle is someone else's library.
func (b *Bundle) IsVendored(file string) bool { return b.vendored[file] }

// HasPlugins reports whether the record lists plugins that a file of the bundle loads.
func (b *Bundle) HasPlugins(file string) bool {
	return slices.ContainsFunc(b.Plugins, func(p manifest.Plugin) bool { return p.Host == file })
}

// Library returns the decision about a soname, or nil.
func (b *Bundle) Library(soname string) *manifest.Library { return b.libraries[soname] }

// Scan finds and parses the subject's binaries and records.
func (s *Subject) Scan(ctx context.Context, store *loader.Store) (*Inventory, error) {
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
	type parsed struct {
		member *Member
		err    error
	}
	results, err := parallel.Map(ctx, names, func(name string) (parsed, error) {
		member, err := inv.parse(name, store)
		return parsed{member, err}, nil
	})
	for i, result := range results {
		if bundle, _ := inv.Recorded(names[i]); result.err != nil && (bundle == nil || !bundle.Whole) {
			return nil, fmt.Errorf("%s: %w", s.Locate(names[i]), vfs.Cause(result.err))
		}
		if result.err != nil {
			inv.Damaged[names[i]] = result.err
		} else if result.member != nil {
			inv.Members = append(inv.Members, result.member)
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

// parse returns nil for a file that is no program or library of Linux.
func (inv *Inventory) parse(name string, store *loader.Store) (*Member, error) {
	at := path.Join(inv.home, name)
	entry, err := inv.root.Resolve(at)
	if err != nil || !entry.Info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // a broken link is judged on the target
	}
	outside := !vfs.Contains(inv.home, entry.Path)
	if entry.Path != at && !outside && inv.Files == nil {
		return nil, nil // it is checked under its own name
	}
	object, err := store.Get(inv.root, entry)
	switch {
	case errors.Is(err, elffile.ErrNotELF) && inv.Files == nil:
		return nil, nil
	case err != nil:
		return nil, err
	}
	m := &Member{Name: name, Object: object, Arch: arch.Of(&object.Header), Mode: entry.Info.Mode(), Outside: outside}
	if m.Arch == nil || object.Kind == elffile.Inert {
		return nil, nil
	}
	if bundle, _ := inv.Recorded(name); bundle != nil && bundle.Arch != m.Arch.Name && inv.Files == nil {
		return nil, nil // it was shipped as data
	}
	m.Secure = object.Kind == elffile.Program && vfs.IsPrivileged(entry)
	return m, nil
}

func (inv *Inventory) readRecords(names []string) error {
	dirs := map[string]bool{inv.home: true}
	for _, name := range names {
		if inv.Files != nil {
			dirs[path.Dir(inv.root.Real("/"+name))] = true
		} else if dir, ok := strings.CutSuffix("/"+path.Dir(name), "/"+manifest.RecordDir); ok {
			if err := inv.readRecord(path.Join(inv.home, name), path.Join(".", dir), true); err != nil {
				return err
			}
		}
	}
	if inv.Dir == "" {
		return nil
	}
	// A file or directory inside a bundle is judged by that bundle's record.
	tried := map[string]bool{inv.home: inv.Files == nil}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		for ; dir != "/"; dir = path.Dir(dir) {
			if tried[dir] {
				continue
			}
			tried[dir] = true
			for _, entry := range inv.root.ReadDir(path.Join(dir, manifest.RecordDir)) {
				if err := inv.readRecord(path.Join(dir, manifest.RecordDir, entry.Name()), dir, false); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (inv *Inventory) readRecord(file, dir string, whole bool) error {
	if path.Ext(file) != ".json" {
		return nil
	}
	var record *manifest.Record
	data, err := inv.root.ReadFile(file, maxRecordSize)
	if err == nil {
		record, err = manifest.ParseRecord(data)
	}
	switch {
	case errors.Is(err, manifest.ErrNotRecord):
		return nil
	case err != nil && whole:
		name, _ := vfs.Within(inv.home, file)
		return fmt.Errorf("%s: %w", inv.Locate(name), err)
	case err != nil:
		return fmt.Errorf("%s: %w", file, err)
	}
	bundle := &Bundle{Record: record, Dir: dir, Whole: whole, files: map[string]*manifest.File{}, libraries: map[string]*manifest.Library{}, vendored: map[string]bool{}}
	for i, library := range record.Libraries {
		bundle.vendored[library.Path] = library.Class == manifest.Vendored
		if bundle.libraries[library.Soname] == nil || !library.Class.IsShipped() {
			bundle.libraries[library.Soname] = &record.Libraries[i]
		}
	}
	for i := range record.Files {
		bundle.files[record.Files[i].Path] = &record.Files[i]
	}
	inv.Bundles = append(inv.Bundles, bundle)
	return nil
}

// Recorded returns the bundle that a file belongs to and its entry there, or nil.
func (inv *Inventory) Recorded(name string) (*Bundle, *manifest.File) {
	for _, b := range inv.Bundles {
		at := name
		if !b.Whole {
			at = inv.root.Real(path.Join(inv.home, name))
		}
		if inner, ok := vfs.Within(b.Dir, at); ok && b.files[inner] != nil {
			return b, b.files[inner]
		}
	}
	return nil, nil
}

// NameOf returns the subject's name for a file of a bundle. It starts with ".."
// if the file lies outside the subject.
func (inv *Inventory) NameOf(b *Bundle, file string) string {
	if b.Whole {
		return path.Join(b.Dir, file)
	}
	return vfs.Relative(inv.home, path.Join(b.Dir, file))
}

// Count returns how many programs and libraries the subject holds.
func (inv *Inventory) Count() (programs, libraries int) {
	for _, m := range inv.Members {
		if m.Kind == elffile.Library {
			libraries++
		}
	}
	return len(inv.Members) - libraries, libraries
}

// Architectures lists those of the members.
func (inv *Inventory) Architectures() []*arch.Arch {
	return slices.DeleteFunc(slices.Clone(arch.All()), func(a *arch.Arch) bool {
		return !slices.ContainsFunc(inv.Members, func(m *Member) bool { return m.Arch == a })
	})
}
