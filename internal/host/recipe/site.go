package recipe

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// A site is where a trigger is installed on the build host.
type site struct {
	here, prefix, version string
	// system is set if the trigger is the distribution's own.
	system bool
}

var (
	installDirs   = []string{"bin", "sbin", "lib", "lib32", "lib64", "libexec"}
	versionInName = lazyRegexp(`\d+\.\d+t?`)
)

// siteOf takes the prefix to end before the last directory such as bin or lib.
func (f *Finder) siteOf(name, here string) site {
	s := site{here: here, prefix: here, version: versionInName().FindString(name)}
	top, found := path.Join("/", f.Sysroot), false
	for dir := here; dir != "/"; dir = path.Dir(dir) {
		if !slices.Contains(installDirs, path.Base(dir)) {
			continue
		}
		parent := path.Dir(dir)
		if !found {
			s.prefix, found = parent, true
		}
		s.system = s.system || parent == top || parent == path.Join(top, "usr")
	}
	if s.prefix == top {
		s.prefix = path.Join(top, "usr") // /lib keeps its data in /usr/share
	}
	return s
}

// glob fills in a pattern's placeholders, so that they match only themselves.
func (s site) glob(pattern string) string {
	values := map[string]string{hereName: s.here, prefixName: s.prefix, versionName: s.version}
	filled, _ := fill(pattern, func(name string) (string, bool) { return globEscaper.Replace(values[name]), true })
	return filled
}

// findDir returns the directory of a part, or "".
func (f *Finder) findDir(part *manifest.RecipePart, s site, stated []statedPath) string {
	var candidates []string
	for _, pattern := range part.Stated {
		for _, list := range stated {
			for name := range strings.SplitSeq(list.text, ":") {
				name = path.Clean(name)
				if path.IsAbs(name) && doublestar.MatchUnvalidated(pattern, name) {
					candidates = append(candidates, f.placesOf(name, s)...)
				}
			}
		}
	}
	for _, pattern := range part.From {
		pattern = s.glob(pattern)
		if !path.IsAbs(pattern) {
			pattern = globEscaper.Replace(f.Dir) + "/" + pattern
		}
		candidates = append(candidates, f.glob(path.Clean(pattern))...)
	}
	for _, dir := range candidates {
		entry, err := f.Root.Resolve(dir)
		switch {
		case err != nil || !entry.Info.IsDir():
		case part.Holds != "" && f.firstMatch(entry.Path, part.Holds) == "":
		case part.KeepPosition:
			return dir // the position of a link, and not of what it leads to
		default:
			return entry.Path
		}
	}
	return ""
}

// placesOf lists where a compiled-in path may be now. A trigger that is staged, or
// whose prefix has moved, must not get the files of the system's copy.
func (f *Finder) placesOf(name string, s site) (places []string) {
	if s.system {
		return []string{f.Sysroot + name}
	}
	if vfs.Contains(s.prefix, name) {
		return []string{name}
	}
	for tail := name[1:]; tail != ""; _, tail, _ = strings.Cut(tail, "/") {
		places = append(places, path.Join(s.prefix, tail))
	}
	return places
}

// firstMatch returns the first path below dir that a glob matches, or "".
func (f *Finder) firstMatch(dir, pattern string) string {
	if matches := f.glob(path.Join(globEscaper.Replace(dir), pattern)); len(matches) > 0 {
		return matches[0]
	}
	return ""
}

// glob matches an absolute pattern. What cannot be read matches nothing.
func (f *Finder) glob(pattern string) []string {
	names, _ := doublestar.Glob(confinedFS{f.Root}, vfs.Name(pattern))
	for i, name := range names {
		names[i] = path.Join("/", name)
	}
	return names
}

// confinedFS follows links as its root does, so those of a sysroot stay inside it.
type confinedFS struct{ root *vfs.Root }

func (c confinedFS) Open(string) (fs.File, error) { return nil, fs.ErrInvalid }

func (c confinedFS) Stat(name string) (fs.FileInfo, error) {
	entry, err := c.root.Resolve("/" + name)
	return entry.Info, err
}

func (c confinedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	return c.root.ReadDir("/" + name), nil
}
