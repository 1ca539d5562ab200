package relocate

import (
	"cmp"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/vfs"
)

const defaultOutput = "dist"

// An excluder knows which files are never inputs.
type excluder struct {
	patterns []string
	used     map[string]bool
	base     string // the manifest's directory
	output   string
}

func newExcluder(j *job) *excluder {
	e := &excluder{patterns: j.Exclude, used: map[string]bool{}}
	e.base, _ = vfs.RealPath(j.Path("."))
	e.output, _ = vfs.RealPath(j.Path(cmp.Or(j.Output, defaultOutput)))
	return e
}

// skips reports whether a file below the input dir is left out. A pattern may
// match its name, or its path from dir, from the manifest or from the root.
func (e *excluder) skips(dir, file string) bool {
	skip := file == e.output
	for _, pattern := range e.patterns {
		for _, spelling := range []string{path.Base(file), vfs.Relative(dir, file), vfs.Relative(e.base, file), file} {
			if doublestar.MatchUnvalidated(path.Clean(pattern), spelling) {
				e.used[pattern], skip = true, true
			}
		}
	}
	return skip
}

func (e *excluder) unused() []string {
	return slices.DeleteFunc(slices.Clone(e.patterns), func(pattern string) bool { return e.used[pattern] })
}

// skipsAbove reports whether a directory between top and file is left out.
func (e *excluder) skipsAbove(top, file string) bool {
	for dir := path.Dir(file); len(dir) > len(top); dir = path.Dir(dir) {
		if e.skips(top, dir) {
			return true
		}
	}
	return false
}
