package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/rules/code"
)

func (m *macScene) isNamedHost(file string) bool {
	return m.PluginHost == "" || path.Base(file) == path.Base(m.PluginHost)
}

// outsideHost starts the program that the options name, unless it is in the subject.
func (m *macScene) outsideHost() (hosts []*dyld.Process, _ error) {
	if m.PluginHost == "" || slices.ContainsFunc(m.MachO, func(member *subject.MachOMember) bool { return member.IsProgram() && m.isNamedHost(member.Name) }) {
		return nil, nil
	}
	file, err := vfs.RealPath(m.PluginHost)
	var entry vfs.Entry
	var object *dyld.Object
	if err == nil {
		entry, err = m.root().Resolve(file)
	}
	if err == nil {
		object, err = m.dyld.Store.Get(m.root(), entry)
	}
	if err != nil {
		return nil, fmt.Errorf("the plugin host %s: %w", m.PluginHost, vfs.Cause(err))
	}
	for _, image := range object.Loadable() {
		host, err := m.dyld.Load(file, image)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

// lackingSlices reports the architectures of its hosts that a plugin has no slice for.
func (m *macScene) lackingSlices(i macImage, hosts []*dyld.Process) (sightings []*sighting) {
	severity := Error
	if slices.ContainsFunc(hosts, func(host *dyld.Process) bool { return i.file.Image(host.Arch) != nil }) {
		severity = Warning
	}
	for _, host := range hosts {
		if i.file.Image(host.Arch) == nil {
			sightings = append(sightings, &sighting{code: code.BadPlugin, key: i.path, severity: severity, scene: m.scene, file: m.show(i.path), word: says(
				fmt.Sprintf("%s has no slice for %s, in which %s runs", m.show(i.path), host.Arch, m.labelOf(host.Main())), "build it for every architecture of its host")})
		}
	}
	return sightings
}

// wantsRPath reports whether an image misses a library that a program's rpaths could lead to.
func (in *macInspection) wantsRPath() bool {
	return slices.ContainsFunc(in.sightings, func(s *sighting) bool { return s.code == code.MissingLibrary && strings.HasPrefix(s.library, "@") })
}

// bestHost tries a module that does not stand on its own in each program.
func (m *macScene) bestHost(best *macInspection, i macImage, hosts []*dyld.Process) (*macInspection, error) {
	name, _ := m.NameAt(m.root().Real(i.path))
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host *dyld.Process) bool { return !m.isNamedHost(host.Main().Path) })
	isPlugin := m.matchesPlugin(name) || m.isRecordedPlugin(name) || m.PluginHost != "" && len(m.Plugins) == 0
	isModule := isPlugin || i.image.Kind == machofile.Bundle || best.wantsRPath()
	for _, host := range hosts {
		if !isModule || i.file.Image(host.Arch) != i.image || best.trouble() == 0 {
			continue
		}
		p, need, err := host.Dlopen(host.Main(), i.path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.show(i.path), err)
		}
		if hosted := m.inspect(p, len(host.Images)); need.Found() && (hosted.trouble() < best.trouble() || best.base == 0 && best.wantsHost) {
			best = hosted
		}
	}
	if isPlugin {
		best.sightings = append(best.sightings, m.lackingSlices(i, hosts)...)
	}
	return best, nil
}

func (m *macScene) isRecordedPlugin(name string) bool {
	bundle, file := m.Recorded(name)
	return bundle != nil && bundle.IsPlugin(file.Path)
}
