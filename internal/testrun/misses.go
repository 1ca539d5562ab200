package testrun

import (
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/sandbox"
	"github.com/bundle/bundle/internal/rules"
)

// A miss is a file that a command looked for in vain, and that the build host has.
type miss struct {
	// named is its path on the build host's system, and source that on this machine.
	// They differ under a sysroot.
	named, source string
	// inTree is where in the bundle it was looked for, if it was.
	inTree string
	// onPath is set for a program that was looked for in each directory of PATH.
	onPath bool
	kind   rules.PathKind
}

func (m miss) isLibrary() bool {
	return strings.Contains(path.Base(m.named), ".so") && rules.IsLibraryDir(path.Dir(m.named))
}

// misses picks them from a trace. Those that a program is least likely to do without come first.
func (t *test) misses(lookups []sandbox.Lookup) (misses []miss) {
	// A search that tries several directories has not failed if it finds the name in the end.
	lastFound, onPath := map[string]int{}, map[string]bool{}
	for i, lookup := range lookups {
		if lookup.Found {
			lastFound[path.Base(lookup.Path)] = i
		} else if path.Dir(lookup.Path) == "/usr/local/sbin" {
			onPath[path.Base(lookup.Path)] = true
		}
	}
	neighbours, byFile := t.neighbours(), map[string]int{}
	for i, lookup := range lookups {
		name := path.Clean(lookup.Path)
		if lookup.Found || lastFound[path.Base(name)] > i {
			continue
		}
		m := t.onHost(name, neighbours)
		m.kind, m.onPath = t.host.Rule(m.named).Kind, onPath[path.Base(name)]
		if m.source == "" || m.kind == rules.NoisePath || t.host.IsShared(m.named) {
			continue
		}
		real := t.HostRoot.Real(m.source)
		if earlier, known := byFile[real]; !known {
			byFile[real] = len(misses)
			misses = append(misses, m)
		} else if misses[earlier].inTree == "" && m.inTree != "" {
			misses[earlier] = m
		}
	}
	order := []rules.PathKind{rules.NeededPath, rules.OptionalPath, rules.SystemPath}
	slices.SortStableFunc(misses, func(a, b miss) int { return slices.Index(order, a.kind) - slices.Index(order, b.kind) })
	return misses
}

// A neighbour is a directory of the bundle, and the one that a binary in it came from.
type neighbour struct{ inTree, onHost string }

func (t *test) neighbours() (list []neighbour) {
	seen := map[neighbour]bool{}
	for _, file := range t.Files {
		n := neighbour{path.Dir(file.Name), path.Dir(strings.TrimPrefix(file.Source, t.Sysroot))}
		if top, _, _ := strings.Cut(file.Name, "/"); file.Source != "" && slices.Contains(rules.BinaryDirs, top) && !seen[n] {
			seen[n] = true
			list = append(list, n)
		}
	}
	if list != nil {
		return list
	}
	// An artifact does not say where its files came from.
	return []neighbour{{"bin", "/usr/bin"}, {"bin", "/usr/local/bin"}, {t.privateDir(), "/usr/lib/" + t.Arch.Triplet}, {t.privateDir(), "/usr/lib64"}}
}

// onHost finds what the same lookup leads to on the build host. A program that
// looks beside itself in the bundle looked beside its original there.
func (t *test) onHost(name string, neighbours []neighbour) miss {
	if inner, inside := vfs.Within(t.Top, name); inside {
		for _, n := range neighbours {
			named := path.Join(n.onHost, vfs.Relative(n.inTree, inner))
			if source := t.host.Source(named); source != "" {
				return miss{named: named, source: source, inTree: inner}
			}
		}
	}
	for _, own := range []string{sandbox.Dir, "/proc", "/sys"} {
		if vfs.Contains(own, name) {
			return miss{named: name}
		}
	}
	return miss{named: name, source: t.host.Source(name)}
}
