package recipes

import (
	"github.com/bundle/bundle/internal/host/recipe"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/plan"
)

// A graph is the bundle's binaries as recipes see them.
type graph struct {
	recipe.Layout
	binaries map[*recipe.Binary]*plan.Binary
}

func describe(bundle *plan.Bundle) graph {
	g := graph{binaries: map[*recipe.Binary]*plan.Binary{}}
	type copyIn struct{ app, source string }
	nodes, bySource := map[*plan.Binary]*recipe.Binary{}, map[copyIn]*plan.Binary{}
	for _, b := range bundle.Binaries {
		node := &recipe.Binary{Name: b.TriggerName(), Source: b.Entry, Path: b.Path, Program: b.IsProgram(), Origin: originWord(b), App: b.App}
		g.Layout = append(g.Layout, node)
		g.binaries[node], nodes[b], bySource[copyIn{b.App, b.Source}] = b, node, b
	}
	addEdge := func(loader, loaded *plan.Binary) {
		if nodes[loader] != nil && nodes[loaded] != nil && !loaded.IsProgram() {
			nodes[loaded].LoadedBy = append(nodes[loaded].LoadedBy, nodes[loader])
		}
	}
	for _, b := range bundle.Binaries {
		for _, n := range b.Needs {
			// Whatever calls dlopen may have a need for a recipe's module, which only its trigger opens.
			if n.Provider != nil && (!n.Opened || n.Provider.Recipe == "") {
				addEdge(b, n.Provider)
			}
		}
		if b.Plugin != nil {
			addEdge(b.Plugin.Host, b)
			for _, opener := range b.Plugin.Openers {
				addEdge(opener, b)
			}
		}
	}
	for _, use := range bundle.RecipeUses {
		for _, trigger := range use.Triggers {
			for _, file := range use.Files {
				addEdge(bySource[copyIn{use.App, trigger.Source.Path}], file.Binary)
			}
		}
	}
	return g
}

func originWord(b *plan.Binary) string {
	switch {
	case b.MachO != nil:
		return "@loader_path"
	case arch.UsesMusl(&b.ELF.Linkage):
		return "" // musl expands $ORIGIN only in search paths
	}
	return "$ORIGIN"
}
