package launch

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/stub"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

const libcName = "libc.so.6"

// A buildGlibc is the glibc that the build uses, on its way into the bundle.
type buildGlibc struct {
	stub.Glibc
	build  *source.Build
	bundle *plan.Bundle
	// fromDir holds its libraries on this machine, and fromLoader is its loader.
	fromDir, fromLoader string
}

// findGlibc returns the newest, if the programs do not all use the same.
func findGlibc(build *source.Build, bundle *plan.Bundle) (*buildGlibc, error) {
	machine := arch.Named(bundle.Arch)
	loaderName, usualLoader := path.Base(machine.Interpreter), bundle.StandIns[machine.Interpreter]
	var dirs []string
	for _, lib := range bundle.Needed {
		if lib.Name == libcName && lib.Source.Info != nil {
			dirs = lists.AppendNew(dirs, path.Dir(lib.Source.Path))
		}
	}
	if len(dirs) == 0 {
		dirs = []string{path.Dir(cmp.Or(bundle.StandIns[libcName], usualLoader))}
	}
	system := &ldso.System{Root: build.Root, Store: &build.ELF, Sysroot: build.Sysroot}
	var newest *buildGlibc
	for _, dir := range dirs {
		loader := cmp.Or(build.Root.Real(dir+"/"+loaderName), usualLoader)
		setup := system.SetupOf(loader, ldso.Glibc, machine)
		if newest == nil || setup.Release() > newest.Release {
			glibc := stub.Glibc{Release: setup.Release(), Loader: loaderName, DefaultDirs: setup.Dirs}
			newest = &buildGlibc{glibc, build, bundle, dir, loader}
		}
	}
	if oldest := rules.Glibc().Oldest; newest.Release < oldest {
		version := "older"
		if newest.Release > 0 {
			version = newest.Version()
		}
		return nil, fmt.Errorf("%s: --portable needs glibc 2.%d or later, and this is %s, which would load the target's modules to look up users; pack with a newer system as --sysroot, or without --portable, as the build runs on every newer glibc",
			newest.fromLoader, oldest, version)
	}
	newest.Dir = bundle.Tree.Destination(bundle.Request.PortableDir() + "/glibc")
	return newest, nil
}

// shipLibraries adds every library of the glibc as a vendored one.
func (g *buildGlibc) shipLibraries() error {
	for _, name := range append([]string{g.Loader}, rules.Glibc().Libraries...) {
		file := g.fromDir + "/" + name
		if name == g.Loader {
			file = g.fromLoader
		}
		entry, err := g.build.Root.Resolve(file)
		if err != nil {
			continue // not every build has every part; verification misses one that is needed
		}
		b, err := g.build.ReadBinary(entry)
		if b == nil || b.System() != g.bundle.Arch {
			return cmp.Or(err, fmt.Errorf("%s: not a shared library for %s", entry.Path, g.bundle.Arch))
		}
		b.Path, b.Role, b.Class, b.Fallback = path.Join(g.Dir, name), plan.RoleLibrary, manifest.Vendored, true
		if err := g.bundle.Tree.Add(b.Path, source.FileNode(entry), b.Source); err != nil {
			return err
		}
		g.bundle.Tree.Describe(b)
		g.bundle.Binaries = append(g.bundle.Binaries, b)
		g.supply(name, b)
	}
	slices.SortStableFunc(g.bundle.Needed, func(a, b *plan.Library) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// supply makes a shipped part of glibc meet the needs that were left to the target.
func (g *buildGlibc) supply(name string, b *plan.Binary) {
	shipped := plan.Library{
		Name: name, Class: manifest.Vendored, Reason: fmt.Sprintf("part of glibc %s, for hosts that have an older one or none", g.Version()),
		Source: b.Entry, Image: load.Image{ELF: b.ELF}, Provider: b,
	}
	needed := lists.Filter(g.bundle.Needed, func(lib *plan.Library) bool { return lib.Name == name })
	for _, lib := range needed {
		*lib = shipped
	}
	if len(needed) == 0 {
		g.bundle.Needed = append(g.bundle.Needed, &shipped)
	}
}

// shipData adds the data that the binaries can use, and returns the variables
// that lead glibc to it.
func (g *buildGlibc) shipData(ctx context.Context) (settings []setting, _ error) {
	for _, data := range rules.Glibc().Data {
		user := slices.IndexFunc(g.bundle.Binaries, func(b *plan.Binary) bool {
			return b.Imports(data.Symbols) && !slices.Contains(data.Except, b.Soname())
		})
		if user < 0 {
			continue
		}
		dir := g.findData(data)
		if dir == "" {
			g.bundle.Warn(code.IncompleteGlibc, fmt.Sprintf("%s can use glibc's %s, which %s lacks",
				g.bundle.Binaries[user].Path, data.Name, cmp.Or(g.build.Sysroot, "this system")), "install "+data.Package)
			continue
		}
		if err := g.shipDir(ctx, dir, path.Join(g.Dir, data.To), data.Skip); err != nil {
			return nil, err
		}
		variable := stub.Variable{
			Name: privateName(data.Variable), Source: data.Variable, Value: path.Join(stub.RootToken, g.Dir, data.Value),
			Mode: stub.Append, When: stub.WithOwnGlibc,
		}
		if data.Locale {
			variable.When = stub.WithOwnLocale
		}
		settings = append(settings, setting{variable, "the " + data.Name + " of the bundle's glibc"})
	}
	return settings, nil
}

func (g *buildGlibc) findData(data rules.GlibcData) string {
	for _, place := range data.Places(strings.TrimPrefix(g.fromDir, g.build.Sysroot)) {
		if dir := g.build.Root.Real(g.build.Sysroot + place + "/."); dir != "" {
			return dir
		}
	}
	return ""
}

// shipDir follows links to files, as the data of one locale may lead to another's.
func (g *buildGlibc) shipDir(ctx context.Context, from, to string, skip []string) error {
	for _, item := range g.build.Root.ReadDir(from) {
		entry, err := g.build.Root.Resolve(from + "/" + item.Name())
		switch place := path.Join(to, item.Name()); {
		case err != nil:
			err = fmt.Errorf("%s/%s: %w", from, item.Name(), vfs.Cause(err))
		case item.IsDir():
			err = g.shipDir(ctx, entry.Path, place, skip)
		case entry.Info.Mode().IsRegular() && !slices.Contains(skip, item.Name()):
			err = g.bundle.Tree.Add(place, source.FileNode(entry), entry.Path)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
