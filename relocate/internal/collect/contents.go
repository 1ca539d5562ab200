package collect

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
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// addContents puts into the tree what every format is to hold, and into each
// package's own list the rest.
func (c *collector) addContents(ctx context.Context) error {
	r := c.request
	for _, list := range []struct {
		format   manifest.Format
		contents []manifest.Content
	}{{"", r.Contents}, {manifest.Deb, r.Overrides.Deb.Contents}, {manifest.RPM, r.Overrides.RPM.Contents}} {
		for _, content := range list.contents {
			content.Packager = cmp.Or(list.format, content.Packager)
			if !path.IsAbs(content.Dst) {
				content.Dst = r.Prefix + "/" + content.Dst
			}
			if err := c.addContent(ctx, content); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *collector) addContent(ctx context.Context, content manifest.Content) error {
	if content.Type == manifest.TypeDir || content.Type == manifest.TypeSymlink {
		node := vfs.NewLink(content.Src)
		if content.Type == manifest.TypeDir {
			node = vfs.NewDir()
		}
		node.Listed = true
		return c.addListed(content, content.Dst, node, vfs.Entry{})
	}
	matches, err := c.expand(content.Src)
	if err != nil {
		return err
	}
	for _, name := range matches {
		if err := c.addMatch(ctx, content, name); err != nil {
			return err
		}
	}
	return nil
}

// addMatch adds a file or directory that an entry's src names or matches.
func (c *collector) addMatch(ctx context.Context, content manifest.Content, name string) error {
	given, found, err := c.build.Locate(name)
	if err != nil {
		return err
	}
	at, isGlob := content.Dst, name != c.request.Path(content.Src)
	if isGlob {
		base, _ := doublestar.SplitPattern(content.Src)
		at += strings.TrimPrefix(name, c.request.Path(base))
	} else if strings.HasSuffix(at, "/") && !found.Info.IsDir() {
		at += path.Base(name)
	}
	switch {
	case isGlob && c.build.Exclude.Skips(path.Dir(given), given):
		return nil
	case found.Info.Mode().IsRegular():
		return c.addListed(content, at, source.FileNode(found), found)
	case !found.Info.IsDir():
		return fmt.Errorf("%s: not a regular file or a directory", name)
	case isGlob && strings.Contains(content.Src, "**"):
		// The glob lists the directory's files itself, and does not follow a link to it.
		if target, err := os.Readlink(given); err == nil {
			return c.addListed(content, at, vfs.NewLink(target), vfs.Entry{Path: given})
		}
		return nil
	}
	return c.build.Walk(ctx, found.Path, func(file string, entry fs.DirEntry) error {
		node, inner, err := source.ReadNode(file, entry)
		if err != nil {
			return err
		}
		return c.addListed(content, at+"/"+vfs.Relative(found.Path, file), node, inner)
	})
}

// addListed gives a node what its entry asks for, and adds it at an absolute path.
func (c *collector) addListed(content manifest.Content, at string, node *vfs.Node, found vfs.Entry) error {
	info := content.FileInfo
	node.Owner, node.Group = info.Owner, info.Group
	if info.Mode != 0 && (node.Content != nil || content.Type == manifest.TypeDir) {
		node.Mode = node.Mode.Type() | fs.FileMode(info.Mode)
	}
	if strings.HasPrefix(string(content.Type), string(manifest.TypeConfig)) && node.Content != nil {
		node.Config = vfs.Config(content.Type)
	}
	at = path.Clean(at)
	place, inside := vfs.Within(c.request.Prefix, at)
	switch packages := c.bundle.PackageFiles; {
	case content.Packager != "":
		packages[content.Packager] = cmp.Or(packages[content.Packager], plan.NewTree())
		return c.addOutside(packages[content.Packager], at, node, found)
	case !inside:
		return c.addOutside(c.bundle.Outside, at, node, found)
	case node.Content != nil:
		c.candidates = append(c.candidates, candidate{entry: found, given: found.Path, place: place, listed: true})
	case node.IsLink() && vfs.Contains(c.request.Prefix, path.Clean(node.Link)):
		node.Link = vfs.Relative(path.Dir(at), path.Clean(node.Link))
	}
	tree := c.bundle.Tree
	if !node.Mode.IsDir() && found.Path != "" && tree.File(place).Source == found.Path {
		tree.Remove(place) // the entry only gives a kept file its type or mode
	}
	return tree.Add(place, node, found.Path)
}
