package record

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// decisions lists every library once, shipped or not, in order of name.
func decisions(bundle *plan.Bundle, from origins) (all []plan.Decision) {
	type identity struct{ soname, path string }
	seen, listed := map[identity]bool{}, map[*plan.Binary]bool{}
	add := func(lib *plan.Library, use *usage) {
		d := decision(lib, use, from)
		listed[lib.Provider] = true
		if id := (identity{d.Soname, d.Path}); !seen[id] {
			seen[id] = true
			all = append(all, d)
		}
	}
	uses := usages(bundle.Binaries)
	for _, lib := range bundle.Needed {
		add(lib, uses[lib.Name])
	}
	for _, b := range bundle.Binaries {
		if !listed[b] && !b.IsProgram() {
			add(&plan.Library{Name: cmp.Or(b.Soname(), path.Base(b.Source)), Class: b.Class, Reason: "among the inputs", Source: b.Entry, Provider: b}, nil)
		}
	}
	slices.SortStableFunc(all, func(a, b plan.Decision) int { return cmp.Compare(a.Soname, b.Soname) })
	return all
}

func decision(lib *plan.Library, use *usage, from origins) plan.Decision {
	d := plan.Decision{Library: manifest.Library{Soname: lib.Name, Class: lib.Class, Reason: lib.Reason}}
	if lib.Source.Info != nil {
		d.Source, d.Size = lib.Source.Path, lib.Source.Info.Size()
	}
	if lib.Image.MachO != nil {
		d.Version = lib.Image.MachO.ID.Current.String()
	} else if d.Class != manifest.Platform && d.Source != "" {
		d.Version = from.versionOf(d.Soname, d.Source)
	}
	if b := lib.Provider; b != nil {
		d.Path, d.Origin, d.Public = b.Path, from.vendored[b], b.IsPublic()
		d.Fallback = b.Fallback
		if b.Plugin != nil {
			d.Reason = "a plugin: " + b.Plugin.Reason
			d.Recipe, d.NamedPlugin = b.Recipe, b.Plugin.Named
		}
		return d
	}
	use.describe(&d)
	if lib.External != nil && lib.Class == manifest.Declared {
		d.Constraint, d.Deb, d.RPM = lib.External.Version, lib.External.Deb, lib.External.RPM
		d.APK, d.ArchLinux = lib.External.APK, lib.External.ArchLinux
	}
	return d
}

// A usage is what the shipped binaries want of a library that is not shipped.
type usage struct {
	required          bool
	versions, symbols map[string]bool
}

func (u *usage) describe(d *plan.Decision) {
	d.Optional = !u.required
	d.SymbolVersions = slices.Sorted(maps.Keys(u.versions))
	d.Symbols = slices.Sorted(maps.Keys(u.symbols))
}

func usages(binaries []*plan.Binary) map[string]*usage {
	uses, essential := map[string]*usage{}, essentialBinaries(binaries)
	for _, b := range binaries {
		for _, n := range b.Needs {
			if n.Provider != nil {
				continue
			}
			if uses[n.Name] == nil {
				uses[n.Name] = &usage{versions: map[string]bool{}, symbols: map[string]bool{}}
			}
			use := uses[n.Name]
			// What only plugins need is optional, unless the user requires it.
			if n.Class == manifest.Platform || n.Required || essential[b] && !n.Optional {
				use.required = true
			}
			if b.ELF != nil {
				use.addELF(b.ELF, n)
			} else {
				use.addMachO(b.MachO, n)
			}
		}
	}
	return uses
}

func (u *usage) addELF(file *ldso.Object, n *plan.Need) {
	for _, wanted := range file.Needs {
		for _, version := range wanted.Versions {
			if wanted.File == n.Written && !version.Weak {
				u.versions[version.Name] = true
			}
		}
	}
	defines := func(imp elffile.Import) bool {
		if n.Image.ELF != nil {
			return n.Image.ELF.Satisfies(ldso.Glibc, imp)
		}
		return rules.MatchAny(rules.For(n.Name).Symbols, imp.Name)
	}
	for _, imp := range file.Imports {
		switch {
		case imp.Version != "" && imp.VersionFile == n.Written:
			u.symbols[imp.Name+"@"+imp.Version] = true
		case imp.Version == "" && defines(imp):
			u.symbols[imp.Name] = true
		}
	}
}

func (u *usage) addMachO(file *dyld.Object, n *plan.Need) {
	for _, image := range file.Loadable() {
		for _, imp := range image.Imports {
			if imp.Ordinal > 0 && !imp.Weak && image.Dylibs[imp.Ordinal-1].Path == n.Written {
				u.symbols[imp.Name] = true
			}
		}
	}
}

// essentialBinaries marks those that are loaded other than as or for a plugin.
func essentialBinaries(binaries []*plan.Binary) map[*plan.Binary]bool {
	needed, marked := map[*plan.Binary]bool{}, map[*plan.Binary]bool{}
	for _, b := range binaries {
		for _, n := range b.Needs {
			needed[n.Provider] = true
		}
	}
	var mark func(b *plan.Binary)
	mark = func(b *plan.Binary) {
		marked[b] = true
		for _, n := range b.Needs {
			if n.Provider != nil && !marked[n.Provider] && !n.Optional && (!n.Opened || n.Provider.Plugin == nil) {
				mark(n.Provider)
			}
		}
	}
	for _, b := range binaries {
		if b.Plugin == nil && (!needed[b] || b.Class == manifest.Own) {
			mark(b)
		}
	}
	return marked
}
