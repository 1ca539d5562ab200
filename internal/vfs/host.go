package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// Dir is a directory of this machine. Unlike os.DirFS it accepts names that are
// not UTF-8, as the loader does. Use it through a [Root], which keeps links
// from leading out of it.
type Dir string

// Host is this machine's root directory.
const Host Dir = "/"

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }

// Open implements fs.FS. It does not block if the file has become a FIFO.
func (d Dir) Open(name string) (fs.File, error) {
	return os.OpenFile(d.join(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// ReadDir implements fs.ReadDirFS.
func (d Dir) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(d.join(name)) }

// Lstat implements fs.ReadLinkFS.
func (d Dir) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(d.join(name)) }

// ReadLink implements fs.ReadLinkFS.
func (d Dir) ReadLink(name string) (string, error) { return os.Readlink(d.join(name)) }

// HostWithSysroot is this machine's root directory, except that absolute links
// below sysroot stay below it, as they were meant to.
func HostWithSysroot(sysroot string) fs.FS { return sysrootFS{Host, sysroot} }

type sysrootFS struct {
	Dir
	sysroot string
}

func (s sysrootFS) ReadLink(name string) (string, error) {
	target, err := s.Dir.ReadLink(name)
	if err == nil && path.IsAbs(target) && Contains(s.sysroot, "/"+name) && !Contains(s.sysroot, target) {
		target = s.sysroot + target
	}
	return target, err
}

// RealPath returns the absolute path of a file of this machine, without links.
func RealPath(name string) (string, error) {
	real, err := filepath.EvalSymlinks(name)
	if err != nil || filepath.IsAbs(real) {
		return real, Cause(err)
	}
	// $PWD may hold links, and filepath.Abs would apply ".." to those.
	workDir, err := syscall.Getwd()
	return filepath.Join(workDir, real), err
}

var errChanged = errors.New("the file changed while it was being read")

// HostContent reads a file of this machine on demand. Opening and closing it
// fail if it is no longer the file that was seen, so that what is shipped is
// what was verified.
func HostContent(entry Entry) *Content {
	return &Content{Size: entry.Info.Size(), Open: func() (File, error) {
		file, err := os.OpenFile(entry.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		guarded := guardedFile{file, entry.Info}
		if err := guarded.check(); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return guarded, nil
	}}
}

type guardedFile struct {
	file *os.File
	seen fs.FileInfo
}

func (g guardedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := g.file.ReadAt(p, offset)
	if err == io.EOF && offset+int64(n) < g.seen.Size() {
		return n, g.changed()
	}
	return n, err
}

func (g guardedFile) check() error {
	now, err := g.file.Stat()
	if err == nil && (!os.SameFile(now, g.seen) || now.Size() != g.seen.Size() || !now.ModTime().Equal(g.seen.ModTime())) {
		return g.changed()
	}
	return err
}

func (g guardedFile) changed() error {
	return &fs.PathError{Op: "read", Path: g.file.Name(), Err: errChanged}
}

func (g guardedFile) Close() error { return errors.Join(g.check(), g.file.Close()) }
