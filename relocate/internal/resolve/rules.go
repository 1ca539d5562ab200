package resolve

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// addRuledPlugins tries the built-in rules on every shipped binary, those that
// the rules add included.
func (r *resolver) addRuledPlugins(ctx context.Context) error {
	for i := 0; i < len(r.bundle.Binaries); i++ {
		b := r.bundle.Binaries[i]
		if !r.isLoaded(b) || r.scanned[b] {
			continue
		}
		r.scanned[b] = true
		for _, rule := range rules.Plugins() {
			if err := r.applyRule(ctx, &rule, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// opensPluginsOf reports whether a binary is the one that a rule is about.
func (r *resolver) opensPluginsOf(rule *rules.PluginRule, b *plan.Binary) bool {
	if b.IsProgram() {
		symbol := load.Import{Name: "_" + rule.Symbol, ELF: elffile.Import{Key: elffile.NewKey(rule.Symbol), Call: true}}
		return rule.Symbol != "" && r.loaded[b].Process.Defines(r.loaded[b].Caller, symbol)
	}
	name := cmp.Or(b.Soname(), path.Base(b.Source))
	if b.MachO != nil { // the rules name libggml.0.dylib as libggml.so
		stem, _, _ := strings.Cut(name, ".")
		name = stem + ".so"
	}
	return b.Plugin == nil && rules.MatchAny(rule.Loaders, name)
}

func (r *resolver) applyRule(ctx context.Context, rule *rules.PluginRule, caller *plan.Binary) error {
	if !r.opensPluginsOf(rule, caller) {
		return nil
	}
	hosts := lists.Filter(r.programs(), func(b *plan.Binary) bool { return objectOf(r.loaded[b].Process, caller) != nil })
	if rule.Beside == rules.BesideProgram {
		for _, program := range hosts {
			if err := r.addBeside(ctx, rule, program, caller, []*plan.Binary{program}); err != nil {
				return err
			}
		}
		return nil
	}
	if len(hosts) == 0 {
		hosts = []*plan.Binary{caller}
	}
	return r.addBeside(ctx, rule, caller, caller, hosts)
}

// addBeside ships the plugins that a rule finds near opener. caller is the binary
// that calls dlopen, in each of the hosts.
func (r *resolver) addBeside(ctx context.Context, rule *rules.PluginRule, opener, caller *plan.Binary, hosts []*plan.Binary) error {
	modules, err := r.modulesNear(rule, opener, hosts[0])
	if err != nil {
		return err
	}
	var group []string
	if rule.Group {
		for _, m := range modules {
			group = append(group, m.paths[0])
		}
	}
	for _, m := range modules {
		lib, err := r.decider.decide(path.Base(m.paths[0]), provenance{path: m.entry.Path, own: r.finder.isOwn(m.entry.Path)})
		if err != nil {
			return err
		}
		if !lib.Class.IsShipped() || r.refused[m.entry.Path] {
			continue
		}
		best, err := r.chooseHost(hosts, caller, append(slices.Clip(group), m.paths[0]))
		if err != nil {
			return err
		}
		if best.problem != "" && !r.isLoaded(r.bySource[m.entry.Path]) {
			r.leaveOut(m, rule, best.problem)
			continue
		}
		how := &plan.Plugin{Openers: []*plan.Binary{opener}, Host: caller, Reason: rule.Reason}
		if rule.Group {
			how.Group = rule.Name
		}
		if best.host != hosts[0] {
			how.Host = best.host
		}
		if err := r.shipPlugin(ctx, m, how, best.process); err != nil {
			return err
		}
	}
	return nil
}

// modulesNear lists the modules of a rule that are yet to become plugins.
func (r *resolver) modulesNear(rule *rules.PluginRule, opener, host *plan.Binary) ([]*module, error) {
	var paths []string
	dir := path.Join(path.Dir(opener.Source), rule.Dir)
	for _, entry := range r.build.Root.ReadDir(dir) {
		if rule.Covers(entry.Name()) {
			paths = append(paths, dir+"/"+entry.Name())
		}
	}
	found, err := r.modulesAt(paths)
	var modules []*module
	for _, m := range found {
		// What the host links to is no plugin. What one plugin needs of another still is.
		switch b := r.bySource[m.entry.Path]; {
		case b == nil || b.Plugin == nil && objectOf(r.loaded[host].Process, b) == nil:
			modules = append(modules, m)
		case b.Plugin != nil && rule.Beside == rules.BesideProgram:
			b.Plugin.Openers = append(b.Plugin.Openers, opener)
		}
	}
	if err != nil || len(modules) == 0 {
		return nil, err
	}
	paths = nil
	for _, name := range rule.Extra {
		if file := r.loaded[opener].Process.Find(r.loaded[opener].Caller, name); file != "" {
			paths = append(paths, path.Join(r.build.Root.Real(path.Dir(file)), name))
		}
	}
	extra, err := r.modulesAt(paths)
	return append(extra, modules...), err
}

func (r *resolver) leaveOut(m *module, rule *rules.PluginRule, problem string) {
	r.refused[m.entry.Path] = true
	if b := r.bySource[m.entry.Path]; b != nil {
		r.bundle.Binaries = lists.Filter(r.bundle.Binaries, func(other *plan.Binary) bool { return other != b })
		r.bundle.Dropped = append(r.bundle.Dropped, b)
		delete(r.bySource, b.Source)
	}
	r.bundle.Warn(code.LeftOut, fmt.Sprintf("the %s plugin %s is left out: %s", rule.Name, path.Join(rule.Dir, path.Base(m.paths[0])), problem),
		"to ship it, supply what it lacks with --library-path, or declare that with --external")
}
