package testrun

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/sandbox"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

// Root is a system to run on.
type Root struct {
	name   string
	layers []sandbox.Layer
}

// RootOf returns a target's files. It reports false for a target that is only a
// description, and for this host, which a test is to be kept away from. The
// target has to stay open while the root is in use.
func RootOf(ctx context.Context, t *target.Target, a *arch.Arch) (Root, bool, error) {
	if a == nil || t.IsHost() || t.Dir == "/" || t.MacOS != nil {
		return Root{}, false, nil
	}
	view, err := t.View(ctx, a)
	if err != nil || view.Basis != target.Files {
		return Root{}, false, err
	}
	layer := sandbox.Layer{At: "/", Source: t.Dir}
	layer.Tree, _ = view.FS.(*vfs.Tree)
	return Root{t.Name, []sandbox.Layer{layer}}, true, nil
}

func (s *Subject) chooseRoots(given []Root) ([]Root, error) {
	switch {
	case s.image != nil && len(given) > 0:
		return nil, fmt.Errorf("%s: an image runs on its own files; leave out --target", s.image.name)
	case s.image != nil:
		return []Root{*s.image}, nil
	case len(given) > 0:
		return given, nil
	}
	bare, err := s.bareRoot()
	return []Root{bare}, err
}

// bareLibraryDir is searched by every loader, under one of the names in bareLinks.
const bareLibraryDir = "/usr/lib"

var bareLinks = map[string]string{"lib": "usr/lib", "lib64": "usr/lib", "usr/lib64": "lib"}

// bareRoot holds the platform and the declared libraries, and nothing else.
func (s *Subject) bareRoot() (Root, error) {
	links := vfs.NewTree()
	for name, to := range bareLinks {
		if err := links.Put(name, vfs.NewLink(to)); err != nil {
			return Root{}, err
		}
	}
	files := s.restOfGlibc()
	for name, source := range s.StandIns {
		if source == "" {
			return Root{}, fmt.Errorf("this machine has no %s for %s to make a bare root of; name a root with --target", name, s.Arch.Name)
		}
		if !path.IsAbs(name) {
			name = path.Join(bareLibraryDir, name)
		}
		if !rules.IsStub(source) {
			files[name] = source
		}
	}
	root := Root{layers: []sandbox.Layer{{At: "/", Tree: links}}}
	for _, at := range slices.Sorted(maps.Keys(files)) {
		root.layers = append(root.layers, sandbox.Layer{At: at, Source: files[at]})
	}
	return root, nil
}

// restOfGlibc returns what glibc opens by itself, by its place in the root.
func (s *Subject) restOfGlibc() map[string]string {
	files, libc := map[string]string{}, s.StandIns["libc.so.6"]
	if libc == "" {
		return files
	}
	add := func(at, source string) {
		if real := s.HostRoot.Real(source); real != "" {
			files[at] = real
		}
	}
	dir := path.Dir(libc)
	for _, entry := range s.HostRoot.ReadDir(dir) {
		// Threads are cancelled, and stacks unwound, with libgcc_s.
		if name := entry.Name(); strings.Contains(name, ".so.") && rules.For(name).Kind == rules.Libc || name == "libgcc_s.so.1" {
			add(path.Join(bareLibraryDir, name), path.Join(dir, name))
		}
	}
	for _, data := range []string{path.Join(strings.TrimPrefix(dir, s.Sysroot), "gconv"), "/usr/lib/locale/C.utf8"} {
		add(data, s.Sysroot+data)
	}
	return files
}

// findStandIns looks on this machine for what a packed tree leaves to its target.
// A part of the platform that is not there maps to "".
func findStandIns(s *Subject, inventory *subject.Inventory) map[string]string {
	system := &ldso.System{
		Root: s.HostRoot, Store: new(ldso.Store),
		LibraryPath: slices.Concat(s.Record.ExternalPath, ldso.SplitLibraryPath(os.Getenv("LD_LIBRARY_PATH"))),
	}
	found := map[string]string{}
	var add func(p *ldso.Process, name string)
	add = func(p *ldso.Process, name string) {
		if _, known := found[name]; known {
			return
		}
		entry, err := s.HostRoot.Resolve(p.Find(p.Main(), name).Path)
		if err != nil || entry.Info.IsDir() {
			if rules.For(name).IsPlatform() {
				found[name] = ""
			}
			return
		}
		found[name] = entry.Path
		if object, err := system.Peek(entry); err == nil {
			for _, needed := range object.Needed {
				add(p, needed)
			}
		}
	}
	members := lists.Filter(inventory.Members, func(m *subject.Member) bool { return m.ELF != nil && m.Arch == s.Arch && m.ELF.IsDynamic() })
	shipped := map[string]bool{}
	for _, m := range members {
		shipped[m.ELF.Soname] = true
	}
	for _, m := range members {
		p := system.Load(path.Join(treeDir, m.Name), m.ELF, false)
		if standard := s.Arch.StandardInterpreter(&m.ELF.Linkage); m.ELF.Interp == standard || m.ELF.Interp == "" {
			found[standard] = s.HostRoot.Real(standard)
		}
		for _, name := range m.ELF.Needed {
			if rules.For(name).IsPlatform() && !shipped[name] {
				add(p, name)
			}
		}
		for _, library := range s.Record.Libraries {
			if !library.Class.IsShipped() {
				add(p, library.Soname)
			}
		}
	}
	return found
}
