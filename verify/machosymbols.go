package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

func (in *macInspection) importsOf(l *dyld.Loaded, unbound []dyld.Unbound) (imports []elffile.Import) {
	patterns := in.AllowUndefined
	if file, inTree := in.NameAt(l.Real); inTree {
		if bundle, _ := in.Recorded(file); bundle != nil {
			patterns = slices.Concat(patterns, bundle.AllowUndefined)
		}
	}
	for _, u := range unbound {
		if !isAllowedMachO(patterns, u.Name) {
			imports = append(imports, elffile.Import{Key: elffile.NewKey(u.Name), Lazy: u.Lazy})
		}
	}
	return imports
}

// isAllowedMachO matches a name with and without the underscore that C names get.
func isAllowedMachO(patterns []string, name string) bool {
	plain := strings.TrimPrefix(name, "_")
	return len(patterns) > 0 && (rules.MatchAny(patterns, name) || rules.MatchAny(patterns, plain) || rules.MatchAny(patterns, diagnose.Demangle(plain)))
}

func (in *macInspection) checkImports(l *dyld.Loaded, absent map[*dyld.Need]*sighting) {
	binding := in.Bind(l)
	undefined := slices.DeleteFunc(binding.Unresolved, func(u dyld.Unbound) bool {
		// A strong import fails even if its library is weak.
		s := absent[u.From]
		if s != nil && !u.From.Weak {
			s.imports = append(s.imports, elffile.Import{Key: elffile.NewKey(u.Name)})
		}
		return s != nil && !u.From.Weak
	})
	if imports := in.importsOf(l, undefined); len(imports) > 0 {
		in.report(l, sighting{code: code.UndefinedSymbol, key: l.Real, severity: Error, imports: imports, word: func(f *Finding, _ []*sighting) {
			in.wordUndefined(f, undefined)
		}})
	}
	if imports := in.importsOf(l, binding.Unchecked); len(imports) > 0 {
		in.report(l, sighting{code: code.UncheckedSymbols, key: l.Real, severity: Warning, imports: imports, word: says(
			in.labelOf(l)+" looks up symbols in every library, and no file defines them; the system may", "name an SDK with --target, or the program that loads it with --plugin-host")})
	}
	if imports := in.importsOf(l, binding.FromHost); len(imports) > 0 {
		in.wantsHost = true
		in.report(l, sighting{code: code.UncheckedSymbols, key: l.Real + " host", severity: Warning, imports: imports, word: says(
			in.labelOf(l)+" takes symbols from the program that loads it, and none was checked with it", "check it together with that program")})
	}
	if l.CallsDlopen() && in.owns(l) {
		in.report(l, sighting{code: code.UncheckedDlopen, severity: Note, word: wordUncheckedDlopen})
	}
}

func (in *macInspection) wordUndefined(f *Finding, undefined []dyld.Unbound) {
	effect := "the program starts, and dies at the first call"
	if slices.ContainsFunc(undefined, func(u dyld.Unbound) bool { return !u.Lazy }) {
		effect = "it will not load"
	}
	f.Message = fmt.Sprintf("%s (%s) needs %s that nothing defines: %s", f.File, in.Arch, text.Count(len(f.Symbols), "symbol"), effect)
	f.Fix = "link it with the library that defines them"
	switch from := undefined[0].From; {
	case from == nil:
	case !from.Found():
		f.Library, f.Nearby = from.Path, []string{from.Path + " is linked weakly and is absent, but these imports are not weak"}
		f.Fix = "declare them with __attribute__((weak_import))"
	default:
		where := from.Path
		if from.Provider != nil {
			where = in.labelOf(from.Provider)
		}
		f.Library, f.Nearby, f.Fix = from.Path, []string{"they are expected in " + where}, "use the release of it that the file was linked with"
	}
}
