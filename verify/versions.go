package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

const glibc = "glibc"

// checkVersions reports the version nodes that o needs in vain, and returns them.
func (in *inspection) checkVersions(o *load.Object, binding *ldso.Binding) map[string]bool {
	missing := map[string]bool{}
	for _, version := range binding.MissingVersions {
		if version.Weak {
			continue
		}
		missing[version.Name] = true
		if version.Provider != nil {
			in.reportTooOld(o, in.ObjectOf(version.Provider), version.File, version.Name)
			continue
		}
		fix := "a tool renamed the library but not its version records; `bundle patch --replace-needed` on the original does both"
		if strings.Contains(version.File, "$") {
			fix = "the loader expands no token in version records; use a plain soname, and put the token in the search path"
		}
		in.report(o, problem{code: code.BadLibrary, cause: o.Real, severity: Error, library: version.File, fix: fix,
			message: fmt.Sprintf("%s wants versions from %s, and loads nothing by that name, so the loader aborts", in.label(o), version.File)})
	}
	for _, provider := range binding.Unversioned {
		p := problem{code: code.UnversionedLibrary, cause: provider.Real, severity: Warning, library: path.Base(provider.Path)}
		effect := "warns at every start"
		for _, bound := range binding.Asserts {
			if bound.Provider == provider {
				p.severity, p.symbols, effect = Error, append(p.symbols, bound.Name), "aborts"
			}
		}
		p.message = fmt.Sprintf("%s has no symbol versions, unlike the copy that its users were linked with, so the loader %s", in.label(in.ObjectOf(provider)), effect)
		p.fix = "use a build of it that has its version script"
		in.report(o, p)
	}
	return missing
}

// reportTooOld reports that provider lacks a version node. All parts of glibc are one cause.
func (in *inspection) reportTooOld(o, provider *load.Object, name, node string) {
	p := problem{code: code.LibraryTooOld, cause: provider.Real, severity: Error, library: name, version: node, symbols: importsAt(o.Image.ELF, name, node)}
	if rules.For(name).Kind == rules.Libc {
		p.cause = glibc
	}
	p.word = func(f *Finding, all []*problem) {
		newest := slices.MaxFunc(all, func(a, b *problem) int { return compareNodes(a.version, b.version) }).version
		affected := max(len(f.Files), 1)
		// The files and symbols that set the floor are the ones to work on.
		setters := slices.DeleteFunc(slices.Clone(all), func(p *problem) bool { return compareNodes(p.version, newest) != 0 })
		f.describe(setters)
		f.Library = setters[0].library
		f.Message, f.Fix = in.wordTooOld(provider, name, newest, affected)
		if i := slices.IndexFunc(o.Needs, func(need load.Need) bool { return need.Provider == provider }); i >= 0 {
			in.adviseHidden(f, o, &o.Needs[i])
		}
	}
	in.report(o, p)
}

func (in *inspection) wordTooOld(provider *load.Object, name, node string, affected int) (message, fix string) {
	family, _ := rules.SplitNode(node)
	has := ""
	for _, def := range provider.ELF.Defs {
		if other, _ := rules.SplitNode(def.Name); other == family && (has == "" || compareNodes(def.Name, has) > 0) {
			has = def.Name
		}
	}
	files := text.Count(affected, "file")
	if release := rules.Release(node); rules.For(name).Kind == rules.Libc && release != "" {
		which := fmt.Sprintf("glibc %s on %s", cmp.Or(in.ELF.Version, rules.Release(has)), in.where())
		if in.ELF.UsesOwnGlibc() {
			which = "the bundle's glibc " + in.ELF.Version
		}
		return fmt.Sprintf("%s is too old for %s: %s is needed", which, files, release), in.fixOldGlibc()
	}
	message = fmt.Sprintf("%s on %s is too old for %s: %s is needed", name, in.where(), files, node)
	if in.isOurs(provider) {
		message = fmt.Sprintf("%s is too old for %s: %s is needed", in.label(provider), files, node)
	}
	if has != "" {
		message += ", and it has up to " + has
	}
	if rules.For(name).Kind == rules.Runtime {
		return message, fmt.Sprintf("ship the build's own with `bundle pack --vendor %s`, or build with an older GCC", name)
	}
	return message, fmt.Sprintf("use a newer %s, or rebuild against this one", name)
}

// compareNodes orders version nodes by the release that introduced them.
func compareNodes(a, b string) int {
	number := func(node string) string {
		_, own := rules.SplitNode(node)
		return cmp.Or(rules.Release(node), own)
	}
	return rules.CompareNumbers(number(a), number(b))
}

// importsAt returns the names that an object wants at a version node of a library.
func importsAt(object *ldso.Object, library, node string) (names []string) {
	for _, imp := range object.Imports {
		if imp.Version == node && imp.VersionFile == library {
			names = append(names, imp.Name)
		}
	}
	return names
}
