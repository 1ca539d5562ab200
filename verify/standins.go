package verify

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// A tree that is about to be shipped leaves some libraries to its target. The
// build's copies stand in for those, so that the tree can be loaded, and its
// symbols bound, on a target that lacks them. See [Options.StandIns].

// standInDir is where the build's copies appear, each below its own path.
const standInDir = "/.stand-in"

func isStandIn(file string) bool { return strings.HasPrefix(file, standInDir+"/") }

// standInTree returns the files to mount at standInDir.
func standInTree(standIns map[string]string) (fs.FS, error) {
	tree, host := vfs.NewTree(), vfs.NewRoot(vfs.Host)
	for _, file := range slices.Sorted(maps.Values(standIns)) {
		entry, err := host.Resolve(file)
		if err == nil && !path.IsAbs(file) {
			err = fs.ErrInvalid
		}
		if err == nil {
			err = tree.Put(vfs.Name(path.Clean(file)), &vfs.Node{Mode: 0o755, Content: vfs.HostContent(entry)})
		}
		if err != nil {
			return nil, fmt.Errorf("the stand-in %s: %w", file, err)
		}
	}
	return tree, nil
}

// useStandIns lets the loader fall back on a stand-in where it finds nothing.
func (d *deployment) useStandIns() {
	if d.Dyld != nil {
		d.Dyld.Redirect = func(by *dyld.Loaded, name, found string) string {
			return cmp.Or(found, d.standInFor(by.Real, dyld.LeafName(name)))
		}
		return
	}
	d.System.Redirect = func(by *ldso.Loaded, name string, found *ldso.Search) string {
		switch {
		case found.Path != "" || found.Fatal != nil:
			return ""
		case by == nil:
			return d.standInFor("", name)
		}
		return d.standInFor(by.Real, name)
	}
}

// standInFor returns the stand-in for a library that the file user needs, or "".
// The interpreter has no user. A real target has to have its own platform.
func (d *deployment) standInFor(user, name string) string {
	file := d.StandIns[name]
	if file == "" {
		return ""
	}
	isPlatform, isShipped := user == "" || rules.For(name).Kind == rules.Libc, false
	if isStandIn(user) {
		isPlatform = rules.For(name).IsPlatform()
	} else if library := d.recordedLibrary(user, name); library != nil {
		isPlatform, isShipped = library.Class == manifest.Platform, library.Class.IsShipped()
	}
	if isShipped || isPlatform && !d.Target.IsBare() {
		return ""
	}
	return standInDir + path.Clean(file)
}
