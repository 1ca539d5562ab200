package install

// A group shares a directory by making it setgid and writable for itself. New
// directories below it inherit only the first, so install adds the second.
// Files need neither, as an upgrade replaces them and never writes to one.

import (
	"io/fs"
	"os"
	"path"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/verify"
)

const (
	groupRead  fs.FileMode = 0o040
	groupWrite fs.FileMode = 0o020
)

func isGroupShared(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSetgid != 0 && info.Mode()&groupWrite != 0
}

// groupMode does not open a directory that is meant to be closed to the group.
func groupMode(mode fs.FileMode) fs.FileMode {
	if mode&groupRead == 0 {
		return mode
	}
	return mode | groupWrite
}

// isGroupShared reports whether a name lies in a directory that a group shares.
func (c *change) isGroupShared(name string) bool {
	return isGroupShared(path.Join(c.dir, c.existingParent(name)))
}

// forGroup returns a directory as it is to be in one that a group shares.
func (c *change) forGroup(at string, dir *vfs.Node) *vfs.Node {
	shared := *dir
	shared.Mode = groupMode(dir.Mode)
	if shared.Mode != dir.Mode {
		c.sayNotKept(verify.Note, at, "directories are made writable for the group that shares the prefix")
	}
	return &shared
}
