package recipes

import (
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/recipe"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// report describes a use for the user and for the record, unless it did nothing.
func report(bundle *plan.Bundle, use *plan.RecipeUse, told *recipe.Instructions) {
	summary := plan.Recipe{Name: use.Name, Reason: use.Reason, Changes: describeChanges(told)}
	applied := manifest.AppliedRecipe{Name: use.Name}
	for _, part := range use.Parts {
		entry := describePart(use, part)
		if entry.Path == "" && entry.LeftOut == "" {
			continue
		}
		summary.Parts = append(summary.Parts, entry)
		if entry.LeftOut == "" {
			summary.Size += entry.Size
		}
		if entry.LeftOut == "" && !part.Stays && !part.KeepPosition && part.Dest != bundle.Request.PrivateDir() {
			applied.Dirs = lists.AppendNew(applied.Dirs, part.Dest)
		}
	}
	for _, b := range use.Libraries {
		summary.LibrarySize += b.Entry.Info.Size()
	}
	for _, edit := range told.Edits {
		applied.Edited = lists.AppendNew(applied.Edited, edit.Path)
	}
	if len(summary.Parts)+len(summary.Changes) == 0 {
		return
	}
	for _, b := range bundle.Binaries {
		if slices.ContainsFunc(use.Triggers, func(t recipe.Trigger) bool { return t.Source.Path == b.Source }) {
			applied.Triggers = lists.AppendNew(applied.Triggers, b.Path)
			b.Served = b.Served || use.BuiltIn && !use.Untold && use.IsTriggeredBy(b.TriggerName())
		}
	}
	bundle.Recipes = append(bundle.Recipes, summary)
	bundle.AppliedRecipes = append(bundle.AppliedRecipes, applied)
}

// describePart counts what was really shipped, as a module may have been left out.
func describePart(use *plan.RecipeUse, part *recipe.Part) plan.RecipePart {
	entry := plan.RecipePart{Name: part.Name, Source: part.Dir}
	if part.Triggered && part.LeftOut != "" && len(part.Files) > 0 {
		entry.Size, entry.LeftOut = part.Size(), part.LeftOut
	}
	counted := map[string]bool{}
	for _, file := range use.Files {
		if file.Part != part || counted[file.Source.Path] {
			continue
		}
		counted[file.Source.Path] = true
		entry.Size += file.Source.Info.Size()
		entry.Path = part.Dest
		if part.KeepPosition {
			entry.Path = path.Dir(file.Path())
		}
	}
	return entry
}

func describeChanges(told *recipe.Instructions) (changes []string) {
	for _, file := range told.Written {
		changes = append(changes, "writes "+file.Path)
	}
	var rewritten []string
	for _, file := range told.Rewritten {
		rewritten = append(rewritten, file.Path)
	}
	if len(rewritten) > 0 {
		changes = append(changes, "rewrites "+text.Some(rewritten, 1))
	}
	for _, edit := range told.Edits {
		changes = append(changes, fmt.Sprintf("%s in %s", edit, edit.Path))
	}
	for _, v := range told.Variables {
		changes = append(changes, fmt.Sprintf("sets %s for %s", v.Name, text.Some(v.Programs, 1)))
	}
	return changes
}

// inherit keeps what the records of bundles among the inputs say of their recipes.
func inherit(build *source.Build, bundle *plan.Bundle) {
	for _, applied := range build.Recipes {
		if slices.ContainsFunc(bundle.RecipeUses, func(use *plan.RecipeUse) bool { return use.Name == applied.Name }) {
			continue
		}
		bundle.AppliedRecipes = append(bundle.AppliedRecipes, applied)
		for file := range bundle.Tree.Files() {
			if slices.ContainsFunc(applied.Dirs, func(dir string) bool { return vfs.Contains(dir, file.Path) }) {
				file.Recipe = applied.Name
			}
			file.Served = file.Served || slices.Contains(applied.Triggers, file.Path)
		}
	}
}
