package vfs

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Overlay shows one file system at a directory of another. Where both have an
// entry the upper one wins, and directories are merged. Use it through a [Root].
type Overlay struct {
	Lower, Upper fs.FS
	At           string // a clean absolute path

	once  sync.Once
	lower *Root
}

// InUpper reports whether the entry at a path without links is the upper one's.
func (o *Overlay) InUpper(absolute string) bool {
	_, ok := o.upperName(Name(absolute))
	return ok
}

func (o *Overlay) upperName(name string) (string, bool) {
	inner, ok := Within(Name(o.At), name)
	if !ok {
		return "", false
	}
	_, err := fs.Lstat(o.Upper, inner)
	return inner, err == nil
}

func (o *Overlay) pick(name string) (fs.FS, string) {
	if inner, ok := o.upperName(name); ok {
		return o.Upper, inner
	}
	fsys, dir := o.lowerDir(path.Dir(name))
	return fsys, path.Join(dir, path.Base(name))
}

// lowerDir finds a directory's lower half. An upper directory may hide a lower
// link, which the caller's Root therefore cannot keep from leading out.
func (o *Overlay) lowerDir(name string) (fs.FS, string) {
	o.once.Do(func() { o.lower = NewRoot(o.Lower) })
	entry, err := o.lower.Resolve("/" + name)
	if err != nil || !entry.Info.IsDir() {
		return NewTree(), "."
	}
	return o.Lower, Name(entry.Path)
}

// Open implements fs.FS.
func (o *Overlay) Open(name string) (fs.File, error) {
	fsys, inner := o.pick(name)
	return fsys.Open(inner)
}

// ReadLink implements fs.ReadLinkFS.
func (o *Overlay) ReadLink(name string) (string, error) { return fs.ReadLink(o.pick(name)) }

// Lstat implements fs.ReadLinkFS.
func (o *Overlay) Lstat(name string) (fs.FileInfo, error) {
	info, err := fs.Lstat(o.pick(name))
	if isDir := err == nil && info.IsDir(); !isDir && Contains(name, Name(o.At)) {
		return nodeInfo{path.Base(name), NewDir()}, nil // on the way to At
	}
	return info, err
}

// ReadDir implements fs.ReadDirFS.
func (o *Overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	info, err := o.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: syscall.ENOTDIR}
	}
	lower, err := fs.ReadDir(o.lowerDir(name))
	var upper []fs.DirEntry
	if inner, ok := o.upperName(name); ok {
		upper, err = fs.ReadDir(o.Upper, inner)
	} else if rest, ok := Within(name, Name(o.At)); ok {
		next, _, _ := strings.Cut(rest, "/")
		upper = append(upper, fs.FileInfoToDirEntry(nodeInfo{next, NewDir()}))
	}
	merged := slices.Concat(upper, lower)
	slices.SortStableFunc(merged, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(merged, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), err
}
