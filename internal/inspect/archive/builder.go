package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// builder places entries in a tree, as unpacking them in a chroot would.
type builder struct {
	tree    *vfs.Tree
	budget  *budget
	omitted map[string]bool // FIFOs and devices, which hard links may name
	layer   layer           // nil unless an image's layer is being applied
}

func (u *unpacker) newBuilder() *builder {
	return &builder{tree: vfs.NewTree(), budget: u.budget, omitted: map[string]bool{}}
}

func entryError(name string, err error) error {
	if errors.Is(err, errEntries) {
		return err // the count is taken ahead, so no one entry is at fault
	}
	return fmt.Errorf("entry %.200q: %w", name, truncation(err))
}

// cleanName returns an entry's name relative to the root.
func cleanName(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	switch {
	case vfs.Contains("..", clean):
		return "", errors.New("the name leads out of the archive")
	case strings.Contains(clean, "\x00"):
		return "", errors.New("the name holds a NUL byte")
	}
	return clean, nil
}

// locate returns the path of the entry with a name, following the links above
// it, and how many directories on that path do not exist yet. A vfs.Root would
// not do: the tree keeps changing, and a link may lead to a directory to come.
func (b *builder) locate(name string) (place string, missing int, err error) {
	if err := b.budget.addName(name); err != nil {
		return "", 0, err
	}
	if name, err = cleanName(name); err != nil {
		return "", 0, err
	}
	rest, base := path.Split(name)
	var parts []string
	dirs := []*vfs.Node{b.tree.Get(".")} // the root, and those of parts that exist
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		var node *vfs.Node
		if len(dirs) > len(parts) {
			node = dirs[len(parts)].Child(part)
		}
		switch {
		case part == "" || part == ".":
		case part == "..":
			parts = parts[:max(len(parts)-1, 0)]
			dirs = dirs[:min(len(dirs), len(parts)+1)]
		case node == nil:
			parts = append(parts, part)
		case node.Mode.IsDir():
			parts, dirs = append(parts, part), append(dirs, node)
		case !node.IsLink():
			return "", 0, fmt.Errorf("%q is not a directory", path.Join(append(parts, part)...))
		default:
			links++
			if links > maxLinkDepth {
				return "", 0, overLimit("the number of links above it", maxLinkDepth)
			}
			if err := b.budget.addName(node.Link); err != nil {
				return "", 0, err
			}
			rest = node.Link + "/" + rest
			if path.IsAbs(node.Link) {
				parts, dirs = parts[:0], dirs[:1]
			}
		}
	}
	// The tree keeps the string, which must not pin a large header.
	place = strings.Clone(strings.Join(append(parts, base), "/"))
	if len(place) > maxNameLength {
		return "", 0, overLimit("the length of a name", maxNameLength)
	}
	return place, len(parts) + 1 - len(dirs), nil
}

// put stores a node over whatever has its name. A nil node stands for a FIFO
// or device, which leaves the name empty.
func (b *builder) put(name string, node *vfs.Node) error {
	place, missing, err := b.locate(name)
	if err != nil {
		return err
	}
	if err := b.budget.addEntries(1 + missing); err != nil {
		return err
	}
	switch {
	case place == "." && (node == nil || !node.Mode.IsDir()):
		return errors.New("the root is not a directory")
	case b.layer != nil && strings.HasPrefix(path.Base(place), whiteoutPrefix):
		return b.whiteout(place)
	case node == nil:
		b.omitted[place] = true
		b.tree.Remove(place)
		return b.keepDir(path.Dir(place))
	case node.IsLink():
		if node.Link == "" || strings.Contains(node.Link, "\x00") {
			return errors.New("the link's target is empty or holds a NUL byte")
		}
		if err := b.budget.addName(node.Link); err != nil {
			return err
		}
	}
	b.layer.touch(place)
	return b.tree.Put(place, node)
}

// keepDir makes sure of a directory that an entry implies without being stored.
func (b *builder) keepDir(place string) error {
	b.layer.touch(place)
	if b.tree.Get(place) != nil {
		return nil
	}
	return b.tree.Put(place, vfs.NewDir())
}

// linked returns what a hard link to an earlier entry stands for.
func (b *builder) linked(target string) (*vfs.Node, error) {
	place, _, err := b.locate(target)
	if err != nil {
		return nil, fmt.Errorf("hard link to %.200q: %w", target, err)
	}
	node := b.tree.Get(place)
	if node == nil && !b.omitted[place] || node != nil && node.Mode.IsDir() {
		return nil, fmt.Errorf("hard link to %.200q, which is not an earlier file", target)
	}
	return node, nil
}

func dirNode(permissions fs.FileMode) *vfs.Node {
	return &vfs.Node{Mode: fs.ModeDir | permissions, Listed: true}
}
