package resolve

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// A module is a file that may become a plugin, with the paths that lead to it.
type module struct {
	entry vfs.Entry
	paths []string
	// byName is set if it was found through a search path, so that its position means nothing.
	byName bool
}

// modulesAt groups the libraries among paths by the file that they lead to.
func (r *resolver) modulesAt(paths []string) (modules []*module, _ error) {
	bySource := map[string]*module{}
	for _, file := range paths {
		if r.build.Exclude.Skips(path.Dir(file), file) {
			continue
		}
		b, err := r.finder.library(file)
		if err != nil {
			return nil, err
		}
		if b == nil {
			continue
		}
		if bySource[b.Source] == nil {
			bySource[b.Source] = &module{entry: b.Entry}
			modules = append(modules, bySource[b.Source])
		}
		bySource[b.Source].paths = append(bySource[b.Source].paths, file)
	}
	return modules, nil
}

// programs lists those that have been loaded.
func (r *resolver) programs() []*plan.Binary {
	return lists.Filter(r.bundle.Binaries, func(b *plan.Binary) bool { return b.IsProgram() && r.isLoaded(b) })
}

// addNamedPlugins ships what --plugin matches. Verification says whether it loads.
func (r *resolver) addNamedPlugins(ctx context.Context) error {
	hosts, err := r.namedHosts()
	if err != nil {
		return err
	}
	for _, glob := range r.bundle.Request.Plugins {
		modules, err := r.namedModules(ctx, glob, hosts)
		if err != nil {
			return err
		}
		for _, m := range modules {
			best, err := r.chooseHost(nearestFirst(hosts, m), nil, m.paths[:1])
			if err != nil {
				return err
			}
			how := &plan.Plugin{Host: best.host, Named: true, Reason: "asked for by --plugin " + text.ShellWord(glob)}
			if !m.byName {
				how.Openers = r.openersOf(m, hosts, best.host)
			}
			if err := r.shipPlugin(ctx, m, how, best.process); err != nil {
				return err
			}
		}
	}
	return nil
}

// namedHosts returns the program that the user named, or else all that could be it.
func (r *resolver) namedHosts() ([]*plan.Binary, error) {
	name := r.bundle.Request.PluginHost
	if name == "" {
		opens := func(o *load.Object) bool {
			return o.Image.CallsDlopen() && rules.For(o.Image.Soname()).Kind != rules.Libc
		}
		// On macOS a system framework may do the opening.
		return lists.Filter(r.programs(), func(b *plan.Binary) bool {
			return b.MachO != nil || slices.ContainsFunc(r.loaded[b].Process.Objects, opens)
		}), nil
	}
	_, named, _ := r.build.Locate(r.bundle.Request.Path(name))
	for _, b := range r.programs() {
		if b.Source == named.Path || b.Path == path.Clean(name) || path.Base(b.Source) == name {
			return []*plan.Binary{b}, nil
		}
	}
	return nil, fmt.Errorf("the plugin host %s is not a program among the inputs", name)
}

// openersOf lists what may open a module, nearest first: the hosts in which it
// loads, and those of their libraries that call dlopen and are own or lie above it.
func (r *resolver) openersOf(m *module, hosts []*plan.Binary, chosen *plan.Binary) []*plan.Binary {
	if chosen == nil {
		return nil
	}
	openers := []*plan.Binary{chosen}
	for _, host := range hosts {
		if tried, err := r.chooseHost([]*plan.Binary{host}, nil, m.paths[:1]); host != chosen && (err != nil || tried.problem != "") {
			continue
		}
		for _, o := range r.loaded[host].Process.Objects {
			b := r.bySource[o.Real]
			if b == nil || b.Source == m.entry.Path || !o.Image.CallsDlopen() {
				continue
			}
			if b.Class == manifest.Own || vfs.Contains(path.Dir(o.Real), m.paths[0]) {
				openers = lists.AppendNew(openers, b)
			}
		}
	}
	if !chosen.CallsDlopen() && len(openers) > 1 {
		openers = openers[1:]
	}
	return nearestFirst(openers, m)
}

