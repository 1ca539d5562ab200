package relocate

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// A finder corrects the loader's answers at the build. Those may be a stale
// installed copy, or nothing at all where the build left no search path.
type finder struct {
	*collection
	inputPaths  map[string]bool
	inputsNamed map[string][]string // libraries by the names of files and links
	bySoname    map[string][]string
	// ambiguity is the first choice that nothing settled.
	ambiguity error
	// replaced holds the names for which the loader's answer was overruled.
	replaced   map[string]bool
	builtNamed func() map[string][]string
	// seen holds where each name was found for some other binary.
	seen map[string]string
}

func newFinder(c *collection) *finder {
	f := &finder{collection: c, inputPaths: map[string]bool{}, inputsNamed: map[string][]string{}, bySoname: map[string][]string{}, seen: map[string]string{}, replaced: map[string]bool{}}
	for _, b := range c.binaries {
		f.inputPaths[b.source.Path] = true
		if !b.isProgram() && !rules.IsStub(b.source.Path) {
			f.bySoname[b.soname()] = append(f.bySoname[b.soname()], b.source.Path)
			for _, name := range append([]string{path.Base(b.source.Path)}, b.aliases...) {
				f.inputsNamed[name] = append(f.inputsNamed[name], b.source.Path)
			}
		}
	}
	for dest, node := range c.files.All() {
		if !node.IsLink() {
			continue
		}
		if real := c.root.Real(c.files.sources[dest]); f.inputPaths[real] && !rules.IsStub(real) {
			f.inputsNamed[path.Base(dest)] = append(f.inputsNamed[path.Base(dest)], real)
		}
	}
	f.builtNamed = sync.OnceValue(f.indexBuildTrees)
	return f
}

func (f *finder) indexBuildTrees() map[string][]string {
	named := map[string][]string{}
	for _, top := range f.buildTrees {
		// What cannot be read holds no library that the build could have used.
		_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil || file == top:
			case entry.IsDir() && (buildtree.IsDebrisDir(f.root, file) || f.excluder.skips(top, file) || f.root.Real(path.Join(file, manifest.RecordDir)) != ""):
				return fs.SkipDir
			case f.excluder.skips(top, file):
			case isNamedLikeLibrary(file) && !rules.IsStub(file):
				named[entry.Name()] = append(named[entry.Name()], file)
			}
			return nil
		})
	}
	return named
}

func isNamedLikeLibrary(file string) bool {
	return strings.Contains(path.Base(file), ".so") || path.Ext(file) == ".dylib" || dyld.FrameworkPart(file) != ""
}

// isOwn reports whether a file is among the inputs or in their build tree.
func (f *finder) isOwn(real string) bool {
	return f.inputPaths[real] || slices.ContainsFunc(f.buildTrees, func(top string) bool { return vfs.Contains(top, real) })
}

func (f *finder) remember(name, file string) {
	if f.seen[name] == "" {
		f.seen[name] = file
	}
}

func (f *finder) redirect(by *ldso.Loaded, name string, found *ldso.Search) string {
	if by == nil {
		return f.standardLoader(name, found)
	}
	base, real := path.Base(name), ""
	if found.Path != "" {
		real = f.root.Real(found.Path)
	}
	if rules.For(base).Kind == rules.Libc || f.inputPaths[real] {
		return ""
	}
	if file := f.prefer(base, by.Real, real); file != "" || found.Path != "" || found.Fatal != nil {
		return file
	}
	return f.lastResort(by, name)
}

var testDir = regexp.MustCompile(`/(tests?|mocks?|fakes?|fixtures|testdata|dummy)/`)

