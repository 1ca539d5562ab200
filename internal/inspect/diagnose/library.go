// Package diagnose looks around a system for the reason behind a failure, once
// the loader model has found one. Nothing here changes a verdict.
package diagnose

import (
	"cmp"
	"debug/elf"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/load"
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

// Advisor looks for causes on one system, for one architecture.
type Advisor struct {
	System *ldso.System
	// Setup is the loader's. It is nil for Mach-O, which has no Suppliers.
	Setup *ldso.Setup
	// Dirs are looked at before the system's own.
	Dirs []string
	// Show names a path of the system for the user.
	Show func(string) string

	// indexes holds the libraries of lists of directories, by family.
	indexes parallel.Memo[string, map[string][]string]
}

// clues is what was found out about a missing library.
type clues struct {
	nearby []string
	// copy is a usable file of the right name that the loader does not reach.
	copy string
	// unindexed is set if copy lies in a directory that ld.so.conf lists.
	unindexed bool
	// noDefaults is set if copy lies where -z nodefaultlib keeps the loader from looking.
	noDefaults bool
	// other is another major version that is present.
	other string
	// buildDir is set if an entry of the search path names a build directory.
	buildDir bool
}

// systemDirs lists the directories that the linker and the loader use.
func (a *Advisor) systemDirs() (dirs []string) {
	for _, dir := range slices.Concat(a.Setup.Dirs, a.System.ConfiguredDirs()) {
		dirs = append(dirs, a.System.Sysroot+dir)
	}
	return slices.Concat(a.Dirs, a.System.LibraryPath, dirs)
}

// filesIn yields the entries of each directory once, however it is spelled.
func (a *Advisor) filesIn(dirs []string) (files []string) {
	seen := map[string]bool{}
	for _, dir := range dirs {
		if real := a.System.Root.Real(dir); path.IsAbs(dir) && real != "" && !seen[real] {
			seen[real] = true
			for _, entry := range a.System.Root.ReadDir(real) {
				files = append(files, path.Join(real, entry.Name()))
			}
		}
	}
	return files
}

// usualDirs lists the system's directories, and where libraries end up besides.
func (a *Advisor) usualDirs() []string {
	dirs := a.systemDirs()
	for _, pattern := range usualPlaces {
		for _, dir := range a.System.Glob(pattern) {
			dirs = append(dirs, a.System.Sysroot+dir)
		}
	}
	return dirs
}

// dirsNear lists where a file in dir may have been meant to find its libraries.
func dirsNear(dir string) []string {
	dirs := []string{dir, dir + "/..", dir + "/lib"}
	for _, name := range rules.LibNames {
		dirs = append(dirs, dir+"/../"+name)
	}
	return dirs
}

// index groups the libraries of some directories by family, once for each key.
func (a *Advisor) index(key string, dirs func() []string) map[string][]string {
	index, _ := a.indexes.Get(key, func() (map[string][]string, error) {
		index := map[string][]string{}
		for _, file := range a.filesIn(dirs()) {
			if strings.Contains(path.Base(file), ".so") {
				index[family(file)] = append(index[family(file)], file)
			}
		}
		return index, nil
	})
	return index
}

var dashedVersion = regexp.MustCompile(`-[0-9][0-9.]*$`)

func family(file string) string { return dashedVersion.ReplaceAllString(rules.Stem(file), "") }

// lookAround looks for what the user may have meant by a library that by lacks.
func (a *Advisor) lookAround(by *load.Object, need *load.Need) (found clues) {
	const mostHints = 4
	name, dir := need.Soname(), path.Dir(by.Real)
	if by.MachO != nil {
		for _, dir := range slices.Concat(a.Dirs, dirsNear(dir)) {
			if file := a.System.Root.Real(dir + "/" + name); file != "" {
				return clues{copy: file, nearby: []string{a.Show(file) + notSearched}}
			}
		}
		return found
	}
	var candidates []string
	for _, step := range need.ELF.Steps {
		if step.Owner != nil && step.Dir != "" {
			candidates = append(candidates, a.index("in "+step.Dir, func() []string { return []string{step.Dir} })[family(name)]...)
		}
	}
	near, usual := a.index("near "+dir, func() []string { return dirsNear(dir) }), a.index("usual", a.usualDirs)
	candidates = slices.Concat(candidates, near[family(name)], usual[family(name)])
	// Files of the right name first, so that each object is described by that one.
	slices.SortStableFunc(candidates, func(x, y string) int { return rank(path.Base(x), name) - rank(path.Base(y), name) })
	seen := map[*ldso.Object]bool{}
	for _, file := range candidates {
		if object := a.library(file); object != nil && !seen[object] && len(found.nearby) < mostHints {
			seen[object] = true
			a.consider(&found, by.ELF, file, name, object)
		}
	}
	for _, step := range need.ELF.Steps {
		if step.Via != ldso.ViaLibraryPath && step.Owner != nil && buildtree.LooksLike(a.System.Root, step.Entry) {
			found.buildDir = true
			found.nearby = append(found.nearby, fmt.Sprintf("%s %s names a build directory", step.Via, step.Entry))
			break
		}
	}
	return found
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

func (a *Advisor) library(file string) *ldso.Object {
	entry, err := a.System.Root.Resolve(file)
	if err != nil {
		return nil
	}
	object, err := a.System.Object(entry)
	if err != nil || arch.Of(&object.Header) != a.Setup.Arch {
		return nil
	}
	return object
}

const notSearched = " is in a directory that the loader does not search"

func (a *Advisor) consider(found *clues, by *ldso.Loaded, file, name string, object *ldso.Object) {
	configured := slices.ContainsFunc(a.System.ConfiguredDirs(), func(dir string) bool { return a.System.Root.Real(dir) == path.Dir(file) })
	var hint string
	switch exact := path.Base(file) == name; {
	case rules.IsStub(file):
		hint = " is a link-time stub, and no substitute"
	case exact && by.HasFlag1(elf.DF_1_NODEFLIB) && rules.InSystemDir(strings.TrimPrefix(file, a.System.Sysroot)):
		hint = " is in a default directory, and " + path.Base(by.Path) + " was linked with -z nodefaultlib"
		found.copy, found.noDefaults = file, true
	case exact && configured:
		hint = " is in a directory of ld.so.conf, but not in ld.so.cache"
		found.copy, found.unindexed = file, true
	case exact:
		hint = notSearched
		found.copy = cmp.Or(found.copy, file)
	case object.Soname == name:
		hint = " has that soname, but there is no link named " + name
	default:
		hint = " is another major version"
		found.other = path.Base(file)
	}
	found.nearby = append(found.nearby, a.Show(file)+hint)
}
