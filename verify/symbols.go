package verify

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

func (in *inspection) checkBinding(l *ldso.Loaded) {
	binding := in.Bind(l)
	tooOld := in.checkVersions(l, &binding)
	var undefined, inherited []elffile.Import
	_, file := in.recorded(l)
	for _, imp := range binding.Unresolved {
		switch {
		case imp.Version != "" && tooOld[imp.Version]:
		case in.blameAbsence(l, imp), in.isAllowed(l, imp.Name):
		case imp.Lazy && file != nil && slices.Contains(file.Unresolved, imp.Name):
			inherited = append(inherited, imp)
		default:
			undefined = append(undefined, imp)
		}
	}
	if len(undefined) > 0 {
		key := in.label(l)
		if in.lacksHost(l) && in.Files == nil {
			key = "modules of " + in.Name
		}
		in.report(l, sighting{code: code.UndefinedSymbol, key: key, severity: Error, imports: undefined, word: in.wordUndefined(l, undefined)})
	}
	if len(inherited) > 0 {
		in.report(l, sighting{code: code.UndefinedSymbol, severity: Warning, imports: inherited, word: says(
			"vendored files have lazily bound symbols that nothing defines, as at their origin; a call to one ends the program", "")})
	}
	for _, bound := range binding.Outgrown {
		in.report(l, sighting{code: code.SymbolSize, key: l.Real, severity: Warning, imports: []elffile.Import{bound.Import}, word: says(
			fmt.Sprintf("%s holds a copy of a variable that is now larger in %s", in.label(l), in.label(bound.Provider)), "link it again")})
	}
	if in.isOurs(l) {
		in.checkIndirect(l, binding.Indirect)
	}
}

// lacksHost reports whether an object is a module whose program is not known.
// However many there are, that is the one likely cause of their undefined symbols.
func (in *inspection) lacksHost(l *ldso.Loaded) bool {
	return in.plugin && l.Parent == nil && l.Kind == elffile.Library
}

// blameAbsence reports whether an absent library accounts for an import. One
// that is an error anyway accounts for anything that it could have defined; one
// that is excused only for what it is known to define.
func (in *inspection) blameAbsence(l *ldso.Loaded, imp elffile.Import) bool {
	var unruled *absence
	for _, a := range in.absences[l] {
		patterns := rules.For(a.name).Symbols
		if imp.VersionFile == a.name || imp.Version == "" && rules.MatchAny(patterns, imp.Name) {
			a.imports = append(a.imports, imp)
			return true
		}
		if imp.Version == "" && (patterns == nil || a.severity != Note) && (unruled == nil || a.severity.rank() < unruled.severity.rank()) {
			unruled = a
		}
	}
	switch {
	case imp.Version != "":
		return false
	case unruled != nil && unruled.severity == Note:
		in.report(l, sighting{code: code.UncheckedSymbols, key: unruled.name, severity: Warning, library: unruled.name, imports: []elffile.Import{imp}, word: says(
			fmt.Sprintf("some symbols are taken to come from %s, which is not there to check them against", unruled.name),
			"check on a machine that has it, or vouch for them with --allow-undefined")})
		return true
	case unruled != nil:
		unruled.imports = append(unruled.imports, imp)
		return true
	}
	for absences := range maps.Values(in.absences) {
		if slices.ContainsFunc(absences, func(a *absence) bool { return a.severity != Note }) {
			return true
		}
	}
	return false
}

func (in *inspection) isAllowed(l *ldso.Loaded, name string) bool {
	patterns := in.AllowUndefined
	if bundle, _ := in.recorded(l); bundle != nil {
		patterns = slices.Concat(patterns, bundle.AllowUndefined)
	}
	return len(patterns) > 0 && (rules.MatchAny(patterns, name) || rules.MatchAny(patterns, diagnose.Demangle(name)))
}

// checkIndirect warns of symbols that are met only by a library which the
// object does not name. Callbacks into a program or a plugin's host are meant.
func (in *inspection) checkIndirect(l *ldso.Loaded, indirect []ldso.Bound) {
	if len(in.absences[l]) > 0 {
		return
	}
	for _, bound := range indirect {
		provider := bound.Provider
		inEveryProcess := provider == in.Interpreter.Provider || provider.Soname == "libc.so.6"
		inHostOrGroup := in.Base > 0 && (slices.Index(in.Scope, provider) < in.Base || len(in.Opened) > 1)
		if provider.Kind == elffile.Program || provider == l || inEveryProcess || inHostOrGroup || in.isVendored(l) {
			continue
		}
		name := path.Base(provider.Path)
		in.report(l, sighting{code: code.Underlinked, key: l.Real + name, severity: Warning, library: name, imports: []elffile.Import{bound.Import}, word: says(
			fmt.Sprintf("%s uses %s without linking to it, and works only while something else loads that", in.label(l), name),
			"link it with -l"+strings.TrimPrefix(rules.Stem(name), "lib"))})
	}
}

