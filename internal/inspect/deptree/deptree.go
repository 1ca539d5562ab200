// Package deptree lists what a binary loads, with the reason why each library
// was found where it was.
package deptree

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load"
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
	// Variables lists what a program's stub sets, as NAME=VALUE.
	Variables []string `json:"variables,omitempty"`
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
	inventories, err := set.Scan(ctx, new(ldso.Store))
	if err != nil {
		return nil, err
	}
	for _, skipped := range set.Skipped {
		if skipped.Why >= subject.Broken {
			return nil, fmt.Errorf("%s: %w", skipped.Label, skipped.Cause)
		}
	}
	for _, inventory := range inventories {
		mounts, err := inventory.Mounts(ctx, on, subject.MountOptions{})
		if err != nil {
			return nil, err
		}
		for _, mount := range mounts {
			trees, err := loadAll(mount)
			if err != nil {
				return nil, err
			}
			roots = append(roots, trees...)
		}
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("%s: there is no program or shared library for %s", name, targetName)
	}
	return roots, nil
}

func loadAll(mount *subject.Mount) (roots []*Node, _ error) {
	queue, err := mount.Queue()
	if err != nil {
		return nil, err
	}
	for batch := queue.Programs; len(batch)+len(queue.Libraries) > 0; batch = queue.Next(func(*subject.Loadable) bool { return false }) {
		for _, binary := range batch {
			p, err := mount.Load(binary)
			if err != nil {
				return nil, err
			}
			queue.MarkLoaded(p)
			roots = append(roots, treeOf(mount, p, mount.Label(binary.Name)))
		}
	}
	for _, m := range mount.Binaries {
		if m.ELF != nil && m.ELF.Kind == elffile.Static {
			roots = append(roots, &Node{Name: mount.Label(m.Name), Path: mount.Label(m.Name), Via: "statically linked"})
		}
	}
	return roots, nil
}

func treeOf(mount *subject.Mount, p *load.Process, label string) *Node {
	b := builder{mount, p, map[*load.Object]bool{p.Main(): true}}
	root := &Node{Name: label, Path: label, Needs: b.needsOf(p.Main())}
	if p.MachO != nil {
		root.Via = string(p.MachO.Arch)
		return root
	}
	root.Via, root.Variables = describeLaunch(p.ELF), variablesOf(p.ELF)
	if loader := p.ELF.Interpreter; loader.Provider == nil {
		root.Needs = slices.Insert(root.Needs, 0, &Node{Name: loader.Name, Searched: []string{"the interpreter, by its path"}})
	}
	return root
}

type builder struct {
	mount    *subject.Mount
	process  *load.Process
	expanded map[*load.Object]bool
}

func (b builder) needsOf(o *load.Object) (nodes []*Node) {
	label := func(o *load.Object) string { return path.Base(o.Path) }
	for i := range o.Needs {
		need := &o.Needs[i]
		node := &Node{Name: need.Name, Optional: need.Optional}
		nodes = append(nodes, node)
		if !need.Found() {
			node.Searched = b.process.Searched(o, need, label)
			if file := need.Unusable; file != nil && o.ELF != nil {
				node.Searched = append(node.Searched, fmt.Sprintf("stopped at %s: %s", b.mount.Show(file.Path), file.Reason))
			}
			continue
		}
		node.Via = b.process.FoundAt(o, need, label)
		if need.InSharedCache {
			node.Path = need.MachO.Library.Path
			continue
		}
		node.Path = b.mount.Show(need.Provider.Path)
		if need.Provider.Parent == o && !b.expanded[need.Provider] {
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
