package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

const glibc = "glibc"

// checkVersions reports the version nodes that l needs in vain, and returns them.
func (in *inspection) checkVersions(l *ldso.Loaded, binding *ldso.Binding) map[string]bool {
	var missing map[string]bool
	for _, version := range binding.MissingVersions {
		if version.Weak {
			continue
		}
		if missing == nil {
			missing = map[string]bool{}
		}
		missing[version.Name] = true
		if version.Provider == nil {
			fix := "a tool renamed the library but not its version records; `bundle patch --replace-needed` on the original does both"
			if strings.Contains(version.File, "$") {
				fix = "the loader expands no token in version records; use a plain soname, and put the token in the search path"
			}
			in.report(l, sighting{code: code.BadLibrary, key: l.Real, severity: Error, library: version.File, word: says(
				fmt.Sprintf("%s wants versions from %s, and loads nothing by that name, so the loader aborts", in.label(l), version.File), fix)})
		} else {
			in.tooOld(l, version.Provider, version.File, version.Name)
		}
	}
	for _, provider := range binding.Unversioned {
		s := sighting{code: code.UnversionedLibrary, key: provider.Real, severity: Warning, library: path.Base(provider.Path)}
		effect := "warns at every start"
		for _, bound := range binding.Asserts {
			if bound.Provider == provider {
				s.severity, s.imports, effect = Error, append(s.imports, bound.Import), "aborts"
			}
		}
		s.word = says(fmt.Sprintf("%s has no symbol versions, unlike the copy that its users were linked with, so the loader %s", in.label(provider), effect),
			"use a build of it that has its version script")
		in.report(l, s)
	}
	return missing
}

// tooOld reports that provider lacks a version node. All parts of glibc are one cause.
func (in *inspection) tooOld(l, provider *ldso.Loaded, name, node string) {
	s := sighting{code: code.LibraryTooOld, key: provider.Real, severity: Error, library: name, nodes: []string{node}}
	if rules.For(name).Kind == rules.Libc {
		s.key = glibc
	}
	for _, imp := range l.Imports {
		if imp.Version == node && imp.VersionFile == name {
			s.imports = append(s.imports, imp)
		}
	}
	s.word = func(f *Finding, all []*sighting) {
		newest := slices.MaxFunc(all, func(a, b *sighting) int { return compareNodes(a.nodes[0], b.nodes[0]) }).nodes[0]
		affected := max(len(f.Files), 1)
		// The files and symbols that set the floor are the ones to work on.
		setters := slices.DeleteFunc(slices.Clone(all), func(s *sighting) bool { return compareNodes(s.nodes[0], newest) != 0 })
		f.describe(setters)
		f.Library = setters[0].library
		f.Message, f.Fix = in.wordTooOld(provider, name, newest, affected)
	}
	in.report(l, s)
}

func (in *inspection) wordTooOld(provider *ldso.Loaded, name, node string, affected int) (message, fix string) {
	family, _ := rules.SplitNode(node)
	has := ""
	for _, def := range provider.Defs {
		if other, _ := rules.SplitNode(def.Name); other == family && (has == "" || compareNodes(def.Name, has) > 0) {
			has = def.Name
		}
	}
	files := text.Count(affected, "file")
	if release := rules.Release(node); rules.For(name).Kind == rules.Libc && release != "" {
		return fmt.Sprintf("glibc %s on %s is too old for %s: %s is needed", cmp.Or(in.Version, rules.Release(has)), in.where(), files, release),
			"build on a system, or against a sysroot, no newer than the target; glibc cannot be shipped"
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

// A libraryVersion is a library's release, and how that is known.
type libraryVersion struct{ version, source string }

func (s *scene) versionOf(name string, l *ldso.Loaded) libraryVersion {
	known, _ := s.versions.Get(l.Real, func() (libraryVersion, error) {
		if version := origin.FileVersion(name, l.Real); version != "" {
			return libraryVersion{version, "its file name"}, nil
		}
		if profile := s.view.Profile; profile != nil && profile.Libraries[l.Real] != nil {
			return libraryVersion{profile.Libraries[l.Real].PackageVersion, "its package " + profile.Libraries[l.Real].Package}, nil
		}
		if pkg := s.packages().Owners([]string{l.Real})[l.Real]; pkg != nil {
			return libraryVersion{pkg.Upstream, "its package " + pkg.Name}, nil
		}
		return libraryVersion{}, nil
	})
	return known
}

func (in *inspection) checkConstraints(by *ldso.Loaded, need *ldso.Need) {
	declared, name := in.declaration(by, need.Name), need.Name
	for _, constraint := range declared.constraints {
		found := in.versionOf(name, need.Provider)
		if found.version == "" && isStandIn(need.Provider) {
			found = libraryVersion{declared.buildVersion, "its package"}
		}
		s := sighting{key: name + constraint.String(), library: name}
		switch file := in.show(need.Provider.Real); {
		case found.version == "" || !strings.ContainsAny(found.version[:1], "0123456789"):
			s.code, s.severity, s.word = code.UnknownVersion, Warning, says(
				fmt.Sprintf("%s must be %s, but neither the name of %s nor a package gives its version", name, constraint, file), "")
		case !constraint.Allows(found.version):
			s.code, s.severity, s.word = code.VersionConstraint, Error, func(f *Finding, _ []*sighting) {
				f.Message = fmt.Sprintf("%s on %s is version %s, and must be %s", name, in.where(), found.version, constraint)
				f.Nearby = []string{fmt.Sprintf("%s is loaded; the version is from %s", file, found.source)}
				if f.Fix = fmt.Sprintf("install a release of %s that is %s", name, constraint); declared.buildVersion != "" && in.target != nil {
					f.Fix += "; the build used " + declared.buildVersion
				}
			}
		default:
			s.code, s.severity, s.word = code.ConstraintMet, Note, says(
				fmt.Sprintf("%s on %s is version %s, by %s, and meets %s", name, in.where(), found.version, found.source, constraint), "")
		}
		in.report(by, s)
	}
}

// importsAt returns the names that an object wants at a version node.
func importsAt(imports []elffile.Import, node string) (names []string) {
	for _, imp := range imports {
		if imp.Version == node {
			names = append(names, imp.Name)
		}
	}
	return names
}
