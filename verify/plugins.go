package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load"
)

// A plugin is a library that is known to be loaded by dlopen.
type plugin struct {
	// hosts has one for each architecture of its host, or none if that is not known.
	hosts []load.Host
	group *[]string // paths of the plugins that share its scope, itself included
}

// findPlugins returns the libraries that the options or a record call plugins.
func (d *deployment) findPlugins(queue *subject.Queue, programs []*load.Process) (map[*subject.Loadable]*plugin, error) {
	recorded := d.recordedPlugins(programs)
	hosts, err := d.namedHosts(programs)
	if err != nil {
		return nil, fmt.Errorf("the plugin host %s: %w", d.PluginHost, vfs.Cause(err))
	}
	plugins := map[*subject.Loadable]*plugin{}
	for _, library := range queue.Libraries {
		plugins[library] = recorded[library.Name]
		if d.matchesPlugin(library.Name) || len(d.Plugins) == 0 && d.PluginHost != "" && !queue.IsLoaded(library) {
			plugins[library] = &plugin{hosts: hosts}
		}
	}
	return plugins, nil
}

// recordedPlugins returns the plugins of the subject's records, by name.
func (d *deployment) recordedPlugins(programs []*load.Process) map[string]*plugin {
	plugins := map[string]*plugin{}
	for _, bundle := range d.Bundles {
		groups := map[string]*[]string{}
		for _, recorded := range bundle.Plugins {
			name, p := d.NameOf(bundle, recorded.Path), new(plugin)
			if recorded.Group != "" {
				p.group = cmp.Or(groups[recorded.Group], new([]string))
				*p.group = append(*p.group, d.Path(name))
				groups[recorded.Group] = p.group
			}
			if recorded.Host != "" {
				p.hosts, _ = d.hostsAt(d.Path(d.NameOf(bundle, recorded.Host)), programs) // a lost host is a modified file
			}
			plugins[name] = p
		}
	}
	return plugins
}

func (d *deployment) matchesPlugin(name string) (matched bool) {
	for _, pattern := range d.Plugins {
		for _, spelling := range []string{name, path.Base(name), path.Join(d.Name, name), d.Label(name), d.Path(name)} {
			if doublestar.MatchUnvalidated(path.Clean(pattern), path.Clean(spelling)) {
				d.usedPatterns.Store(pattern, true)
				matched = true
			}
		}
	}
	return matched
}

// namedHosts finds the program of the options: in the subject, else on the target,
// else on this machine.
func (d *deployment) namedHosts(programs []*load.Process) ([]load.Host, error) {
	file := d.PluginHost
	if file == "" {
		return nil, nil
	}
	if real, err := vfs.RealPath(file); err == nil && d.Dir != "" && vfs.Contains(d.Dir, real) {
		file = d.Path(vfs.Relative(d.Dir, real))
	} else if err == nil && d.InPlace {
		file = real
	} else if err == nil && !d.beforeShipping && (!path.IsAbs(file) || d.root.Real(file) == "") {
		file = standInDir + real
	}
	for _, m := range d.Binaries {
		isNamed := m.Name == path.Clean(d.PluginHost) || path.Base(m.Name) == d.PluginHost && m.IsProgram()
		if isNamed && (file == d.PluginHost || isStandIn(file)) || isStandIn(file) && d.Files != nil && standInDir+"/"+m.Name == file {
			file = d.Path(m.Name)
		}
	}
	return d.hostsAt(path.Join("/", file), programs)
}

// hostsAt returns the programs that hold a file, or else the file on its own.
func (d *deployment) hostsAt(file string, programs []*load.Process) (hosts []load.Host, _ error) {
	real := d.root.Real(file)
	for _, program := range programs {
		if caller := program.At(real); caller != nil {
			hosts = append(hosts, load.Host{Process: program, Caller: caller})
		}
	}
	if len(hosts) > 0 {
		return hosts, nil
	}
	images, err := d.Loader.Images(file)
	for _, image := range images {
		p, err := d.Loader.Load(file, image, false)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, load.Host{Process: p, Caller: p.Main()})
	}
	return hosts, err
}

// inspectLibrary checks a library that no program links to. known is nil unless
// it is known to be a plugin.
func (d *deployment) inspectLibrary(library *subject.Loadable, known *plugin, programs []*load.Process) (*inspection, error) {
	p := cmp.Or(known, &plugin{})
	files, hosts := []string{library.Path}, p.hosts
	if p.group != nil {
		files = *p.group
	}
	if len(hosts) == 0 {
		for _, program := range programs {
			hosts = append(hosts, load.Host{Process: program, Caller: program.Main()})
		}
	}
	fitting := slices.DeleteFunc(slices.Clone(hosts), func(host load.Host) bool { return !isSliceFor(library, host) })
	var in *inspection
	var err error
	switch {
	case len(p.hosts) > 0 && len(fitting) > 0:
		in, err = d.inspectInBestHost(fitting[:1], files, true)
	case known != nil:
		in, err = d.inspectPlugin(library, fitting, files)
	default:
		in, err = d.inspectUnknown(library, fitting)
	}
	if err == nil && known != nil && library.MachO != nil {
		in.checkSlices(library, hosts)
	}
	return in, err
}
