package collect

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// A directory with one of these is where things are built, whatever else it has.
var buildFiles = []string{"CMakeFiles", "CMakeLists.txt", "meson.build", "build.ninja", "Makefile", "configure", "Cargo.toml", "go.mod", ".git", ".hg", ".svn", "bundle.yaml"}

// installedPrefix reports whether dir is an installed tree. If it is a staged
// root, prefix leads to that tree.
func (c *collector) installedPrefix(dir string) (prefix string, ok bool) {
	holds := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return c.build.Root.Real(dir+"/"+name) != "" })
	}
	if buildtree.At(c.build.Root, dir) != "" || holds(buildFiles...) {
		return "", false
	}
	if holds("bin") {
		return "", true
	}
	prefixes := []string{c.request.Prefix, "/usr", "/usr/local"}
	for _, pattern := range []string{"opt/*", "opt/*/*"} {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, match := range matches {
			prefixes = append(prefixes, "/"+match)
		}
	}
	for _, prefix := range prefixes {
		if prefix != "" && c.holdsBinaries(dir+prefix) {
			return path.Clean(prefix), true
		}
	}
	return "", holds(rules.BinaryDirs...)
}

// holdsBinaries does not count a link in bin or a systemd unit in lib.
func (c *collector) holdsBinaries(prefix string) bool {
	return slices.ContainsFunc(rules.BinaryDirs, func(name string) bool {
		return slices.ContainsFunc(c.build.Root.ReadDir(prefix+"/"+name), func(entry fs.DirEntry) bool {
			if rules.IsPublicDir(name) {
				return source.IsNamedLikeLibrary(entry.Name()) || rules.IsMultiarch(entry.Name())
			}
			return entry.Type()&fs.ModeSymlink == 0
		})
	})
}

// keep takes every file of an installed tree, at its place.
func (c *collector) keep(ctx context.Context, dir, prefix string) error {
	top := path.Join(dir, prefix)
	c.build.Installed = append(c.build.Installed, source.InstalledTree{Dir: top, Prefix: prefix})
	return c.build.Walk(ctx, dir, func(file string, entry fs.DirEntry) error {
		place, inside := vfs.Within(top, file)
		node, found, err := source.ReadNode(file, entry)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && vfs.Contains(file, top), place == ".":
			return nil
		case !inside:
			return c.addOutside(c.bundle.Outside, "/"+vfs.Relative(dir, file), node, found)
		case path.Dir(place) == manifest.RecordDir && path.Ext(place) == ".json":
			return c.inheritRecord(top, file)
		case node.IsLink():
			node.Link = c.relativeLink(top, prefix, place, node.Link)
			// A link to the staged root's /etc is as good as one that the manifest lists.
			node.Listed = prefix != "" && path.IsAbs(node.Link) && exists(dir, node.Link)
		case node.Content != nil:
			if vfs.Contains("etc", place) {
				node.Config = vfs.ConfigNoReplace
			}
			c.candidates = append(c.candidates, candidate{entry: found, given: file, place: place})
		}
		return c.bundle.Tree.Add(place, node, file)
	})
}

func exists(dir, name string) bool {
	_, err := os.Lstat(path.Join(dir, name))
	return err == nil
}

// relativeLink rewrites an absolute link that means a file of its own tree,
// be it by the tree's present place or by the prefix that it was installed for.
func (c *collector) relativeLink(top, prefix, place, target string) string {
	if !path.IsAbs(target) {
		return target
	}
	target = path.Clean(target)
	resolved := path.Join(c.build.Root.Real(path.Dir(target)), path.Base(target))
	for _, try := range []struct{ top, target string }{{top, target}, {top, resolved}, {prefix, target}} {
		if inner, ok := vfs.Within(try.top, try.target); ok && try.top != "" && exists(top, inner) {
			return vfs.Relative(path.Dir(place), inner)
		}
	}
	// The prefix is unknown, so any that leaves a directory and a name will do.
	for inner := target[1:]; strings.Contains(inner, "/") && prefix == ""; _, inner, _ = strings.Cut(inner, "/") {
		if inner != place && exists(top, inner) {
			return vfs.Relative(path.Dir(place), inner)
		}
	}
	return target
}

// addOutside adds a file that only packages can hold, at an absolute path.
func (c *collector) addOutside(tree *plan.Tree, at string, node *vfs.Node, found vfs.Entry) error {
	if node.Content != nil {
		b, err := c.build.ReadBinary(found)
		if err != nil {
			return err
		}
		if b != nil && b.IsDynamic() {
			return fmt.Errorf("%s: it would go to %s, outside the tree that is relocated and verified; put it below the prefix, and link to it", found.Path, at)
		}
		if node.Config == vfs.NotConfig && strings.HasPrefix(at, "/etc/") {
			node.Config = vfs.ConfigNoReplace
		}
	}
	if earlier := tree.Get(vfs.Name(at)); earlier != nil && (!earlier.Mode.IsDir() || !node.Mode.IsDir()) {
		return fmt.Errorf("two files want to be %s; one is %s", at, cmp.Or(found.Path, "a contents entry"))
	}
	return tree.Add(vfs.Name(at), node, found.Path)
}
