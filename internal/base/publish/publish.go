// Package publish makes files and directories appear whole or not at all. They
// are written in a hidden directory beside their final place, and renamed when
// all are complete. If one cannot be renamed, the others are taken back.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A Batch is a set of files that appear together. Close it when done.
type Batch struct {
	// BeforeChange lets tests fail any operation.
	BeforeChange func() error

	mutex   sync.Mutex        // for adding entries side by side
	hidden  map[string]string // by the directory that each lies in
	created []string          // the directories that MakeDirs made, outermost first
	entries []entry
}

// An entry is a final name, and the hidden names of its new and its old content.
type entry struct{ name, new, old string }

// File publishes a single file.
func File(name string, mode fs.FileMode, write func(*os.File) error) error {
	var batch Batch
	defer batch.Close()
	if err := batch.AddFile(name, mode, write); err != nil {
		return err
	}
	return batch.Commit(context.Background())
}

// MakeDirs is os.MkdirAll, except that Close undoes it unless Commit succeeded.
func (b *Batch) MakeDirs(dir string) error {
	for end := 1; end <= len(dir); end++ {
		if end < len(dir) && dir[end] != '/' || exists(dir[:end]) {
			continue
		}
		if err := b.change(func() error { return os.Mkdir(dir[:end], 0o777) }); err == nil {
			b.created = append(b.created, dir[:end])
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Add has create make a file or directory at a hidden path, to be renamed to
// name. It may keep temporary files in the directory of that path.
func (b *Batch) Add(name string, create func(path string) error) error {
	hidden, err := b.TempDir(name)
	if err == nil {
		b.mutex.Lock()
		e := entry{name, fmt.Sprint(hidden, "/new-", len(b.entries)), fmt.Sprint(hidden, "/old-", len(b.entries))}
		b.entries = append(b.entries, e)
		b.mutex.Unlock()
		err = b.change(func() error { return create(e.new) })
	}
	return explain(name, hidden, err)
}

// AddFile is Add for a regular file, whose mode does not depend on the umask.
func (b *Batch) AddFile(name string, mode fs.FileMode, write func(*os.File) error) error {
	if err := CheckFile(name); err != nil {
		return err
	}
	return b.Add(name, func(path string) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if err := write(file); err != nil {
			_ = file.Close()
			return err
		}
		// File systems without modes, such as FAT, refuse.
		if err = file.Chmod(mode); errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
			err = nil
		}
		return cmp.Or(err, file.Close())
	})
}

// CheckFile refuses a name that AddFile may not replace.
func CheckFile(name string) error {
	info, err := os.Stat(name)
	if errors.Is(err, syscall.ENAMETOOLONG) {
		return fmt.Errorf("cannot write %s: %w", name, vfs.Cause(err))
	}
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it exists, and is not a regular file; move it, or write elsewhere", name)
	}
	return nil
}

// CheckDir refuses a directory that could not be made, or written to.
func CheckDir(dir string) error {
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return unix.Access(dir+"/.", unix.W_OK)
}

// TempDir returns the hidden directory beside a name, which Close removes.
func (b *Batch) TempDir(name string) (string, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	dir, _ := filepath.Split(name)
	dir, err := vfs.RealPath(dir + ".")
	if err != nil || b.hidden[dir] != "" {
		return b.hidden[dir], err
	}
	hidden, err := os.MkdirTemp(dir, ".bundle-")
	if err != nil {
		return "", vfs.Cause(err)
	}
	if b.hidden == nil {
		b.hidden = map[string]string{}
	}
	b.hidden[dir] = hidden
	return hidden, nil
}

// Commit gives the entries their names, starting with the last that was added.
func (b *Batch) Commit(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	for i, e := range slices.Backward(b.entries) {
		if err := b.replace(e); err != nil {
			return errors.Join(explain(e.name, filepath.Dir(e.new), err), b.takeBack(b.entries[i:]))
		}
	}
	b.created = nil
	return nil
}

func (b *Batch) replace(e entry) error {
	// With a second link, the old file keeps its name up to the last moment.
	if exists(e.name) && b.change(func() error { return os.Link(e.name, e.old) }) != nil {
		if err := b.rename(e.name, e.old); err != nil {
			return err
		}
	}
	return b.rename(e.new, e.name)
}

func (b *Batch) takeBack(entries []entry) (failures error) {
	for _, e := range entries {
		var err error
		if !exists(e.new) {
			err = b.rename(e.name, e.new)
		}
		if err == nil && exists(e.old) {
			err = b.rename(e.old, e.name)
		}
		if err != nil {
			b.hidden = nil // Close must not remove the only copy
			failures = errors.Join(failures, fmt.Errorf("%s could not be put back; its earlier version, if any, is %s", e.name, e.old))
		}
	}
	return failures
}

// Close removes what was not committed, and what was replaced, as far as it can.
func (b *Batch) Close() {
	for _, hidden := range b.hidden {
		_ = RemoveAll(hidden)
	}
	for _, dir := range slices.Backward(b.created) {
		_ = os.Remove(dir)
	}
}

func (b *Batch) rename(from, to string) error {
	return b.change(func() error { return os.Rename(from, to) })
}

func (b *Batch) change(operation func() error) error {
	if b.BeforeChange != nil {
		if err := b.BeforeChange(); err != nil {
			return err
		}
	}
	return operation()
}

func explain(name, hidden string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", name, WithoutPath(hidden, err))
}

// WithoutPath drops from an error a name below dir, which would be a hidden one.
func WithoutPath(dir string, err error) error {
	if link, ok := errors.AsType[*os.LinkError](err); ok {
		return link.Err
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok && (!filepath.IsAbs(path.Path) || vfs.Contains(dir, path.Path)) {
		return path.Err
	}
	return err
}

// Lock waits until ctx ends for an open directory to be this process's alone,
// which lasts until it is closed. waiting is called once, if it has to wait.
func Lock(ctx context.Context, dir *os.File, waiting func()) error {
	waiting = sync.OnceFunc(waiting)
	for ctx.Err() == nil {
		if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		waiting()
		time.Sleep(20 * time.Millisecond)
	}
	return context.Cause(ctx)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// RemoveAll is os.RemoveAll for a tree that may hold directories that their owner
// may not write to.
func RemoveAll(top string) error {
	if os.RemoveAll(top) == nil {
		return nil
	}
	_ = filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(top)
}
