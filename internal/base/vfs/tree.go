package vfs

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Content is the bytes of a regular file, read on demand. Hard links share one.
type Content struct {
	Size int64
	Open func() (File, error)

	// Modified is the Unix time of a file of this machine, and 0 for an edited view.
	Modified int64

	original *Content
	hostPath string
	digest   atomic.Pointer[string]
}

// HostPath returns the file of this machine whose bytes the content has, or "".
func (c *Content) HostPath() string { return c.hostPath }

// Original returns what the content is an edited view of, or nil.
func (c *Content) Original() *Content { return c.original }

// Bytes returns a Content held in memory.
func Bytes(data []byte) *Content { return Span(bytes.NewReader(data), 0, int64(len(data))) }

// Span returns a Content that is part of a file which stays open.
func Span(r io.ReaderAt, offset, size int64) *Content {
	return &Content{Size: size, Open: func() (File, error) { return unclosed{io.NewSectionReader(r, offset, size)}, nil }}
}

// Edited returns a Content of the given size that shows c through edit.
func (c *Content) Edited(size int64, edit func(io.ReaderAt) io.ReaderAt) *Content {
	return &Content{Size: size, original: cmp.Or(c.original, c), Open: func() (File, error) {
		file, err := c.Open()
		if err != nil {
			return nil, err
		}
		return struct {
			io.ReaderAt
			io.Closer
		}{edit(file), file}, nil
	}}
}

// Replaced returns a Content with the bytes of another, which a tool has made from c.
func (c *Content) Replaced(by *Content) *Content {
	return &Content{Size: by.Size, Open: by.Open, original: cmp.Or(c.original, c)}
}

type unclosed struct{ io.ReaderAt }

func (unclosed) Close() error { return nil }

// Config says how a package manager treats a file that the user has edited.
type Config string

// The kinds of configuration file, under nfpm's names.
const (
	NotConfig       Config = ""
	ConfigReplace   Config = "config"
	ConfigNoReplace Config = "config|noreplace"
	ConfigMissingOK Config = "config|missingok"
)

// Node is a file, directory or link of a [Tree].
type Node struct {
	Mode    fs.FileMode
	Content *Content // of a regular file
	Link    string   // the target of a link

	// Without a name or a number, a node is root's in an artifact, and on disk
	// it belongs to whoever writes it.
	Owner, Group string
	UID, GID     int
	Config       Config
	Capabilities string // as setcap takes them
	// Time is set for a file that needs this time, rather than its release's.
	Time time.Time
	// Listed marks a directory that was asked for by name, rather than implied
	// by what it holds.
	Listed bool

	children map[string]*Node
}

// NewDir returns a directory node.
func NewDir() *Node { return &Node{Mode: fs.ModeDir | 0o755} }

// NewLink returns a symbolic link node.
func NewLink(target string) *Node { return &Node{Mode: fs.ModeSymlink | 0o777, Link: target} }

// IsLink reports whether the node is a symbolic link.
func (n *Node) IsLink() bool { return n.Mode&fs.ModeSymlink != 0 }

// TimeOr returns the node's own time, if it has one.
func (n *Node) TimeOr(fallback time.Time) time.Time {
	if n.Time.IsZero() {
		return fallback
	}
	return n.Time
}

// Child returns the entry of a directory in a [Tree], or nil.
func (n *Node) Child(name string) *Node { return n.children[name] }

// Size is the length of a file's content or of a link's target.
func (n *Node) Size() int64 {
	if n.Content != nil {
		return n.Content.Size
	}
	return int64(len(n.Link))
}

// Tree is a file system whose structure is held in memory. It implements
// fs.ReadLinkFS and fs.ReadDirFS, and its links resolve inside it.
type Tree struct{ root *Node }

// NewTree returns an empty tree.
func NewTree() *Tree { return &Tree{NewDir()} }

// Get returns the node with a clean relative name, or nil. It follows no links.
func (t *Tree) Get(name string) *Node {
	node := t.root
	if name == "." {
		return node
	}
	for part := range strings.SplitSeq(name, "/") {
		node = node.children[part]
		if node == nil {
			return nil
		}
	}
	return node
}

// Put stores a copy of node under a clean relative name, creating the
// directories above it. A directory put over another keeps its entries.
func (t *Tree) Put(name string, node *Node) error {
	if name == "." {
		return nil
	}
	dir, parts := t.root, strings.Split(name, "/")
	for i, part := range parts {
		if !dir.Mode.IsDir() {
			return fmt.Errorf("%s is not a directory, so it cannot hold %s", path.Join(parts[:i]...), name)
		}
		if dir.children == nil {
			dir.children = map[string]*Node{}
		}
		child := dir.children[part]
		if i == len(parts)-1 {
			stored := *node
			stored.children = nil
			if child != nil && node.Mode.IsDir() {
				stored.children = child.children
			}
			child = &stored
		} else if child == nil {
			child = NewDir()
		}
		dir.children[part], dir = child, child
	}
	return nil
}

