package plan

import (
	"iter"

	"github.com/bundle/bundle/internal/base/vfs"
)

// Tree is a file system that has a [File] for each node that was added to it.
type Tree struct {
	*vfs.Tree
	files map[string]*File
}

// NewTree describes the nodes of a file system, whose sources are given by name.
func NewTree(nodes *vfs.Tree, sources map[string]string) *Tree {
	t := &Tree{nodes, map[string]*File{}}
	for name, node := range nodes.All() {
		t.files[name] = &File{Path: name, Source: sources[name], Role: roleAt(name, node)}
	}
	return t
}

// File returns the description of the node with a name, or nil.
func (t *Tree) File(name string) *File { return t.files[name] }

// Files yields the regular files and links, sorted.
func (t *Tree) Files() iter.Seq2[*File, *vfs.Node] {
	return func(yield func(*File, *vfs.Node) bool) {
		for name, node := range t.All() {
			if !node.Mode.IsDir() && !yield(t.files[name], node) {
				return
			}
		}
	}
}
