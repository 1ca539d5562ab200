package collect

import (
	"cmp"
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
	// Packages from before the merge of /usr have files in /bin or /lib too.
	isRoot := holds("usr/bin", "usr/sbin", "usr/lib", "usr/share") && !holds("conda-meta")
	if isRoot && c.holdsBinaries(dir) {
		return "/", true
	}
	if holds("bin") && !isRoot || holds(manifest.RecordDir) && c.holdsApp(dir) {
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
	if isRoot {
		return "/usr", true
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
