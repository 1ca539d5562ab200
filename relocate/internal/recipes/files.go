// Package recipes holds the passes that finish what the resolver has begun for each
// recipe: they put its files into the tree, and tell the runtime where those are.
package recipes

import (
	"context"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/macbundle"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/relocate/internal/source"
)

// MovePrograms marks the programs that are to have a configuration file beside
// them, which must not lie in bin. Where the tree has data, they stay: they may
// look for it from their own place. It runs before the layout.
func MovePrograms(_ context.Context, _ *source.Build, bundle *plan.Bundle) error {
	for _, use := range bundle.RecipeUses {
		if !use.WritesBesidePrograms() || hasData(bundle) {
			continue
		}
		layout := describe(bundle)
		for _, program := range layout.Programs(use.Use) {
			layout.binaries[program].Private = true
		}
	}
	return nil
}

// isInUnit reports whether a file belongs to a macOS app or framework, which finds it by itself.
func isInUnit(name string) bool {
	return macbundle.AppOf(name) != "" || strings.Contains(name, ".framework/")
}

func hasData(bundle *plan.Bundle) bool {
	isBinary := map[string]bool{}
	for _, b := range bundle.Binaries {
		isBinary[b.Path] = true
	}
	for file, node := range bundle.Tree.Files() {
		if node.Content != nil && !isBinary[file.Path] && !isInUnit(file.Path) && (file.Role == plan.RoleData || file.Role == plan.RoleConfig) {
			return true
		}
	}
	return false
}

// AddFiles adds each recipe's data, and the links to its binaries. It runs after the layout.
func AddFiles(_ context.Context, build *source.Build, bundle *plan.Bundle) error {
	for _, use := range bundle.RecipeUses {
		for _, part := range use.Parts {
			if part.InInputs && !part.Stays && !part.KeepPosition {
				bundle.Explain(part.Dir, plan.Moved, "the recipe "+use.Name+" needs it in a private prefix")
			}
		}
		for _, file := range use.Files {
			if err := addFile(build, bundle.Tree, &file, use.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func addFile(build *source.Build, tree *plan.Tree, file *plan.RecipeFile, recipe string) error {
	name := file.Path()
	switch {
	case file.Part.KeepPosition:
		return nil
	case file.Part.Stays:
		tree.File(name).Recipe = recipe
		return nil
	case file.Binary != nil:
		return tree.AddLink(tree.Destination(name), file.Binary)
	case file.Part.InInputs:
		removeKeptCopy(build, tree, path.Join(file.Part.Dir, file.Name))
	}
	node := source.FileNode(file.Source)
	node.Mode &^= vfs.SpecialBits
	if file.SameAs != "" {
		node = vfs.NewLink(vfs.Relative(path.Dir(file.Name), file.SameAs))
	}
	name = tree.Destination(name)
	if err := tree.Add(name, node, file.Source.Path); err != nil {
		return err
	}
	tree.File(name).Recipe = recipe
	return nil
}

// removeKeptCopy takes a file that moves to a private prefix from its old place.
func removeKeptCopy(build *source.Build, tree *plan.Tree, file string) {
	for _, installed := range build.Installed {
		if name, inside := vfs.Within(installed.Dir, file); inside {
			tree.Remove(name)
		}
	}
}
