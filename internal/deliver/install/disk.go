package install

// Every change goes through an os.Root, which no link can lead out of the prefix.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"

	"github.com/bundle/bundle/internal/base/vfs"
)

func (s *site) exists(name string) bool {
	_, err := s.root.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *site) holdsFiles(name string) bool {
	if info, err := s.root.Lstat(name); err != nil || !info.IsDir() {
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
func (s *site) write(ctx context.Context, name string, step step) error {
	node, mode := step.node, step.node.Mode
	var err error
	switch {
	case node.IsLink():
		return s.do(func() error { return s.root.Symlink(node.Link, name) })
	case node.Mode.IsDir():
		var made fs.FileInfo
		if err = s.do(func() error { return s.root.Mkdir(name, 0o700) }); err == nil {
			made, err = s.root.Lstat(name)
		}
		if err == nil {
			mode = dirMode(mode, made)
		}
	default:
		err = s.writeFile(ctx, name, node.Content, step.Old)
	}
	if err == nil && step.owner != nil {
		err = s.do(func() error { return s.root.Lchown(name, step.owner.user, step.owner.group) })
	}
	if err != nil {
		return err
	}
	return s.do(func() error { return s.root.Chmod(name, mode) }) // after the owner, which clears setuid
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

// An account is a user and a group by number; -1 leaves one as it is.
type account struct{ user, group int }

func lookUpAccount(userName, groupName string) (*account, error) {
	a := &account{-1, -1}
	if userName != "" {
		found, err := user.Lookup(userName)
		if err == nil {
			a.user, err = strconv.Atoi(found.Uid)
		}
		if err != nil {
			return nil, fmt.Errorf("its owner %s is no user of this host; create the account first", userName)
		}
	}
	if groupName != "" {
		found, err := user.LookupGroup(groupName)
		if err == nil {
			a.group, err = strconv.Atoi(found.Gid)
		}
		if err != nil {
			return nil, fmt.Errorf("its group %s is no group of this host; create it first", groupName)
		}
	}
	return a, nil
}
