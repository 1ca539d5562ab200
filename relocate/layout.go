package relocate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bundle/bundle/internal/base/vfs"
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
		err = l.clash(dest, source, dest)
	}
	return err
}

func (l *layout) clash(earlier, source, dest string) error {
	return fmt.Errorf("%s and %s differ, and both want to be %s; make the build use only one, or --exclude one of them or the program that needs it",
		cmp.Or(l.sources[earlier], "a directory"), source, dest)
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
		return l.clash(real, b.source.Path, name)
	}
	return l.put(name, vfs.NewLink(vfs.Relative(path.Dir(name), b.dest)), b.source.Path)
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
