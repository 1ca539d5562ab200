package relocate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// followDlopenNotes treats what a binary says it opens like what it needs.
func (r *resolver) followDlopenNotes(b *binary) error {
	for _, note := range b.object.DlopenNotes() {
		if note.Priority == ldso.Suggested {
			continue
		}
		found := slices.IndexFunc(note.Sonames, func(name string) bool { return b.process.Find(b.loaded, name).Path != "" })
		if err := r.openByName(b, note.Sonames[max(found, 0)], note.Priority != ldso.Required); err != nil {
			return err
		}
	}
	return nil
}

// openByName adds a library that b opens through its search path.
func (r *resolver) openByName(b *binary, name string, optional bool) error {
	p, n := b.process, ldso.Need{Name: name, Optional: optional, Search: b.process.Find(b.loaded, name)}
	if n.Path != "" {
		p = p.Dlopen(b.loaded, n.Path)
		n.Provider = p.Opened[0].Provider
	}
	return r.addNeed(b, p, &n, true)
}

// A module is a file that may become a plugin, with the names that lead to it.
type module struct {
	source vfs.Entry
	paths  []string
}

// modulesAt groups the libraries among paths by the file that they lead to.
func (r *resolver) modulesAt(paths []string) (modules []*module, _ error) {
	byFile := map[string]*module{}
	for _, file := range paths {
		source, err := r.root.Resolve(file)
		if err != nil || !source.Info.Mode().IsRegular() || r.inputs.excluder.skips(path.Dir(file), file) {
			continue
		}
		b, err := r.readBinary(source)
		if err != nil {
			return nil, err
		}
		if !r.inputs.fits(b) {
			continue
		}
		if byFile[source.Path] == nil {
			byFile[source.Path] = &module{source: source}
			modules = append(modules, byFile[source.Path])
		}
		byFile[source.Path].paths = append(byFile[source.Path].paths, file)
	}
	return modules, nil
}

func (r *resolver) programs() []*binary {
	return slices.DeleteFunc(slices.Clone(r.binaries), func(b *binary) bool { return !b.isProgram() || !b.isDynamic() })
}

