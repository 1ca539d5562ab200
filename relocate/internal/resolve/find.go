package resolve

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
)

// A finder corrects the loader's answers in the build. Those may be a stale
// installed copy, or nothing at all where the build left no search path.
type finder struct {
	build       *source.Build
	bundle      *plan.Bundle
	inputs      []*plan.Binary
	libraryPath []string
	// programDirs holds the directories that the programs search, once those are loaded.
	programDirs []string

	isInput map[string]bool
	// These list libraries: the inputs by the names of files and links, the inputs
	// by soname, and all of the build trees by file name.
	byName, bySoname map[string][]string
	inBuildTrees     func() map[string][]string
	// seen holds where each name was found for some other binary.
	seen map[string]string
	// overruled holds the names for which the loader's answer was replaced.
	overruled map[string]bool
	// ambiguity is the first choice that nothing settled.
	ambiguity error
}

func newFinder(build *source.Build, bundle *plan.Bundle) (*finder, error) {
	f := &finder{
		build: build, bundle: bundle, inputs: bundle.Binaries, isInput: map[string]bool{},
		byName: map[string][]string{}, bySoname: map[string][]string{}, seen: map[string]string{}, overruled: map[string]bool{},
	}
	f.inBuildTrees = sync.OnceValue(f.indexBuildTrees)
	for _, dir := range bundle.Request.LibraryPath {
		real, err := source.RealDir(bundle.Request.Path(dir))
		if err != nil {
			return nil, fmt.Errorf("library path %w", err)
		}
		f.libraryPath = append(f.libraryPath, real)
	}
	for _, b := range f.inputs {
		f.isInput[b.Source] = true
		if !b.IsProgram() && !rules.IsStub(b.Source) {
			f.bySoname[b.Soname()] = append(f.bySoname[b.Soname()], b.Source)
			for _, name := range append([]string{path.Base(b.Source)}, b.Aliases...) {
				f.byName[name] = append(f.byName[name], b.Source)
			}
		}
	}
	for file, node := range bundle.Tree.Files() {
		if !node.IsLink() {
			continue
		}
		if real := f.real(file.Source); f.isInput[real] && !rules.IsStub(real) {
			f.byName[path.Base(file.Path)] = append(f.byName[path.Base(file.Path)], real)
		}
	}
	return f, nil
}

func (f *finder) indexBuildTrees() map[string][]string {
	named := map[string][]string{}
	tops := slices.Clone(f.build.Trees)
	for _, top := range f.build.Trees {
		tops = append(tops, buildtree.LibraryDirs(f.build.Root, top)...)
	}
	for _, top := range tops {
		// What cannot be read holds no library that the build could have used.
		_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil || file == top:
			case entry.IsDir() && (f.build.HoldsNoProducts(file) || f.build.Exclude.Skips(top, file)):
				return fs.SkipDir
			case f.build.Exclude.Skips(top, file):
			case source.IsNamedLikeLibrary(file) && !rules.IsStub(file):
				named[entry.Name()] = append(named[entry.Name()], file)
			}
			return nil
		})
	}
	return named
}

// real returns a path without links, or "" for an empty one.
func (f *finder) real(file string) string {
	if file == "" {
		return ""
	}
	return f.build.Root.Real(file)
}

// isOwn reports whether a file is among the inputs or in their build tree.
func (f *finder) isOwn(real string) bool {
	return f.isInput[real] || slices.ContainsFunc(f.build.Trees, func(top string) bool { return vfs.Contains(top, real) })
}

func (f *finder) remember(name, file string) { f.seen[name] = cmp.Or(f.seen[name], file) }

var testDir = regexp.MustCompile(`/(tests?|mocks?|fakes?|fixtures|testdata|dummy)/`)

// prefer returns the own library that is to serve for a name in place of found,
// which may be empty; or "" if there is none.
func (f *finder) prefer(name, by, found string) string {
	choices := [][]string{f.byName[name], f.bySoname[name]}
	if !f.isOwn(found) {
		choices = append(choices, f.inBuildTrees()[path.Base(name)])
	}
	for _, files := range choices {
		file := f.nearest(by, lists.Filter(files, func(file string) bool {
			// A test's double of a library is no reason to doubt the real one.
			isDouble := found != "" && testDir.MatchString("/"+vfs.Relative(path.Dir(by), file))
			// A variant for some processors is found through the plain library's directory.
			return !isDouble && !strings.Contains(file, "/"+rules.HwcapsDir+"/") && f.isUsable(file)
		}))
		if file == "" {
			continue
		}
		// An installed tree is expected to use its own libraries.
		isInstalled := slices.ContainsFunc(f.build.Installed, func(tree source.InstalledTree) bool { return vfs.Contains(tree.Dir, file) })
		if found != "" && !isInstalled && !f.overruled[name] && f.real(file) != found {
			f.overruled[name] = true
			f.bundle.Note(code.PreferredLibrary, fmt.Sprintf("%s is taken from the build, as %s, and not from %s", name, file, found),
				"if that copy is not the one meant, leave it out with --exclude")
		}
		return file
	}
	return ""
}

// nearest returns the library that by most likely means, or "" if there is none.
func (f *finder) nearest(by string, files []string) string {
	if len(files) == 0 {
		return ""
	}
	best := closest(by, files)
	for _, rival := range best[1:] {
		if f.ambiguity == nil && !f.build.AreCopies(rival, best[0]) {
			f.ambiguity = fmt.Errorf("%s and %s differ, and nothing says which of them %s needs; leave one out with --exclude", best[0], rival, by)
		}
	}
	return best[0]
}

// closest prefers the files beside by or in a library directory, then those the
// fewest directories up, then those below directories named like by's, such as Release.
func closest(by string, files []string) []string {
	files = lists.Prefer(files, func(file string) bool { return path.Dir(file) == path.Dir(by) || rules.IsLibraryDir(path.Dir(file)) })
	ups := func(file string) int { return strings.Count(vfs.Relative(path.Dir(by), file), "../") }
	unlike := func(file string) int {
		return len(lists.Filter(strings.Split(path.Dir(file), "/"), func(part string) bool { return !strings.Contains(by, "/"+part+"/") }))
	}
	compare := func(a, b string) int { return cmp.Or(ups(a)-ups(b), unlike(a)-unlike(b)) }
	best := slices.MinFunc(files, compare)
	return lists.Filter(files, func(file string) bool { return compare(file, best) == 0 })
}

// library returns the library at a path if it is for the inputs' system, or else nil.
func (f *finder) library(file string) (*plan.Binary, error) {
	entry, err := f.build.Root.Resolve(file)
	if err != nil || !entry.Info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // the loader passes over what it cannot open
	}
	b, err := f.build.ReadBinary(entry)
	if b == nil || b.IsProgram() || b.System() != f.inputs[0].System() {
		return nil, err
	}
	return b, nil
}

func (f *finder) isUsable(file string) bool {
	b, _ := f.library(file)
	return b != nil
}

func (f *finder) firstUsable(files []string) string {
	if i := slices.IndexFunc(files, f.isUsable); i >= 0 {
		return files[i]
	}
	return ""
}
