package subject

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

// elsewhere is where a tree goes if nothing says where it belongs. No absolute
// search path leads there, as none would on the machine that it is moved to.
const elsewhere = "/.moved/tree"

// Mount is a subject at its place on a target, as one loader sees it: that of
// its Mach-O files, or of its ELF files of one architecture.
type Mount struct {
	*Inventory
	Target *target.Target
	View   *target.View
	Arch   *arch.Arch // nil for Mach-O
	// Binaries lists the members that are for this loader.
	Binaries []*Member
	Loader   load.Loader
	// System has the target's files with the subject's among them. Dyld is set
	// for Mach-O, and has the same files.
	System *ldso.System
	Dyld   *dyld.System
	// InPlace is set if the subject is judged where it lies on this machine.
	InPlace bool

	// The subject's directory top lies at the path at.
	top, at string
	overlay *vfs.Overlay
	// rebased maps the paths of a package's files to their names in it.
	rebased map[string]string
}

// MountOptions adjusts how a subject is placed.
type MountOptions struct {
	// Prefix is where the subject is to be installed. By default it may be anywhere.
	Prefix string
	// Extra, if set, is one more tree to mount, at the path ExtraDir.
	Extra    fs.FS
	ExtraDir string
	// CleanEnvironment leaves out the loader's variables and the working directory.
	CleanEnvironment bool
}

// Mounts places the subject on a target, once for each loader of that kind of
// system that it has files for. An image takes nothing from the target.
func (inv *Inventory) Mounts(ctx context.Context, t *target.Target, options MountOptions) (mounts []*Mount, _ error) {
	if inv.IsImage() {
		t, options = target.OfImage(inv.Name, inv.Archive), MountOptions{}
	}
	if view := t.MacView(); view != nil && inv.has(nil) {
		mounts = append(mounts, &Mount{Inventory: inv, Target: t, View: view})
	}
	for _, a := range arch.All() {
		if t.MacOS != nil || !inv.has(a) {
			continue
		}
		view, err := t.View(ctx, a)
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, &Mount{Inventory: inv, Target: t, View: view, Arch: a})
	}
	for _, m := range mounts {
		if err := m.place(options); err != nil {
			return nil, fmt.Errorf("%s: %w", inv.Name, err)
		}
		m.setUpLoader(options)
		m.Binaries = slices.DeleteFunc(slices.Clone(inv.Members), func(member *Member) bool {
			return member.Arch != m.Arch || member.Outside && !m.InPlace
		})
		m.useLaunches()
	}
	return mounts, nil
}

func (m *Mount) setUpLoader(options MountOptions) {
	if options.CleanEnvironment {
		m.System.LibraryPath, m.System.Preload, m.System.WorkDir = nil, nil, ""
	}
	if m.Arch != nil {
		m.Loader = load.Linux{System: m.System}
		return
	}
	m.Dyld = m.Target.Dyld(m.System.Root, &m.machoStore)
	m.Dyld.WorkDir = m.System.WorkDir
	if m.Target.IsHost() && runtime.GOOS == "darwin" && !options.CleanEnvironment {
		m.Dyld.LibraryPath = ldso.SplitLibraryPath(os.Getenv("DYLD_LIBRARY_PATH"))
		m.Dyld.FrameworkPath = ldso.SplitLibraryPath(os.Getenv("DYLD_FRAMEWORK_PATH"))
	}
	m.Loader = load.MacOS{System: m.Dyld}
}

