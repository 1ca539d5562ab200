// Package vfs treats directories, archives and plans alike: as an fs.FS with
// links, in which paths resolve as they would for a process confined to it.
package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"syscall"
)

// Linux's own limits.
const (
	maxLinkDepth  = 40
	maxPathLength = 4096
)

// Root resolves absolute paths inside a file system. It remembers its answers,
// so the file system must not change while it is in use.
type Root struct {
	fsys fs.FS

	mutex    sync.RWMutex
	resolved map[string]resolution
}

type resolution struct {
	entry Entry
	err   error
	links int // how many were followed
}

// Entry is a file or directory, named by an absolute path without links.
type Entry struct {
	Path string
	Info fs.FileInfo
}

// NewRoot returns a Root with fsys as its "/".
func NewRoot(fsys fs.FS) *Root { return &Root{fsys: fsys, resolved: map[string]resolution{}} }

// FS returns the underlying file system.
func (r *Root) FS() fs.FS { return r.fsys }

// Resolve follows a path as the kernel does: ".." applies after the links
// before it, and neither leads out of the root. Errors are bare errno values.
func (r *Root) Resolve(name string) (Entry, error) {
	if len(name) >= maxPathLength {
		return Entry{}, syscall.ENAMETOOLONG
	}
	found := r.resolve(name, 0)
	return found.entry, found.err
}

// Real returns a path without links, or "" if it leads nowhere.
func (r *Root) Real(name string) string {
	entry, _ := r.Resolve(name)
	return entry.Path
}

func (r *Root) resolve(name string, depth int) resolution {
	r.mutex.RLock()
	found, ok := r.resolved[name]
	r.mutex.RUnlock()
	if ok {
		return found
	}
	found = r.step(name, depth)
	if depth == 0 || !errors.Is(found.err, syscall.ELOOP) {
		r.mutex.Lock()
		r.resolved[name] = found
		r.mutex.Unlock()
	}
	return found
}

func (r *Root) step(name string, depth int) resolution {
	if name == "" {
		return r.lstat("/")
	}
	dirName, base := path.Split(name)
	dir := r.resolve(strings.TrimSuffix(dirName, "/"), depth)
	switch {
	case dir.err != nil:
		return dir
	case !dir.entry.Info.IsDir():
		return resolution{err: syscall.ENOTDIR, links: dir.links}
	case base == "" || base == ".":
		return dir
	}
	found := r.lstat(path.Join(dir.entry.Path, base))
	if found.err == nil && found.entry.Info.Mode()&fs.ModeSymlink != 0 {
		found = r.follow(found.entry.Path, depth)
		found.links++
	}
	// The kernel counts every link on the way, not only those within links.
	found.links += dir.links
	if found.links > maxLinkDepth {
		return resolution{err: syscall.ELOOP}
	}
	return found
}

func (r *Root) follow(link string, depth int) resolution {
	target, err := fs.ReadLink(r.fsys, Name(link))
	switch {
	case err != nil:
		return resolution{err: Cause(err)}
	case depth == maxLinkDepth:
		return resolution{err: syscall.ELOOP}
	case target == "":
		return resolution{err: syscall.ENOENT}
	case len(target) >= maxPathLength:
		return resolution{err: syscall.ENAMETOOLONG}
	case !path.IsAbs(target):
		dir, _ := path.Split(link)
		target = dir + target
	}
	return r.resolve(target, depth+1)
}

func (r *Root) lstat(name string) resolution {
	info, err := fs.Lstat(r.fsys, Name(name))
	if err != nil {
		return resolution{err: Cause(err)}
	}
	return resolution{entry: Entry{name, info}}
}

// File is an open regular file.
type File interface {
	io.ReaderAt
	io.Closer
}

// Open opens a resolved entry. It refuses FIFOs and devices, which may block.
func (r *Root) Open(entry Entry) (File, error) {
	if !entry.Info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	return OpenAt(r.fsys, Name(entry.Path))
}

// OpenAt opens a file of fsys for random access.
func OpenAt(fsys fs.FS, name string) (File, error) {
	opened, err := fsys.Open(name)
	if err != nil {
		return nil, Cause(err)
	}
	file, ok := opened.(File)
	if !ok {
		return nil, errors.Join(errors.New("the file system's files do not implement io.ReaderAt"), opened.Close())
	}
	return file, nil
}

// ReadFile returns the contents of a file of at most limit bytes.
func (r *Root) ReadFile(name string, limit int64) ([]byte, error) {
	entry, err := r.Resolve(name)
	if err != nil {
		return nil, err
	}
	if entry.Info.Size() > limit {
		return nil, fmt.Errorf("larger than the limit of %d MiB", limit>>20)
	}
	file, err := r.Open(entry)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, entry.Info.Size())
	_, err = io.ReadFull(io.NewSectionReader(file, 0, entry.Info.Size()), data)
	return data, err
}

// ReadDir lists a directory, or returns nothing if it cannot be read.
func (r *Root) ReadDir(name string) []fs.DirEntry {
	entry, err := r.Resolve(name)
	if err != nil || !entry.Info.IsDir() {
		return nil
	}
	entries, _ := fs.ReadDir(r.fsys, Name(entry.Path))
	return entries
}

// ID is equal for two entries that are the same file, hard links included.
type ID struct {
	device, inode uint64
	content       *Content
	path          string
}

// ID identifies the entry's file.
func (e Entry) ID() ID {
	switch sys := e.Info.Sys().(type) {
	case *syscall.Stat_t:
		return ID{device: uint64(sys.Dev), inode: sys.Ino} //nolint:unconvert // Dev is narrower on macOS
	case *Node:
		if sys.Content != nil {
			return ID{content: sys.Content}
		}
	}
	return ID{path: e.Path}
}

// Name turns a clean absolute path into a name for fs.FS.
func Name(absolute string) string {
	if absolute == "/" {
		return "."
	}
	return absolute[1:]
}

// Within returns name relative to dir, if it is dir or lies below it. Both are
// clean, and either both absolute or both relative.
func Within(dir, name string) (string, bool) {
	switch {
	case name == dir:
		return ".", true
	case dir == ".":
		return name, true
	case dir == "/":
		return strings.CutPrefix(name, "/")
	case len(name) > len(dir) && name[len(dir)] == '/' && name[:len(dir)] == dir:
		return name[len(dir)+1:], true
	}
	return "", false
}

// Contains reports whether name is dir or lies below it.
func Contains(dir, name string) bool {
	_, ok := Within(dir, name)
	return ok
}

// Cause strips the operation and path from an error, for callers that name the
// file themselves.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
