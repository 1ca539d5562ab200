package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
)

// An inspection collects the problems of one process.
type inspection struct {
	*scene
	*ldso.Process
	// plugin is set if what is inspected is loaded by dlopen.
	plugin    bool
	sightings []*sighting
	// absences holds the needs that nothing met.
	absences map[*ldso.Loaded][]*absence
}

func (in *inspection) report(by *ldso.Loaded, s sighting) *sighting {
	s.scene, s.process, s.by = in.scene, in.Process, by
	in.sightings = append(in.sightings, &s)
	return &s
}

// examine checks programs with their closure, plugins in their host's scope,
// and on their own the libraries that nothing else loads.
func (s *scene) examine(ctx context.Context) ([]*sighting, error) {
	var programs, libraries []*subject.Member
	for _, m := range s.members {
		switch m.Kind {
		case elffile.Program:
			programs = append(programs, m)
		case elffile.Library:
			libraries = append(libraries, m)
		}
	}
	started, err := parallel.Map(ctx, programs, func(m *subject.Member) (*inspection, error) { return s.inspectMember(m) })
	if err != nil {
		return nil, err
	}
	hosts, loaded := make([]*ldso.Process, len(started)), map[string]bool{}
	for i, in := range started {
		hosts[i] = in.Process
		markLoaded(in.Process, loaded)
	}
	plugins, err := s.findPlugins(libraries, hosts, loaded)
	if err != nil {
		return nil, err
	}
	for len(libraries) > 0 {
		var roots []*subject.Member
		roots, libraries = s.nextRoots(libraries, plugins, loaded)
		opened, err := parallel.Map(ctx, roots, func(m *subject.Member) (*inspection, error) { return s.inspectLibrary(m, plugins[m], hosts) })
		if err != nil {
			return nil, err
		}
		for _, in := range opened {
			markLoaded(in.Process, loaded)
		}
		started = append(started, opened...)
	}
	sightings := s.checkFiles()
	for _, in := range started {
		sightings = append(sightings, in.sightings...)
	}
	return sightings, nil
}

func markLoaded(p *ldso.Process, loaded map[string]bool) {
	for _, l := range p.Scope[p.Base:] {
		loaded[l.Real] = true
	}
}

// nextRoots picks libraries that no process has loaded yet: those that no other
// such library names, or if they all name each other, the first. A file that the
// user named is always checked on its own.
func (s *scene) nextRoots(libraries []*subject.Member, plugins map[*subject.Member]*plugin, loaded map[string]bool) (roots, rest []*subject.Member) {
	libraries = slices.DeleteFunc(libraries, func(m *subject.Member) bool {
		return s.Files == nil && plugins[m] == nil && loaded[s.System.Root.Real(s.Path(m.Name))]
	})
	needed := map[string]bool{}
	for _, m := range libraries {
		for _, name := range m.Needed {
			needed[name] = true
		}
	}
	for _, m := range libraries {
		if s.Files == nil && plugins[m] == nil && needed[m.Soname] {
			rest = append(rest, m)
		} else {
			roots = append(roots, m)
		}
	}
	if len(roots) == 0 && len(rest) > 0 {
		return rest[:1:1], rest[1:]
	}
	return roots, rest
}

func (s *scene) load(m *subject.Member) (*ldso.Process, error) {
	return s.loadPath(s.Path(m.Name), m.Secure)
}

func (s *scene) loadPath(file string, secure bool) (*ldso.Process, error) {
	entry, err := s.System.Root.Resolve(file)
	var object *ldso.Object
	if err == nil {
		object, err = s.System.Object(entry)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.show(file), vfs.Cause(err))
	}
	if !object.IsDynamic() || object.Symbols == nil {
		return nil, fmt.Errorf("%s: not a dynamically linked program or library", s.show(file))
	}
	return s.System.Load(file, object, secure), nil
}

func (s *scene) inspectMember(m *subject.Member) (*inspection, error) {
	p, err := s.load(m)
	if err != nil {
		return nil, err
	}
	return s.inspect(p, false), nil
}

// inspect checks what a process loaded last: everything, or what a dlopen added.
func (s *scene) inspect(p *ldso.Process, plugin bool) *inspection {
	in := &inspection{scene: s, Process: p, plugin: plugin, absences: map[*ldso.Loaded][]*absence{}}
	if !in.checkInterpreter() {
		return in
	}
	in.checkOpened()
	objects := slices.DeleteFunc(slices.Clone(p.Scope[p.Base:]), isStandIn)
	for _, l := range objects {
		in.checkNeeds(l)
	}
	for _, l := range objects {
		in.checkBinding(l)
		in.checkDemands(l)
		if s.isOurs(l) {
			in.checkSearchPath(l)
			in.checkDlopen(l)
		}
	}
	in.checkCopies()
	return in
}

// errors counts what would stop the process, symbol by symbol.
func (in *inspection) errors() (count int) {
	for _, s := range in.sightings {
		if s.severity == Error {
			count += max(len(s.imports), 1)
		}
	}
	return count
}
