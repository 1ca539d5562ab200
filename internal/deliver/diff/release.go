package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// A release is what is compared of one subject. Its paths start at the top of
// the bundle, so that a tarball and a package of one release agree.
type release struct {
	files     map[string]file
	libraries map[string]*library
	programs  map[string]bool
	// systems lists the architectures of the binaries.
	systems  []string
	report   *verify.Report
	metadata *pkgmeta.Package // of a package
	accept   []manifest.Acceptance
}

type file struct {
	size    int64
	mode    fs.FileMode
	content string // a digest, or a link's target
}

// A library is one that the release holds, or leaves to its target.
type library struct {
	manifest.Library
	// exports is set for a public library.
	exports []symbol
	// neededBy is a binary that needs a library which is not shipped.
	neededBy string
}

type symbol struct {
	name, version string
	hidden        bool // foo@V, to which no new link binds
}

func read(ctx context.Context, name string) (_ *release, err error) {
	set, err := subject.Open(ctx, []string{name})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, set.Close()) }()
	inventories, err := set.Scan(ctx, new(ldso.Store))
	if err != nil {
		return nil, err
	}
	if len(inventories) != 1 {
		return nil, fmt.Errorf("%s: diff takes one program, library, tree, archive, package or image on each side", name)
	}
	inventory := inventories[0]
	if len(inventory.Damaged) > 0 {
		return nil, fmt.Errorf("%s holds a damaged binary; `bundle verify` names it", name)
	}
	r := &release{files: map[string]file{}, libraries: map[string]*library{}, programs: map[string]bool{}, report: verify.NewReport(false)}
	if inventory.IsPackage() {
		r.metadata = &inventory.Archive.Package
	}
	pathOf := pathsOf(inventory)
	if err := r.readFiles(ctx, inventory, pathOf); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r.readLibraries(inventory, pathOf)
	if len(inventory.Members) == 0 {
		return r, nil
	}
	// Only the floors are taken from this report, and those depend on no target.
	if inventory.Dir != "" {
		r.report, err = verify.CheckPaths(ctx, []string{name}, verify.Options{})
	} else {
		r.report, err = verify.Check(ctx, inventory.FS, verify.Options{})
	}
	return r, err
}

// pathsOf returns a function from the subject's names to the release's paths.
func pathsOf(inventory *subject.Inventory) func(string) string {
	if inventory.Files != nil {
		return path.Base
	}
	top := "."
	entries, _ := fs.ReadDir(inventory.FS, ".")
	switch i := slices.IndexFunc(inventory.Bundles, func(b *subject.Bundle) bool { return b.Whole }); {
	case i >= 0:
		top = inventory.Bundles[i].Dir
	case inventory.IsPackage() || inventory.IsImage():
		top = "usr"
	case inventory.Archive != nil && len(entries) == 1 && entries[0].IsDir() && !slices.Contains(rules.BinaryDirs, entries[0].Name()):
		top = entries[0].Name()
	}
	return func(name string) string {
		if inner, ok := vfs.Within(top, name); ok {
			return inner
		}
		return "/" + name
	}
}

func (r *release) readFiles(ctx context.Context, inventory *subject.Inventory, pathOf func(string) string) error {
	add := func(name string, info fs.FileInfo) (err error) {
		f := file{size: info.Size(), mode: info.Mode()}
		if info.Mode()&fs.ModeSymlink != 0 {
			f.size = 0
			f.content, err = fs.ReadLink(inventory.FS, name)
		} else if info.Mode().IsRegular() {
			content := vfs.Content{Size: f.size, Open: func() (vfs.File, error) { return vfs.OpenAt(inventory.FS, name) }}
			f.content, err = content.SHA256(ctx)
		}
		r.files[pathOf(name)] = f
		return err
	}
	if inventory.Files != nil {
		for name := range inventory.Files {
			entry, err := vfs.NewRoot(inventory.FS).Resolve("/" + name)
			if err != nil {
				return err
			}
			return add(vfs.Name(entry.Path), entry.Info)
		}
	}
	return fs.WalkDir(inventory.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return add(name, info)
	})
}

