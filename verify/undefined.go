package verify

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/rules"
)

// The wording of undefined symbols, and the advice on them.

func (in *inspection) wordUndefined(o *load.Object, imports []load.Import) func(*Finding, []*problem) {
	return func(f *Finding, all []*problem) {
		effect, isProgram := "it loads, and the program dies at the first call", in.Main().Image.IsProgram()
		switch atOnce := slices.ContainsFunc(imports, func(imp load.Import) bool { return !imp.Lazy }); {
		case atOnce && isProgram && !in.isOpened():
			effect = "it will not start"
		case atOnce:
			effect = "it will not load"
		case isProgram:
			effect = "the program starts, and dies at the first call"
		}
		f.Message = fmt.Sprintf("%s needs %s that nothing defines: %s", f.File, text.Count(len(f.Symbols), "symbol"), effect)
		in.adviseUndefined(f, o, imports, all[0].suppliers)
	}
}

func (in *inspection) wordHostless(o *load.Object, imports []load.Import) func(*Finding, []*problem) {
	return func(f *Finding, all []*problem) {
		const unchecked = "that nothing defines, unless the program that loads %s does; that program was not checked"
		symbols := text.Count(len(f.Symbols), "symbol")
		if len(f.Files) > 1 {
			f.Message = fmt.Sprintf("%d modules need %s "+unchecked, len(f.Files), symbols, "them")
			f.Nearby, _ = in.advisor().Cover(all[0].suppliers, f.Symbols)
			f.Chain, f.Fix = nil, in.adviseHost("name that program with --plugin-host, or ")+"link them with the libraries that define the symbols"
			return
		}
		f.Message = fmt.Sprintf("%s needs %s "+unchecked, f.File, symbols, "it")
		in.adviseUndefined(f, o, imports, all[0].suppliers)
	}
}

// adviseHost returns the advice to name a plugin's host, unless one was named.
func (in *inspection) adviseHost(advice string) string {
	if in.PluginHost != "" {
		return ""
	}
	return advice
}

func (in *inspection) adviseUndefined(f *Finding, o *load.Object, imports []load.Import, suppliers []*diagnose.Supplier) {
	const mostNearMisses = 3
	for i, need := range o.Needs {
		if in.wouldDefine(o, &need, imports[0]) && in.adviseHidden(f, o, &o.Needs[i]) {
			return
		}
	}
	rest := slices.Clone(f.Symbols)
	for _, imp := range imports[:min(len(imports), mostNearMisses)] {
		if miss, ok := in.advisor().NearMiss(in.Process, o, imp); ok {
			f.Nearby, f.Fix = append(f.Nearby, miss.Hint), miss.Fix
			rest = slices.DeleteFunc(rest, func(name string) bool { return name == imp.Name })
		}
	}
	// Another copy of a library that is linked already is no library to link with.
	need := expectedSource(o, imports[0])
	for _, supplier := range suppliers {
		i := slices.IndexFunc(o.Needs, func(n load.Need) bool { return n.Found() && rules.Stem(n.Name) == supplier.Stem() })
		if i >= 0 && supplier.Defines[imports[0].Name] {
			need = cmp.Or(need, &o.Needs[i])
		}
	}
	lines, flags := in.advisor().Cover(suppliers, rest)
	f.Nearby = append(f.Nearby, lines...)
	orHost := "; if it is a plugin, " + in.adviseHost("name its program with --plugin-host, or ") + "vouch for them with --allow-undefined"
	switch {
	case f.Fix != "":
	case need != nil && !need.Found():
		f.Library, f.Nearby = need.Name, []string{need.Name + " is linked weakly and is absent, but these imports are not weak"}
		f.Fix = "declare them with __attribute__((weak_import))"
	case need != nil:
		file := need.Name
		if need.Provider != nil {
			file = in.show(need.Provider.Real)
		}
		f.Library, f.Nearby = need.Name, slices.Insert(f.Nearby, 0, file+" is loaded, but lacks them")
		f.Fix = fmt.Sprintf("use a release of %s at least as new as the one that it was built with", need.Name)
	case len(flags) > 0:
		f.Fix = fmt.Sprintf("link %s with %s", path.Base(f.File), strings.Join(flags, " "))
		if in.role != linked && in.Base == 0 {
			f.Fix += orHost
		}
	case !o.Image.IsProgram() && o.Parent == nil:
		f.Fix = "link it with the library that defines them" + orHost
	default:
		f.Fix = "use the libraries that it was built with, or link it with the one that defines them"
	}
}

// wouldDefine reports whether the library that o would find for a need without
// the environment defines an import.
func (in *inspection) wouldDefine(o *load.Object, need *load.Need, imp load.Import) bool {
	if need.Provider == nil || need.Provider.Route != load.ByEnvironment {
		return false
	}
	file := in.FindWithoutEnvironment(o, need.Name)
	images, _ := in.Loader.Images(file)
	return slices.ContainsFunc(images, func(image load.Image) bool {
		p, err := in.Loader.Load(file, image, false)
		return err == nil && p.Defines(p.Main(), imp)
	})
}

// expectedSource returns the need that should have supplied an import, or nil.
func expectedSource(o *load.Object, imp load.Import) *load.Need {
	for i, need := range o.Needs {
		if imp.Library == need.Name || need.Found() && rules.MatchAny(rules.For(need.Name).Symbols, imp.Name) {
			return &o.Needs[i]
		}
	}
	return nil
}

// findSuppliers reads each system's libraries once, for all undefined symbols.
func findSuppliers(ctx context.Context, problems []*problem) error {
	byAdvisor := map[*diagnose.Advisor][]*problem{}
	for _, p := range problems {
		if p.wantsSuppliers && p.in.ELF != nil {
			byAdvisor[p.in.advisor()] = append(byAdvisor[p.in.advisor()], p)
		}
	}
	for advisor, group := range byAdvisor {
		var names []string
		for _, p := range group {
			names = append(names, p.symbols...)
		}
		suppliers, err := advisor.Suppliers(ctx, names)
		if err != nil {
			return err
		}
		for _, p := range group {
			p.suppliers = suppliers
		}
	}
	return nil
}
