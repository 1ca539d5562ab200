package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"strings"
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

// ReadHostFile reads a regular file of this machine, up to a limit.
func ReadHostFile(name string, limit int64) ([]byte, error) {
	real, err := RealPath(name)
	if err != nil {
		return nil, err
	}
	data, err := NewRoot(Host).ReadFile(real, limit)
	return data, Cause(err)
}

// ExpandHome replaces a leading ~ or ~USER as a shell does, which leaves the name
// of an unknown user alone.
func ExpandHome(name string) (string, error) {
	first, _, _ := strings.Cut(name, "/")
	if first == "~" {
		home, err := os.UserHomeDir()
		return home + name[len(first):], err
	}
	if userName, found := strings.CutPrefix(first, "~"); found {
		if account, err := user.Lookup(userName); err == nil {
			return account.HomeDir + name[len(first):], nil
		}
	}
	return name, nil
}

var errChanged = errors.New("the file changed while it was being read")

// HostContent reads a file of this machine on demand. Opening and closing it
// fail if it is no longer the file that was seen, so that what is shipped is
// what was verified.
func HostContent(entry Entry) *Content {
	name, seen := entry.Path, stampOf(entry.Info)
	return &Content{Size: seen.size, hostPath: name, Modified: entry.Info.ModTime().Unix(), Open: func() (File, error) {
		file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		guarded := guardedFile{file, seen}
		if err := guarded.check(); err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return guarded, nil
	}}
}

// A stamp tells whether a file is still the same. One is kept for every file of
// a plan, and it is a sixth the size of an fs.FileInfo.
type stamp struct {
	device, inode  uint64
	size, modified int64
}

func stampOf(info fs.FileInfo) stamp {
	id := Entry{Info: info}.ID()
	return stamp{id.device, id.inode, info.Size(), info.ModTime().UnixNano()}
}

type guardedFile struct {
	file *os.File
	seen stamp
}

func (g guardedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := g.file.ReadAt(p, offset)
	if err == io.EOF && offset+int64(n) < g.seen.size {
		return n, g.changed()
	}
	return n, err
}

func (g guardedFile) check() error {
	now, err := g.file.Stat()
	if err == nil && stampOf(now) != g.seen {
		return g.changed()
	}
	return err
}

func (g guardedFile) changed() error {
	return &fs.PathError{Op: "read", Path: g.file.Name(), Err: errChanged}
}

func (g guardedFile) Close() error { return errors.Join(g.check(), g.file.Close()) }