func nearestFirst(hosts []*plan.Binary, m *module) []*plan.Binary {
	distance := func(b *plan.Binary) int { return strings.Count(vfs.Relative(path.Dir(b.Source), m.paths[0]), "/") }
	return slices.SortedStableFunc(slices.Values(hosts), func(a, b *plan.Binary) int { return distance(a) - distance(b) })
}

// A trial is a plugin in a host: the process after the dlopen, and why that fails.
type trial struct {
	host    *plan.Binary
	process *load.Process
	problem string
}

// chooseHost opens files in each host, and returns the trial in which the last of
// them fares best. caller, if set, is the library that opens them.
func (r *resolver) chooseHost(hosts []*plan.Binary, caller *plan.Binary, files []string) (trial, error) {
	places := make([]load.Host, len(hosts))
	for i, host := range hosts {
		places[i] = r.loaded[host]
		if caller != nil {
			places[i].Caller = objectOf(places[i].Process, caller)
		}
	}
	problems := map[*load.Process]string{}
	best, err := load.ChooseHost(places, files, func(p *load.Process) (rank int) {
		problems[p], rank = r.judgePlugin(p, p.Opened[len(files)-1].Provider)
		return rank
	})
	if best.Process == nil {
		return trial{}, err
	}
	return trial{hosts[best.Host], best.Process, problems[best.Process]}, nil
}

// objectOf returns a binary's place in a process, or nil.
func objectOf(p *load.Process, b *plan.Binary) *load.Object {
	for _, image := range b.Images() {
		if o := p.Holds(image); o != nil {
			return o
		}
	}
	return nil
}

// How well a plugin loads, best first.
const (
	loadsCleanly = iota
	mayFailLater
	failsToLoad
)

// judgePlugin says why a plugin could not be opened, unless that is only for want
// of a library which the target is to supply.
func (r *resolver) judgePlugin(p *load.Process, plugin *load.Object) (problem string, rank int) {
	if plugin == nil {
		return "it is not a library that can be opened", failsToLoad
	}
	shipped := []*load.Object{plugin}
	for i := 0; i < len(shipped); i++ {
		o := shipped[i]
		for _, n := range o.Needs {
			lib, _ := r.decider.decide(r.describeNeed(p, &n))
			switch {
			case !lib.Class.IsShipped() || n.Optional:
			case n.Provider == nil:
				return "it needs " + n.Name + ", which is missing", failsToLoad
			case n.Provider.Index >= p.Base:
				shipped = lists.AppendNew(shipped, n.Provider)
			}
		}
		if o.LacksLibrary() {
			continue
		}
		for _, imp := range p.Bind(o).Unresolved {
			if !imp.Lazy || r.finder.isOwn(o.Real) {
				return "it needs the symbol " + diagnose.Demangle(imp.Name) + ", which none of the programs has", failsToLoad
			}
			rank = mayFailLater
		}
	}
	return "", rank
}

// shipPlugin adds a module with its needs. p has opened it, unless it has no host.
func (r *resolver) shipPlugin(ctx context.Context, m *module, how *plan.Plugin, p *load.Process) error {
	b, err := r.shipFile(m.entry, r.classOf(m.entry.Path))
	if err != nil || b.Plugin != nil {
		return err
	}
	how.FoundAt = m.paths[0]
	b.Plugin, b.Role = how, plan.RolePlugin
	for _, file := range m.paths {
		b.Aliases = append(b.Aliases, path.Base(file))
	}
	if p != nil && objectOf(p, b) != nil {
		err = r.follow(ctx, b, p, objectOf(p, b))
	} else {
		err = r.loadAlone(ctx, b, how.FoundAt, b.Images()[0])
	}
	if err == nil && how.Host != nil && b.ELF != nil {
		r.keepOpenableByName(b)
	}
	return err
}

// inheritPlugins marks what an earlier record calls a plugin, where it lies.
func (r *resolver) inheritPlugins() {
	for _, recorded := range r.build.Plugins {
		if b := r.bySource[recorded.Path]; b != nil && b.Plugin == nil && !b.IsProgram() {
			b.Plugin = &plan.Plugin{FoundAt: recorded.Path, Host: r.bySource[recorded.Host], Group: recorded.Group, Reason: "it was packed as one"}
			b.Role = plan.RolePlugin
		}
	}
}
