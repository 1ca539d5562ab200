package testrun

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/sandbox"
	"github.com/bundle/bundle/internal/inspect/embedded"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// Subject is a bundle as it will lie in the sandbox.
type Subject struct {
	// Layer holds its files, and Top is where the top of its tree then is.
	Layer sandbox.Layer
	Top   string
	// Files are named from Top.
	Files  []embedded.File
	Record *manifest.Record
	// Arch is nil if the programs are not for Linux.
	Arch *arch.Arch

	// HostRoot is this machine, and Sysroot the directory of it that the build took for "/".
	HostRoot *vfs.Root
	Sysroot  string
	// Staged maps the prefixes that inputs were built for to where they lie now.
	Staged map[string]string
	// StandIns maps the libraries that are left to the target, and the path of the
	// interpreter, to this machine's copies.
	StandIns map[string]string

	// image is set, in place of Layer, if the bundle comes with a system of its own.
	image *Root
}

// Place puts a tree at its prefix, or without one at a place that no build has named.
func (s *Subject) Place(layer sandbox.Layer, prefix string) {
	layer.At = prefix
	if prefix == "" {
		layer.At = treeDir
	}
	s.Layer, s.Top = layer, layer.At
}

// programDirs lists the directories of the bundle that a user would put on PATH.
func (s *Subject) programDirs() (dirs []string) {
	for _, name := range []string{"bin", "sbin", "games", "usr/bin", "usr/sbin", "usr/local/bin"} {
		// A directory that holds only links has no file here.
		if name == "bin" || slices.ContainsFunc(s.Files, func(file embedded.File) bool { return path.Dir(file.Name) == name }) {
			dirs = append(dirs, path.Join(s.Top, name))
		}
	}
	return append(dirs, s.Top)
}

func (s *Subject) privateDir() string { return path.Join("lib", s.Record.Name) }

// Open reads a tree, an archive or a package. Close the set when done with the subject.
func Open(ctx context.Context, name string) (*Subject, *subject.Set, error) {
	set, err := subject.Open(ctx, []string{name})
	if err != nil {
		return nil, nil, err
	}
	s, err := describe(ctx, name, set)
	if err != nil {
		return nil, nil, errors.Join(err, set.Close())
	}
	return s, set, nil
}

func describe(ctx context.Context, name string, set *subject.Set) (*Subject, error) {
	inventories, err := set.Scan(ctx, new(ldso.Store))
	switch {
	case err != nil:
		return nil, err
	case len(inventories) == 0 || inventories[0].Files != nil:
		return nil, fmt.Errorf("%s: it is a single binary; name a tree, an archive or a package, or use `bundle pack --test`", name)
	case isAmbiguous(inventories):
		return nil, fmt.Errorf("%s: it holds several bundles or artifacts; name one of them", name)
	}
	inventory := inventories[0]
	s := &Subject{Record: new(manifest.Record), HostRoot: vfs.NewRoot(vfs.Host)}
	top := topOf(inventory)
	if i := slices.IndexFunc(inventory.Bundles, func(b *subject.Bundle) bool { return b.Whole }); i >= 0 {
		s.Record, top = inventory.Bundles[i].Record, inventory.Bundles[i].Dir
		s.Arch = arch.Named(s.Record.Arch)
	}
	if len(inventory.Members) == 0 && s.Arch == nil {
		return nil, fmt.Errorf("%s: there is no program or library to test", name)
	}
	if s.Arch == nil || s.Record.OS != "linux" {
		s.Arch = firstArch(inventory)
	}
	if err := s.placeInventory(inventory, top); err != nil {
		return nil, err
	}
	s.StandIns = findStandIns(s, inventory)
	return s, s.listFiles(inventory, top)
}

// isAmbiguous reports whether the first inventory is a directory of results. Bundles
// that were installed into one prefix are not.
func isAmbiguous(inventories []*subject.Inventory) bool {
	first := inventories[0]
	inOtherPlace := func(b *subject.Bundle) bool { return b.Whole && b.Dir != first.Bundles[0].Dir }
	if len(first.Bundles) == 0 {
		return len(inventories) > 1
	}
	hasBundles := func(other *subject.Inventory) bool { return len(other.Bundles) > 0 }
	return !first.IsImage() && (slices.ContainsFunc(first.Bundles, inOtherPlace) || slices.ContainsFunc(inventories[1:], hasBundles))
}

func firstArch(inventory *subject.Inventory) *arch.Arch {
	for _, m := range inventory.Members {
		if m.Arch != nil {
			return m.Arch
		}
	}
	return nil
}

// topOf returns the one directory that an archive wraps its files in, or ".".
func topOf(inventory *subject.Inventory) string {
	entries, _ := fs.ReadDir(inventory.FS, ".")
	if inventory.Archive == nil || inventory.IsImage() || len(entries) != 1 || !entries[0].IsDir() || slices.Contains(rules.BinaryDirs, entries[0].Name()) {
		return "."
	}
	return entries[0].Name()
}

func (s *Subject) placeInventory(inventory *subject.Inventory, top string) error {
	if inventory.IsImage() {
		s.Top = path.Join("/", top)
		s.image = &Root{inventory.Name, []sandbox.Layer{{At: "/", Tree: inventory.Archive.Tree}}}
		return nil
	}
	if inventory.IsPackage() {
		s.Layer, s.Top = sandbox.Layer{At: "/", Tree: inventory.Archive.Tree}, path.Join("/", top)
		return nil
	}
	if inventory.Archive == nil {
		s.Place(sandbox.Layer{Source: path.Join(inventory.Dir, top)}, s.Record.Prefix)
		return nil
	}
	tree := vfs.NewTree()
	for name, node := range inventory.Archive.Tree.All() {
		if inner, inside := vfs.Within(top, name); inside && inner != "." {
			if err := tree.Put(inner, node); err != nil {
				return err
			}
		}
	}
	s.Place(sandbox.Layer{Tree: tree}, s.Record.Prefix)
	return nil
}

func (s *Subject) listFiles(inventory *subject.Inventory, top string) error {
	root := vfs.NewRoot(inventory.FS)
	return fs.WalkDir(inventory.FS, top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		found, err := root.Resolve("/" + name)
		if err != nil {
			return err
		}
		file := embedded.File{Name: vfs.Relative(top, name)}
		file.Content = &vfs.Content{Size: found.Info.Size(), Open: func() (vfs.File, error) { return root.Open(found) }}
		file.Vendored = strings.HasPrefix(file.Name, s.privateDir()+"/")
		s.Files = append(s.Files, file)
		return nil
	})
}

// placeOf returns where the bundle has a file or directory of this machine, or "".
func (s *Subject) placeOf(source string) string {
	if source == "" {
		return ""
	}
	real := s.HostRoot.Real(source)
	for _, file := range s.Files {
		inner, inside := vfs.Within(real, file.Source)
		if inside && inner == "." {
			return file.Name
		}
		// One library of a directory may be shipped without the rest.
		if dir, fits := strings.CutSuffix(file.Name, "/"+inner); inside && fits && !file.Vendored {
			return dir
		}
	}
	return ""
}
