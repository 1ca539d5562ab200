package deptree

import (
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/machofile"
)

// loadMachO returns a tree for each slice that no earlier one loads, programs first.
func loadMachO(inventory *subject.Inventory, on *target.Target) (roots []*Node, _ error) {
	view := on.MacView()
	if view == nil || len(inventory.MachO) == 0 {
		return nil, nil
	}
	mount, err := inventory.Mount(view, view.FS, nil, "")
	if err != nil {
		return nil, err
	}
	system := on.Dyld(mount.System.Root, &inventory.MachOStore)
	loaded := map[*dyld.Image]bool{}
	for _, wantPrograms := range []bool{true, false} {
		for _, member := range inventory.MachO {
			for _, image := range member.Loadable() {
				if loaded[image] || wantPrograms != (image.Kind == machofile.Program) {
					continue
				}
				p, err := system.Load(mount.Path(member.Name), image)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", mount.Locate(member.Name), err)
				}
				label := mount.Label(member.Name)
				roots = append(roots, &Node{Name: label, Path: label, Via: string(image.Arch), Needs: dylibsOf(mount, p.Main(), map[*dyld.Loaded]bool{})})
				for _, l := range p.Images {
					loaded[l.Image] = true
				}
			}
		}
	}
	return roots, nil
}

func dylibsOf(mount *subject.Mount, l *dyld.Loaded, expanded map[*dyld.Loaded]bool) (nodes []*Node) {
	expanded[l] = true
	for _, need := range l.Needs {
		node := &Node{Name: need.Path, Optional: need.Weak, Via: string(need.Search.Via)}
		places := need.Search.Describe(l, func(l *dyld.Loaded) string { return path.Base(l.Path) })
		switch nodes = append(nodes, node); {
		case need.Library != nil:
			node.Path, node.Via = need.Library.Path, map[bool]string{true: "assumed", false: "SDK"}[need.Library.Assumed]
		case need.Provider == nil:
			node.Via, node.Searched = "", slices.Clip(places)
		default:
			if node.Path = mount.Show(need.Provider.Real); need.Search.Via == dyld.ViaRPath {
				node.Via = places[len(need.Search.Steps)-1]
			}
			if need.Provider.Parent == l && !expanded[need.Provider] {
				node.Needs = dylibsOf(mount, need.Provider, expanded)
			}
		}
	}
	return nodes
}