// isVendored reports whether an object is known to be someone else's, whose way
// of linking the user cannot change.
func (in *inspection) isVendored(l *ldso.Loaded) bool {
	bundle, file := in.recorded(l)
	return bundle != nil && bundle.IsVendored(file.Path)
}

func (in *inspection) wordUndefined(l *ldso.Loaded, imports []elffile.Import) func(*Finding, []*sighting) {
	return func(f *Finding, _ []*sighting) {
		symbols := text.Count(len(f.Symbols), "symbol")
		if len(f.Files) > 1 {
			f.Message = fmt.Sprintf("%d modules need %s that nothing defines, unless the program that loads them does", len(f.Files), symbols)
			doctor := in.doctor(in.Process)
			f.Nearby, _ = doctor.Cover(in.suppliers[doctor], f.Symbols)
			f.Chain, f.Fix = nil, "name that program with --plugin-host, or link them with the libraries that define the symbols"
			return
		}
		effect := "the program starts, and dies at the first call"
		if in.Main().Kind == elffile.Library {
			effect = "it loads, and the program dies at the first call"
		}
		if slices.ContainsFunc(imports, func(imp elffile.Import) bool { return !imp.Lazy }) {
			effect = "it will not start"
			if in.plugin || in.Main().Kind == elffile.Library {
				effect = "it will not load"
			}
		}
		f.Message = fmt.Sprintf("%s needs %s that nothing defines: %s", f.File, symbols, effect)
		in.adviseUndefined(f, l, imports)
	}
}

func (in *inspection) adviseUndefined(f *Finding, l *ldso.Loaded, imports []elffile.Import) {
	const mostNearMisses = 3
	doctor, rest := in.doctor(in.Process), slices.Clone(f.Symbols)
	for _, imp := range imports[:min(len(imports), mostNearMisses)] {
		if miss, ok := doctor.NearMiss(in.Process, l, imp); ok {
			f.Nearby, f.Fix = append(f.Nearby, miss.Hint), miss.Fix
			rest = slices.DeleteFunc(rest, func(name string) bool { return name == imp.Name })
		}
	}
	lines, flags := doctor.Cover(in.suppliers[doctor], rest)
	f.Nearby = append(f.Nearby, lines...)
	promised := slices.IndexFunc(l.Needs, func(need ldso.Need) bool {
		claims := imports[0].VersionFile == need.Name || rules.MatchAny(rules.For(need.Name).Symbols, imports[0].Name)
		return need.Provider != nil && claims
	})
	const orHost = "; if it is a plugin, name its program with --plugin-host, or vouch for them with --allow-undefined"
	switch {
	case f.Fix != "":
	case promised >= 0:
		need := l.Needs[promised]
		f.Library = need.Name
		f.Nearby = slices.Insert(f.Nearby, 0, in.show(need.Provider.Real)+" is loaded, but lacks them")
		f.Fix = fmt.Sprintf("use a release of %s at least as new as the one that it was built with", need.Name)
	case len(flags) > 0:
		if f.Fix = fmt.Sprintf("link %s with %s", path.Base(f.File), strings.Join(flags, " ")); in.lacksHost(l) {
			f.Fix += orHost
		}
	case l.Kind == elffile.Library && l.Parent == nil:
		f.Fix = "link it with the library that defines them" + orHost
	default:
		f.Fix = "use the libraries that it was built with, or link it with the one that defines them"
	}
}

// findSuppliers reads each system's libraries once, for all undefined symbols.
func findSuppliers(ctx context.Context, sightings []*sighting) (err error) {
	wanted, scenes := map[*diagnose.Doctor][]string{}, map[*diagnose.Doctor]*scene{}
	for _, s := range sightings {
		if s.code == code.UndefinedSymbol && s.severity == Error && s.process != nil {
			doctor := s.scene.doctor(s.process)
			scenes[doctor] = s.scene
			for _, imp := range s.imports {
				wanted[doctor] = append(wanted[doctor], imp.Name)
			}
		}
	}
	for doctor, names := range wanted {
		s := scenes[doctor]
		if s.suppliers == nil {
			s.suppliers = map[*diagnose.Doctor][]*diagnose.Supplier{}
		}
		if s.suppliers[doctor], err = doctor.Suppliers(ctx, names); err != nil {
			return err
		}
	}
	return nil
}
