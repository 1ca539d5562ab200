package recipe

import (
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules"
)

// Binary is a shipped program or library.
type Binary struct {
	Name    string // as for a [Trigger]
	Source  vfs.Entry
	Path    string // in the tree
	Program bool
	App     string // that it lies in, if any
	// Origin is how its loader spells "this file's directory" in a path given to
	// dlopen. It is empty if the loader has no such word.
	Origin string
	// LoadedBy lists the binaries that need it, or open it as a plugin.
	LoadedBy []*Binary
}

// Layout is the binaries of a bundle.
type Layout []*Binary

func (l Layout) filter(keep func(*Binary) bool) Layout {
	return slices.DeleteFunc(slices.Clone(l), func(b *Binary) bool { return !keep(b) })
}

func (l Layout) named(patterns ...string) Layout {
	return l.filter(func(b *Binary) bool { return rules.MatchAny(patterns, b.Name) })
}

func (l Layout) triggersOf(u *Use) Layout {
	return l.filter(func(b *Binary) bool { return u.hasTrigger(b.Source.Path) && b.App == u.App })
}

// programs returns the programs that are, or may come to load, one of the binaries.
func (l Layout) programs() (programs Layout) {
	seen := map[*Binary]bool{}
	for queue := slices.Clone(l); len(queue) > 0; queue = queue[1:] {
		b := queue[0]
		if seen[b] {
			continue
		}
		seen[b] = true
		if b.Program {
			programs = append(programs, b)
		}
		queue = append(queue, b.LoadedBy...)
	}
	return programs
}

func (l Layout) paths() (paths []string) {
	for _, b := range l {
		paths = append(paths, b.Path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Programs returns the programs that are, or may come to load, a trigger of a use.
func (l Layout) Programs(u *Use) Layout { return l.triggersOf(u).programs() }
