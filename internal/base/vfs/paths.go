package vfs

import (
	"io/fs"
	"path/filepath"
)

// Relative returns the path that leads from dir to name. Both are clean, and
// either both absolute or both below one root.
func Relative(dir, name string) string {
	relative, _ := filepath.Rel(dir, name)
	return relative
}

// IsPrivileged reports whether a program gains rights when it starts, which
// puts the loader in secure mode. A file that is not in a Tree is this machine's.
func IsPrivileged(entry Entry) bool {
	if entry.Info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		return true
	}
	if node, ok := entry.Info.Sys().(*Node); ok {
		return node.Capabilities != ""
	}
	return ReadCapabilities(entry.Path) != ""
}
