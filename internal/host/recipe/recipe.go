// Package recipe finds the modules and data that go with a runtime, and works out
// how to tell the runtime where they were put.
//
// Qt, Python and many others open files that no NEEDED entry leads to, from a
// directory that was fixed when they were built. A recipe describes those files.
// Its trigger is a shipped library or program, and each of its parts is one
// directory of the build host. A directory is found from where the trigger lies
// and from the paths compiled into it, so that one recipe serves a distribution,
// conda and a source prefix alike. A [Use] is one recipe applied to one installation.
//
// The work has two steps. [Finder.Apply] lists the files while libraries are still
// being resolved, as a module's libraries may trigger further recipes. [Use.Tell]
// runs once every binary has its place. Both only return values, and neither knows
// a binary format.
package recipe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// allRecipes is the name by which the user turns off every built-in recipe.
const allRecipes = "all"

// Recipe is a recipe with the user's adjustments applied.
type Recipe struct {
	manifest.Recipe
	BuiltIn bool
	// Adjusted is set if the user asked for it, or for more or less of it.
	Adjusted bool
}

// Select returns the recipes that are in force, given the manifest's entries.
func Select(entries []manifest.Recipe) ([]*Recipe, error) {
	var recipes []*Recipe
	for _, builtIn := range rules.Recipes() {
		recipes = append(recipes, &Recipe{Recipe: builtIn, BuiltIn: true})
	}
	for _, entry := range entries {
		i := slices.IndexFunc(recipes, func(r *Recipe) bool { return r.Name == entry.Name })
		switch {
		case isDefinition(&entry) && i >= 0 && !recipes[i].BuiltIn:
			return nil, fmt.Errorf("the recipe %q is defined twice", entry.Name)
		case isDefinition(&entry) && i >= 0:
			recipes[i] = &Recipe{Recipe: entry, Adjusted: true}
		case isDefinition(&entry):
			recipes = append(recipes, &Recipe{Recipe: entry, Adjusted: true})
		case entry.Name == allRecipes && entry.Disabled:
			for _, r := range recipes {
				r.Disabled = r.Disabled || r.BuiltIn
			}
		case i < 0:
			return nil, unknownName("recipe", entry.Name, namesOf(recipes))
		default:
			recipes[i].adjust(&entry)
		}
	}
	for _, r := range recipes {
		if !r.Adjusted {
			continue
		}
		if err := check(&r.Recipe); err != nil {
			return nil, fmt.Errorf("the recipe %q: %w", r.Name, err)
		}
	}
	return slices.DeleteFunc(recipes, func(r *Recipe) bool { return r.Disabled }), nil
}

func isDefinition(r *manifest.Recipe) bool {
	return r.Symbol != "" || len(r.When)+len(r.Parts)+len(r.Write)+len(r.Edits)+len(r.Environment) > 0
}

func (r *Recipe) adjust(entry *manifest.Recipe) {
	r.Adjusted = true
	if entry.Disabled || len(entry.Without)+len(entry.Skip) == 0 {
		r.Disabled = entry.Disabled
	}
	r.With = slices.Concat(r.With, entry.With)
	r.Without = slices.Concat(lists.Filter(r.Without, func(part string) bool { return !slices.Contains(entry.With, part) }), entry.Without)
	r.Skip = slices.Concat(r.Skip, entry.Skip)
}

// IsTriggeredBy reports whether a soname or a program's name is one of the triggers.
func (r *Recipe) IsTriggeredBy(name string) bool { return rules.MatchAny(r.When, name) }

// OnlyKeepsPositions reports whether it is nothing but modules that are found by their position.
func (r *Recipe) OnlyKeepsPositions() bool {
	return len(r.Parts) > 0 && !slices.ContainsFunc(r.Parts, func(p manifest.RecipePart) bool { return !p.KeepPosition })
}

func (r *Recipe) keepsPositions() bool {
	return slices.ContainsFunc(r.Parts, func(p manifest.RecipePart) bool { return p.KeepPosition })
}

func namesOf(recipes []*Recipe) (names []string) {
	for _, r := range recipes {
		names = append(names, r.Name)
	}
	return names
}

func unknownName(kind, name string, known []string) error {
	if closest := text.Closest(name, known); closest != "" && name != "" {
		return fmt.Errorf("there is no %s %q; did you mean %q?", kind, name, closest)
	}
	if len(known) == 0 {
		return fmt.Errorf("there is no %s %q", kind, name)
	}
	return fmt.Errorf("there is no %s %q; there are %s", kind, name, strings.Join(known, ", "))
}
