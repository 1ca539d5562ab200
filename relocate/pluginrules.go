package relocate

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// addRuledPlugins tries the built-in rules on every shipped binary, those that
// the rules add included.
func (r *resolver) addRuledPlugins() error {
	for i := 0; i < len(r.binaries); i++ {
		b := r.binaries[i]
		if !b.resolved || r.scanned[b] {
			continue
		}
		r.scanned[b] = true
		for k := range rules.Plugins() {
			if rule := &rules.Plugins()[k]; isLoaderOf(rule, b) {
				if err := r.applyRule(rule, b); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func isLoaderOf(rule *rules.PluginRule, b *binary) bool {
	if b.isProgram() {
		return rule.Symbol != "" && b.object.Satisfies(ldso.Glibc, elffile.Import{Key: elffile.NewKey(rule.Symbol), Call: true})
	}
	return b.plugin == nil && rules.MatchAny(rule.Loaders, cmp.Or(b.soname(), path.Base(b.source.Path)))
}

func (r *resolver) applyRule(rule *rules.PluginRule, caller *binary) error {
	hosts := slices.DeleteFunc(r.programs(), func(b *binary) bool { return b.process.Holds(caller.object) == nil })
	if rule.Beside == rules.BesideProgram {
		for _, program := range hosts {
			if err := r.addBeside(rule, program, caller, []*binary{program}); err != nil {
				return err
			}
		}
		return nil
	}
	if len(hosts) == 0 {
		hosts = []*binary{caller}
	}
	return r.addBeside(rule, caller, caller, hosts)
}

func (r *resolver) modulesNear(rule *rules.PluginRule, anchor *binary) ([]*module, error) {
	var paths []string
	dir := path.Join(path.Dir(anchor.source.Path), rule.Dir)
	for _, entry := range r.root.ReadDir(dir) {
		if rule.Covers(entry.Name()) {
			paths = append(paths, dir+"/"+entry.Name())
		}
	}
	return r.modulesAt(paths)
}

// addBeside ships the plugins that a rule finds near anchor.
func (r *resolver) addBeside(rule *rules.PluginRule, anchor, caller *binary, hosts []*binary) error {
	modules, err := r.modulesNear(rule, anchor)
	if err != nil {
		return err
	}
	// What is linked is no plugin. What one plugin needs of another still is.
	modules = slices.DeleteFunc(modules, func(m *module) bool {
		b := r.byPath[m.source.Path]
		if b != nil && b.plugin != nil && rule.Beside == rules.BesideProgram {
			b.plugin.anchors = append(b.plugin.anchors, anchor)
		}
		return b != nil && (b.plugin != nil || hosts[0].process.Holds(b.object) != nil)
	})
	if len(modules) == 0 {
		return nil
	}
	shared, err := r.groupOf(rule, caller, &modules)
	if err != nil {
		return err
	}
	for _, m := range modules {
		existing := r.byPath[m.source.Path]
		lib, err := r.decider.decide(path.Base(m.paths[0]), provenance{path: m.source.Path, own: r.finder.isOwn(m.source.Path)})
		if err != nil {
			return err
		}
		if !lib.class.IsShipped() || r.refused[m.source.Path] {
			continue
		}
		host, p, problem := r.chooseHost(hosts, caller, append(slices.Clip(shared), m.paths[0]))
		if problem != "" && (existing == nil || !existing.resolved) {
			r.leaveOut(m, rule, problem)
			continue
		}
		how := &plugin{anchors: []*binary{anchor}, path: m.paths[0], caller: caller, reason: rule.Reason}
		if rule.Group {
			how.group = rule.Name
		}
		if host != hosts[0] {
			how.caller = host
		}
		if err := r.shipPlugin(m, how, p); err != nil {
			return err
		}
	}
	return nil
}

// groupOf adds a group's extra libraries to its modules, and returns the paths
// of all. A rule without a group has none.
func (r *resolver) groupOf(rule *rules.PluginRule, caller *binary, modules *[]*module) (paths []string, _ error) {
	if !rule.Group {
		return nil, nil
	}
	for _, name := range rule.Extra {
		if found := caller.process.Find(caller.loaded, name); found.Path != "" {
			extra, err := r.modulesAt([]string{path.Join(r.root.Real(path.Dir(found.Path)), name)})
			if *modules = append(extra, *modules...); err != nil {
				return nil, err
			}
		}
	}
	for _, m := range *modules {
		paths = append(paths, m.paths[0])
	}
	return paths, nil
}

func (r *resolver) leaveOut(m *module, rule *rules.PluginRule, problem string) {
	r.refused[m.source.Path] = true
	if b := r.byPath[m.source.Path]; b != nil {
		r.binaries, r.dropped = slices.DeleteFunc(r.binaries, func(other *binary) bool { return other == b }), append(r.dropped, b)
		delete(r.byPath, m.source.Path)
	}
	name := cmp.Or(rule.Dir, ".") + "/" + path.Base(m.paths[0])
	r.say(verify.Warning, code.LeftOut, fmt.Sprintf("the %s plugin %s is left out: %s", rule.Name, path.Clean(name), problem),
		"to ship it, supply what it lacks with --library-path, or declare that with --external")
}
