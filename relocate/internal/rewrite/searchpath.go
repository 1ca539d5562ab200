package rewrite

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// A router works out which directories of the tree each binary has to search.
type router struct {
	build   *source.Build
	request *plan.Request
	tree    *plan.Tree
	// names holds, for each directory, the binary that each name there leads to.
	names map[string]map[string]*plan.Binary
	// homes lists the directories from which each binary can be reached.
	homes map[*plan.Binary][]string
	// moves maps directories of the build to those that their libraries went to.
	moves map[string][]string
}

func newRouter(build *source.Build, bundle *plan.Bundle) *router {
	tree := bundle.Tree
	r := &router{
		build: build, request: bundle.Request, tree: tree,
		names: map[string]map[string]*plan.Binary{}, homes: map[*plan.Binary][]string{}, moves: map[string][]string{},
	}
	byPath := map[string]*plan.Binary{}
	for _, b := range bundle.Binaries {
		if !b.IsProgram() && !b.Fallback {
			byPath[b.Path] = b
			r.moves[path.Dir(b.Source)] = lists.AppendNew(r.moves[path.Dir(b.Source)], path.Dir(b.Path))
		}
		r.homes[b] = []string{path.Dir(b.Path)}
	}
	root := vfs.NewRoot(tree.Tree)
	for name, node := range tree.All() {
		b, dir := byPath[name], path.Dir(name)
		if node.IsLink() {
			b = byPath[strings.TrimPrefix(root.Real("/"+name), "/")]
		}
		if b != nil {
			if r.names[dir] == nil {
				r.names[dir] = map[string]*plan.Binary{}
			}
			r.names[dir][path.Base(name)] = b
			r.homes[b] = lists.AppendNew(r.homes[b], dir)
		}
	}
	return r
}

// serves reports whether looking for a need in dir gives its library, or a copy.
func (r *router) serves(dir string, n *plan.Need) bool {
	found := r.names[dir][n.Name]
	if found == nil || found.Path == n.Provider.Path {
		return found != nil
	}
	same, _ := plan.SameContent(r.tree.Get(found.Path), r.tree.Get(n.Provider.Path))
	return same
}

// searchPath returns the entries that a binary is to have. A library's $ORIGIN
// is where it was found, so it gets entries for each directory that has a link
// to it.
func (r *router) searchPath(b *plan.Binary, absolute bool) (entries []string, err error) {
	for _, home := range r.homes[b] {
		dirs, spellings, err := r.dirsFrom(b, home)
		if err != nil {
			return nil, err
		}
		for _, dir := range dirs {
			entry := strings.TrimSuffix("$ORIGIN/"+vfs.Relative(home, dir), "/.")
			switch {
			case absolute:
				entry = path.Join(r.request.Prefix, dir)
			case spellings[dir] != "":
				entry = spellings[dir]
			}
			if rest, _ := ldso.CutOrigin(entry); strings.ContainsAny(rest, ":$") {
				return nil, badDirectory(b, dir)
			}
			entries = lists.AppendNew(entries, entry)
		}
	}
	for _, n := range b.Needs {
		if n.Class == manifest.Declared {
			for _, home := range r.homes[b] {
				entries = lists.AppendNew(entries, r.externalPath(home, absolute)...)
			}
		}
		for _, dir := range n.FoundIn {
			if strings.ContainsAny(dir, ":$") {
				return nil, badDirectory(b, dir)
			}
			entries = lists.AppendNew(entries, dir)
		}
	}
	return entries, nil
}

// externalPath spells external_path for a binary that is found in home.
func (r *router) externalPath(home string, absolute bool) []string {
	if !absolute {
		return externalPath(r.request, home, "$ORIGIN")
	}
	entries := externalPath(r.request, ".", r.request.Prefix)
	for i, entry := range entries {
		entries[i] = path.Clean(entry)
	}
	return entries
}

func badDirectory(b *plan.Binary, dir string) error {
	return fmt.Errorf("%s: the directory %s cannot be in a search path, as its name holds : or $", b.Path, dir)
}

