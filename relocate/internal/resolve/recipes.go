package resolve

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/recipe"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// cookbook is the recipes that are in force, and what they have been tried on.
type cookbook struct {
	recipes   []*recipe.Recipe
	finder    *recipe.Finder
	scanned   map[*plan.Binary]bool
	triggered map[*recipe.Recipe]bool
	// alone holds a process for each trigger that has only that library in it.
	alone map[*plan.Binary]*load.Process
}

func newCookbook(build *source.Build, bundle *plan.Bundle) (*cookbook, error) {
	recipes, err := recipe.Select(bundle.Request.Recipes)
	keptAt := func(dir string) (string, bool) {
		for _, tree := range build.Installed {
			if place, inside := vfs.Within(tree.Dir, build.Root.Real(dir)); inside {
				return place, true
			}
		}
		return "", false
	}
	finder := &recipe.Finder{
		Root: build.Root, Sysroot: build.Sysroot, Dir: build.Exclude.Base, PrivateDir: bundle.Request.PrivateDir(),
		Excludes: build.Exclude.Skips, KeptAt: keptAt,
	}
	return &cookbook{recipes, finder, map[*plan.Binary]bool{}, map[*recipe.Recipe]bool{}, map[*plan.Binary]*load.Process{}}, err
}

// applyRecipes tries the recipes on every shipped binary, those that they add included.
func (r *resolver) applyRecipes(ctx context.Context) error {
	for {
		waiting := lists.Filter(r.bundle.Binaries, func(b *plan.Binary) bool {
			return !r.cookbook.scanned[b] && (r.isLoaded(b) || !b.IsDynamic())
		})
		if len(waiting) == 0 {
			return nil
		}
		for _, b := range waiting {
			r.cookbook.scanned[b] = true
			for _, candidate := range r.cookbook.recipes {
				if err := r.tryRecipe(ctx, candidate, b); err != nil {
					return err
				}
			}
		}
	}
}

func (r *resolver) isTrigger(candidate *recipe.Recipe, b *plan.Binary) bool {
	switch {
	case candidate.IsTriggeredBy(b.TriggerName()):
		// One of MKL's layers would otherwise bring in the others again.
		return b.Plugin == nil || !candidate.OnlyKeepsPositions()
	case candidate.Symbol == "" || !b.IsProgram() || !r.isLoaded(b):
		return false
	}
	symbol := load.Import{Name: "_" + candidate.Symbol, ELF: elffile.Import{Key: elffile.NewKey(candidate.Symbol), Call: true}}
	return r.loaded[b].Process.Defines(r.loaded[b].Caller, symbol)
}

// wasApplied reports whether an earlier bundle holds the binary with its recipe's
// files, and has told it about them. Modules that keep their position are looked for again.
func (r *resolver) wasApplied(candidate *recipe.Recipe, b *plan.Binary) bool {
	return b.Kept && !candidate.OnlyKeepsPositions() && slices.ContainsFunc(r.build.Recipes, func(applied manifest.AppliedRecipe) bool {
		return applied.Name == candidate.Name && slices.Contains(applied.Triggers, b.Path)
	})
}

func (r *resolver) tryRecipe(ctx context.Context, candidate *recipe.Recipe, trigger *plan.Binary) error {
	if !r.isTrigger(candidate, trigger) {
		return nil
	}
	r.cookbook.triggered[candidate] = true
	// An app that holds a runtime has been given its files by whoever put it there.
	if r.wasApplied(candidate, trigger) || trigger.CameInApp() && candidate.BuiltIn && !candidate.OnlyKeepsPositions() {
		return nil
	}
	hosts := lists.Filter(r.programs(), func(b *plan.Binary) bool { return objectOf(r.loaded[b].Process, trigger) != nil })
	if candidate.BesideProgram {
		for _, program := range hosts {
			if err := r.applyRecipe(ctx, candidate, opening{trigger, program, []*plan.Binary{program}, program.App}); err != nil {
				return err
			}
		}
		return nil
	}
	if len(hosts) == 0 && r.isLoaded(trigger) {
		hosts = []*plan.Binary{trigger}
	}
	// Each app gets a runtime of its own, with its own modules.
	byApp := map[string][]*plan.Binary{}
	for _, host := range hosts {
		app := r.appFor(trigger, host)
		byApp[app] = append(byApp[app], host)
	}
	if len(hosts) == 0 {
		byApp[trigger.App] = nil
	}
	for _, app := range slices.Sorted(maps.Keys(byApp)) {
		if err := r.applyRecipe(ctx, candidate, opening{trigger, trigger, byApp[app], app}); err != nil {
			return err
		}
	}
	return nil
}

