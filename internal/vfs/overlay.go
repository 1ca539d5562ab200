package vfs

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Overlay shows one file system at a directory of another. Where both have an
// entry the upper one wins, and directories are merged. Use it through a [Root].
type Overlay struct {
	Lower, Upper fs.FS
	At           string // a clean absolute path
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
	return o.Lower, name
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
	if Contains(name, Name(o.At)) && (err != nil || !info.IsDir()) {
		return nodeInfo{path.Base(name), NewDir()}, nil // on the way to At
	}
	return info, err
}

// ReadDir implements fs.ReadDirFS.
func (o *Overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	lower, err := fs.ReadDir(o.Lower, name)
	inner, ok := o.upperName(name)
	if !ok {
		return lower, err
	}
	upper, err := fs.ReadDir(o.Upper, inner)
	merged := slices.Concat(upper, lower)
	slices.SortStableFunc(merged, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(merged, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), err
}
