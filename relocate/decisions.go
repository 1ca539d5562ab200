package relocate

import (
	"cmp"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// decide lists the decision about every library, shipped or not, once.
func (c *closure) decide(from *origins) []Decision {
	if c.decisions != nil {
		return c.decisions
	}
	uses := c.uses()
	listed, seen := map[*binary]bool{}, map[[2]string]bool{}
	add := func(d Decision, b *binary) {
		if listed[b] = true; b != nil {
			d.Path, d.Origin, d.Public = b.dest, from.vendored[b], b.isPublic()
			if b.plugin != nil {
				d.Reason = "a plugin: " + b.plugin.reason
			}
			d.Source, d.Size = b.source.Path, b.source.Info.Size()
		}
		if d.Class != manifest.Platform && d.Source != "" {
			d.Version = cmp.Or(d.Version, from.versionOf(d.Soname, d.Source))
		}
		if key := [2]string{d.Soname, d.Path}; !seen[key] {
			seen[key], c.decisions = true, append(c.decisions, d)
		}
	}
	for _, lib := range c.libraries {
		d := Decision{Library: manifest.Library{Soname: lib.name, Class: lib.class, Reason: lib.reason, Version: lib.version}}
		if lib.source.Info != nil {
			d.Source, d.Size = lib.source.Path, lib.source.Info.Size()
		}
		if use := uses[lib.name]; lib.provider == nil && use != nil {
			d.Optional, d.SymbolVersions, d.Symbols = !use.required, sortedSet(use.versions), sortedSet(use.symbols)
			if lib.external != nil && lib.class == manifest.Declared {
				d.Constraint, d.Deb, d.RPM = lib.external.Version, lib.external.Deb, lib.external.RPM
			}
		} else if lib.provider == nil {
			continue // only a plugin that was left out wanted it
		}
		add(d, lib.provider)
	}
	for _, b := range c.binaries {
		if !listed[b] && !b.isProgram() {
			add(Decision{Library: manifest.Library{Soname: cmp.Or(b.soname(), path.Base(b.source.Path)), Class: b.class, Reason: "among the inputs"}}, b)
		}
	}
	slices.SortStableFunc(c.decisions, func(a, b Decision) int { return cmp.Compare(a.Soname, b.Soname) })
	return c.decisions
}

// A use is what the shipped binaries want of a library that is not shipped.
type use struct {
	required          bool
	versions, symbols []string
}

func (c *closure) uses() map[string]*use {
	uses, essential := map[string]*use{}, c.essential()
	for _, b := range c.binaries {
		for _, n := range b.needs {
			if n.provider != nil {
				continue
			}
			if uses[n.name] == nil {
				uses[n.name] = new(use)
			}
			u := uses[n.name]
			// What only plugins need is optional, unless the user declared it and did not say so.
			insisted := n.external != nil && !n.external.Optional && !wildcard.MatchString(n.external.Name)
			u.required = u.required || n.class == manifest.Platform || essential[b] && !n.optional || insisted
			if b.object != nil {
				u.add(b, n)
			}
		}
	}
	return uses
}

func (u *use) add(b *binary, n *need) {
	for _, wanted := range b.object.Needs {
		for _, version := range wanted.Versions {
			if wanted.File == n.written && !version.Weak {
				u.versions = append(u.versions, version.Name)
			}
		}
	}
	for _, imp := range b.object.Imports {
		switch {
		case imp.Version != "" && imp.VersionFile == n.written:
			u.symbols = append(u.symbols, imp.Name+"@"+imp.Version)
		case imp.Version != "":
		case n.object != nil && n.object.Satisfies(ldso.Glibc, imp), n.object == nil && rules.MatchAny(rules.For(n.name).Symbols, imp.Name):
			u.symbols = append(u.symbols, imp.Name)
		}
	}
}

// essential marks the binaries that are loaded other than by dlopen.
func (c *closure) essential() map[*binary]bool {
	needed, marked := map[*binary]bool{}, map[*binary]bool{}
	for _, b := range c.binaries {
		for _, n := range b.needs {
			needed[n.provider] = true
		}
	}
	var mark func(b *binary)
	mark = func(b *binary) {
		if b == nil || marked[b] {
			return
		}
		marked[b] = true
		for _, n := range b.needs {
			if !n.optional && (!n.opened || n.provider != nil && n.provider.plugin == nil) {
				mark(n.provider)
			}
		}
	}
	for _, b := range c.binaries {
		if b.plugin == nil && (!needed[b] || b.class == manifest.Own) {
			mark(b)
		}
	}
	return marked
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
