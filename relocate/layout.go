package relocate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bundle/bundle/internal/vfs"
)

// A layout is a tree that knows where each of its files came from.
type layout struct {
	*vfs.Tree
	sources map[string]string
}

func newLayout() *layout { return &layout{vfs.NewTree(), map[string]string{}} }

func checkName(name string) error {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New("its name holds a control character or is not UTF-8, which packages cannot list; rename it, or leave it out with --exclude")
	}
	return nil
}

// put adds a node. Two that want one place must be alike.
func (l *layout) put(dest string, node *vfs.Node, source string) error {
	if err := checkName(dest + node.Link); err != nil {
		return fmt.Errorf("%q: %w", source, err)
	}
	earlier := l.Get(dest)
	if earlier == nil || earlier.Mode.IsDir() && node.Mode.IsDir() {
		l.sources[dest] = source
		return l.Put(dest, node)
	}
	same, err := sameNode(earlier, node)
	if err == nil && !same {
		err = fmt.Errorf("%s and %s differ, and both want to be %s; leave one out with --exclude, or make the build use only one", cmp.Or(l.sources[dest], "a directory"), source, dest)
	}
	return err
}

func sameNode(a, b *vfs.Node) (bool, error) {
	if a.Content == nil || b.Content == nil || a.Size() != b.Size() {
		return a.IsLink() && b.IsLink() && a.Link == b.Link, nil
	}
	first, firstErr := a.Content.SHA256(context.Background())
	second, secondErr := b.Content.SHA256(context.Background())
	return first == second, cmp.Or(firstErr, secondErr)
}

// real follows the tree's links, and returns "" for a name that leads nowhere.
func (l *layout) real(name string) string {
	if node := l.Get(name); node != nil && !node.IsLink() {
		return name
	}
	if real := vfs.NewRoot(l.Tree).Real("/" + name); real != "" {
		return vfs.Name(real)
	}
	return ""
}

// landing returns where a new file would be created, behind the tree's links.
func (l *layout) landing(name string) string {
	dir := path.Dir(name)
	if real := l.real(dir); real != "" {
		return path.Join(real, path.Base(name))
	}
	return path.Join(l.landing(dir), path.Base(name))
}

// link makes name lead to a binary, unless it does already.
func (l *layout) link(name string, b *binary) error {
	if real := l.real(name); real == b.dest {
		return nil
	} else if real != "" && l.Get(real).Content != nil {
		if same, err := sameNode(l.Get(real), l.Get(b.dest)); same || err != nil {
			return err
		}
		return fmt.Errorf("%s and %s differ, and both want to be %s; leave one out with --exclude, or make the build use only one", l.sources[real], b.source.Path, name)
	}
	return l.put(name, vfs.NewLink(vfs.Relative(path.Dir(name), b.dest)), b.source.Path)
}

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

// checkLinks refuses links that would not work once the tree has moved, and
// returns where the others lead. Those that the manifest lists are meant.
func checkLinks(tree *layout) (map[string]string, error) {
	// One level down, a link that climbs out of the tree leads nowhere.
	root := vfs.NewRoot(&vfs.Overlay{Lower: vfs.NewTree(), Upper: tree.Tree, At: "/.tree"})
	links := map[string]string{}
	for name, node := range tree.All() {
		if !node.IsLink() || node.Listed {
			continue
		}
		target, inside := vfs.Within("/.tree", root.Real("/.tree/"+name))
		if !inside {
			return nil, fmt.Errorf("%s: the link to %s leads out of the tree, or nowhere; fix it, or leave it out with --exclude", tree.sources[name], node.Link)
		}
		links[name] = target
	}
	return links, nil
}

// A placer puts binaries into the tree.
type placer struct {
	*job
	tree  *layout
	links map[string]string // of the kept trees, with where they lead
	// programDirs holds the directories of programs that cannot lie in bin.
	programDirs   map[*binary]string
	placed, moved map[*binary]bool
}

// programDirs finds the programs whose plugins would otherwise litter bin or the
// prefix. Each moves below the private directory, far enough for all of them.
func programDirs(j *job, c *closure) map[*binary]string {
	dirs := map[*binary]string{}
	for _, b := range c.binaries {
		if b.plugin == nil || b.plugin.anchor == nil {
			continue
		}
		for _, anchor := range append([]*binary{b.plugin.anchor}, b.plugin.alsoBeside...) {
			offset, ok := b.plugin.offset()
			if !ok || !anchor.isProgram() || anchor.kept || standardOffset.MatchString(offset) {
				continue
			}
			parts := strings.Split(path.Dir(anchor.source.Path), "/")
			dir := path.Join(j.privateDir(), path.Join(parts[len(parts)-strings.Count(offset, "../"):]...))
			if len(dir) > len(dirs[anchor]) {
				dirs[anchor] = dir
			}
		}
	}
	return dirs
}

var standardOffset = regexp.MustCompile(`^\.\./(lib|lib64|libexec|share)/[^/]+/`)

// offset returns the path from the anchor's directory to the plugin. A plugin
// that lies far off is not found by its position.
func (p *plugin) offset() (string, bool) {
	const farthestUp = 2
	dir := path.Dir(p.anchor.source.Path)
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

// dirFor returns the directory that a binary moves to, or "" if it stays.
func (p *placer) dirFor(b *binary) (string, error) {
	if b.plugin != nil && b.plugin.anchor != nil {
		anchor := b.plugin.anchor
		if err := p.place(anchor); err != nil {
			return "", err
		}
		offset, ok := b.plugin.offset()
		dir := path.Join(path.Dir(anchor.dest), path.Dir(offset))
		if ok && !strings.HasPrefix(dir, "..") && (!b.kept || p.moved[anchor]) {
			return dir, nil
		}
	}
	switch {
	case b.kept && (!p.PrivateLibs || !b.isPublic()):
		return "", nil
	case b.isProgram():
		return cmp.Or(p.programDirs[b], "bin"), nil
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
