package collect

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// A keptTree is an installed tree whose files are being taken.
type keptTree struct {
	source.InstalledTree
	root string // the input, which for a staged root lies above Dir
	norm source.Norm
}

// openTree returns the tree at a prefix below root, which may be empty.
func (c *collector) openTree(root, prefix string) *keptTree {
	installed := source.InstalledTree{Dir: path.Join(root, prefix), Prefix: prefix}
	if c.trees[installed] == nil {
		c.trees[installed] = &keptTree{installed, root, source.NormOfTree(root)}
		c.build.Installed = append(c.build.Installed, installed)
	}
	return c.trees[installed]
}

// keepBelow takes all that a directory of a tree holds. placeOf gives each file's place.
func (c *collector) keepBelow(ctx context.Context, tree *keptTree, dir string, placeOf func(file string) string) error {
	return c.build.Walk(ctx, dir, func(file string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return c.keep(ctx, tree, vfs.Entry{Path: file, Info: info}, placeOf(file))
	})
}

// placeOf returns a file's place below the prefix, or else its absolute one.
func (t *keptTree) placeOf(file string) string {
	if place, inside := vfs.Within(t.Dir, file); inside && place != "." {
		return place
	}
	return "/" + vfs.Relative(t.root, file)
}

// keep takes one file, link or directory of an installed tree.
func (c *collector) keep(ctx context.Context, tree *keptTree, found vfs.Entry, place string) error {
	node, err := tree.norm.Node(found)
	if err != nil {
		return err
	}
	if vfs.Contains(found.Path, tree.Dir) && (isPlainDir(node) || node.IsLink()) {
		return nil // it leads to the prefix, and packages imply it
	}
	c.noteOriginal(found, place, node)
	switch {
	case path.IsAbs(place):
		node.Listed = node.Mode.IsDir() && vfs.Contains(found.Path, tree.Dir)
		return c.addOutside(c.bundle.Outside, place, node, found)
	case node.IsLink():
		if c.relativizeLink(tree, found.Path, place, node) {
			break
		}
		if store := c.storeBehind(tree, found.Path, place, node.Link); store != "" {
			return c.keepFromStore(ctx, store, found.Path, place)
		}
		// A link to the staged root's /etc is as good as one that the manifest lists.
		node.Listed = tree.Prefix != "" && path.IsAbs(node.Link) && source.Exists(tree.root, node.Link)
	case node.Content != nil:
		if isOurs, err := c.inheritRecord(tree.Dir, found.Path, place); isOurs || err != nil {
			return err
		}
		if vfs.Contains("etc", place) {
			node.Config = vfs.ConfigNoReplace
		}
		c.candidates = append(c.candidates, candidate{entry: found, given: found.Path, place: place})
	}
	return c.bundle.Tree.Add(place, node, found.Path)
}

// isPlainDir reports whether a node is like a directory that its contents imply.
func isPlainDir(node *vfs.Node) bool {
	return node.Mode == vfs.NewDir().Mode && node.UID == 0 && node.GID == 0
}

// relativizeLink rewrites an absolute link that means a file of its own tree, and
// reports whether it did.
func (c *collector) relativizeLink(tree *keptTree, file, place string, link *vfs.Node) bool {
	if !path.IsAbs(link.Link) {
		return false
	}
	target := c.build.PlaceOf(tree.InstalledTree, link.Link, c.request.Prefix)
	if target == "" {
		target = c.build.GuessPlaceOf(tree.InstalledTree, link.Link, place)
		if target != "" {
			c.guessedLinks = append(c.guessedLinks, place)
		}
	}
	if target == "" || target == place {
		return false
	}
	link.Link = vfs.Relative(path.Dir(place), target)
	c.bundle.Explain(file, plan.ChangedLink, "it names a file of its own tree by an absolute path")
	return true
}

// storeBehind returns the prefix of the package that a link leads into, or "".
// Spack, Homebrew, Nix and Stow make a prefix of links that each lead to the same
// place in such a package: bin/app to STORE/app-1.0/bin/app.
func (c *collector) storeBehind(tree *keptTree, file, place, target string) string {
	if !path.IsAbs(target) {
		target = path.Dir(file) + "/" + target
	}
	store, mirrors := strings.CutSuffix(target, "/"+place)
	if !mirrors || tree.Prefix != "" || c.build.Root.Real(file) == "" {
		return ""
	}
	store = c.build.Root.Real(store + "/.")
	if vfs.Contains(tree.root, store) || slices.Contains([]string{"/", "/usr", "/usr/local"}, store) {
		return ""
	}
	return store
}

// keepFromStore takes what a link leads to in place of the link.
func (c *collector) keepFromStore(ctx context.Context, store, link, place string) error {
	c.bundle.Explain(link, plan.ChangedType, "it leads into the package "+store+", whose files are shipped in its place")
	c.storeLinks = append(c.storeLinks, place)
	tree, file := c.openTree(store, ""), path.Join(c.build.Root.Real(path.Dir(store+"/"+place)), path.Base(place))
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	if err := c.keep(ctx, tree, vfs.Entry{Path: file, Info: info}, place); err != nil || !info.IsDir() {
		return err
	}
	return c.keepBelow(ctx, tree, file, func(inner string) string { return path.Join(place, vfs.Relative(file, inner)) })
}

// reportLinks names the links that were not taken as they are, where that took judgement.
func (c *collector) reportLinks() {
	c.bundle.SayOfFiles(verify.Note, code.ChangedFile, c.guessedLinks,
		"linked to the tree's own file, as the old target's path ends in that file's place", "give the prefix that the tree was installed for with --prefix")
	c.bundle.SayOfFiles(verify.Note, code.ChangedFile, c.storeLinks, "copied from the package that a link led into", "")
}
