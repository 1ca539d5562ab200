package plan

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bundle/bundle/internal/base/vfs"
)

// Tree is a file system that knows where each of its nodes came from.
type Tree struct {
	*vfs.Tree
	files map[string]*File
}

// NewTree returns an empty tree.
func NewTree() *Tree { return &Tree{vfs.NewTree(), map[string]*File{}} }

// File describes the node with a name. One that was not added is generated data.
func (t *Tree) File(name string) *File {
	if file := t.files[name]; file != nil {
		return file
	}
	return &File{Path: name, Role: RoleData}
}

// Files yields the regular files and links, sorted.
func (t *Tree) Files() iter.Seq2[*File, *vfs.Node] {
	return func(yield func(*File, *vfs.Node) bool) {
		for name, node := range t.All() {
			if !node.Mode.IsDir() && !yield(t.File(name), node) {
				return
			}
		}
	}
}

// Add stores a node. source is empty for a generated one. Two nodes that want
// one place must be alike.
func (t *Tree) Add(name string, node *vfs.Node, source string) error {
	if text := name + node.Link; !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%q: its name holds a control character or is not UTF-8, which packages cannot list; rename it, or leave it out with --exclude", cmp.Or(source, name))
	}
	earlier := t.Get(name)
	if earlier == nil || earlier.Mode.IsDir() && node.Mode.IsDir() {
		t.files[name] = &File{Path: name, Source: source, Role: roleAt(name, node)}
		return t.Put(name, node)
	}
	return t.requireSame(name, node, source, name)
}

// requireSame fails if node, which is meant for name, differs from the earlier one.
func (t *Tree) requireSame(earlier string, node *vfs.Node, source, name string) error {
	same, err := SameContent(t.Get(earlier), node)
	if same || err != nil {
		return err
	}
	describe := func(source string, node *vfs.Node) string {
		if node.Mode.IsDir() {
			return cmp.Or(source, "a directory")
		}
		return cmp.Or(source, "a generated file or link")
	}
	return fmt.Errorf("%s and %s differ, and both want to be %s; make the build use only one, or --exclude one of them or the program that needs it",
		describe(t.File(earlier).Source, t.Get(earlier)), describe(source, node), name)
}

// Describe makes a binary the description of the node at its path.
func (t *Tree) Describe(b *Binary) { t.files[b.Path] = &b.File }

// AddLink makes name lead to a binary, unless it leads to that or a copy already.
func (t *Tree) AddLink(name string, b *Binary) error {
	switch real := t.Real(name); {
	case real == b.Path:
		return nil
	case real != "" && t.Get(real).Content != nil:
		return t.requireSame(real, t.Get(b.Path), b.Source, name)
	}
	return t.Add(name, vfs.NewLink(vfs.Relative(path.Dir(name), b.Path)), b.Source)
}

// Real follows the tree's links, and returns "" for a name that leads nowhere.
func (t *Tree) Real(name string) string {
	if node := t.Get(name); node != nil && !node.IsLink() {
		return name
	}
	if real := vfs.NewRoot(t.Tree).Real("/" + name); real != "" {
		return vfs.Name(real)
	}
	return ""
}

// Destination returns where a new file would be created, behind the tree's links.
func (t *Tree) Destination(name string) string {
	dir := t.Real(path.Dir(name))
	if dir == "" {
		dir = t.Destination(path.Dir(name))
	}
	return path.Join(dir, path.Base(name))
}

// SameContent reports whether two nodes are files with the same bytes, or links
// with the same target.
func SameContent(a, b *vfs.Node) (bool, error) {
	if a.Content == nil || b.Content == nil || a.Size() != b.Size() {
		return a.IsLink() && b.IsLink() && a.Link == b.Link, nil
	}
	first, err := a.Content.SHA256(context.Background())
	if err != nil {
		return false, err
	}
	second, err := b.Content.SHA256(context.Background())
	return first == second, err
}
