package verify

import (
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// Choosing the host of a library that is loaded by dlopen, where nothing names it.

// inspectPlugin checks a known plugin whose host is not known. If the subject has
// programs, the host is taken to be the one that suits it best.
func (d *deployment) inspectPlugin(library *subject.Loadable, programs []load.Host, files []string) (*inspection, error) {
	as := opened
	if len(programs) == 0 {
		as = hostless
	}
	alone, err := d.inspectAlone(library, as, true)
	if err != nil || alone.failures() == 0 {
		return alone, err
	}
	hosted, err := d.inspectInBestHost(alone.possibleHosts(library, programs), files, true)
	if hosted == nil || hosted.failures() >= alone.failures() && !alone.isBoundToProgram() {
		return alone, err
	}
	return hosted, nil
}

// inspectUnknown checks a library that may be meant to be linked to, or be a
// module. A module that does not stand on its own is judged in a program only if
// that is likely to be its host; see couldHost.
func (d *deployment) inspectUnknown(library *subject.Loadable, programs []load.Host) (*inspection, error) {
	alone, err := d.inspectAlone(library, d.guessRole(library), false)
	if err != nil || alone.failures() == 0 {
		return alone, err
	}
	if alone.role == linked && !alone.lacksRPath() {
		programs = nil
	}
	hosted, err := d.inspectInBestHost(alone.possibleHosts(library, programs), []string{library.Path}, false)
	if hosted == nil || hosted.failures() >= alone.failures() && !alone.isBoundToProgram() {
		return alone, err
	}
	host := d.label(hosted.Main())
	hosted.report(nil, problem{code: code.PluginHost, cause: host, severity: Note, file: d.Label(library.Name),
		message: "modules were checked in the scope of " + host + ", which defines symbols that they use"})
	return hosted, nil
}

// inspectInBestHost returns nil if there is no host.
func (d *deployment) inspectInBestHost(hosts []load.Host, files []string, knownPlugin bool) (*inspection, error) {
	inspections := map[*load.Process]*inspection{}
	best, err := load.ChooseHost(hosts, files, func(p *load.Process) int {
		inspections[p] = d.inspect(p, opened, knownPlugin)
		return inspections[p].failures()
	})
	return inspections[best.Process], err
}

// failures counts the symbols and libraries that a host would have to supply.
func (in *inspection) failures() int {
	count := len(in.unbound)
	for _, p := range in.problems {
		isUnbound := p.code == code.UndefinedSymbol
		if p.severity == Error && !isUnbound || rules.CompanionFor(p.library).Preloaded && p.code == code.AbsentLibrary {
			count += max(len(p.symbols), 1)
		}
	}
	return count
}

// guessRole tells what is meant for dlopen from what is meant to be linked, and
// must therefore stand on its own.
func (d *deployment) guessRole(library *subject.Loadable) role {
	soname, dir, name := library.Image.Soname(), path.Dir(library.Name), path.Base(library.Name)
	bundle, file := d.Recorded(library.Name)
	inPrivateDir := d.Files == nil && dir != "." && !rules.IsLibraryDir(dir)
	switch {
	case library.MachO != nil && soname == "", rules.IsPlugin(library.Name):
		return hostless
	case soname != "" && (library.MachO != nil || bundle != nil && path.Dir(file.Path) == "lib/"+bundle.Name):
		return linked
	case soname == "" && strings.HasPrefix(name, "lib") && !inPrivateDir:
		return opened // it may as well be linked to, so its own symbols have to be there
	case !strings.HasPrefix(soname, "lib"), inPrivateDir && (!strings.Contains(soname, ".so.") || strings.Contains(path.Base(dir)+name, "plugin")):
		return hostless
	}
	return linked
}

// possibleHosts returns the processes that could be the inspected library's host.
func (in *inspection) possibleHosts(library *subject.Loadable, programs []load.Host) []load.Host {
	hosts := slices.DeleteFunc(slices.Clone(programs), func(host load.Host) bool { return !in.couldHost(host.Process) })
	for _, p := range in.problems {
		if p.code == code.AbsentLibrary && rules.CompanionFor(p.library).Preloaded {
			preloaded, _ := in.hostsAt(in.nearestLibrary(p.library, library.Name), nil)
			return append(preloaded, hosts...)
		}
	}
	return hosts
}

// couldHost reports whether a program supplies enough of what the inspected library
// lacks. For a known plugin anything is enough. Otherwise the program may be an
// unrelated one, and has to define all the symbols; or half of them, if it opens
// libraries and the module lies in its prefix.
func (in *inspection) couldHost(program *load.Process) bool {
	if in.lacksRPath() || in.isBoundToProgram() {
		return true
	}
	// A program's system libraries, such as libm, count only if it opens anything.
	opens := slices.ContainsFunc(program.Objects, func(o *load.Object) bool { return in.isOurs(o) && o.Image.CallsDlopen() })
	suppliers := slices.DeleteFunc(slices.Clone(program.Objects), func(o *load.Object) bool { return !opens && !in.isOurs(o) })
	prefix := path.Dir(program.Main().Real)
	if slices.Contains(rules.BinaryDirs, path.Base(prefix)) {
		prefix = path.Dir(prefix)
	}
	lacking, mayLack := 0, 0
	if in.knownPlugin {
		mayLack = len(in.unbound)
	} else if opens && vfs.Contains(prefix, in.Main().Real) {
		mayLack = len(in.unbound) / 2
	}
	for _, imp := range in.unbound {
		if !slices.ContainsFunc(suppliers, func(o *load.Object) bool { return program.Defines(o, imp) }) {
			lacking++
		}
		if lacking > mayLack {
			return false
		}
	}
	return lacking < len(in.unbound) || slices.ContainsFunc(in.problems, func(p *problem) bool {
		isIt := func(o *load.Object) bool { return o.Image.Soname() == p.library && in.isOurs(o) }
		return p.severity == Error && p.library != "" && slices.ContainsFunc(suppliers, isIt)
	})
}

// nearestLibrary returns the path of the subject's library of a name that lies
// closest to the member user, or "".
func (d *deployment) nearestLibrary(name, user string) (nearest string) {
	least := 0
	for _, m := range d.Binaries {
		if path.Base(m.Name) != name {
			continue
		}
		if distance := strings.Count(vfs.Relative(path.Dir(user), m.Name), "../"); nearest == "" || distance < least {
			nearest, least = d.Path(m.Name), distance
		}
	}
	return nearest
}
