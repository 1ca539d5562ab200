// Package layout is the pass that gives every binary its place in the tree, and
// every name that a binary needs a file or link.
package layout

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/relocate/internal/source"
)

type placer struct {
	request *plan.Request
	tree    *plan.Tree
	// links maps the links of the kept trees to the files that they lead to.
	links map[string]string
	// programDirs maps source directories to where their programs go, if not to bin.
	programDirs   map[string]string
	placed, moved map[*plan.Binary]bool
	// beside holds the libraries that stay with the programs of their directory.
	beside map[*plan.Binary]bool
	// plain maps a variant for newer processors to its library.
	plain    map[*plan.Binary]*plan.Binary
	neededAs map[*plan.Binary][]string
	explain  func(source string, kind plan.ChangeKind, reason string)
}

// Prefix lays the bundle out as a Unix prefix: programs in bin, libraries in the
// private directory, and plugins where their openers look for them.
func Prefix(_ context.Context, build *source.Build, bundle *plan.Bundle) error {
	tree := bundle.Tree
	links, err := checkLinks(tree)
	if err != nil {
		return err
	}
	for _, b := range bundle.Dropped {
		if bundle.Reason(b.Source, plan.LeftOut) == "" {
			bundle.Explain(b.Source, plan.LeftOut, "it is a plugin that would not load")
		}
		if b.Kept {
			tree.Remove(b.Path)
		}
	}
	for link, target := range links {
		if tree.Get(target) == nil {
			bundle.Explain(tree.File(link).Source, plan.LeftOut, "its file is left out")
			tree.Remove(link)
		}
	}
	p := &placer{
		request: bundle.Request, tree: tree, links: links, programDirs: programDirs(bundle),
		placed: map[*plan.Binary]bool{}, moved: map[*plan.Binary]bool{},
		plain: plainBuilds(bundle.Binaries), neededAs: map[*plan.Binary][]string{}, explain: bundle.Explain,
	}
	p.beside = p.besideOpeners(bundle.Binaries)
	for _, b := range bundle.Binaries {
		for _, n := range b.Needs {
			p.neededAs[n.Provider] = lists.AppendNew(p.neededAs[n.Provider], n.Name)
		}
	}
	for _, b := range bundle.Binaries {
		if err := p.place(b); err != nil {
			return err
		}
	}
	for _, b := range bundle.Binaries {
		if err := p.addLinks(b); err != nil {
			return err
		}
	}
	for _, b := range bundle.Placed() {
		if err := p.addSonameLink(build, b); err != nil {
			return err
		}
		tree.Describe(b)
	}
	giveLinksRoles(bundle, p.neededAs)
	return nil
}

// checkLinks refuses links that would not work once the tree has moved, and
// returns where the others lead. Those that the manifest lists are meant.
func checkLinks(tree *plan.Tree) (map[string]string, error) {
	// One level down, a link that climbs out of the tree leads nowhere.
	root := vfs.NewRoot(&vfs.Overlay{Lower: vfs.NewTree(), Upper: tree.Tree, At: "/.tree"})
	links := map[string]string{}
	var bad []string
	for file, node := range tree.Files() {
		if !node.IsLink() || node.Listed {
			continue
		}
		target, inside := vfs.Within("/.tree", root.Real("/.tree/"+file.Path))
		if !inside {
			bad = append(bad, fmt.Sprintf("%s: the link to %s leads out of the tree, or nowhere", file.Source, node.Link))
		}
		links[file.Path] = target
	}
	if len(bad) > 0 {
		return nil, fmt.Errorf("%s; fix each such link, or leave it out with --exclude", strings.Join(bad, "\n"))
	}
	return links, nil
}

func openers(b *plan.Binary) []*plan.Binary {
	if b.Plugin == nil {
		return nil
	}
	return b.Plugin.Openers
}

// programDirs finds the programs whose plugins would otherwise lie in bin or at
// the top of the prefix. Each moves below the private directory, far enough for
// all of its plugins, and takes along the programs that lay beside it.
func programDirs(bundle *plan.Bundle) map[string]string {
	dirs := map[string]string{}
	for _, b := range bundle.Binaries {
		if from := path.Dir(b.Source); b.Private && !b.Kept && b.Dir == "" {
			dirs[from] = cmp.Or(dirs[from], bundle.Request.PrivateDir())
		}
		for _, opener := range openers(b) {
			offset, near := b.Plugin.OffsetFrom(opener)
			if !near || !opener.IsProgram() || opener.Kept || isUsualFromBin(offset) {
				continue
			}
			from := path.Dir(opener.Source)
			parts := strings.Split(from, "/")
			climbed := parts[len(parts)-strings.Count(offset, "../"):]
			if dir := path.Join(bundle.Request.PrivateDir(), path.Join(climbed...)); len(dir) > len(dirs[from]) {
				dirs[from] = dir
			}
		}
	}
	return dirs
}

