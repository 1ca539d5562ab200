package verify

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// standInDir is where the build's copies appear, each below its own path.
const standInDir = "/.stand-in"

// A scene is the binaries of one architecture in one subject, on one target.
type scene struct {
	*run
	*subject.Mount
	target  *target.Target // nil if there is nothing but stand-ins
	view    *target.View
	arch    *arch.Arch
	members []*subject.Member

	// namesInTree maps the base names of the subject's libraries, and of links to
	// them, to their names in the subject.
	namesInTree func() map[string]string
	packages    func() *origin.Database
	doctors     parallel.Memo[*ldso.Setup, *diagnose.Doctor]
	suppliers   map[*diagnose.Doctor][]*diagnose.Supplier
	versions    parallel.Memo[string, libraryVersion]
	stubs       parallel.Memo[*ldso.Object, bool]
}

func (r *run) newScene(ctx context.Context, inventory *subject.Inventory, t *target.Target, a *arch.Arch) (s *scene, err error) {
	s = &scene{run: r, target: t, arch: a, view: &target.View{FS: vfs.NewTree()}}
	if t != nil {
		if s.view, err = t.View(ctx, a); err != nil {
			return nil, err
		}
	}
	base, err := s.withStandIns(s.view.FS)
	if err != nil {
		return nil, err
	}
	if s.Mount, err = inventory.Mount(s.view, base, r.store, cmp.Or(r.Prefix, recordedPrefix(inventory, t))); err != nil {
		return nil, err
	}
	if r.StandIns != nil {
		s.System.Redirect = s.redirectToStandIn
	}
	if r.StandIns != nil || r.CleanEnvironment {
		s.System.LibraryPath, s.System.Preload, s.System.WorkDir = nil, nil, ""
	}
	s.members = slices.DeleteFunc(slices.Clone(inventory.Members), func(m *subject.Member) bool {
		return m.Arch != a || m.Outside && !s.InPlace
	})
	s.namesInTree = sync.OnceValue(s.indexNames)
	s.packages = sync.OnceValue(func() *origin.Database { return origin.Open(s.System.Root, "") })
	return s, nil
}

// recordedPrefix returns where a bundle that is tied to a prefix belongs. One
// that lies unpacked on this host is judged where it is.
func recordedPrefix(inventory *subject.Inventory, t *target.Target) string {
	inPlace := inventory.Dir != "" && t != nil && t.IsHost()
	if len(inventory.Bundles) != 1 || !inventory.Bundles[0].Whole || inPlace {
		return ""
	}
	return inventory.Bundles[0].Prefix
}

func (s *scene) withStandIns(base fs.FS) (fs.FS, error) {
	if s.StandIns == nil {
		return base, nil
	}
	tree, host := vfs.NewTree(), vfs.NewRoot(vfs.Host)
	for _, name := range slices.Sorted(maps.Keys(s.StandIns)) {
		file := s.StandIns[name]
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
	return &vfs.Overlay{Lower: base, Upper: tree, At: standInDir}, nil
}

func (s *scene) redirectToStandIn(by *ldso.Loaded, name string, found *ldso.Search) string {
	file, rule := s.StandIns[name], rules.For(name)
	if file == "" || found.Path != "" || found.Fatal != nil {
		return ""
	}
	isPlatform, mayLeave := by == nil || rule.Kind == rules.Libc, true
	if by != nil && isStandIn(by) {
		isPlatform = rule.IsPlatform()
	} else if library := s.recordedLibrary(by, name); library != nil {
		isPlatform, mayLeave = library.Class == manifest.Platform, !library.Class.IsShipped()
	}
	if !mayLeave || isPlatform && s.target != nil {
		return ""
	}
	return standInDir + path.Clean(file)
}

func isStandIn(l *ldso.Loaded) bool { return strings.HasPrefix(l.Real, standInDir+"/") }

func (s *scene) root() *vfs.Root { return s.System.Root }

// where names the target in a sentence.
func (s *scene) where() string {
	switch {
	case s.target == nil:
		return "the build host"
	case s.target.IsHost():
		return "this host"
	}
	return s.target.Name
}

// isOurs reports whether an object belongs to the subject. For loose files that
// is whatever they bring along by their own search paths.
func (s *scene) isOurs(l *ldso.Loaded) bool {
	if l.Parent == nil {
		return true
	}
	if _, inTree := s.NameAt(l.Real); !inTree || s.Files == nil {
		return inTree
	}
	return l.Via != ldso.ViaCache && l.Via != ldso.ViaDefault && rules.For(l.Soname).Kind != rules.Libc
}

// recorded returns the bundle that an object was shipped in, or nil.
func (s *scene) recorded(l *ldso.Loaded) (*subject.Bundle, *manifest.File) {
	if l == nil || len(s.Bundles) == 0 {
		return nil, nil
	}
	if name, inTree := s.NameAt(l.Real); inTree {
		return s.Recorded(name)
	}
	return nil, nil
}

func (s *scene) recordedLibrary(by *ldso.Loaded, name string) *manifest.Library {
	if bundle, _ := s.recorded(by); bundle != nil {
		return bundle.Library(name)
	}
	return nil
}

func (s *scene) show(file string) string {
	if onHost, ok := strings.CutPrefix(file, standInDir+"/"); ok {
		return "/" + onHost
	}
	return s.Show(file)
}

func (s *scene) label(l *ldso.Loaded) string {
	if _, inTree := s.NameAt(l.Real); inTree && s.Files == nil && l.Parent != nil {
		return s.show(l.Real)
	}
	return s.show(l.Path)
}

func (s *scene) chain(l *ldso.Loaded) (names []string) {
	for i, link := range l.Chain() {
		if i == 0 {
			names = append(names, s.label(link))
		} else {
			names = append(names, path.Base(link.Path))
		}
	}
	return names
}

func (s *scene) indexNames() map[string]string {
	names := map[string]string{}
	isLibrary := map[string]bool{}
	for _, m := range s.members {
		if m.Kind == elffile.Library && !m.Outside && !rules.IsStub(m.Name) {
			names[path.Base(m.Name)], isLibrary[m.Name] = m.Name, true
		}
	}
	for _, link := range s.Links {
		if name, _ := s.NameAt(s.System.Root.Real(s.Path(link))); isLibrary[name] {
			names[path.Base(link)] = link
		}
	}
	return names
}

// doctor returns the doctor for a process. Where there is no real target, the
// answers are on this machine.
func (s *scene) doctor(p *ldso.Process) *diagnose.Doctor {
	doctor, _ := s.doctors.Get(p.Setup, func() (*diagnose.Doctor, error) {
		if s.target == nil {
			host := &ldso.System{Root: vfs.NewRoot(vfs.Host), Store: s.store}
			return &diagnose.Doctor{System: host, Setup: p.Setup, Show: s.show}, nil
		}
		d := &diagnose.Doctor{System: s.System, Setup: p.Setup, Show: s.show}
		for _, name := range s.namesInTree() {
			d.Dirs = append(d.Dirs, path.Dir(s.Path(name)))
		}
		d.Dirs = distinct(d.Dirs)
		return d, nil
	})
	return doctor
}
