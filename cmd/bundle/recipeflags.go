package main

import (
	"strings"

	"github.com/bundle/bundle/manifest"
)

// addRecipeFlags adds --recipe and --no-recipe. Each becomes an entry after the
// manifest's own, and so overrides those.
func (f *manifestFlags) addRecipeFlags() {
	without := f.set.StringArray("no-recipe", nil, "turn off the recipe `NAME`, or one part as NAME:PART, or all; plan lists them")
	with := f.set.StringArray("recipe", nil, "ship an optional part of a recipe, as `NAME:PART`, or turn NAME on again")
	f.edit("no-recipe", func(m *manifest.Manifest) error {
		for _, value := range *without {
			name, part := splitRecipe(value)
			m.Recipes = append(m.Recipes, manifest.Recipe{Name: name, Disabled: part == nil, Without: part})
		}
		return nil
	})
	f.edit("recipe", func(m *manifest.Manifest) error {
		for _, value := range *with {
			name, part := splitRecipe(value)
			m.Recipes = append(m.Recipes, manifest.Recipe{Name: name, With: part})
		}
		return nil
	})
}

func splitRecipe(value string) (name string, parts manifest.List) {
	name, list, found := strings.Cut(value, ":")
	if found {
		parts = strings.Split(list, ",")
	}
	return name, parts
}
