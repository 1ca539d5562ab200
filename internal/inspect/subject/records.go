package subject

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

const maxRecordSize = 256 << 20

// ReadRecord reads and parses a bundle's record.
func ReadRecord(root *vfs.Root, file string) (*manifest.Record, error) {
	data, err := root.ReadFile(file, maxRecordSize)
	if err != nil {
		return nil, err
	}
	return manifest.ParseRecord(data)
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
	record, err := ReadRecord(inv.root, file)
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
