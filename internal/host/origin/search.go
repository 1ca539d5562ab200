package origin

// A package may list /lib/libz.so.1 for the file that the loader finds as
// /usr/lib/libz.so.1. Paths are therefore compared by their place: the real
// directory, and the name in it. Resolving every listed path would be slow, so
// only those with a wanted base name are.

import (
	"maps"
	"path"

	"github.com/bundle/bundle/internal/base/vfs"
)

// search is one batch of places whose owners are wanted.
type search struct {
	root      *vfs.Root
	baseNames map[string]bool
	pending   map[string]bool
	found     map[string]*Package
}

func newSearch(root *vfs.Root) *search {
	return &search{root, map[string]bool{}, map[string]bool{}, map[string]*Package{}}
}

func (s *search) add(place string) {
	s.pending[place], s.baseNames[path.Base(place)] = true, true
}

func (s *search) done() bool { return len(s.pending) == 0 }

func (s *search) keepBelow(dir string) {
	maps.DeleteFunc(s.pending, func(place string, _ bool) bool { return !vfs.Contains(dir, place) })
}

// claim notes that a package has a file. The first claim holds.
func (s *search) claim(name string, pkg *Package) {
	if place := vfs.Place(s.root, name); s.pending[place] {
		delete(s.pending, place)
		s.found[place] = pkg
	}
}
