package launch

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/stub"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// makePortable ships glibc, and tells each program of that and of the fallback
// libraries. It returns the renames that glibc's data calls for.
func makePortable(ctx context.Context, build *source.Build, bundle *plan.Bundle, programs []*program) ([]rename, error) {
	programs = lists.Filter(programs, (*program).IsDynamic)
	dynamic := lists.Filter(bundle.Binaries, (*plan.Binary).IsDynamic)
	if len(dynamic) == 0 {
		return nil, nil // static programs run anywhere as they are
	}
	if len(programs) == 0 {
		return nil, fmt.Errorf("%s cannot be made portable, as a library runs on the glibc of the program that loads it; pack it with that program, or build it on the oldest system that it is to run on",
			dynamic[0].Source)
	}
	var public []string
	for _, b := range lists.Filter(bundle.Placed(), (*plan.Binary).IsPublic) {
		public = append(public, b.Path)
	}
	bundle.SayOfFiles(verify.Note, code.NoStub, public, "portable in the bundle's programs, and not in others that link to the bundle", "")

	fallbacks, err := fallbackLibraries(bundle)
	if err != nil {
		return nil, err
	}
	glibc, err := findGlibc(build, bundle)
	if err != nil {
		return nil, err
	}
	settings, err := glibc.shipData(ctx)
	if err != nil {
		return nil, err
	}
	hasPlugins := slices.ContainsFunc(bundle.Binaries, func(b *plan.Binary) bool { return b.Plugin != nil })
	for _, p := range programs {
		p.glibc, p.libraries, p.settings = &glibc.Glibc, p.mayLoad(fallbacks, hasPlugins), append(p.settings, settings...)
	}
	var renames []rename
	for _, s := range settings {
		renames = append(renames, rename{path.Join(glibc.Dir, libcName), s.Source})
	}
	return renames, glibc.shipLibraries()
}

// fallbackLibraries returns those that the stubs choose among, by soname.
func fallbackLibraries(bundle *plan.Bundle) (map[string]stub.Library, error) {
	libraries := map[string]stub.Library{}
	for _, lib := range bundle.Needed {
		b := lib.Provider
		if b == nil || !b.Fallback && lib.Name != rules.Glibc().Unwinder.Soname {
			continue
		}
		dir := path.Dir(b.Path)
		if !b.Fallback {
			// glibc has no search path that would lead it to the bundle's own copy.
			dir = bundle.Tree.Destination(bundle.Request.FallbackDir(lib.Name))
			if err := bundle.Tree.AddLink(path.Join(dir, lib.Name), b); err != nil {
				return nil, err
			}
		}
		library := stub.Library{Soname: lib.Name, Dir: dir}
		if rules.For(lib.Name).Kind == rules.Runtime {
			library.Versions = newestVersions(b.ELF)
		}
		libraries[lib.Name] = library
	}
	return libraries, nil
}

// newestVersions returns the last of each numbered series of symbol versions that
// a library defines. A copy that has those is as new.
func newestVersions(library *ldso.Object) []string {
	newest := map[string]string{}
	for _, def := range library.Defs {
		family, number := rules.SplitNode(def.Name)
		if _, highest := rules.SplitNode(newest[family]); !def.Base && number != "" && rules.CompareNumbers(number, highest) > 0 {
			newest[family] = def.Name
		}
	}
	return slices.Sorted(maps.Values(newest))
}

// mayLoad returns the fallback libraries that the program could come to load.
// Looking for the others on the host would only slow its start.
func (p *program) mayLoad(fallbacks map[string]stub.Library, hasPlugins bool) (libraries []stub.Library) {
	unwinder := rules.Glibc().Unwinder
	needed, loadsAny := map[string]bool{}, hasPlugins
	seen := map[*plan.Binary]bool{p.Binary: true}
	for queue := []*plan.Binary{p.Binary}; len(queue) > 0; queue = queue[1:] {
		b := queue[0]
		loadsAny = loadsAny || b.CallsDlopen()
		needed[unwinder.Soname] = needed[unwinder.Soname] || b.Imports(unwinder.Symbols)
		for _, n := range b.Needs {
			needed[n.Name] = true
			loadsAny = loadsAny || n.Class == manifest.Declared
			if n.Provider != nil && !seen[n.Provider] {
				seen[n.Provider], queue = true, append(queue, n.Provider)
			}
		}
	}
	for _, soname := range slices.Sorted(maps.Keys(fallbacks)) {
		if loadsAny || needed[soname] {
			libraries = append(libraries, fallbacks[soname])
		}
	}
	return libraries
}
