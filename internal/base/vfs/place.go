package vfs

import (
	"path"
	"strings"
)

// Place resolves the links in as much of a path's directory as exists. Two paths
// with one place name the same entry. It returns "" for a path that is too long.
func Place(root *Root, name string) string {
	const maxPathLength = 4096 // Linux's limit
	if len(name) >= maxPathLength {
		return ""
	}
	for end := strings.LastIndexByte(name, '/'); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if dir := root.Real(name[:end]); dir != "" {
			return path.Join(dir, name[end:])
		}
	}
	return path.Join("/", name)
}
