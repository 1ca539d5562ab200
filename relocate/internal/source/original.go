package source

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
)

// Original is a file, link or directory of the inputs, as it was found. The audit
// compares the bundle with these.
type Original struct {
	Path string
	// Place is where it is meant to be: in the tree, or at an absolute path outside
	// the prefix. It is empty if that is for the layout to say.
	Place    string
	Mode     fs.FileMode
	UID, GID int
	// Inode identifies a regular file that has several names. It is nil for others.
	Inode *vfs.ID
}

// NewOriginal describes an entry.
func NewOriginal(entry vfs.Entry, place string) Original {
	o := Original{Path: entry.Path, Place: place, Mode: entry.Info.Mode()}
	o.UID, o.GID = OwnerOf(entry.Info)
	if stat, ok := entry.Info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 && o.Mode.IsRegular() {
		o.Inode = new(entry.ID())
	}
	return o
}

// InstalledTree is an input whose files keep their places.
type InstalledTree struct {
	Dir string // what becomes the top of the bundle
	// Prefix is where Dir is meant to be, if it lies in a staged root (DESTDIR).
	Prefix string
}

// PlaceOf returns the place in an installed tree of the file that an absolute path
// means, or "". The path may start with the tree's directory, with the prefix that
// it was installed for, or with usedAt, which may be empty.
func (b *Build) PlaceOf(tree InstalledTree, file, usedAt string) string {
	file = path.Clean(file)
	resolved := path.Join(b.Root.Real(path.Dir(file)), path.Base(file))
	for _, try := range []struct{ top, file string }{
		{tree.Dir, file}, {tree.Dir, resolved}, {tree.Prefix, file}, {b.Staged[tree.Dir], file}, {usedAt, file},
	} {
		if place, ok := vfs.Within(try.top, try.file); ok && try.top != "" && Exists(tree.Dir, place) {
			return place
		}
	}
	return ""
}

// GuessPlaceOf is PlaceOf for a tree whose prefix is not known. Any prefix will do
// that leaves a directory and a name, unless the path names another file of this
// machine. The file at the place self is not considered.
func (b *Build) GuessPlaceOf(tree InstalledTree, file, self string) string {
	if tree.Prefix != "" || b.Staged[tree.Dir] != "" {
		return ""
	}
	file = path.Clean(file)
	for place := file[1:]; strings.Contains(place, "/"); _, place, _ = strings.Cut(place, "/") {
		prefix := strings.TrimSuffix(file, "/"+place)
		liesInDestDir := prefix != "" && strings.HasSuffix(tree.Dir, prefix)
		if place != self && Exists(tree.Dir, place) && (liesInDestDir || b.Root.Real(file) == "" || b.AreCopies(file, tree.Dir+"/"+place)) {
			return place
		}
	}
	return ""
}

// AreCopies reports whether two paths lead to one file, or to files with the same bytes.
func (b *Build) AreCopies(first, second string) bool {
	var nodes []*vfs.Node
	for _, file := range []string{first, second} {
		entry, err := b.Root.Resolve(file)
		if err != nil || !entry.Info.Mode().IsRegular() {
			return false
		}
		nodes = append(nodes, &vfs.Node{Content: vfs.HostContent(entry)})
	}
	if b.Root.Real(first) == b.Root.Real(second) {
		return true
	}
	same, _ := plan.SameContent(nodes[0], nodes[1])
	return same
}

// Exists reports whether dir has an entry with a relative name, which may be a broken link.
func Exists(dir, name string) bool {
	_, err := os.Lstat(path.Join(dir, name))
	return err == nil
}
