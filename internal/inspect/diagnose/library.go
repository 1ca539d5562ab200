// Package diagnose looks around a system for the reason behind a failure, once
// the loader model has found one. Nothing here changes a verdict.
package diagnose

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

// usualPlaces is where libraries end up outside the loader's search path.
var usualPlaces = []string{
	"/usr/local/lib", "/usr/local/lib64", "/usr/lib64", "/usr/local/lib/*", "/usr/lib/*", "/usr/lib/*/lib", "/usr/lib/*-linux-*/*",
	"/usr/lib64/*", "/usr/local/*/lib", "/usr/local/*/lib64", "/usr/local/*/targets/*/lib",
	"/opt/*/lib", "/opt/*/lib64", "/opt/*/*/lib", "/opt/*/*/lib64",
}

// Doctor examines one system for one architecture.
type Doctor struct {
	System *ldso.System
	Setup  *ldso.Setup
	// Dirs are looked at before the system's own.
	Dirs []string
	// Show names a path of the system for the user.
	Show func(string) string

	indexOnce sync.Once
	byStem    map[string][]string
}

// Advice is what was found out about a missing library.
type Advice struct {
	Nearby []string
	// Copy is a usable file of the right name that the loader does not reach.
	Copy string
	// Unindexed is set if Copy lies in a directory that ld.so.conf lists.
	Unindexed bool
	// Other is another major version that is present.
	Other string
	// BuildDir is an entry of the search path that names a build directory.
	BuildDir string
}

// systemDirs lists the directories that the linker and the loader use.
func (d *Doctor) systemDirs() (dirs []string) {
	for _, dir := range slices.Concat(d.Setup.Dirs, d.System.ConfiguredDirs()) {
		dirs = append(dirs, d.System.Sysroot+dir)
	}
	return slices.Concat(d.Dirs, d.System.LibraryPath, dirs)
}

// filesIn yields the entries of each directory once, however it is spelled.
func (d *Doctor) filesIn(dirs []string) (files []string) {
	seen := map[string]bool{}
	for _, dir := range dirs {
		if real := d.System.Root.Real(dir); path.IsAbs(dir) && real != "" && !seen[real] {
			seen[real] = true
			for _, entry := range d.System.Root.ReadDir(real) {
				files = append(files, path.Join(real, entry.Name()))
			}
		}
	}
	return files
}

func (d *Doctor) index() {
	dirs := d.systemDirs()
	for _, pattern := range usualPlaces {
		for _, dir := range d.System.Glob(pattern) {
			dirs = append(dirs, d.System.Sysroot+dir)
		}
	}
	d.byStem = map[string][]string{}
	for _, file := range d.filesIn(dirs) {
		if strings.Contains(path.Base(file), ".so") {
			d.byStem[family(file)] = append(d.byStem[family(file)], file)
		}
	}
}

var dashedVersion = regexp.MustCompile(`-[0-9][0-9.]*$`)

func family(file string) string { return dashedVersion.ReplaceAllString(rules.Stem(file), "") }

// Missing looks for what the user may have meant by a library that by lacks.
func (d *Doctor) Missing(by *ldso.Loaded, need *ldso.Need) Advice {
	const mostHints = 4
	d.indexOnce.Do(d.index)
	var a Advice
	name, dir := path.Base(need.Name), path.Dir(by.Real)
	close := d.filesIn([]string{dir, dir + "/..", dir + "/../lib", dir + "/../lib64", dir + "/lib"})
	seen := map[*ldso.Object]bool{}
	candidates := slices.Concat(slices.DeleteFunc(close, func(file string) bool { return family(file) != family(name) }), d.byStem[family(name)])
	// Files of the right name first, so that each object is described by that one.
	slices.SortStableFunc(candidates, func(x, y string) int { return rank(path.Base(x), name) - rank(path.Base(y), name) })
	for _, file := range candidates {
		if object := d.library(file); object != nil && !seen[object] && len(a.Nearby) < mostHints {
			seen[object] = true
			d.consider(&a, file, name, object)
		}
	}
	for _, step := range need.Steps {
		if step.Via != ldso.ViaLibraryPath && step.Owner != nil && buildtree.LooksLike(d.System.Root, step.Entry) {
			a.BuildDir = step.Entry
			a.Nearby = append(a.Nearby, fmt.Sprintf("%s %s names a build directory", step.Via, step.Entry))
			break
		}
	}
	return a
}

func rank(base, wanted string) int {
	switch {
	case base == wanted:
		return 0
	case strings.HasSuffix(base, ".so"):
		return 1000 // a development link says nothing of the version
	}
	return len(base)
}

func (d *Doctor) library(file string) *ldso.Object {
	entry, err := d.System.Root.Resolve(file)
	if err != nil {
		return nil
	}
	object, err := d.System.Object(entry)
	if err != nil || arch.Of(&object.Header) != d.Setup.Arch {
		return nil
	}
	return object
}

func (d *Doctor) consider(a *Advice, file, name string, object *ldso.Object) {
	shown := d.Show(file)
	configured := slices.ContainsFunc(d.System.ConfiguredDirs(), func(dir string) bool { return d.System.Root.Real(dir) == path.Dir(file) })
	switch exact := path.Base(file) == name; {
	case rules.IsStub(file):
		a.Nearby = append(a.Nearby, shown+" is a link-time stub, and no substitute")
	case exact && configured:
		a.Nearby = append(a.Nearby, shown+" is in a directory of ld.so.conf, but not in ld.so.cache")
		a.Copy, a.Unindexed = file, true
	case exact:
		a.Nearby = append(a.Nearby, shown+" is in a directory that the loader does not search")
		if a.Copy == "" {
			a.Copy = file
		}
	case object.Soname == name:
		a.Nearby = append(a.Nearby, fmt.Sprintf("%s has that soname, but there is no link named %s", shown, name))
	default:
		a.Nearby = append(a.Nearby, shown+" is another major version")
		a.Other = path.Base(file)
	}
}

// Fix words the remedy for a library that a target lacks.
func (d *Doctor) Fix(a Advice, by, name string) string {
	switch rule := rules.For(name); {
	case a.Unindexed:
		return "run ldconfig as root"
	case a.Copy != "":
		dir := text.ShellWord(path.Dir(d.Show(a.Copy)))
		return fmt.Sprintf("bundle pack %s --library-path %s; or, to try it, LD_LIBRARY_PATH=%s", text.ShellWord(by), dir, dir)
	case rule.Kind == rules.Driver:
		return "install the driver; on a machine without the hardware, add --assume-driver"
	case a.Other != "":
		return fmt.Sprintf("install the release that has %s, or rebuild against %s", name, a.Other)
	case a.BuildDir != "":
		return "run `bundle pack` on the build directory, where the library still exists, and ship the result"
	case rule.Deb != "" && !rule.Versioned && rule.Kind != rules.Libc:
		return fmt.Sprintf("install %s (on Debian and Ubuntu: apt install %s)", name, strings.Fields(rule.Deb)[0])
	}
	return "install the package that has " + name + OrShip(name)
}

// OrShip returns a clause that offers to vendor a library, if that is allowed.
func OrShip(name string) string {
	if kind := rules.For(name).Kind; kind == rules.Libc || kind == rules.Driver {
		return ""
	}
	return fmt.Sprintf(", or ship it with `bundle pack --vendor %s`", text.ShellWord(name))
}