// movedTo returns where the libraries of an old search directory are now. A kept
// file may name its own tree by the prefix that it was configured for.
func (r *router) movedTo(b *plan.Binary, dir string) []string {
	moved := r.moves[r.build.Root.Real(dir)]
	inTree := func(tree source.InstalledTree) bool { return b.Kept && vfs.Contains(tree.Dir, b.Source) }
	for _, tree := range lists.Filter(r.build.Installed, inTree) {
		for tail := path.Clean(dir); moved == nil && tail != ""; _, tail, _ = strings.Cut(tail, "/") {
			moved = r.moves[path.Join(tree.Dir, tail)]
		}
	}
	if moved != nil || !b.Kept || !b.CallsDlopen() || holdsStubs(dir) {
		return moved
	}
	// A directory without libraries may be one that users put plugins in.
	for _, tree := range r.build.Installed {
		if place := r.build.PlaceOf(tree, dir, ""); place != "" && r.tree.Real(place) != "" {
			return []string{r.tree.Real(place)}
		}
	}
	return nil
}

// dirsFrom lists the directories to search, and how the old search path spelled
// them: a file whose entries are still right then stays as it is.
func (r *router) dirsFrom(b *plan.Binary, home string) (dirs []string, spellings map[string]string, err error) {
	var old, outside []string
	spellings = map[string]string{}
	for _, entry := range b.ELF.SearchPath() {
		rest, relative := ldso.CutOrigin(entry)
		if !relative || rest != "" && rest[0] != '/' || strings.Contains(rest, "$") {
			continue
		}
		dir, list := path.Join(home, rest), &outside
		if !leavesTree(home, rest) {
			dir, list = cmp.Or(r.tree.Real(dir), dir), &old
		}
		holdsLibraries := r.names[dir] != nil && r.leadsTo(home+rest, dir)
		isKept := r.names[dir] == nil && home == path.Dir(b.Path) && keepsRelativeEntry(r.build, b, rest)
		if spellings[dir] == "" && (holdsLibraries || isKept) {
			*list = append(*list, dir)
			spellings[dir] = entry
		}
	}
	shipped := lists.Filter(b.Needs, func(n *plan.Need) bool { return n.Provider != nil })
	for _, n := range shipped {
		choices := slices.Concat(old, dirs, r.homes[n.Provider], []string{path.Dir(n.Provider.Path)})
		if i := slices.IndexFunc(choices, func(dir string) bool { return r.serves(dir, n) }); i >= 0 && !slices.Contains(old, choices[i]) {
			dirs = lists.AppendNew(dirs, choices[i])
		}
	}
	dirs = append(dirs, old...)
	for _, dir := range b.OldDirs {
		if dir != "" {
			dirs = lists.AppendNew(dirs, r.movedTo(b, dir)...)
		}
	}
	// Nothing outside the tree may hide what is shipped.
	dirs = append(dirs, outside...)
	return dirs, spellings, r.putWinnersFirst(b, dirs, shipped)
}

// leadsTo reports whether every directory on an uncleaned path exists.
func (r *router) leadsTo(written, dir string) bool {
	return written == dir || vfs.NewRoot(r.tree.Tree).Real("/"+written) == path.Join("/", dir)
}

// putWinnersFirst orders dirs so that no library is hidden by another of its name.
func (r *router) putWinnersFirst(b *plan.Binary, dirs []string, needs []*plan.Need) error {
	var hidden *plan.Need
	for range len(dirs) + 1 {
		hidden = nil
		for _, n := range needs {
			first := slices.IndexFunc(dirs, func(dir string) bool { return r.names[dir][n.Name] != nil })
			if right := slices.IndexFunc(dirs, func(dir string) bool { return r.serves(dir, n) }); right > first {
				winner := dirs[right]
				copy(dirs[first+1:], dirs[first:right])
				dirs[first] = winner
				hidden = n
			}
		}
		if hidden == nil {
			return nil
		}
	}
	return fmt.Errorf("%s: no search path gives it the right %s, as the tree has several; leave one out with --exclude", b.Path, hidden.Name)
}
