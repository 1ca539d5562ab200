// Package source reads the machine on which the inputs were built.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/binfmt"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

// Build is this machine, and what is known of the inputs on it. The collect pass
// fills it in, and the others only read it.
type Build struct {
	Root    *vfs.Root
	Sysroot string
	ELF     ldso.Store
	MachO   dyld.Store
	Scratch *Scratch
	Exclude *Excluder

	// Inputs are the files and directories that were read, without links.
	Inputs []string
	// Originals lists all that those hold, and what contents adds.
	Originals []Original
	// Trees are the tops of the build trees that hold inputs.
	Trees []string
	// Temporary lists the directories that will be gone when the bundle is used.
	Temporary []string
	Installed []InstalledTree
	// Staged maps what an install step has written to the prefix that it is for.
	Staged map[string]string
	// AddedPaths holds the search paths that an install step has removed.
	AddedPaths map[string]ldso.AddedPath
	// Declared and Plugins come from the records of bundles among the inputs. The
	// plugins' paths are absolute.
	Declared []manifest.External
	Plugins  []manifest.Plugin
	// Launches holds what the portable bundles among the inputs carry.
	// Origins says, by path, where their records say that it came from.
	Launches []ldso.Launch
	Origins  map[string]manifest.Origin
	// Recipes and Packages come from those records too.
	Recipes  []manifest.AppliedRecipe
	Packages []manifest.Package

	manifest *manifest.Manifest
}

// Open prepares to read the inputs of a manifest. output is never one of them.
func Open(m *manifest.Manifest, output string) (*Build, error) {
	b := &Build{
		Root: vfs.NewRoot(vfs.Host), Scratch: new(Scratch), Exclude: newExcluder(m, output),
		Staged: map[string]string{}, AddedPaths: map[string]ldso.AddedPath{}, manifest: m,
	}
	if m.Sysroot == "" {
		return b, nil
	}
	sysroot, err := RealDir(m.Path(m.Sysroot))
	if err != nil {
		return nil, fmt.Errorf("sysroot %w", err)
	}
	if sysroot != "/" {
		b.Sysroot, b.Root = sysroot, vfs.NewRoot(vfs.HostWithSysroot(sysroot))
	}
	return b, nil
}

// RealDir returns the absolute path of a directory, without links.
func RealDir(name string) (string, error) {
	real, err := vfs.RealPath(name + "/.")
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return real, nil
}

// Locate returns a file's absolute path with its last link kept, and the file.
func (b *Build) Locate(name string) (string, vfs.Entry, error) {
	dir, base := filepath.Split(name)
	real, err := vfs.RealPath(dir + ".")
	var entry vfs.Entry
	if err == nil {
		entry, err = b.Root.Resolve(real + "/" + base)
	}
	if err != nil {
		return "", entry, fmt.Errorf("%s: %w", name, err)
	}
	return path.Join(real, base), entry, nil
}

// Glob expands a pattern of the manifest. A file of that very name comes first.
func (b *Build) Glob(pattern string) (matches []string, err error) {
	literal := b.manifest.Path(pattern)
	if _, err := os.Lstat(literal); err == nil || !strings.ContainsAny(pattern, "*?[{") {
		return []string{literal}, nil
	}
	base, rest := doublestar.SplitPattern(pattern)
	base = b.manifest.Path(base)
	names, err := doublestar.Glob(os.DirFS(base), rest, doublestar.WithNoFollow())
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid glob", pattern)
	}
	slices.Sort(names)
	top, _ := vfs.RealPath(base)
	for _, name := range names {
		if !b.Exclude.skipsAbove(top, path.Join(top, name)) {
			matches = append(matches, base+"/"+name)
		}
	}
	return matches, nil
}

// Walk visits what lies below dir and is not excluded, by absolute path.
func (b *Build) Walk(ctx context.Context, dir string, visit func(file string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", file, vfs.Cause(err))
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case file == dir:
			return nil
		case !b.Exclude.Skips(dir, file):
			return visit(file, entry)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

// HoldsNoProducts reports whether a directory of a build holds only by-products,
// or a bundle that was packed from it.
func (b *Build) HoldsNoProducts(dir string) bool {
	return buildtree.IsDebrisDir(b.Root, dir) || b.Root.Real(path.Join(dir, manifest.RecordDir)) != ""
}

// ReadBinary returns nil for a file that is no program or library of Linux or macOS.
func (b *Build) ReadBinary(entry vfs.Entry) (*plan.Binary, error) {
	binary := &plan.Binary{File: plan.File{Source: entry.Path, Role: plan.RoleLibrary}, Entry: entry, Class: manifest.Own}
	format, err := binfmt.Sniff(b.Root, entry)
	switch format {
	case binfmt.ELF:
		binary.ELF, err = b.ELF.Get(b.Root, entry)
	case binfmt.MachO:
		binary.MachO, err = b.MachO.Get(b.Root, entry)
	}
	isELF := err == nil && binary.ELF != nil && binary.ELF.Kind != elffile.Inert && arch.Of(&binary.ELF.Header) != nil
	isMachO := err == nil && binary.MachO != nil
	if isELF {
		err = binary.ELF.CheckComplete()
	}
	switch {
	case err != nil && !errors.Is(err, machofile.ErrFatArchive):
		return nil, fmt.Errorf("%s: %w", entry.Path, vfs.Cause(err))
	case isELF && binary.ELF.Kind != elffile.Library, isMachO && binary.MachO.IsProgram():
		binary.Role = plan.RoleProgram
	case !isELF && (!isMachO || !binary.MachO.IsDynamic()):
		return nil, nil
	}
	return binary, nil
}

// IsNamedLikeLibrary reports whether a path looks like that of a shared library.
func IsNamedLikeLibrary(file string) bool {
	return strings.Contains(path.Base(file), ".so") || path.Ext(file) == ".dylib" || dyld.FrameworkPart(file) != ""
}
