package verify

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/rules/code"
)

// A macScene is the Mach-O files of one subject on one target. Each slice of a
// file is loaded on its own.
type macScene struct {
	*scene
	dyld *dyld.System
	// inTree maps the names of the subject's dylibs to their files in it.
	inTree map[string]string
}

func (r *run) examineMachO(ctx context.Context, inventory *subject.Inventory, t *target.Target, view *target.View) ([]*sighting, error) {
	s := &scene{run: r, target: t, view: view}
	base, err := s.withStandIns(view.FS)
	if err != nil {
		return nil, err
	}
	if s.Mount, err = inventory.Mount(view, base, r.store, r.Prefix); err != nil {
		return nil, err
	}
	m := &macScene{scene: s, dyld: t.Dyld(s.root(), &inventory.MachOStore), inTree: map[string]string{}}
	if r.StandIns != nil {
		m.dyld.Redirect = m.redirect
	} else if m.dyld.WorkDir = view.WorkDir; t.IsHost() && runtime.GOOS == "darwin" {
		m.dyld.LibraryPath = ldso.SplitLibraryPath(os.Getenv("DYLD_LIBRARY_PATH"))
		m.dyld.FrameworkPath = ldso.SplitLibraryPath(os.Getenv("DYLD_FRAMEWORK_PATH"))
	}
	for _, member := range inventory.MachO {
		for _, image := range member.Loadable() {
			if image.Kind == machofile.Library {
				m.inTree[dyld.LeafName(image.ID.Path)] = member.Name
			}
		}
	}
	return m.examine(ctx)
}

func (m *macScene) redirect(_ *dyld.Loaded, name, found string) string {
	if file := m.StandIns[dyld.LeafName(name)]; found == "" && file != "" {
		return standInDir + path.Clean(file)
	}
	return found
}

// A macImage is one slice of a member.
type macImage struct {
	path  string
	image *dyld.Image
	file  *dyld.Object
}

func (m *macScene) images() (images []macImage, _ error) {
	for _, member := range m.MachO {
		if member.Outside && !m.InPlace {
			continue
		}
		entry, err := m.root().Resolve(m.Path(member.Name))
		var object *dyld.Object
		if err == nil {
			object, err = m.dyld.Store.Get(m.root(), entry)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Locate(member.Name), vfs.Cause(err))
		}
		for _, image := range object.Loadable() {
			images = append(images, macImage{m.Path(member.Name), image, object})
		}
	}
	// Programs first, then the libraries that no other names: those lend rpaths to the rest.
	named := map[string]bool{}
	for _, i := range images {
		for _, dylib := range i.image.Dylibs {
			named[dyld.LeafName(dylib.Path)] = true
		}
	}
	rank := func(i macImage) int {
		if i.image.Kind == machofile.Program {
			return 0
		}
		return map[bool]int{false: 1, true: 2}[named[dyld.LeafName(i.image.ID.Path)]]
	}
	slices.SortStableFunc(images, func(a, b macImage) int { return rank(a) - rank(b) })
	return images, nil
}

func (m *macScene) examine(ctx context.Context) (sightings []*sighting, _ error) {
	images, err := m.images()
	if err != nil {
		return nil, err
	}
	hosts, err := m.outsideHost()
	if err != nil {
		return nil, err
	}
	sightings = m.checkFiles()
	loaded := map[*dyld.Image]bool{}
	for _, i := range images {
		if loaded[i.image] && m.Files == nil {
			continue
		}
		p, err := m.dyld.Load(i.path, i.image)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, fmt.Errorf("%s: %w", m.show(i.path), err)
		}
		in := m.inspect(p, 0)
		if i.image.Kind == machofile.Program {
			hosts = append(hosts, p)
		} else if in, err = m.bestHost(in, i, hosts); err != nil {
			return nil, err
		}
		for _, l := range in.Images {
			loaded[l.Image] = true
		}
		if sightings = append(sightings, in.sightings...); in.damage != nil {
			return nil, in.damage
		}
	}
	return sightings, nil
}

func (m *macScene) owns(l *dyld.Loaded) bool {
	_, inTree := m.NameAt(l.Real)
	return inTree && !strings.HasPrefix(l.Real, standInDir+"/")
}

func (m *macScene) labelOf(l *dyld.Loaded) string {
	if l.Parent == nil {
		return m.show(l.Path)
	}
	return m.show(l.Real)
}

// wrongSystem is the finding for a subject that has nothing for the target's kind of system.
func wrongSystem(inventory *subject.Inventory, t *target.Target) Finding {
	f := Finding{
		Code: code.WrongArchitecture, Severity: Error, File: cmp.Or(inventory.Name, inventory.FirstFile()),
		Message: t.Name + " does not run macOS binaries", Fix: "check against macos:VERSION or an SDK",
	}
	if t.MacOS != nil {
		f.Message, f.Fix = t.Name+" does not run Linux binaries", "check against a Linux target"
	}
	return f
}
