package recipes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/recipe"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
)

// Tell writes each recipe's configuration, edits its triggers, and asks for its
// variables. It runs after the binaries' search paths have been rewritten.
func Tell(_ context.Context, build *source.Build, bundle *plan.Bundle) error {
	inherit(build, bundle)
	if len(bundle.RecipeUses) == 0 {
		return nil
	}
	layout := describe(bundle)
	for _, use := range bundle.RecipeUses {
		told := new(recipe.Instructions)
		var err error
		if !staysAtItsPrefix(build, bundle.Request, use) {
			told, err = use.Tell(layout.Layout)
		}
		if err == nil {
			err = carryOut(bundle, use, told)
		}
		if err != nil {
			return fmt.Errorf("the recipe %s: %w", use.Name, err)
		}
		report(bundle, use, told)
	}
	return nil
}

// staysAtItsPrefix reports whether a runtime will be installed, whole, at the
// prefix that it was built for. Its compiled-in paths are then right.
func staysAtItsPrefix(build *source.Build, request *plan.Request, use *plan.RecipeUse) bool {
	moves := func(part *recipe.Part) bool { return part.IsShipped() && !part.InInputs }
	if !use.BuiltIn || !request.FixedPrefix || slices.ContainsFunc(use.Parts, moves) {
		return false
	}
	return slices.ContainsFunc(build.Installed, func(tree source.InstalledTree) bool {
		prefixes := []string{tree.Dir, tree.Prefix, build.Staged[tree.Dir]}
		return vfs.Contains(tree.Dir, use.Triggers[0].Source.Path) && slices.Contains(prefixes, request.Prefix)
	})
}

// variablesLeftToUser words the variables that no stub will set, as there is none for macOS.
func variablesLeftToUser(variables []recipe.Variable) (problems []string) {
	for _, v := range variables {
		problems = append(problems, fmt.Sprintf("no variable can be set on macOS, so start %s with %s=%s, where {root} is the top of the bundle", text.Some(v.Programs, 1), v.Name, v.Value))
	}
	return problems
}

func carryOut(bundle *plan.Bundle, use *plan.RecipeUse, told *recipe.Instructions) error {
	tree := bundle.Tree
	for _, file := range told.Written {
		name := tree.Destination(file.Path)
		if use.App != "" && tree.File(name).Source != "" {
			told.Problems = append(told.Problems, name+" is the app's own and was kept; it has to say: "+strings.Join(strings.Fields(string(file.Data)), " "))
			continue
		}
		if err := tree.Add(name, &vfs.Node{Mode: 0o644, Content: vfs.Bytes(file.Data)}, ""); err != nil {
			return err
		}
		tree.File(name).Recipe = use.Name
	}
	for _, file := range told.Rewritten {
		if node := tree.Get(tree.Destination(file.Path)); node != nil && node.Content != nil {
			node.Content = vfs.Bytes(file.Data)
			bundle.Explain(tree.File(file.Path).Source, plan.ChangedContent, "the recipe "+use.Name+" frees it from its old directory")
		}
	}
	for _, edit := range told.Edits {
		node := tree.Get(edit.Path)
		edited, err := edit.Apply(node.Content)
		if err != nil {
			return fmt.Errorf("%s: %w", edit.Path, vfs.Cause(err))
		}
		node.Content = edited
		bundle.Explain(tree.File(edit.Path).Source, plan.ChangedContent, fmt.Sprintf("the recipe %s %s", use.Name, edit))
	}
	if bundle.OS == "darwin" {
		told.Problems, told.Variables = append(told.Problems, variablesLeftToUser(told.Variables)...), nil
	}
	for _, v := range told.Variables {
		bundle.Variables = append(bundle.Variables, plan.Variable{
			Name: v.Name, Value: v.Value, Mode: v.Mode, Programs: v.Programs, PrivateIn: v.PrivateIn, Reason: "recipe " + use.Name,
		})
	}
	for _, problem := range told.Problems {
		bundle.Warn(code.IncompleteRecipe, fmt.Sprintf("the recipe %s: %s", use.Name, problem), "")
	}
	if len(told.Unset) > 0 {
		bundle.Note(code.IncompleteRecipe, fmt.Sprintf("no shipped program is known to load %s, so the recipe %s sets no variable", use.Triggers[0].Name, use.Name),
			"a program that loads it needs "+strings.Join(told.Unset, " "))
	}
	use.Untold = len(told.Problems)+len(told.Unset) > 0
	return nil
}
