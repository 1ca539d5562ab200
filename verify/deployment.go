package verify

import (
	"cmp"
	"context"
	"path"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// A deployment is one subject on one target, as one loader sees it.
type deployment struct {
	*run
	*subject.Mount
	root *vfs.Root
	usage

	// namesInTree maps the base names of the subject's libraries, and of links to
	// them, to their names in the subject.
	namesInTree  func() map[string]string
	packages     func() *origin.Database
	libcISALevel func() int
	advisors     parallel.Memo[*ldso.Setup, *diagnose.Advisor]
	versions     parallel.Memo[string, libraryVersion]
	stubs        parallel.Memo[*ldso.Object, bool]
}

// deploy places a subject on a target. It returns nothing if the subject has no
// binary for that kind of system.
func (r *run) deploy(ctx context.Context, inventory *subject.Inventory, t *target.Target) (deployments []*deployment, _ error) {
	extra := r.standInFiles
	if inPlace := t.IsHost() && inventory.Dir != "" && r.Prefix == ""; extra == nil && r.PluginHost != "" && !inPlace {
		extra = vfs.Host // the plugins' host may lie there, with its libraries
	}
	mounts, err := inventory.Mounts(ctx, t, subject.MountOptions{
		Prefix: cmp.Or(r.Prefix, recordedPrefix(inventory, t)),
		Extra:  extra, ExtraDir: standInDir, CleanEnvironment: r.CleanEnvironment || r.beforeShipping,
	})
	for _, mount := range mounts {
		// In a tree of Linux programs, Mach-O files are data.
		if mount.Dyld != nil && len(mounts) > 1 && inventory.Files == nil {
			continue
		}
		d := &deployment{run: r, Mount: mount, root: mount.System.Root}
		d.namesInTree = sync.OnceValue(d.indexNames)
		d.packages = sync.OnceValue(func() *origin.Database { return origin.Open(d.root, "") })
		d.libcISALevel = sync.OnceValue(d.readLibcISALevel)
		d.useStandIns()
		d.leaveSystemToTargets()
		deployments = append(deployments, d)
	}
	return deployments, err
}

// recordedPrefix returns where a bundle that is tied to a prefix belongs. One
// that lies unpacked on this host is judged where it is.
func recordedPrefix(inventory *subject.Inventory, t *target.Target) string {
	inPlace := inventory.Dir != "" && t.IsHost()
	if len(inventory.Bundles) != 1 || !inventory.Bundles[0].Whole || inPlace {
		return ""
	}
	return inventory.Bundles[0].Prefix
}

// where names the target in a sentence.
func (d *deployment) where() string { return d.Target.Where() }

// isOurs reports whether an object belongs to the subject. For loose files that
// is whatever they bring along by their own search paths.
func (d *deployment) isOurs(o *load.Object) bool {
	if o.Parent == nil {
		return true
	}
	if _, inTree := d.NameAt(o.Real); !inTree || d.Files == nil {
		return inTree
	}
	return o.Route != load.BySystem && rules.For(o.Image.Soname()).Kind != rules.Libc
}

// recorded returns the bundle that the file at a path without links was shipped
// in, and its entry there; or nil.
func (d *deployment) recorded(real string) (*subject.Bundle, *manifest.File) {
	if len(d.Bundles) == 0 {
		return nil, nil
	}
	if name, inTree := d.NameAt(real); inTree {
		return d.Recorded(name)
	}
	return nil, nil
}

// isPacked reports whether an object is part of a bundle already.
func (d *deployment) isPacked(o *load.Object) bool {
	bundle, _ := d.recorded(o.Real)
	return bundle != nil
}

// recordedLibrary returns what the record of the file user says of a soname.
func (d *deployment) recordedLibrary(user, soname string) *manifest.Library {
	if bundle, _ := d.recorded(user); bundle != nil {
		return bundle.Library(soname)
	}
	return nil
}

// show names a path on the target for the user.
func (d *deployment) show(file string) string {
	if isStandIn(file) {
		return strings.TrimPrefix(file, standInDir)
	}
	return d.Show(file)
}

// label names an object for the user.
func (d *deployment) label(o *load.Object) string {
	if _, inTree := d.NameAt(o.Real); inTree && d.Files == nil && o.Parent != nil {
		return d.show(o.Real)
	}
	return d.show(o.Path)
}

func (d *deployment) indexNames() map[string]string {
	names, isLibrary := map[string]string{}, map[string]bool{}
	for _, m := range d.Binaries {
		if !m.IsProgram() && !m.Outside && !rules.IsStub(m.Name) {
			names[path.Base(m.Name)], isLibrary[m.Name] = m.Name, true
		}
	}
	for _, link := range d.Links {
		if name, _ := d.NameAt(d.root.Real(d.Path(link))); isLibrary[name] {
			names[path.Base(link)] = link
		}
	}
	return names
}

// advisor returns the advisor for a process. The bare target has nothing to look
// at, so there it looks at this machine.
func (in *inspection) advisor() *diagnose.Advisor {
	var setup *ldso.Setup
	if in.ELF != nil {
		setup = in.ELF.Setup
	}
	advisor, _ := in.advisors.Get(setup, func() (*diagnose.Advisor, error) {
		a := &diagnose.Advisor{System: in.System, Setup: setup, Show: in.show}
		if in.Target.IsBare() {
			a.System = &ldso.System{Root: vfs.NewRoot(vfs.Host), Store: in.store}
			return a, nil
		}
		for _, name := range in.namesInTree() {
			a.Dirs = append(a.Dirs, path.Dir(in.Path(name)))
		}
		a.Dirs = distinct(a.Dirs)
		return a, nil
	})
	return advisor
}