// isUsualFromBin reports whether an offset is like ../lib/app/module.so.
func isUsualFromBin(offset string) bool {
	parts := strings.Split(offset, "/")
	return len(parts) > 3 && parts[0] == ".." && (rules.IsPublicDir(parts[1]) || parts[1] == "libexec" || parts[1] == "share")
}

func (p *placer) place(b *plan.Binary) error {
	if p.placed[b] {
		return nil
	}
	p.placed[b] = true
	dir, err := p.dirFor(b)
	if err != nil || dir == "" {
		return err
	}
	old := b.Path
	b.Path = p.tree.Destination(path.Join(dir, p.fileName(b, dir)))
	p.moved[b] = true
	node := source.FileNode(b.Entry)
	switch {
	case b.Kept:
		node = p.tree.Get(old)
		p.tree.Remove(old)
		b.Aliases = p.takeLinks(old, b)
	case !source.IsOpenToAll(node.Mode) || node.Mode&vfs.SpecialBits != 0: // its mode is meant
	case b.IsProgram():
		node.Mode = 0o755
	case b.ELF != nil && b.ELF.Interp == "":
		node.Mode = 0o644
	}
	if !b.Kept && !source.IsOpenToAll(b.Entry.Info.Mode()) {
		p.explain(b.Source, plan.ChangedMode, source.EvenedOut)
	}
	if err := p.tree.Add(b.Path, node, b.Source); err != nil {
		return err
	}
	linkDir := path.Dir(b.Path)
	if b.IsProgram() && !b.Helper {
		linkDir = "bin"
		b.Aliases = append(b.Aliases, path.Base(b.Path))
	}
	for _, alias := range b.Aliases {
		if err := p.tree.AddLink(p.tree.Destination(path.Join(linkDir, alias)), b); err != nil {
			return err
		}
	}
	return nil
}

// expectedBy returns where a placed opener would look for a plugin, or "".
func expectedBy(opener, plugin *plan.Binary) string {
	offset, near := plugin.Plugin.OffsetFrom(opener)
	if expected := path.Join(path.Dir(opener.Path), offset); near && opener.Path != "" && !strings.HasPrefix(expected, "..") {
		return expected
	}
	return ""
}

// dirFor returns the directory that a binary moves to, or "" if it stays.
func (p *placer) dirFor(b *plan.Binary) (string, error) {
	if b.Fallback {
		return p.request.FallbackDir(cmp.Or(b.Soname(), path.Base(b.Source))), nil
	}
	if b.Dir != "" {
		return b.Dir, nil
	}
	for _, opener := range openers(b) {
		if err := p.place(opener); err != nil {
			return "", err
		}
		switch expected := expectedBy(opener, b); {
		case expected == "":
		case b.Kept && !p.moved[opener]:
			return "", nil
		default:
			return path.Dir(expected), nil
		}
	}
	switch {
	case p.plain[b] != nil:
		return p.dirOfVariant(b, p.plain[b])
	case p.beside[b]:
		return p.programDirs[path.Dir(b.Source)], nil
	case b.Kept && (!p.request.PrivateLibs || !b.IsPublic()):
		return "", nil
	case b.IsProgram():
		return cmp.Or(p.programDirs[path.Dir(b.Source)], "bin"), nil
	}
	return p.request.PrivateDir(), nil
}

// takeLinks removes the links beside a kept file that moves, and returns their
// names. Links from elsewhere are pointed at its new place.
func (p *placer) takeLinks(old string, b *plan.Binary) (names []string) {
	for link, target := range p.links {
		switch {
		case target != old:
		case path.Dir(link) == path.Dir(old):
			p.tree.Remove(link)
			names = append(names, path.Base(link))
		default:
			p.tree.Get(link).Link = vfs.Relative(path.Dir(link), b.Path)
		}
	}
	slices.Sort(names)
	return names
}

// addLinks makes a plugin reachable for its other openers, and a binary's
// libraries by the names that it needs.
func (p *placer) addLinks(b *plan.Binary) error {
	for _, opener := range openers(b) {
		// Outside lib, a link would only clutter the prefix.
		if expected := expectedBy(opener, b); strings.HasPrefix(expected, "lib") && strings.Contains(expected, "/") {
			if err := p.tree.AddLink(p.tree.Destination(expected), b); err != nil {
				return err
			}
		}
	}
	for _, n := range b.Needs {
		if n.Provider == nil || n.Provider.CameInApp() || b.ELF != nil && p.hasLinkFor(n) {
			continue
		}
		if err := p.tree.AddLink(path.Join(n.Dir(), n.Name), n.Provider); err != nil {
			return err
		}
	}
	return nil
}

// hasLinkFor reports whether a kept tree has a link of the needed name already.
func (p *placer) hasLinkFor(n *plan.Need) bool {
	if !n.Provider.Kept {
		return false
	}
	for link, target := range p.links {
		if target == n.Provider.Path && path.Base(link) == n.Name {
			return true
		}
	}
	return false
}
