package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// checkSymbols binds an object's imports, and reports those that fail.
func checkSymbols(in *inspection, o *load.Object) {
	binding := in.Bind(o)
	var missingVersions map[string]bool
	if o.ELF != nil {
		missingVersions = in.checkVersions(o, &binding.ELF)
		in.checkCopiedVariables(o, binding.ELF.Outgrown)
		in.checkUnderlinking(o, binding.ELF.Indirect)
	}
	var undefined, inherited, fromHost []load.Import
	_, file := in.recorded(o.Real)
	for _, imp := range binding.Unresolved {
		switch {
		case missingVersions[imp.Version], in.blameAbsence(o, imp), in.isAllowed(o, imp):
		case imp.Lazy && file != nil && slices.Contains(file.Unresolved, imp.Name):
			inherited = append(inherited, imp)
		case in.role == hostless && expectedSource(o, imp) == nil:
			fromHost = append(fromHost, imp)
		default:
			undefined = append(undefined, imp)
		}
	}
	if len(undefined) > 0 {
		in.report(o, problem{code: code.UndefinedSymbol, cause: in.label(o), severity: Error, symbols: namesOf(undefined), wantsSuppliers: true, word: in.wordUndefined(o, undefined)})
	}
	if len(fromHost) > 0 {
		// However many modules there are, they most likely lack one and the same host.
		in.report(o, problem{code: code.UncheckedSymbols, cause: "modules of " + in.Name, severity: Warning, symbols: namesOf(fromHost), wantsSuppliers: true, word: in.wordHostless(o, fromHost)})
	}
	if len(inherited) > 0 {
		in.report(o, problem{code: code.UndefinedSymbol, severity: Warning, symbols: namesOf(inherited),
			message: "vendored files have lazily bound symbols that nothing defines, as at their origin; a call to one ends the program"})
	}
	in.unbound = slices.Concat(in.unbound, undefined, fromHost)
	in.reportUnchecked(o, binding.Unchecked, "looks up symbols in every library, and no file defines them; the system may",
		"name an SDK with --target"+in.adviseHost(", or the program that loads it with --plugin-host"))
	in.reportUnchecked(o, binding.FromHost, "takes symbols from the program that loads it, and none was checked with it",
		"check it together with that program")
}

func (in *inspection) reportUnchecked(o *load.Object, imports []load.Import, what, fix string) {
	imports = slices.DeleteFunc(imports, func(imp load.Import) bool { return in.isAllowed(o, imp) })
	if len(imports) > 0 {
		in.unbound = append(in.unbound, imports...)
		in.report(o, problem{code: code.UncheckedSymbols, cause: o.Real + what, severity: Warning, symbols: namesOf(imports), message: in.label(o) + " " + what, fix: fix})
	}
}

func namesOf(imports []load.Import) (names []string) {
	for _, imp := range imports {
		names = append(names, imp.Name)
	}
	return names
}

// absences holds the problems about the needs of one object that nothing met.
type absences struct {
	byName map[string]*problem
	// known lists those of libraries whose symbols the rules describe.
	known []*problem
	// gravest is the gravest whose library could have defined any symbol.
	gravest *problem
}

func (in *inspection) addAbsence(o *load.Object, p *problem) {
	if in.absences[o] == nil {
		in.absences[o] = &absences{byName: map[string]*problem{}}
	}
	a, isKnown := in.absences[o], rules.For(p.library).Symbols != nil
	a.byName[p.library] = p
	if isKnown {
		a.known = append(a.known, p)
	}
	if (!isKnown || p.severity != Note) && (a.gravest == nil || p.severity.rank() < a.gravest.severity.rank()) {
		a.gravest = p
	}
	in.incomplete = in.incomplete || p.severity != Note
}

