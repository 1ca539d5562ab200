package collect

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/macbundle"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
)

// isApp reports whether a directory is a macOS app, or a plug-in that is laid out as one.
func (c *collector) isApp(dir string) bool {
	if path.Ext(dir) == "" || strings.Contains(dir, ".framework/") {
		return false
	}
	unit := macbundle.At(c.build.Root, dir)
	return unit != nil && unit.HasContents() && c.build.Root.Real(dir+"/Contents/MacOS") != ""
}

func (c *collector) holdsApp(dir string) bool {
	return slices.ContainsFunc(c.build.Root.ReadDir(dir), func(entry fs.DirEntry) bool { return c.isApp(dir + "/" + entry.Name()) })
}

// keepApp takes an app whole, and puts it at the top of the tree. The directory
// around it is no installed tree, as nothing else of that is taken.
func (c *collector) keepApp(ctx context.Context, dir string) error {
	tree := &keptTree{source.InstalledTree{Dir: path.Dir(dir)}, dir, source.NormOfTree(dir)}
	return c.keepBelow(ctx, tree, dir, tree.placeOf)
}

// warnOfLeavingApp is for a file that the user has named on its own.
func (c *collector) warnOfLeavingApp(name, real string) {
	if app := macbundle.AppOf(real); app != "" && c.isApp(app) {
		c.bundle.Warn(code.LeftOut, fmt.Sprintf("%s is taken out of %s, without its resources and its seal", name, path.Base(app)), "to ship the app, name its directory")
	}
}