func (r *resolver) addNamedPlugins() error {
	hosts, err := r.namedHosts()
	if err != nil {
		return err
	}
	for _, pattern := range r.Plugins {
		modules, err := r.namedModules(pattern)
		if err != nil {
			return err
		}
		for _, m := range modules {
			how := &plugin{path: m.paths[0], reason: "asked for by --plugin " + text.ShellWord(pattern)}
			var p *ldso.Process
			if len(hosts) > 0 {
				how.caller, p, _ = r.chooseHost(nearestFirst(hosts, m), nil, m.paths[:1])
				how.anchors = r.openersOf(m, hosts, how.caller)
			}
			if err := r.shipPlugin(m, how, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// openersOf lists what may open a module, nearest first: the hosts in which it
// loads, and those of their libraries that call dlopen and are own or lie above it.
func (r *resolver) openersOf(m *module, hosts []*binary, caller *binary) []*binary {
	openers := []*binary{caller}
	for _, host := range hosts {
		if _, _, problem := r.chooseHost([]*binary{host}, nil, m.paths[:1]); problem != "" && host != caller {
			continue
		}
		for _, l := range host.process.Scope {
			b := r.byPath[l.Real]
			if b != nil && l.CallsDlopen() && !slices.Contains(openers, b) && b.source.Path != m.source.Path &&
				(b.class == manifest.Own || vfs.Contains(path.Dir(l.Real), m.paths[0])) {
				openers = append(openers, b)
			}
		}
	}
	if !caller.object.CallsDlopen() && len(openers) > 1 {
		openers = openers[1:]
	}
	return nearestFirst(openers, m)
}

// inheritPlugins marks what an earlier record calls a plugin, where it lies.
func (r *resolver) inheritPlugins() {
	for _, recorded := range r.inputs.recordedPlugins {
		if b := r.byPath[recorded.path]; b != nil && b.plugin == nil {
			b.plugin = &plugin{path: recorded.path, group: recorded.group, reason: "it was packed as one"}
		}
	}
}

// namedHosts returns the program that the user named, or else all that could be it.
func (r *resolver) namedHosts() ([]*binary, error) {
	programs := r.programs()
	if r.PluginHost == "" {
		return slices.DeleteFunc(programs, func(b *binary) bool {
			return b.macho == nil && !slices.ContainsFunc(b.process.Scope, func(l *ldso.Loaded) bool { return l.CallsDlopen() && rules.For(l.Soname).Kind != rules.Libc })
		}), nil
	}
	_, named, _ := r.locate(r.Path(r.PluginHost))
	for _, b := range programs {
		if b.source.Path == named.Path || b.dest == path.Clean(r.PluginHost) || path.Base(b.source.Path) == r.PluginHost {
			return []*binary{b}, nil
		}
	}
	return nil, fmt.Errorf("the plugin host %s is not a program among the inputs", r.PluginHost)
}

func nearestFirst(hosts []*binary, m *module) []*binary {
	distance := func(b *binary) int { return strings.Count(vfs.Relative(path.Dir(b.source.Path), m.paths[0]), "/") }
	return slices.SortedStableFunc(slices.Values(hosts), func(a, b *binary) int { return distance(a) - distance(b) })
}

// namedModules matches a pattern against this machine's files, or else against
// the inputs' names and places in the tree.
func (r *resolver) namedModules(pattern string) ([]*module, error) {
	matches, err := r.inputs.glob(pattern)
	var paths []string
	for _, name := range matches {
		if given, _, err := r.locate(name); err == nil {
			paths = append(paths, given)
		}
	}
	for _, b := range r.inputs.binaries {
		names := append([]string{b.dest, path.Base(b.source.Path)}, b.aliases...)
		for _, input := range r.inputs.inputs {
			if dir, err := vfs.RealPath(input.Path); err == nil {
				names = append(names, vfs.Relative(dir, b.source.Path))
			}
		}
		if slices.ContainsFunc(names, func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) }) {
			paths = append(paths, b.source.Path)
		}
	}
	if err != nil {
		return nil, err
	}
	modules, err := r.modulesAt(paths)
	if len(modules) == 0 {
		r.say(verify.Warning, code.UnusedPattern, "--plugin "+text.ShellWord(pattern)+" matches no library", "")
	}
	return modules, err
}

// chooseHost opens files in each host until the last of them loads cleanly.
// caller, if set, is the library that opens them. It returns the best host, the
// process after the dlopen, and what is still wrong there.
func (r *resolver) chooseHost(hosts []*binary, caller *binary, files []string) (host *binary, p *ldso.Process, problem string) {
	for _, candidate := range hosts {
		by := candidate.loaded
		if caller != nil {
			by = candidate.process.Holds(caller.object)
		}
		opened := candidate.process.Dlopen(by, files...)
		trouble, clean := r.troubleWith(opened, opened.Opened[len(files)-1])
		if host == nil || clean || trouble == "" && problem != "" {
			host, p, problem = candidate, opened, trouble
		}
		if clean {
			break
		}
	}
	return host, p, problem
}

// troubleWith says why a plugin could not be opened, if that is not merely for
// want of a library which the target is to supply. It is clean if, besides, it
// has no symbol left to fail on later.
func (r *resolver) troubleWith(p *ldso.Process, opened ldso.Need) (trouble string, clean bool) {
	if opened.Provider == nil {
		return "it is not a library that can be opened", false
	}
	seen, queue := map[*ldso.Loaded]bool{opened.Provider: true}, []*ldso.Loaded{opened.Provider}
	for clean = true; len(queue) > 0; queue = queue[1:] {
		l := queue[0]
		for _, n := range l.Needs {
			name, from := r.describeNeed(p, &n)
			lib, _ := r.decider.decide(name, from)
			switch {
			case !lib.class.IsShipped() || n.Optional:
			case n.Provider == nil:
				return "it needs " + n.Name + ", which is missing", false
			case !seen[n.Provider] && slices.Index(p.Scope, n.Provider) >= p.Base:
				seen[n.Provider], queue = true, append(queue, n.Provider)
			}
		}
		for _, imp := range p.Bind(l).Unresolved {
			if lacksLibrary(l) {
				break
			}
			if clean = false; !imp.Lazy || r.finder.isOwn(l.Real) {
				return "it needs the symbol " + diagnose.Demangle(imp.Name) + ", which none of the programs has", false
			}
		}
	}
	return "", clean
}

// admitPlugin ships a module. It returns nil if that is a plugin already.
func (r *resolver) admitPlugin(m *module, how *plugin) (*binary, error) {
	class := manifest.Vendored
	if r.finder.isOwn(m.source.Path) {
		class = manifest.Own
	}
	b, err := r.binaryAt(m.source, class)
	if err != nil || b.plugin != nil {
		return nil, err
	}
	b.plugin = how
	for _, file := range m.paths {
		b.aliases = append(b.aliases, path.Base(file))
	}
	return b, nil
}

// shipPlugin adds a module with its needs. p has opened it, unless it has no host.
func (r *resolver) shipPlugin(m *module, how *plugin, p *ldso.Process) error {
	b, err := r.admitPlugin(m, how)
	if b == nil {
		return err
	}
	if p == nil || p.Holds(b.object) == nil {
		p = r.system.Load(how.path, b.object, false)
	}
	if err := r.follow(b, p, p.Holds(b.object)); err != nil || how.caller == nil {
		return err
	}
	// Whoever could open it by name alone must still be able to. So must one that
	// it lies too far from to be found by position.
	for _, l := range how.caller.process.Scope {
		opener, name := r.byPath[l.Real], path.Base(how.path)
		if opener == nil || !opener.resolved || opener == b || opener != how.caller && !l.CallsDlopen() {
			continue
		}
		found := how.caller.process.WithoutRedirect().Find(l, name)
		_, byPosition := how.offsetFrom(opener)
		if found.Path != "" && r.root.Real(found.Path) == m.source.Path || !byPosition && slices.Contains(how.anchors, opener) {
			opener.needs = append(opener.needs, &need{written: name, library: &library{name: name, class: b.class, provider: b}, opened: true})
		}
	}
	return nil
}
