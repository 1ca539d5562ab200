package rules

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"

	"github.com/bundle/bundle/manifest"
)

// Each file is a manifest that holds only recipes, so users can copy from it.
//
//go:embed recipes/*.yaml
var recipeFiles embed.FS

// Recipes returns the built-in recipes.
var Recipes = sync.OnceValue(func() (recipes []manifest.Recipe) {
	names, _ := fs.Glob(recipeFiles, "recipes/*.yaml")
	for _, name := range names {
		data, _ := recipeFiles.ReadFile(name)
		m, err := manifest.Parse(data)
		if err != nil {
			panic(fmt.Sprintf("embedded rules: %s: %v", name, err))
		}
		recipes = append(recipes, m.Recipes...)
	}
	return recipes
})

// IsPlugin reports whether a path is one at which a built-in recipe expects a
// module that is found by its position.
func IsPlugin(file string) bool {
	name, dir := path.Base(file), path.Base(path.Dir(file))
	isExpectedDir := func(from string) bool { return from == "{here}" || from == "{here}/"+dir }
	for _, recipe := range Recipes() {
		for _, part := range recipe.Parts {
			if part.KeepPosition && slices.ContainsFunc(part.From, isExpectedDir) && MatchAny(part.Only, name) && !MatchAny(part.Skip, name) {
				return true
			}
		}
	}
	return false
}
