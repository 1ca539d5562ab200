package relocate

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// An extra is one file, directory or link of the manifest's contents.
type extra struct {
	at     string // absolute, with the prefix
	node   *vfs.Node
	source vfs.Entry
}

// addContents puts into the tree what every format is to hold, and into each
// package's own list the rest.
func (c *collection) addContents(ctx context.Context) error {
	c.packageFiles = map[manifest.Format]*vfs.Tree{manifest.Deb: vfs.NewTree(), manifest.RPM: vfs.NewTree()}
	for _, list := range []struct {
		format   manifest.Format
		contents []manifest.Content
	}{{"", c.Contents}, {manifest.Deb, c.Overrides.Deb.Contents}, {manifest.RPM, c.Overrides.RPM.Contents}} {
		for _, content := range list.contents {
			extras, err := c.expandContent(ctx, content)
			for _, e := range extras {
				err = cmp.Or(err, c.addExtra(e, cmp.Or(list.format, content.Packager)))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *collection) addExtra(e extra, only manifest.Format) error {
	dest, inside := vfs.Within(c.Prefix, e.at)
	switch {
	case only != "":
		return c.addOutside(c.packageFiles[only], e.at, e.node, e.source)
	case !inside:
		return c.addOutside(c.outside, e.at, e.node, e.source)
	case e.node.Content != nil:
		c.candidates = append(c.candidates, candidate{source: e.source, given: e.source.Path, dest: dest, extra: true})
	case e.node.IsLink() && vfs.Contains(c.Prefix, path.Clean(e.node.Link)):
		e.node.Link = vfs.Relative(path.Dir(e.at), path.Clean(e.node.Link))
	}
	if earlier := c.files.Get(dest); earlier != nil && c.files.sources[dest] == e.source.Path {
		c.files.Remove(dest) // the entry only gives a kept file its type or mode
		c.dropCandidate(dest)
	}
	return c.files.put(dest, e.node, e.source.Path)
}

// dropCandidate forgets the first of two candidates for one place.
func (c *collection) dropCandidate(dest string) {
	for i, found := range c.candidates[:len(c.candidates)-1] {
		if found.dest == dest {
			c.candidates = append(c.candidates[:i], c.candidates[i+1:]...)
			return
		}
	}
}

func (c *collection) expandContent(ctx context.Context, content manifest.Content) (extras []extra, err error) {
	dst := content.Dst
	if !path.IsAbs(dst) {
		dst = c.Prefix + "/" + dst
	}
	add := func(at string, node *vfs.Node, source vfs.Entry) {
		info := content.FileInfo
		node.Owner, node.Group = info.Owner, info.Group
		if info.Mode != 0 && (node.Content != nil || content.Type == manifest.TypeDir) {
			node.Mode = node.Mode.Type() | fs.FileMode(info.Mode)
		}
		if strings.HasPrefix(string(content.Type), string(manifest.TypeConfig)) && node.Content != nil {
			node.Config = vfs.Config(content.Type)
		}
		extras = append(extras, extra{path.Clean(at), node, source})
	}
	if content.Type == manifest.TypeDir || content.Type == manifest.TypeSymlink {
		node := vfs.NewLink(content.Src)
		if content.Type == manifest.TypeDir {
			node = vfs.NewDir()
		}
		node.Listed = true
		add(dst, node, vfs.Entry{Path: "the contents entry " + content.Dst})
		return extras, nil
	}
	matches, err := c.glob(content.Src)
	if len(matches) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s: the pattern matches no file", c.Path(content.Src)))
	}
	base, _ := doublestar.SplitPattern(content.Src)
	for _, name := range matches {
		given, source, err := c.locate(name)
		at := dst
		switch isGlob := name != c.Path(content.Src); {
		case err != nil:
			return nil, err
		case isGlob && c.excluder.skips(path.Dir(given), given):
			continue
		case isGlob && source.Info.IsDir() && strings.Contains(content.Src, "**"):
			// The glob lists its files itself, and does not follow a link to it.
			if target, err := os.Readlink(given); err == nil {
				add(at+strings.TrimPrefix(name, c.Path(base)), vfs.NewLink(target), vfs.Entry{Path: given})
			}
			continue
		case isGlob:
			at += strings.TrimPrefix(name, c.Path(base))
		case strings.HasSuffix(dst, "/") && !source.Info.IsDir():
			at += path.Base(name)
		}
		switch {
		case source.Info.Mode().IsRegular():
			add(at, fileNode(source), source)
		case !source.Info.IsDir():
			return nil, fmt.Errorf("%s: not a regular file or a directory", name)
		default:
			err = c.walk(ctx, source.Path, func(file string, entry fs.DirEntry) error {
				node, inner, err := readNode(file, entry)
				if err == nil {
					add(at+"/"+vfs.Relative(source.Path, file), node, inner)
				}
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return extras, nil
}
