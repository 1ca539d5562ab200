package source

import (
	"path"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// Excluder knows which files are never inputs.
type Excluder struct {
	Base   string // the manifest's directory
	Output string // empty if nothing is written to one
	// Skipped says why each file was left out.
	Skipped map[string]string

	patterns []string
	used     map[string]bool
}

func newExcluder(m *manifest.Manifest, output string) *Excluder {
	e := &Excluder{patterns: m.Exclude, used: map[string]bool{}, Skipped: map[string]string{}}
	e.Base, _ = vfs.RealPath(m.Path("."))
	if output != "" {
		e.Output, _ = vfs.RealPath(m.Path(output))
	}
	return e
}

// Skips reports whether a file below the input dir is left out. A pattern may
// match its name, or its path from dir, from the manifest or from the root.
func (e *Excluder) Skips(dir, file string) bool {
	skip := file == e.Output
	if skip {
		e.Skipped[file] = "it is the output directory"
	}
	for _, pattern := range e.patterns {
		for _, spelling := range []string{path.Base(file), vfs.Relative(dir, file), vfs.Relative(e.Base, file), file} {
			if doublestar.MatchUnvalidated(path.Clean(pattern), spelling) {
				e.used[pattern] = true
				e.Skipped[file] = "it matches the exclude pattern " + pattern
				skip = true
			}
		}
	}
	return skip
}

// Unused lists the patterns that have matched nothing so far.
func (e *Excluder) Unused() []string {
	return lists.Filter(e.patterns, func(pattern string) bool { return !e.used[pattern] })
}

// skipsAbove reports whether a directory between top and file is left out.
func (e *Excluder) skipsAbove(top, file string) bool {
	for dir := path.Dir(file); len(dir) > len(top); dir = path.Dir(dir) {
		if e.Skips(top, dir) {
			return true
		}
	}
	return false
}