// Remove deletes a node and everything below it.
func (t *Tree) Remove(name string) {
	if dir := t.Get(path.Dir(name)); dir != nil {
		delete(dir.children, path.Base(name))
	}
}

// Entries are names and their nodes, each directory before what it holds.
type Entries = iter.Seq2[string, *Node]

// Below yields the directory top, and then the entries inside it.
func Below(top string, lists ...Entries) Entries {
	return func(yield func(string, *Node) bool) {
		if !yield(top, NewDir()) {
			return
		}
		for _, list := range lists {
			for name, node := range list {
				if !yield(top+"/"+name, node) {
					return
				}
			}
		}
	}
}

// All yields every node but the root, sorted, each directory before its entries.
func (t *Tree) All() Entries {
	return func(yield func(string, *Node) bool) { t.root.walk("", yield) }
}

func (n *Node) walk(prefix string, yield func(string, *Node) bool) bool {
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		child := n.children[name]
		if !yield(prefix+name, child) || !child.walk(prefix+name+"/", yield) {
			return false
		}
	}
	return true
}

// find returns a node, following links in its directories, and if follow is set
// the node's own link too.
func (t *Tree) find(op, name string, follow bool) (*Node, error) {
	if node := t.Get(name); node != nil && (!follow || !node.IsLink()) {
		return node, nil
	}
	fail := func(err error) (*Node, error) { return nil, &fs.PathError{Op: op, Path: name, Err: err} }
	if !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
		return fail(fs.ErrInvalid)
	}
	dir, base := name, "."
	if !follow {
		dir, base = path.Dir(name), path.Base(name)
	}
	entry, err := NewRoot(literalTree{t}).Resolve("/" + dir)
	if err != nil {
		return fail(err)
	}
	if node := t.Get(path.Join(Name(entry.Path), base)); node != nil {
		return node, nil
	}
	return fail(syscall.ENOENT)
}

// literalTree is a Tree that follows no links, for a Root to do so.
type literalTree struct{ *Tree }

func (t literalTree) Lstat(name string) (fs.FileInfo, error) {
	if node := t.Get(name); node != nil {
		return nodeInfo{path.Base(name), node}, nil
	}
	return nil, syscall.ENOENT
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	node, err := t.find("lstat", name, false)
	if err != nil {
		return nil, err
	}
	return nodeInfo{path.Base(name), node}, nil
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	node, err := t.find("readlink", name, false)
	if err != nil {
		return "", err
	}
	if !node.IsLink() {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	return node.Link, nil
}

// Open implements fs.FS. Regular files implement io.ReaderAt and io.Seeker.
func (t *Tree) Open(name string) (fs.File, error) {
	node, err := t.find("open", name, true)
	if err != nil {
		return nil, err
	}
	info := nodeInfo{path.Base(name), node}
	if node.Content == nil {
		dir := &openDir{info: info}
		for _, child := range slices.Sorted(maps.Keys(node.children)) {
			dir.entries = append(dir.entries, fs.FileInfoToDirEntry(nodeInfo{child, node.children[child]}))
		}
		return dir, nil
	}
	file, err := node.Content.Open()
	if err != nil {
		return nil, err
	}
	return &openFile{io.NewSectionReader(file, 0, node.Size()), file, info}, nil
}

type nodeInfo struct {
	name string
	node *Node
}

func (i nodeInfo) Name() string       { return i.name }
func (i nodeInfo) Size() int64        { return i.node.Size() }
func (i nodeInfo) Mode() fs.FileMode  { return i.node.Mode }
func (i nodeInfo) ModTime() time.Time { return time.Time{} }
func (i nodeInfo) IsDir() bool        { return i.node.Mode.IsDir() }
func (i nodeInfo) Sys() any           { return i.node }

type openFile struct {
	*io.SectionReader
	io.Closer
	info nodeInfo
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type openDir struct {
	info    nodeInfo
	entries []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *openDir) Close() error               { return nil }

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.name, Err: syscall.EISDIR}
}

func (d *openDir) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(d.entries) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(d.entries) {
		count = len(d.entries)
	}
	entries := d.entries[:count]
	d.entries = d.entries[count:]
	return entries, nil
}
