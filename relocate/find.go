package relocate

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/buildtree"
	"github.com/bundle/bundle/internal/dyld"
	"github.com/bundle/bundle/internal/loader"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/vfs"
	"github.com/bundle/bundle/manifest"
)

// A finder corrects the loader's answers at the build. Those may be a stale
// installed copy, or nothing at all where the build left no search path.
type finder struct {
	*collection
	inputPaths  map[string]bool
	inputsNamed map[string][]string // libraries by file name, link name and soname
	builtNamed  func() map[string][]string
	// seen holds where each name was found for some other binary.
	seen map[string]string
}

func newFinder(c *collection) *finder {
	f := &finder{collection: c, inputPaths: map[string]bool{}, inputsNamed: map[string][]string{}, seen: map[string]string{}}
	for _, b := range c.binaries {
		f.inputPaths[b.source.Path] = true
		if !b.isProgram() && !rules.IsStub(b.source.Path) {
			for _, name := range append([]string{path.Base(b.source.Path), b.soname()}, b.aliases...) {
				f.inputsNamed[name] = append(f.inputsNamed[name], b.source.Path)
			}
		}
	}
	for dest, node := range c.files.All() {
		if real := c.root.Real(c.files.sources[dest]); node.IsLink() && f.inputPaths[real] && !rules.IsStub(real) {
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
			case entry.IsDir() && (buildtree.IsDebrisDir(f.root, file) || file == f.excluder.output || f.root.Real(path.Join(file, manifest.RecordDir)) != ""):
				return fs.SkipDir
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

func (f *finder) redirect(by *loader.Loaded, name string, found *loader.Search) string {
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
	if file := f.nearest(f.inputsNamed[base], by.Real); file != "" {
		return file
	}
	if f.isOwn(real) {
		return ""
	}
	if file := f.nearest(f.builtNamed()[base], by.Real); file != "" || found.Path != "" || found.Fatal != nil {
		return file
	}
	return f.lastResort(by, name)
}

// standardLoader replaces an interpreter that only the build's machine had.
func (f *finder) standardLoader(name string, found *loader.Search) string {
	switch {
	case found.Path != "":
		return ""
	case strings.HasPrefix(path.Base(name), "ld-musl-"):
		return f.sysroot + f.arch.MuslInterpreter()
	}
	return f.sysroot + f.arch.Interpreter
}

// nearest returns the usable library that shares most of its path with by.
func (f *finder) nearest(files []string, by string) (best string) {
	ups := func(file string) int { return strings.Count(vfs.Relative(path.Dir(by), file), "../") }
	for _, file := range files {
		if f.isUsable(file) && (best == "" || ups(file) < ups(best)) {
			best = file
		}
	}
	return best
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
func (f *finder) lastResort(by *loader.Loaded, name string) string {
	relative := []string{name}
	if !strings.Contains(name, "/") {
		relative = nil
		for _, entry := range by.SearchPath() {
			if loader.IsRelative(entry) && entry != "" {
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
