package subject

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
)

// elsewhere is where a tree goes if nothing says where it belongs. No absolute
// search path leads there, as none would on the machine that it is moved to.
const elsewhere = "/.moved/tree"

// Mount is a subject at its place on a target.
type Mount struct {
	*Inventory
	System *ldso.System
	// InPlace is set if the subject is judged where it lies on this machine.
	InPlace bool

	// The subject's directory top lies at the path at.
	top, at string
	overlay *vfs.Overlay
	// rebased maps the paths of a package's files to their names in it.
	rebased map[string]string
}

// Mount places the subject on base, which is the view's file system or one on
// top of it. prefix, if set, is where the subject is to be installed.
func (inv *Inventory) Mount(view *target.View, base fs.FS, store *ldso.Store, prefix string) (*Mount, error) {
	m := &Mount{Inventory: inv, top: ".", at: elsewhere}
	if base == fs.FS(vfs.Host) && inv.Dir != "" && (prefix == "" || inv.Files != nil) {
		m.System, m.InPlace, m.at = view.System(base, store), true, inv.Dir
		return m, nil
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
		tree, err := m.rebase(lower)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", inv.Name, err)
		}
		upper, m.at = tree, "/"
	case prefix != "":
		m.top, m.at = inv.installedDir(prefix), landing(lower, path.Clean(prefix))
		var err error
		if upper, err = fs.Sub(upper, m.top); err != nil {
			return nil, fmt.Errorf("%s: %w", inv.Name, err)
		}
	}
	m.overlay = &vfs.Overlay{Lower: base, Upper: upper, At: m.at}
	m.System = view.System(m.overlay, store)
	if inv.IsPackage() {
		m.System.Installed = func(real string) bool { return m.rebased[real] != "" }
	}
	return m, nil
}

// installedDir returns the directory of the subject that becomes the prefix. Our
// archives wrap a bundle in NAME-VERSION, which is stripped on unpacking.
func (inv *Inventory) installedDir(prefix string) string {
	if len(inv.Bundles) != 1 || !inv.Bundles[0].Whole {
		return "."
	}
	b := inv.Bundles[0]
	holdsAll := !slices.ContainsFunc(inv.Members, func(m *Member) bool { return !vfs.Contains(b.Dir, m.Name) }) &&
		!slices.ContainsFunc(inv.MachO, func(m *MachOMember) bool { return !vfs.Contains(b.Dir, m.Name) })
	if holdsAll && (prefix == b.Prefix || strings.HasPrefix(b.Dir, b.Name+"-")) {
		return b.Dir
	}
	return "."
}

// landing returns where a directory would be created: behind the links that the
// target already has on the way.
func landing(root *vfs.Root, dir string) string {
	if real := root.Real(dir); real != "" || dir == "/" {
		return path.Clean("/" + real)
	}
	return path.Join(landing(root, path.Dir(dir)), path.Base(dir))
}

// rebase moves a package's files as a package manager would: one in /lib lands
// in /usr/lib where the first is a link to the second.
func (m *Mount) rebase(lower *vfs.Root) (*vfs.Tree, error) {
	tree := vfs.NewTree()
	m.rebased = map[string]string{}
	for name, node := range m.Archive.Tree.All() {
		at := path.Join(landing(lower, path.Dir("/"+name)), path.Base(name))
		if node.Mode.IsDir() {
			at = landing(lower, "/"+name)
		}
		m.rebased[at] = name
		if err := tree.Put(vfs.Name(at), node); err != nil {
			return nil, err
		}
	}
	return tree, nil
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

var systemLibraryDir = regexp.MustCompile(`^(usr/)?lib(32|64|x32)?(/[^/]+-linux-[^/]+)?$`)

func (w withoutSystemLibraries) Lstat(name string) (fs.FileInfo, error) {
	if systemLibraryDir.MatchString(path.Dir(name)) && strings.Contains(path.Base(name), ".so") && !w.chosen[w.root.Real("/"+name)] {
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
