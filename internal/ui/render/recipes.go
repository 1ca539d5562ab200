package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

// recipes prints each recipe with its parts, and how the runtime is told about them.
func (p *Printer) recipes(recipes []relocate.Recipe) {
	if len(recipes) == 0 {
		return
	}
	rows := [][]string{{"RECIPE", "SIZE", "WHAT"}}
	for _, r := range recipes {
		rows = append(rows, []string{r.Name, text.Size(r.Size + r.LibrarySize), r.Reason})
		for _, part := range r.Parts {
			what := part.Source + " -> " + part.Path
			if part.LeftOut != "" {
				what = fmt.Sprintf("left out: %s; --recipe %s:%s ships it", part.LeftOut, r.Name, part.Name)
			}
			rows = append(rows, []string{"  " + part.Name, text.Size(part.Size), what})
		}
		if r.LibrarySize > 0 {
			rows = append(rows, []string{"", text.Size(r.LibrarySize), "the libraries that these need"})
		}
		for _, change := range r.Changes {
			rows = append(rows, []string{"", "", change})
		}
	}
	p.Table("", rows)
	p.Line("")
}

// recipeRows gives the summary a row for each recipe.
func recipeRows(recipes []relocate.Recipe) (rows [][]string) {
	for _, r := range recipes {
		var leftOut []string
		for _, part := range r.Parts {
			if part.LeftOut != "" {
				leftOut = append(leftOut, part.Name)
			}
		}
		what := r.Name
		if len(leftOut) > 0 {
			what += ", without " + strings.Join(leftOut, ", ")
		}
		rows = append(rows, []string{"recipe", text.Size(r.Size), what})
	}
	return rows
}

// namedPluginRows says where each file of --plugin has landed.
func namedPluginRows(libraries []relocate.Decision) (rows [][]string) {
	said := map[string]bool{}
	for _, d := range libraries {
		if d.NamedPlugin && !said[d.Path] {
			said[d.Path] = true
			rows = append(rows, []string{"plugin", text.Size(d.Size), d.Source + " -> " + d.Path})
		}
	}
	return rows
}

// isFromRecipe reports whether a file lies in a directory that a recipe has added.
func isFromRecipe(record *manifest.Record, file string) bool {
	return slices.ContainsFunc(record.Recipes, func(r manifest.AppliedRecipe) bool {
		return slices.ContainsFunc(r.Dirs, func(dir string) bool { return vfs.Contains(dir, file) })
	})
}
