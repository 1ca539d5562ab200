package relocate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/manifest"
)

// A router works out which directories of the tree each binary has to search.
type router struct {
	*job
	tree *layout
	// names holds, for each directory, the binary that each name there leads to.
	names map[string]map[string]*binary
	// homes lists the directories from which each binary can be reached.
	homes map[*binary][]string
	// moves maps directories of the build to those that their libraries went to.
	moves     map[string][]string
	keptRoots []keptRoot
}

func newRouter(j *job, tree *layout, c *closure) *router {
	r := &router{job: j, tree: tree, keptRoots: c.keptRoots, names: map[string]map[string]*binary{}, homes: map[*binary][]string{}, moves: map[string][]string{}}
	byDest := map[string]*binary{}
	for _, b := range c.binaries {
		if !b.isProgram() {
			byDest[b.dest] = b
			r.moves[path.Dir(b.source.Path)] = appendNew(r.moves[path.Dir(b.source.Path)], path.Dir(b.dest))
		}
		r.homes[b] = []string{path.Dir(b.dest)}
	}
	root := vfs.NewRoot(tree.Tree)
	for name, node := range tree.All() {
		b, dir := byDest[name], path.Dir(name)
		if node.IsLink() {
			b = byDest[strings.TrimPrefix(root.Real("/"+name), "/")]
		}
		if b != nil {
			if r.names[dir] == nil {
				r.names[dir] = map[string]*binary{}
			}
			r.names[dir][path.Base(name)], r.homes[b] = b, appendNew(r.homes[b], dir)
		}
	}
	return r
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// serves reports whether looking for a need in dir gives its library, or a copy.
func (r *router) serves(dir string, n *need) bool {
	found := r.names[dir][n.name]
	if found == nil || found.dest == n.provider.dest {
		return found != nil
	}
	same, _ := sameNode(r.tree.Get(found.dest), r.tree.Get(n.provider.dest))
	return same
}

// searchPath returns the entries that a binary is to have. A library's $ORIGIN
// is where it was found, so it gets entries for each directory that has a link
// to it.
func (r *router) searchPath(b *binary, absolute bool) (entries []string, err error) {
	for _, home := range r.homes[b] {
		dirs, spellings, err := r.dirsFrom(b, home)
		if err != nil {
			return nil, err
		}
		for _, dir := range dirs {
			entry := strings.TrimSuffix("$ORIGIN/"+vfs.Relative(home, dir), "/.")
			switch {
			case absolute:
				entry = path.Join(r.Prefix, dir)
			case spellings[dir] != "":
				entry = spellings[dir]
			}
			if rest, _ := ldso.CutOrigin(entry); strings.ContainsAny(rest, ":$") {
				return nil, badDirectory(b, dir)
			}
			entries = appendNew(entries, entry)
		}
	}
	for _, n := range b.needs {
		if n.class == manifest.Declared {
			entries = appendNew(entries, r.ExternalPath...)
		}
		for _, dir := range n.foundIn {
			if entries = appendNew(entries, dir); strings.ContainsAny(dir, ":$") {
				return nil, badDirectory(b, dir)
			}
		}
	}
	return entries, nil
}

func badDirectory(b *binary, dir string) error {
	return fmt.Errorf("%s: the directory %s cannot be in a search path, as its name holds : or $", b.dest, dir)
}

// movedTo returns where the libraries of an old search directory are now. A kept
// file may name its own tree by the prefix that it was configured for.
func (r *router) movedTo(b *binary, dir string) []string {
	moved := r.moves[r.root.Real(dir)]
	for _, root := range r.keptRoots {
		for tail := path.Clean(dir); moved == nil && b.kept && tail != "" && vfs.Contains(root.dir, b.source.Path); _, tail, _ = strings.Cut(tail, "/") {
			moved = r.moves[path.Join(root.dir, tail)]
		}
	}
	return moved
}

// dirsFrom lists the directories to search, and how the old search path spelled
// them: a file whose entries are still right then stays as it is.
func (r *router) dirsFrom(b *binary, home string) (dirs []string, spellings map[string]string, err error) {
	var old []string
	spellings = map[string]string{}
	for _, entry := range b.object.SearchPath() {
		rest, anchored := ldso.CutOrigin(entry)
		if !anchored || rest != "" && rest[0] != '/' || strings.Contains(rest, "$") || strings.HasPrefix(path.Join(home, rest)+"/", "../") {
			continue
		}
		if dir := r.tree.real(path.Join(home, rest)); r.names[dir] != nil && spellings[dir] == "" && r.leadsTo(home+rest, dir) {
			old, spellings[dir] = append(old, dir), entry
		}
	}
	shipped := slices.DeleteFunc(slices.Clone(b.needs), func(n *need) bool { return n.provider == nil })
	for _, n := range shipped {
		choices := slices.Concat(old, dirs, r.homes[n.provider], []string{path.Dir(n.provider.dest)})
		if i := slices.IndexFunc(choices, func(dir string) bool { return r.serves(dir, n) }); i >= 0 && !slices.Contains(old, choices[i]) {
			dirs = appendNew(dirs, choices[i])
		}
	}
	dirs = append(dirs, old...)
	// Its dlopen calls, and through an RPATH those of others, used the old entries.
	if b.object.CallsDlopen() || b.object.RunPath == nil {
		for _, dir := range b.oldDirs {
			if dir != "" {
				dirs = appendNew(dirs, r.movedTo(b, dir)...)
			}
		}
	}
	return dirs, spellings, r.putWinnersFirst(b, dirs, shipped)
}

// leadsTo reports whether every directory on an uncleaned path exists.
func (r *router) leadsTo(written, dir string) bool {
	return written == dir || vfs.NewRoot(r.tree.Tree).Real("/"+written) == path.Join("/", dir)
}

// putWinnersFirst orders dirs so that no library is hidden by another of its name.
func (r *router) putWinnersFirst(b *binary, dirs []string, needs []*need) error {
	var hidden *need
	for range len(dirs) + 1 {
		hidden = nil
		for _, n := range needs {
			first := slices.IndexFunc(dirs, func(dir string) bool { return r.names[dir][n.name] != nil })
			if right := slices.IndexFunc(dirs, func(dir string) bool { return r.serves(dir, n) }); right > first {
				winner := dirs[right]
				copy(dirs[first+1:], dirs[first:right])
				dirs[first], hidden = winner, n
			}
		}
		if hidden == nil {
			return nil
		}
	}
	return fmt.Errorf("%s: no search path gives it the right %s, as the tree has several; leave one out with --exclude", b.dest, hidden.name)
}