// appFor returns the app that a trigger will lie in for the sake of a host, or "".
func (r *resolver) appFor(trigger, host *plan.Binary) string {
	if trigger.Kept && trigger.Framework == "" {
		return trigger.App
	}
	if first := r.bySource[r.loaded[host].Process.Main().Real]; first != nil {
		return first.App
	}
	return ""
}

// An opening says how a recipe's modules are loaded: the trigger calls dlopen in
// each of the hosts, and looks from the directory of the opener.
type opening struct {
	trigger, opener *plan.Binary
	hosts           []*plan.Binary
	app             string // that the modules go into, if any
}

func (r *resolver) applyRecipe(ctx context.Context, candidate *recipe.Recipe, how opening) error {
	trigger := recipe.Trigger{Name: how.trigger.TriggerName(), Source: how.trigger.Entry, App: how.app}
	found, added, err := r.cookbook.finder.Apply(candidate, trigger, path.Dir(how.opener.Source))
	if found == nil {
		return err
	}
	use := r.useOf(found)
	if dir := found.ProgramDir(trigger); dir != "" && how.trigger.IsProgram() && how.app == "" {
		r.moveProgram(how.trigger, dir, use.Name)
	}
	earlier := slices.Clone(r.bundle.Binaries)
	for _, part := range found.Parts {
		// Each opener needs its own way to the modules that keep their position.
		if slices.Contains(added, part) || part.KeepPosition && part.IsShipped() {
			if err := r.shipPart(ctx, use, part, how); err != nil {
				return err
			}
		}
	}
	for _, b := range r.bundle.Binaries {
		if b.Recipe == "" && !slices.Contains(earlier, b) {
			use.Libraries = append(use.Libraries, b)
		}
	}
	return context.Cause(ctx)
}

func (r *resolver) useOf(found *recipe.Use) *plan.RecipeUse {
	for _, use := range r.bundle.RecipeUses {
		if use.Use == found {
			return use
		}
	}
	use := &plan.RecipeUse{Use: found}
	r.bundle.RecipeUses = append(r.bundle.RecipeUses, use)
	return use
}

// moveProgram takes along the programs that an installed tree has beside it, as
// they look for it in their own directory.
func (r *resolver) moveProgram(program *plan.Binary, dir, recipeName string) {
	for _, b := range r.bundle.Binaries {
		if b == program || b.IsProgram() && b.Kept && path.Dir(b.Source) == path.Dir(program.Source) {
			b.Dir = dir
			r.bundle.Explain(b.Source, plan.Moved, "the recipe "+recipeName+" needs it in a private prefix")
		}
	}
}

// reportUnusedRecipes warns of what the user wrote to no effect.
func (r *resolver) reportUnusedRecipes() {
	for _, candidate := range r.cookbook.recipes {
		uses := lists.Filter(r.bundle.RecipeUses, func(use *plan.RecipeUse) bool { return use.Recipe == candidate })
		switch {
		case !candidate.Adjusted:
		case !r.cookbook.triggered[candidate]:
			r.bundle.Warn(code.UnusedPattern, fmt.Sprintf("the recipe %s is for nothing that is shipped", candidate.Name), "`bundle plan` lists the sonames")
		case len(uses) == 0 && !r.isRecorded(candidate):
			r.bundle.Warn(code.UnusedPattern, fmt.Sprintf("the recipe %s does not apply, as a required part was not found", candidate.Name), "")
		}
		for _, use := range uses {
			for _, part := range use.Missing() {
				r.bundle.Warn(code.UnusedPattern, fmt.Sprintf("the part %s of the recipe %s matches no file", part, use.Name), "")
			}
		}
	}
}

func (r *resolver) isRecorded(candidate *recipe.Recipe) bool {
	return slices.ContainsFunc(r.build.Recipes, func(applied manifest.AppliedRecipe) bool { return applied.Name == candidate.Name })
}
