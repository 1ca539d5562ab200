package install

// Every change goes through an os.Root, which no link can lead out of the prefix.

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/bundle/bundle/internal/base/vfs"
)

func (s *site) exists(name string) bool {
	_, err := s.root.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *site) isDir(name string) bool {
	info, err := s.root.Lstat(name)
	return err == nil && info.IsDir()
}

func (s *site) holdsFiles(name string) bool {
	if !s.isDir(name) {
		return false
	}
	entries, _ := fs.ReadDir(s.root.FS(), name)
	return len(entries) > 0
}

func (s *site) rename(from, to string) error {
	return s.do(func() error { return s.root.Rename(from, to) })
}

// remove deletes a file or an empty directory, if it is there.
func (s *site) remove(name string) error {
	if !s.exists(name) {
		return nil
	}
	return s.do(func() error { return s.root.Remove(name) })
}

// write creates a step's file, link or directory under a new name.
func (s *site) write(ctx context.Context, name string, step step) (err error) {
	switch node := step.node; {
	case node.IsLink():
		err = s.do(func() error { return s.root.Symlink(node.Link, name) })
	case node.Mode.IsDir():
		err = s.do(func() error { return s.root.Mkdir(name, 0o700) })
	default:
		err = s.writeFile(ctx, name, node.Content, step.Old || step.sync)
	}
	if err != nil {
		return err
	}
	return s.finishEntry(name, step)
}

// writeFile waits for the disk only if it is to, as that is slow: when the file
// will replace another, which a power cut must not turn into an empty one.
func (s *site) writeFile(ctx context.Context, name string, content *vfs.Content, sync bool) error {
	var file *os.File
	err := s.do(func() (err error) {
		file, err = s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	if err = s.do(func() error { return content.CopyTo(ctx, file) }); err == nil && sync {
		err = s.do(file.Sync)
	}
	return cmp.Or(err, file.Close())
}