// readLibraries takes what the binaries show, and adds what a record knows.
func (r *release) readLibraries(inventory *subject.Inventory, pathOf func(string) string) {
	needs := map[string]string{}
	for _, m := range inventory.Members {
		name, images := pathOf(m.Name), imagesOf(m)
		r.systems = append(r.systems, systemsOf(m)...)
		if m.IsProgram() {
			r.programs[name] = true
		}
		for _, image := range images {
			for _, needed := range image.Needed() {
				needs[needed] = cmp.Or(needs[needed], name)
			}
		}
		if m.IsProgram() || len(images) == 0 || m.Outside {
			continue
		}
		soname := cmp.Or(images[0].Soname(), path.Base(name))
		lib := &library{Library: manifest.Library{Soname: soname, Class: manifest.Own, Path: name}}
		if isPublic(inventory, m, name) {
			lib.exports = exportsOf(images[0])
		}
		if earlier := r.libraries[soname]; earlier == nil || earlier.exports == nil {
			r.libraries[soname] = lib
		}
	}
	for soname, by := range needs {
		if r.libraries[soname] == nil && !r.holdsFileNamed(soname) {
			r.libraries[soname] = &library{Library: manifest.Library{Soname: soname, Class: manifest.Declared}, neededBy: by}
		}
	}
	for _, bundle := range inventory.Bundles {
		r.accept = append(r.accept, bundle.Accept...)
		for _, recorded := range bundle.Libraries {
			lib := cmp.Or(r.libraries[recorded.Soname], new(library))
			if recorded.Class.IsShipped() || lib.Path == "" {
				lib.Library, r.libraries[recorded.Soname] = recorded, lib
			}
		}
	}
	slices.Sort(r.systems)
	r.systems = slices.Compact(r.systems)
}

// holdsFileNamed finds a library that is linked to by a name other than its soname.
func (r *release) holdsFileNamed(soname string) bool {
	for name := range r.files {
		if path.Base(name) == soname {
			return true
		}
	}
	return false
}

// isPublic reports whether others may link to a library. In a tree without a
// record that cannot be ruled out for one that lies at the top.
func isPublic(inventory *subject.Inventory, m *subject.Member, name string) bool {
	if bundle, _ := inventory.Recorded(m.Name); bundle != nil && inventory.Files == nil {
		return rules.IsPublicDir(path.Dir(name)) && !bundle.IsVendored(name)
	}
	return path.Dir(name) == "." || rules.IsLibraryDir(path.Dir(name))
}

func imagesOf(m *subject.Member) []load.Image {
	switch {
	case m.MachO != nil:
		return load.SlicesOf(m.MachO)
	case m.ELF.IsDynamic():
		return []load.Image{{ELF: m.ELF}}
	}
	return nil
}

func systemsOf(m *subject.Member) (systems []string) {
	if m.MachO == nil {
		return []string{"linux/" + m.Arch.Name}
	}
	for _, slice := range m.MachO.Slices {
		systems = append(systems, "macOS/"+string(slice.Arch))
	}
	return systems
}

// Linkers define these in some files and not in others, and nothing links to them.
var linkerSymbols = []string{"_init", "_fini", "_edata", "_end", "__bss_start"}

func exportsOf(image load.Image) []symbol {
	exports := []symbol{}
	if image.MachO != nil {
		for name := range image.MachO.Exports() {
			exports = append(exports, symbol{name: name})
		}
		return exports
	}
	for name, definition := range image.ELF.Symbols.Exports() {
		if !slices.Contains(linkerSymbols, name) && name != definition.Version {
			exports = append(exports, symbol{name, definition.Version, definition.Hidden})
		}
	}
	return exports
}