// prefer returns the own library that is to serve for a name in place of found,
// which may be empty; or "" if there is none.
func (f *finder) prefer(name, by, found string) string {
	choices := [][]string{f.inputsNamed[name], f.bySoname[name]}
	if !f.isOwn(found) {
		choices = append(choices, f.builtNamed()[path.Base(name)])
	}
	for _, files := range choices {
		// A test's double of a library is no reason to doubt the real one.
		file := f.nearest(slices.DeleteFunc(slices.Clone(files), func(file string) bool {
			return found != "" && testDir.MatchString("/"+vfs.Relative(path.Dir(by), file))
		}), by)
		// That an installed tree uses its own libraries goes without saying.
		inKeptTree := slices.ContainsFunc(f.keptRoots, func(root keptRoot) bool { return vfs.Contains(root.dir, file) })
		if file != "" && found != "" && !inKeptTree && !f.replaced[name] && f.root.Real(file) != found {
			f.replaced[name] = true
			f.say(verify.Note, code.PreferredLibrary, fmt.Sprintf("%s is taken from the build, as %s, and not from %s", name, file, found),
				"if that copy is not the one meant, leave it out with --exclude")
		}
		if file != "" {
			return file
		}
	}
	return ""
}

// standardLoader replaces an interpreter that only the build's machine had.
func (f *finder) standardLoader(name string, found *ldso.Search) string {
	switch {
	case found.Path != "":
		return ""
	case strings.HasPrefix(path.Base(name), "ld-musl-"):
		return f.sysroot + f.arch.MuslInterpreter()
	}
	return f.sysroot + f.arch.Interpreter
}

var libraryDir = regexp.MustCompile(`/(lib(32|64)?(/[^/]+-linux-[^/]+)?|\.libs)$`)

// nearest returns the usable library that by most likely means: one beside it
// or in a lib directory, then the closest, then one below directories named like
// its own, such as Release.
func (f *finder) nearest(files []string, by string) string {
	rank := func(file string) []int {
		dir := path.Dir(file)
		unlike := slices.DeleteFunc(strings.Split(dir, "/"), func(part string) bool { return strings.Contains(by, "/"+part+"/") })
		return []int{btoi(dir != path.Dir(by) && !libraryDir.MatchString(dir)), strings.Count(vfs.Relative(path.Dir(by), file), "../"), len(unlike)}
	}
	// A variant for some processors is found through the plain library's directory.
	files = slices.DeleteFunc(files, func(file string) bool { return strings.Contains(file, "/glibc-hwcaps/") || !f.isUsable(file) })
	slices.SortStableFunc(files, func(a, b string) int { return slices.Compare(rank(a), rank(b)) })
	if len(files) == 0 {
		return ""
	}
	for _, rival := range files[1:] {
		if slices.Equal(rank(rival), rank(files[0])) && f.ambiguity == nil && f.differ(rival, files[0]) {
			f.ambiguity = fmt.Errorf("%s and %s differ, and nothing says which of them %s needs; leave one out with --exclude", files[0], rival, by)
		}
	}
	return files[0]
}

func (f *finder) differ(a, b string) bool {
	first, _ := f.root.Resolve(a)
	second, _ := f.root.Resolve(b)
	if first.ID() == second.ID() {
		return false
	}
	same, _ := sameNode(fileNode(first), fileNode(second))
	return !same
}

func (f *finder) isUsable(file string) bool {
	entry, err := f.root.Resolve(file)
	if err != nil || !entry.Info.Mode().IsRegular() {
		return false
	}
	b, _ := f.readBinary(entry)
	return f.fits(b)
}

// lastResort tries what depends on the working directory, from the directories
// that the build may have been run in, and then what others have found.
func (f *finder) lastResort(by *ldso.Loaded, name string) string {
	relative := []string{name}
	if !strings.Contains(name, "/") {
		relative = nil
		for _, entry := range by.SearchPath() {
			if ldso.IsRelative(entry) && entry != "" {
				relative = append(relative, entry+"/"+name)
			}
		}
	}
	for _, dir := range slices.Concat([]string{path.Dir(by.Real)}, f.buildTrees, []string{f.excluder.base}) {
		for _, file := range relative {
			if !path.IsAbs(file) && f.isUsable(dir+"/"+file) {
				return dir + "/" + file
			}
		}
	}
	return f.seen[path.Base(name)]
}