// blameAbsence reports whether an absent library accounts for an import. One
// that is an error anyway accounts for anything that it could have defined; one
// that is excused only for what it is known to define.
func (in *inspection) blameAbsence(o *load.Object, imp load.Import) bool {
	a := cmp.Or(in.absences[o], &absences{})
	known := slices.IndexFunc(a.known, func(p *problem) bool { return rules.MatchAny(rules.For(p.library).Symbols, imp.Name) })
	var blamed *problem
	switch {
	case imp.Behind != "":
		return in.blameReexported(imp)
	case imp.Library != "" || imp.Version != "":
		blamed = a.byName[imp.Library]
	case known >= 0:
		blamed = a.known[known]
	case a.gravest == nil:
		return in.incomplete
	case a.gravest.severity == Note:
		name := a.gravest.library
		in.report(o, problem{code: code.UncheckedSymbols, cause: name, severity: Warning, library: name, symbols: []string{imp.Name},
			message: fmt.Sprintf("some symbols are taken to come from %s, which is not there to check them against", name),
			fix:     "check on a machine that has it, or vouch for them with --allow-undefined"})
		return true
	default:
		blamed = a.gravest
	}
	if blamed != nil {
		blamed.symbols = append(blamed.symbols, imp.Name)
	}
	return blamed != nil
}

// blameReexported counts an import against the absent library behind the one that
// it names. Another object asks for that library, so the problem is that object's.
func (in *inspection) blameReexported(imp load.Import) bool {
	for _, o := range in.Objects {
		if a := in.absences[o]; a != nil && a.byName[imp.Behind] != nil {
			a.byName[imp.Behind].symbols = append(a.byName[imp.Behind].symbols, imp.Name)
			break
		}
	}
	return true
}

// isAllowed reports whether the options or the object's record vouch for an import,
// or the rules say that a program has to supply it, and there is none.
func (in *inspection) isAllowed(o *load.Object, imp load.Import) bool {
	if !in.Main().Image.IsProgram() && rules.MatchAny(rules.CompanionFor(o.Image.Soname()).Takes, imp.Name) {
		return true
	}
	bundle, _ := in.recorded(o.Real)
	return matchesSymbol(in.AllowUndefined, imp.Name, o.MachO != nil) || bundle != nil && matchesSymbol(bundle.AllowUndefined, imp.Name, o.MachO != nil)
}

// matchesSymbol matches a symbol as the file spells it, and as the source does.
func matchesSymbol(patterns []string, symbol string, isMachO bool) bool {
	plain := symbol
	if isMachO {
		plain = strings.TrimPrefix(symbol, "_")
	}
	return len(patterns) > 0 && (rules.MatchAny(patterns, symbol) || rules.MatchAny(patterns, plain) || rules.MatchAny(patterns, diagnose.Demangle(plain)))
}

func (in *inspection) checkCopiedVariables(o *load.Object, outgrown []ldso.Bound) {
	for _, bound := range outgrown {
		in.report(o, problem{code: code.SymbolSize, cause: o.Real, severity: Warning, symbols: []string{bound.Name}, fix: "link it again",
			message: fmt.Sprintf("%s holds a copy of a variable that is now larger in %s", in.label(o), in.label(in.ObjectOf(bound.Provider)))})
	}
}

// checkUnderlinking warns of symbols that are met only by a library which the
// object does not name. Callbacks into a program or a plugin's host are meant, and
// the user cannot change how a vendored library is linked.
func (in *inspection) checkUnderlinking(o *load.Object, indirect []ldso.Bound) {
	if len(indirect) == 0 || in.absences[o] != nil || !in.isOurs(o) {
		return
	}
	if bundle, file := in.recorded(o.Real); bundle != nil && bundle.IsVendored(file.Path) {
		return
	}
	for _, bound := range indirect {
		provider := in.ObjectOf(bound.Provider)
		inEveryProcess := provider.ELF == in.ELF.Interpreter.Provider || provider.Image.Soname() == "libc.so.6"
		inHostOrGroup := provider.Index < in.Base || len(in.Opened) > 1
		if provider.Image.IsProgram() || provider == o || inEveryProcess || inHostOrGroup {
			continue
		}
		name := path.Base(provider.Path)
		in.report(o, problem{code: code.Underlinked, cause: o.Real + name, severity: Warning, library: name, symbols: []string{bound.Name},
			message: fmt.Sprintf("%s uses %s without linking to it, and works only while something else loads that", in.label(o), name),
			fix:     "link it with -l" + strings.TrimPrefix(rules.Stem(name), "lib")})
	}
}