func (m *Mount) place(options MountOptions) (err error) {
	inv, base, prefix := m.Inventory, m.View.FS, options.Prefix
	if options.Extra != nil {
		base = &vfs.Overlay{Lower: base, Upper: options.Extra, At: options.ExtraDir}
	}
	m.top, m.at = ".", elsewhere
	if base == fs.FS(vfs.Host) && inv.Dir != "" && (prefix == "" || inv.Files != nil) {
		m.System, m.InPlace, m.at = m.View.System(base, inv.elfStore), true, inv.Dir
		return nil
	}
	upper, lower := inv.FS, vfs.NewRoot(base)
	switch {
	case inv.Files != nil:
		chosen := map[string]bool{}
		for name := range inv.Files {
			chosen[inv.root.Real("/"+name)] = true
		}
		upper = withoutSystemLibraries{vfs.Host, chosen, inv.root}
	case inv.IsPackage():
		return m.install(base)
	case inv.IsImage():
		m.at = "/"
	case inv.isConda():
		m.at = destination(lower, path.Clean(cmp.Or(prefix, elsewhere)))
		upper, err = m.unpack(lower)
	case prefix != "":
		m.top, m.at = inv.installedDir(prefix), destination(lower, path.Clean(prefix))
		upper, err = fs.Sub(upper, m.top)
	}
	m.overlay = &vfs.Overlay{Lower: base, Upper: upper, At: m.at}
	m.System = m.View.System(m.overlay, inv.elfStore)
	return err
}

// installedDir returns the directory of the subject that becomes the prefix. Our
// archives wrap a bundle in NAME-VERSION, which is stripped on unpacking.
func (inv *Inventory) installedDir(prefix string) string {
	if len(inv.Bundles) != 1 || !inv.Bundles[0].Whole {
		return "."
	}
	b := inv.Bundles[0]
	holdsAll := !slices.ContainsFunc(inv.Members, func(m *Member) bool { return !vfs.Contains(b.Dir, m.Name) })
	if holdsAll && (prefix == b.Prefix || strings.HasPrefix(b.Dir, b.Name+"-")) {
		return b.Dir
	}
	return "."
}

// destination returns where a directory would be created: behind the links that the
// target already has on the way.
func destination(root *vfs.Root, dir string) string {
	if real := root.Real(dir); real != "" || dir == "/" {
		return path.Clean("/" + real)
	}
	return path.Join(destination(root, path.Dir(dir)), path.Base(dir))
}

// Path returns where one of the subject's files lies on the target.
func (m *Mount) Path(name string) string {
	if inner, ok := vfs.Within(m.top, name); ok {
		return path.Join(m.at, inner)
	}
	return path.Join(m.at, vfs.Relative(m.top, name))
}

// NameAt returns the subject's name for the file at a path without links, if
// the file is the subject's.
func (m *Mount) NameAt(real string) (string, bool) {
	if m.rebased != nil {
		name, ok := m.rebased[real]
		return name, ok
	}
	if real == "" || !m.InPlace && !m.overlay.InUpper(real) {
		return "", false
	}
	inner, ok := vfs.Within(m.at, real)
	if !ok {
		return "", false
	}
	return path.Join(m.top, inner), true
}

// Show returns a path on the target as the user knows it.
func (m *Mount) Show(file string) string {
	dir, base := path.Split(file)
	if real := m.System.Root.Real(dir); real != "" && path.IsAbs(file) {
		if name, ok := m.NameAt(path.Join(real, base)); ok && (m.Files == nil || m.Files[name] != "" || !m.InPlace) {
			return m.Label(name)
		}
		if strings.Contains(file, "/../") {
			return path.Join(real, base)
		}
	}
	if rest, ok := strings.CutPrefix(file, elsewhere+"/"); ok {
		return m.Label(path.Clean(rest))
	}
	return file
}

// withoutSystemLibraries shows this machine's files, less its system libraries.
// A loose file thus takes to another target what it reaches through $ORIGIN,
// and nothing that the target has to supply.
type withoutSystemLibraries struct {
	vfs.Dir
	chosen map[string]bool // the real paths of the files to be checked
	root   *vfs.Root
}

func (w withoutSystemLibraries) Lstat(name string) (fs.FileInfo, error) {
	if rules.IsSystemDir(path.Dir(name)) && strings.Contains(path.Base(name), ".so") && !w.chosen[w.root.Real("/"+name)] {
		return nil, fs.ErrNotExist
	}
	return w.Dir.Lstat(name)
}

// ReadLink keeps absolute links on this machine.
func (w withoutSystemLibraries) ReadLink(name string) (string, error) {
	link, err := w.Dir.ReadLink(name)
	if path.IsAbs(link) {
		link = elsewhere + link
	}
	return link, err
}
