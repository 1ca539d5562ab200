package embedded

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules"
)

// Host is the machine that the files were built on.
type Host struct {
	root *vfs.Root
	// systems lists the directories that stand for "/": a sysroot if there is one, then "/" itself.
	systems []string
	// prefixes lists those of the shipped files, then the system's.
	prefixes []string
	tops     map[string]bool
	// staged maps a prefix to the directory that holds its files for now.
	staged map[string]string
}

// NewHost describes the build host of some files. sysroot may be empty.
func NewHost(root *vfs.Root, sysroot string, files []File) *Host {
	h := &Host{root: root, systems: slices.Compact([]string{path.Join("/", sysroot), "/"}), tops: map[string]bool{}, staged: map[string]string{}}
	for _, system := range h.systems {
		for _, entry := range root.ReadDir(system) {
			h.tops[entry.Name()] = true
		}
	}
	h.prefixes = []string{"/", "/usr", "/usr/local"}
	for _, file := range files {
		if prefix := h.prefixOf(file); prefix != "" && !slices.Contains(h.prefixes, prefix) {
			h.prefixes = append(h.prefixes, prefix)
		}
	}
	return h
}

// AddStaged has a directory stand in for the prefix that it is to be installed at.
func (h *Host) AddStaged(prefix, dir string) {
	top, _, _ := strings.Cut(strings.TrimPrefix(prefix, "/"), "/")
	h.staged[prefix], h.tops[top] = dir, true
	h.prefixes = append(h.prefixes, prefix)
}

// prefixOf returns what lies above the last bin or lib in a file's source, or "".
func (h *Host) prefixOf(file File) string {
	for dir := path.Dir(h.asNamed(file.Source)); dir != "/" && dir != "."; dir = path.Dir(dir) {
		if slices.Contains(rules.BinaryDirs, path.Base(dir)) {
			return path.Dir(dir)
		}
	}
	return ""
}

// asNamed takes the sysroot off a path of this machine.
func (h *Host) asNamed(source string) string {
	if inner, inside := vfs.Within(h.systems[0], source); inside {
		return path.Join("/", inner)
	}
	return source
}

// Source returns where this machine has what a program names, or "". With a
// sysroot, the machine's own system is of no use to the program.
func (h *Host) Source(named string) string {
	prefix, inner := h.split(named)
	if dir := h.staged[prefix]; dir != "" && h.root.Real(path.Join(dir, inner)) != "" {
		return path.Join(dir, inner)
	}
	for _, system := range h.systems {
		if source := path.Join(system, named); h.root.Real(source) != "" {
			return source
		}
		if vfs.Contains("/usr", named) || prefix == "/" && isSystemTop(inner) {
			break
		}
	}
	return ""
}

func isSystemTop(inner string) bool {
	top, _, _ := strings.Cut(inner, "/")
	return top == "etc" || top == "var" || slices.Contains(rules.BinaryDirs, top)
}

// split returns the longest known prefix of a path, and what lies below it.
func (h *Host) split(named string) (prefix, inner string) {
	for _, candidate := range h.prefixes {
		if below, inside := vfs.Within(candidate, named); inside && len(candidate) > len(prefix) {
			prefix, inner = candidate, below
		}
	}
	return prefix, inner
}

// Rule says whether a program can do without a path.
func (h *Host) Rule(named string) rules.PathRule { return rules.ForPath(h.split(named)) }

// matters reports whether a program may well fail without a path.
func (h *Host) matters(named string) bool {
	rule := h.Rule(named)
	if rule.UpTo == 0 {
		return rule.Kind == rules.NeededPath
	}
	entry, err := h.root.Resolve(h.Source(named))
	if err != nil || !entry.Info.Mode().IsRegular() {
		return false
	}
	return entry.Info.Size() > rule.UpTo || rule.UnlessItNames != "" && h.names(entry, rule.UnlessItNames)
}

// names reports whether a configuration file has some text outside its comments.
func (h *Host) names(file vfs.Entry, text string) bool {
	data, _ := h.root.ReadFile(file.Path, file.Info.Size()) // what cannot be read names nothing
	for line := range strings.Lines(string(data)) {
		if setting, _, _ := strings.Cut(line, "#"); strings.Contains(setting, text) {
			return true
		}
	}
	return false
}

// IsShared reports whether a path is a directory that much software shares.
func (h *Host) IsShared(named string) bool {
	_, inner := h.split(named)
	return rules.IsSharedDir(inner)
}

// Unit returns what to ship for the sake of a path: the topmost directory on the
// way to it that one piece of software has to itself. Where no prefix tells that,
// it is the path itself.
func (h *Host) Unit(named string) string {
	prefix, inner := h.split(named)
	if prefix == "/" && !isSystemTop(inner) {
		return named
	}
	unit := named
	for dir := path.Dir(inner); !rules.IsSharedDir(dir); dir = path.Dir(dir) {
		unit = path.Join(prefix, dir)
	}
	return unit
}

// Destination returns where a path belongs in a bundle's private directory.
// The layout below its prefix is kept, as the files may refer to each other.
func (h *Host) Destination(privateDir, named string) string {
	prefix, inner := h.split(named)
	if prefix == "/" && !isSystemTop(inner) {
		inner = path.Base(named)
	}
	return path.Join(privateDir, inner)
}

// walk visits what lies below a directory of this machine, level by level, until
// visit returns false. It gives up early, as a string may name a home directory.
func (h *Host) walk(top string, visit func(name string, entry fs.DirEntry) bool) {
	const mostVisits = 20_000
	visits := 0
	for queue := []string{top}; len(queue) > 0 && top != ""; queue = queue[1:] {
		for _, entry := range h.root.ReadDir(queue[0]) {
			name := path.Join(queue[0], entry.Name())
			visits++
			if visits > mostVisits || !visit(name, entry) {
				return
			}
			if entry.IsDir() {
				queue = append(queue, name)
			}
		}
	}
}
