// Package deptree lists what a binary loads, with the reason why each library
// was found where it was.
package deptree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
)

// Node is a binary, or one of the libraries that its parent asks for.
type Node struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"` // empty if it is missing
	Via  string `json:"via,omitempty"`
	// Searched lists the places tried for a missing library.
	Searched []string `json:"searched,omitempty"`
	Optional bool     `json:"optional,omitempty"`
	// Needs is listed where a library is first loaded, and only there.
	Needs []*Node `json:"needs,omitempty"`
}

// Build returns a tree for each program of a file, directory or archive, and
// for each library that none of them loads.
func Build(ctx context.Context, name, targetName string) (roots []*Node, err error) {
	on, err := target.Open(ctx, targetName)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, on.Close()) }()
	set, err := subject.Open(ctx, []string{name})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, set.Close()) }()
	store := new(ldso.Store)
	for _, s := range set.Subjects {
		inventory, err := s.Scan(ctx, store)
		if err != nil {
			return nil, err
		}
		images, err := loadMachO(inventory, on)
		if err != nil {
			return nil, err
		}
		roots = append(roots, images...)
		for _, a := range inventory.Architectures() {
			view, err := on.View(ctx, a)
			if err != nil {
				return nil, err
			}
			mount, err := inventory.Mount(view, view.FS, store, "")
			if err != nil {
				return nil, err
			}
			roots = append(roots, loadAll(mount, slices.DeleteFunc(slices.Clone(inventory.Members), func(m *subject.Member) bool { return m.Arch != a }))...)
		}
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("%s: there is no program or shared library", name)
	}
	return roots, nil
}

func loadAll(mount *subject.Mount, members []*subject.Member) (roots []*Node) {
	loaded := map[*ldso.Object]bool{}
	// A library that another one names may load only through that one, so it comes last.
	named := map[string]int{}
	for _, m := range members {
		for _, name := range m.Needed {
			named[name] = 1
		}
	}
	slices.SortStableFunc(members, func(a, b *subject.Member) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), named[a.Soname]-named[b.Soname])
	})
	for _, m := range members {
		root := &Node{Name: mount.Label(m.Name), Path: mount.Label(m.Name)}
		switch {
		case m.Kind == elffile.Static:
			root.Via = "statically linked"
		case m.Outside && !mount.InPlace, m.Kind == elffile.Library && loaded[m.Object]:
			continue
		default:
			p := mount.System.Load(mount.Path(m.Name), m.Object, m.Secure)
			for _, l := range p.Scope {
				loaded[l.Object] = true
			}
			b := builder{mount, map[*ldso.Loaded]bool{p.Main(): true}}
			if root.Needs = b.needsOf(p.Main()); p.Interpreter.Provider == nil {
				root.Needs = slices.Insert(root.Needs, 0, &Node{Name: p.Interpreter.Name, Searched: []string{"the interpreter, by its path"}})
			}
		}
		roots = append(roots, root)
	}
	return roots
}

type builder struct {
	mount    *subject.Mount
	expanded map[*ldso.Loaded]bool
}

func (b builder) needsOf(l *ldso.Loaded) (nodes []*Node) {
	label := func(l *ldso.Loaded) string { return path.Base(l.Path) }
	for _, need := range l.Needs {
		node := &Node{Name: need.Name, Optional: need.Optional}
		if nodes = append(nodes, node); need.Provider == nil {
			if node.Searched = need.Describe(l, label); need.Fatal != nil {
				node.Searched = append(node.Searched, fmt.Sprintf("stopped at %s: %s", b.mount.Show(need.Fatal.Path), need.Fatal.Reason))
			}
			continue
		}
		node.Path, node.Via = b.mount.Show(need.Provider.Path), need.Last().Describe(l, label)
		if need.Provider.Parent == l && !b.expanded[need.Provider] {
			b.expanded[need.Provider] = true
			node.Needs = b.needsOf(need.Provider)
		}
	}
	return nodes
}

// Complete reports whether every library that is required was found.
func Complete(nodes []*Node) bool {
	return !slices.ContainsFunc(nodes, func(n *Node) bool { return n.Path == "" && !n.Optional || !Complete(n.Needs) })
}

// Why keeps the branches that lead to a library whose name matches a glob.
func Why(nodes []*Node, pattern string) (kept []*Node) {
	for _, node := range nodes {
		branch := *node
		branch.Needs = Why(node.Needs, pattern)
		exact, _ := path.Match(pattern, node.Name)
		versioned, _ := path.Match(pattern+".*", node.Name)
		if exact || versioned || len(branch.Needs) > 0 {
			kept = append(kept, &branch)
		}
	}
	return kept
}
