package relocate

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/manifest"
)

var (
	installedDirs = []string{"bin", "sbin", "lib", "lib64", "libexec"}
	// A directory with one of these is where things are built, whatever else it has.
	buildFiles = []string{"CMakeFiles", "CMakeLists.txt", "meson.build", "build.ninja", "Makefile", "configure", "Cargo.toml", "go.mod", ".git", ".hg", ".svn", "bundle.yaml"}
)

// A keptRoot is an installed tree among the inputs.
type keptRoot struct {
	dir string // what becomes the top of the tree
	// prefix is where dir is meant to be, if it lies in a staged root (DESTDIR).
	prefix string
}

// installedPrefix reports whether dir is an installed tree. If it is a staged
// root, prefix leads to that tree.
func (c *collection) installedPrefix(dir string) (prefix string, ok bool) {
	holds := func(dir string, names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return c.root.Real(dir+"/"+name) != "" })
	}
	if buildtree.At(c.root, dir) != "" || holds(dir, buildFiles) {
		return "", false
	}
	if holds(dir, []string{"bin"}) {
		return "", true
	}
	prefixes := []string{c.Prefix, "/usr", "/usr/local"}
	for _, pattern := range []string{"opt/*", "opt/*/*"} {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, match := range matches {
			prefixes = append(prefixes, "/"+match)
		}
	}
	// A link in usr/bin or a unit in usr/lib does not make /usr the prefix.
	for _, prefix := range prefixes {
		if prefix != "" && c.holdsBinaries(dir+prefix) {
			return path.Clean(prefix), true
		}
	}
	return "", holds(dir, installedDirs)
}

func (c *collection) holdsBinaries(prefix string) bool {
	return slices.ContainsFunc(installedDirs, func(name string) bool {
		return slices.ContainsFunc(c.root.ReadDir(prefix+"/"+name), func(entry fs.DirEntry) bool {
			if strings.HasPrefix(name, "lib") && name != "libexec" {
				return isNamedLikeLibrary(entry.Name()) || publicDir.MatchString("lib/"+entry.Name())
			}
			return entry.Type()&fs.ModeSymlink == 0
		})
	})
}

// keep takes every file of an installed tree, at its place.
func (c *collection) keep(ctx context.Context, dir, prefix string) error {
	top := path.Join(dir, prefix)
	c.keptRoots = append(c.keptRoots, keptRoot{top, prefix})
	return c.walk(ctx, dir, func(file string, entry fs.DirEntry) error {
		dest, inside := vfs.Within(top, file)
		node, source, err := readNode(file, entry)
		switch {
		case err != nil:
			return err
		case dest == "." || entry.IsDir() && vfs.Contains(file, top):
			return nil
		case !inside:
			return c.addOutside(c.outside, "/"+vfs.Relative(dir, file), node, source)
		case path.Dir(dest) == manifest.RecordDir && path.Ext(dest) == ".json":
			return c.inheritRecord(top, file)
		case node.IsLink():
			node.Link = c.relativeLink(top, prefix, dest, node.Link)
			// A link to the staged root's /etc is as good as one that the manifest lists.
			_, err := os.Lstat(path.Join(dir, node.Link))
			node.Listed = prefix != "" && path.IsAbs(node.Link) && err == nil
		case node.Content != nil:
			if vfs.Contains("etc", dest) {
				node.Config = vfs.ConfigNoReplace
			}
			c.candidates = append(c.candidates, candidate{source: source, given: file, dest: dest})
		}
		return c.files.put(dest, node, file)
	})
}

func readNode(file string, entry fs.DirEntry) (*vfs.Node, vfs.Entry, error) {
	info, err := entry.Info()
	source := vfs.Entry{Path: file, Info: info}
	switch {
	case err != nil:
		return nil, source, err
	case entry.IsDir():
		return vfs.NewDir(), source, nil
	case entry.Type().IsRegular():
		return fileNode(source), source, nil
	case entry.Type()&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		return vfs.NewLink(target), source, err
	}
	return nil, source, fmt.Errorf("%s: a FIFO, socket or device cannot be shipped; leave it out with --exclude", file)
}

// relativeLink rewrites an absolute link that means a file of its own tree,
// be it by the tree's present place or by the prefix that it was installed for.
func (c *collection) relativeLink(top, prefix, dest, target string) string {
	if !path.IsAbs(target) {
		return target
	}
	exists := func(inner string) bool { _, err := os.Lstat(path.Join(top, inner)); return err == nil }
	target = path.Clean(target)
	for _, spelling := range [][2]string{{top, target}, {top, path.Join(c.root.Real(path.Dir(target)), path.Base(target))}, {prefix, target}} {
		if inner, ok := vfs.Within(spelling[0], spelling[1]); ok && spelling[0] != "" && exists(inner) {
			return vfs.Relative(path.Dir(dest), inner)
		}
	}
	// The prefix is unknown, so any that leaves a directory and a name will do.
	for inner := target[1:]; strings.Contains(inner, "/") && prefix == ""; _, inner, _ = strings.Cut(inner, "/") {
		if inner != dest && exists(inner) {
			return vfs.Relative(path.Dir(dest), inner)
		}
	}
	return target
}

// addOutside adds a file that only packages can hold, at an absolute path.
func (c *collection) addOutside(tree *vfs.Tree, at string, node *vfs.Node, source vfs.Entry) error {
	if node.Content != nil {
		b, err := c.readBinary(source)
		if err != nil {
			return err
		}
		if b != nil && b.isDynamic() {
			return fmt.Errorf("%s: it would go to %s, outside the tree that is relocated and verified; put it below the prefix, and link to it", source.Path, at)
		}
		if node.Config == vfs.NotConfig && strings.HasPrefix(at, "/etc/") {
			node.Config = vfs.ConfigNoReplace
		}
	}
	if err := checkName(at); err != nil {
		return fmt.Errorf("%q: %w", source.Path, err)
	}
	if earlier := tree.Get(vfs.Name(at)); earlier != nil && (!earlier.Mode.IsDir() || !node.Mode.IsDir()) {
		return fmt.Errorf("two files want to be %s; one is %s", at, source.Path)
	}
	return tree.Put(vfs.Name(at), node)
}
