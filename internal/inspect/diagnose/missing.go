package diagnose

import (
	"fmt"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// MissingLibrary is the wording of a need that nothing met.
type MissingLibrary struct {
	Code     string // of the finding
	Message  string
	Chain    []string
	Searched []string
	Nearby   []string
	Fix      string
}

// PackFix is the remedy for a search path that does not survive a move. packed
// is set for a file that is part of a bundle already.
func PackFix(packed bool) string {
	if packed {
		return "unpack or install the bundle again; if it is whole, mend the search path in its build, and pack that"
	}
	return "run `bundle pack` on the build, which gives each file a search path relative to itself"
}

// Wording says how a finding on a target refers to things.
type Wording struct {
	Label  func(*load.Object) string
	Where  string // names the target
	Packed bool   // the file in need is part of a bundle
}

// MissingAtBuild words a need of by that nothing on the build host met.
func MissingAtBuild(system *ldso.System, p *load.Process, by *load.Object, need *load.Need) MissingLibrary {
	a := &Advisor{System: system, Show: func(file string) string { return file }}
	if p.ELF != nil {
		a.Setup = p.ELF.Setup
	}
	m, found := a.describeSearch(p, by, need, func(o *load.Object) string { return path.Base(o.Path) })
	if need.Unusable != nil {
		return m
	}
	m.Message = need.Name + " was not found on the build host"
	m.Fix = "name its directory with --library-path, or leave it to the target with --external " + text.ShellWord(path.Base(need.Name))
	if found.copy != "" {
		m.Fix = "add --library-path " + text.ShellWord(path.Dir(found.copy))
	}
	return m
}

// Missing words a need of by that nothing on a target met.
func (a *Advisor) Missing(p *load.Process, by *load.Object, need *load.Need, w Wording) MissingLibrary {
	m, found := a.describeSearch(p, by, need, w.Label)
	if need.Unusable != nil {
		return m
	}
	m.Message, m.Fix = Absent(p, need, w.Where), a.fix(found, m.Chain[0], need, w.Packed)
	if found.copy != "" {
		m.Message = fmt.Sprintf("%s is not found on %s", need.Name, w.Where)
	}
	return m
}

// Absent says that a target lacks a library, without looking for the cause.
func Absent(p *load.Process, need *load.Need, where string) string {
	switch {
	case p.ELF != nil:
		return fmt.Sprintf("%s is not on %s", need.Name, where)
	case !dyld.IsSystemPath(need.Name) && (need.MachO.Search.TooNew == nil || p.MachO.System.SDK != nil):
		return fmt.Sprintf("%s is not found on %s", need.Name, where)
	case p.MachO.System.SDK != nil:
		return fmt.Sprintf("%s is not a library of the SDK %s", need.Name, where)
	case need.MachO.Search.TooNew != nil:
		return fmt.Sprintf("%s is not a library of macOS %s: it came with %s", need.Name, p.MachO.Release, need.MachO.Search.TooNew.Since)
	}
	return need.Name + " is not a known library of macOS"
}

// describeSearch has a message and a fix only if an unusable file is the cause.
func (a *Advisor) describeSearch(p *load.Process, by *load.Object, need *load.Need, label func(*load.Object) string) (m MissingLibrary, found clues) {
	m = MissingLibrary{Code: code.MissingLibrary, Chain: Chain(by, label)}
	switch file := need.Unusable; {
	case file == nil:
		found = a.lookAround(by, need)
		m.Searched, m.Nearby = p.Searched(by, need, label), found.nearby
	case p.MachO != nil:
		m.Message = fmt.Sprintf("%s cannot serve for %s: %s", a.Show(file.Path), p.MachO.Arch, file.Reason)
		m.Fix = "use a build of it for every architecture and platform of its users"
	default:
		m.Code = code.BadLibrary
		m.Message = fmt.Sprintf("the loader stops at %s: %s", a.Show(file.Path), file.Reason)
		m.Fix = "replace or remove that file"
	}
	return m, found
}

// LdconfigFix is the remedy for a library in a directory of ld.so.conf.
const LdconfigFix = "run ldconfig as root"

// fix words the remedy for a library that a target lacks.
func (a *Advisor) fix(found clues, program string, need *load.Need, packed bool) string {
	switch name, rule := need.Name, rules.For(need.Name); {
	case need.MachO != nil && dyld.IsSystemPath(name):
		return "link it weakly, with -weak_library or -weak_framework, and test for it before use; or, if macOS has it, check against an SDK with --target"
	case need.MachO != nil:
		return PackFix(packed)
	case found.noDefaults:
		return "link it without -z nodefaultlib"
	case found.unindexed:
		return LdconfigFix
	case found.copy != "" && packed:
		dir := text.ShellWord(path.Dir(a.Show(found.copy)))
		return fmt.Sprintf("add %s to ld.so.conf or LD_LIBRARY_PATH; or pack the build again with --external-path %s", dir, dir)
	case found.copy != "":
		dir := text.ShellWord(path.Dir(a.Show(found.copy)))
		return fmt.Sprintf("bundle pack %s --library-path %s; or, to try it, LD_LIBRARY_PATH=%s", text.ShellWord(program), dir, dir)
	case rule.Kind == rules.Driver:
		return "install the driver; on a machine without the hardware, add --assume-driver"
	case found.other != "":
		return fmt.Sprintf("install the release that has %s, or rebuild against %s", name, found.other)
	case found.buildDir && !packed:
		return "run `bundle pack` on the build directory, where the library still exists, and ship the result"
	case rule.Deb != "" && !rule.Versioned && rule.Kind != rules.Libc:
		return fmt.Sprintf("install %s (on Debian and Ubuntu: apt install %s)", name, strings.Fields(rule.Deb)[0])
	}
	return "install the package that has " + need.Name + OrShip(need.Name)
}

// OrShip returns a clause that offers to vendor a library, if that is allowed.
func OrShip(name string) string {
	if kind := rules.For(name).Kind; kind == rules.Libc || kind == rules.Driver {
		return ""
	}
	return fmt.Sprintf(", or ship it with `bundle pack --vendor %s`", text.ShellWord(name))
}

// Chain names the objects that led to o: the first by its label, and the rest
// by their file names.
func Chain(o *load.Object, label func(*load.Object) string) []string {
	chain := o.Chain()
	names := []string{label(chain[0])}
	for _, link := range chain[1:] {
		names = append(names, path.Base(link.Path))
	}
	return names
}
