package sandbox

// Layers are merged with bind mounts, as overlayfs is closed to ordinary users
// before Linux 5.11. A directory that only one layer has is a single mount. One
// that several have is made anew, with a mount for each entry.

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bundle/bundle/internal/base/vfs"
)

type mountKind int

const (
	newDir mountKind = iota
	newLink
	boundDir
	boundFile
	writableDir
	procDir
	sysDir
	devDir
)

// A mount is one step in building the root. No link lies on the way to Path.
type mount struct {
	Kind mountKind
	Path string
	// Source is a path of this machine without links, or the target of a new link.
	Source string
}

// A node is a file of the root that is being planned.
type node struct {
	kind     mountKind
	source   string
	children map[string]*node
}

func dirNode(kind mountKind) *node { return &node{kind: kind, children: map[string]*node{}} }

func (n *node) isDir() bool { return n.kind != newLink && n.kind != boundFile }

// planMounts lists the steps that build a root, parents first.
func planMounts(system, layers []Layer) ([]mount, error) {
	root := dirNode(newDir)
	if err := root.addLayers(system); err != nil {
		return nil, err
	}
	own := dirNode(newDir)
	own.children[path.Base(Home)] = dirNode(writableDir)
	maps.Copy(root.children, map[string]*node{
		"proc": dirNode(procDir), "sys": dirNode(sysDir), "dev": dirNode(devDir), "tmp": dirNode(writableDir), path.Base(Dir): own,
	})
	if err := root.addLayers(layers); err != nil {
		return nil, err
	}
	return root.list("/", nil), nil
}

func (n *node) addLayers(layers []Layer) error {
	for _, layer := range layers {
		source, err := vfs.RealPath(layer.Source)
		if err != nil {
			return fmt.Errorf("%s: %w", layer.Source, err)
		}
		added, err := hostNode(source)
		if err == nil && added != nil {
			err = n.add(path.Clean(layer.At), added)
		}
		if err != nil {
			return fmt.Errorf("%s in the sandbox: %w", layer.At, err)
		}
	}
	return nil
}

// hostNode returns nil for a socket, FIFO or device, which would lead out of the sandbox.
func hostNode(source string) (*node, error) {
	info, err := os.Lstat(source)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return &node{kind: boundDir, source: source}, nil
	case info.Mode().IsRegular():
		return &node{kind: boundFile, source: source}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(source)
		return &node{kind: newLink, source: target}, err
	}
	return nil, nil
}

// add puts a node at an absolute path below the root n.
func (n *node) add(at string, added *node) error {
	parent, err := n.openDir(path.Dir(at))
	if err != nil {
		return err
	}
	earlier := parent.children[path.Base(at)]
	if at != "/" && (earlier == nil || earlier.kind == boundFile || !added.isDir()) {
		parent.children[path.Base(at)] = added
		return nil
	}
	// As for a package manager, a directory goes where an earlier link leads.
	if err := added.expand(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(added.children)) {
		if err := n.add(path.Join(at, name), added.children[name]); err != nil {
			return err
		}
	}
	return nil
}

// openDir returns a directory that can take new entries. It follows links as the
// kernel will in the sandbox, and creates what is missing.
func (n *node) openDir(dir string) (*node, error) {
	const maxLinks = 40
	trail, rest, links := []*node{n}, strings.Split(dir, "/"), 0
	for len(rest) > 0 {
		name, current := rest[0], trail[len(trail)-1]
		rest = rest[1:]
		if name == ".." {
			trail = trail[:max(1, len(trail)-1)]
			continue
		}
		if name == "" || name == "." {
			continue
		}
		if current.children[name] == nil {
			current.children[name] = dirNode(newDir)
		}
		switch next := current.children[name]; next.kind {
		case boundFile:
			return nil, syscall.ENOTDIR
		case newLink:
			links++
			if links > maxLinks {
				return nil, syscall.ELOOP
			}
			if path.IsAbs(next.source) {
				trail = trail[:1]
			}
			rest = append(strings.Split(next.source, "/"), rest...)
		default:
			if err := next.expand(); err != nil {
				return nil, err
			}
			trail = append(trail, next)
		}
	}
	return trail[len(trail)-1], nil
}

// expand turns one mount of a directory into a mount for each of its entries.
func (n *node) expand() error {
	if n.kind != boundDir {
		return nil
	}
	entries, err := os.ReadDir(n.source)
	if err != nil {
		return err
	}
	expanded := dirNode(newDir)
	for _, entry := range entries {
		child, err := hostNode(path.Join(n.source, entry.Name()))
		if err != nil {
			return err
		}
		if child != nil {
			expanded.children[entry.Name()] = child
		}
	}
	*n = *expanded
	return nil
}

func (n *node) list(dir string, mounts []mount) []mount {
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		child, at := n.children[name], path.Join(dir, name)
		mounts = child.list(at, append(mounts, mount{Kind: child.kind, Path: at, Source: child.source}))
	}
	return mounts
}
