package relocate

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// layOut gives every binary its place, and every needed name a file.
func layOut(j *job, inputs *collection, c *closure) (*layout, error) {
	tree := inputs.files
	links, err := checkLinks(tree)
	if err != nil {
		return nil, err
	}
	for _, b := range c.dropped {
		if b.kept {
			tree.Remove(b.dest)
		}
	}
	for link, target := range links {
		if tree.Get(target) == nil {
			tree.Remove(link) // its file was left out
		}
	}
	p := &placer{job: j, tree: tree, links: links, programDirs: programDirs(j, c), placed: map[*binary]bool{}, moved: map[*binary]bool{}}
	for _, b := range c.binaries {
		if err := p.place(b); err != nil {
			return nil, err
		}
	}
	for _, b := range c.binaries {
		for _, anchor := range b.anchors() {
			// Outside lib, a link would only litter the prefix.
			if expected := p.expectedBy(anchor, b); strings.HasPrefix(expected, "lib") && strings.Contains(expected, "/") {
				if err := tree.link(tree.landing(expected), b); err != nil {
					return nil, err
				}
			}
		}
		for _, n := range b.needs {
			if n.provider == nil || b.object != nil && p.isReachable(n) {
				continue
			}
			if err := tree.link(path.Join(n.home(), n.name), n.provider); err != nil {
				return nil, err
			}
		}
	}
	return tree, nil
}

// A placer puts binaries into the tree.
type placer struct {
	*job
	tree  *layout
	links map[string]string // of the kept trees, with where they lead
	// programDirs holds the directories of programs that cannot lie in bin.
	programDirs   map[string]string
	placed, moved map[*binary]bool
}

// programDirs finds the programs whose plugins would otherwise litter bin or the
// prefix. Each moves below the private directory, far enough for all of them, and
// takes along the programs that lay beside it. The result is by source directory.
func programDirs(j *job, c *closure) map[string]string {
	dirs := map[string]string{}
	for _, b := range c.binaries {
		for _, anchor := range b.anchors() {
			offset, ok := b.plugin.offsetFrom(anchor)
			if !ok || !anchor.isProgram() || anchor.kept || standardOffset.MatchString(offset) {
				continue
			}
			from := path.Dir(anchor.source.Path)
			parts := strings.Split(from, "/")
			if dir := path.Join(j.privateDir(), path.Join(parts[len(parts)-strings.Count(offset, "../"):]...)); len(dir) > len(dirs[from]) {
				dirs[from] = dir
			}
		}
	}
	return dirs
}

func (b *binary) anchors() []*binary {
	if b.plugin == nil {
		return nil
	}
	return b.plugin.anchors
}

var standardOffset = regexp.MustCompile(`^\.\./(lib|lib64|libexec|share)/[^/]+/`)

// offsetFrom returns the path from an anchor's directory to the plugin. A plugin
// that lies far off is not found by its position.
func (p *plugin) offsetFrom(anchor *binary) (string, bool) {
	const farthestUp = 2
	dir := path.Dir(anchor.source.Path)
	offset := vfs.Relative(dir, p.path)
	ups := strings.Count(offset, "../")
	return offset, ups <= farthestUp && ups < strings.Count(dir, "/")
}

var publicDir = regexp.MustCompile(`^lib(64|/[^/]+-linux-[^/]+)?$`)

// isPublic reports whether other software may link to a binary where it lies.
func (b *binary) isPublic() bool {
	return b.kept && !b.isProgram() && b.soname() != "" && publicDir.MatchString(path.Dir(b.dest))
}

func (p *placer) place(b *binary) error {
	if p.placed[b] {
		return nil
	}
	p.placed[b] = true
	dir, err := p.dirFor(b)
	if err != nil || dir == "" {
		return err
	}
	node, old := fileNode(b.source), b.dest
	switch {
	case b.kept:
		node = p.tree.Get(old)
	case b.isProgram():
		node.Mode |= 0o755
	case b.object != nil && b.object.Interp == "":
		node.Mode = 0o644
	}
	b.dest, p.moved[b] = p.tree.landing(path.Join(dir, path.Base(cmp.Or(old, b.source.Path)))), true
	if b.kept {
		p.tree.Remove(old)
		b.aliases = p.takeLinks(old, b)
	}
	err = p.tree.put(b.dest, node, b.source.Path)
	linkDir := path.Dir(b.dest)
	if b.isProgram() {
		linkDir, b.aliases = "bin", append(b.aliases, path.Base(b.dest))
	}
	for _, alias := range b.aliases {
		err = cmp.Or(err, p.tree.link(p.tree.landing(path.Join(linkDir, alias)), b))
	}
	return err
}

// expectedBy returns where a placed anchor would look for a plugin, or "".
func (p *placer) expectedBy(anchor, b *binary) string {
	offset, ok := b.plugin.offsetFrom(anchor)
	if expected := path.Join(path.Dir(anchor.dest), offset); ok && anchor.dest != "" && !strings.HasPrefix(expected, "..") {
		return expected
	}
	return ""
}

// dirFor returns the directory that a binary moves to, or "" if it stays.
func (p *placer) dirFor(b *binary) (string, error) {
	for _, anchor := range b.anchors() {
		if err := p.place(anchor); err != nil {
			return "", err
		}
		switch expected := p.expectedBy(anchor, b); {
		case expected == "":
		case b.kept && !p.moved[anchor]:
			return "", nil
		default:
			return path.Dir(expected), nil
		}
	}
	switch {
	case b.kept && (!p.PrivateLibs || !b.isPublic()):
		return "", nil
	case b.isProgram():
		return cmp.Or(p.programDirs[path.Dir(b.source.Path)], "bin"), nil
	}
	return p.privateDir(), nil
}

// takeLinks removes the links beside a kept file that moves, and returns their
// names. Links from elsewhere are pointed at its new place.
func (p *placer) takeLinks(old string, b *binary) (names []string) {
	for link, target := range p.links {
		switch {
		case target != old:
		case path.Dir(link) == path.Dir(old):
			p.tree.Remove(link)
			names = append(names, path.Base(link))
		default:
			p.tree.Get(link).Link = vfs.Relative(path.Dir(link), b.dest)
		}
	}
	slices.Sort(names)
	return names
}

// isReachable reports whether a kept tree has a link of the needed name already.
func (p *placer) isReachable(n *need) bool {
	if !n.provider.kept {
		return false
	}
	for link, target := range p.links {
		if target == n.provider.dest && path.Base(link) == n.name {
			return true
		}
	}
	return false
}
