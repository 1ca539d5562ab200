package collect

import (
	"cmp"
	"context"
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
	if err := c.addContentsFor(ctx, "", r.Contents); err != nil {
		return err
	}
	for format, overrides := range r.Overrides.All() {
		if err := c.addContentsFor(ctx, format, overrides.Contents); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) addContentsFor(ctx context.Context, format manifest.Format, contents []manifest.Content) error {
	for _, content := range contents {
		content.Packager = cmp.Or(format, content.Packager)
		if !path.IsAbs(content.Dst) {
			content.Dst = c.request.Prefix + "/" + content.Dst
		}
		if err := c.addContent(ctx, content); err != nil {
			return err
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
	if isGlob && c.build.Exclude.Skips(path.Dir(given), given) {
		return nil
	}
	// Such a glob lists a directory's files itself, and does not follow a link to it.
	isListedByGlob := isGlob && found.Info.IsDir() && strings.Contains(content.Src, "**")
	if isListedByGlob {
		found.Path = given
		if found.Info, err = os.Lstat(given); err != nil {
			return err
		}
	}
	norm := source.NormOfDir(path.Dir(found.Path))
	node, err := norm.Node(found)
	if err != nil {
		return err
	}
	// A plain directory is implied by what it holds.
	if !isPlainDir(node) || len(c.build.Root.ReadDir(found.Path)) == 0 {
		err = c.addListed(content, at, node, found)
	}
	if err != nil || !found.Info.IsDir() || isListedByGlob {
		return err
	}
	return c.build.Walk(ctx, found.Path, func(file string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		inner := vfs.Entry{Path: file, Info: info}
		node, err := norm.Node(inner)
		if err != nil {
			return err
		}
		return c.addListed(content, at+"/"+vfs.Relative(found.Path, file), node, inner)
	})
}

// applyFileInfo gives a node the mode and owner that its entry asks for.
func (c *collector) applyFileInfo(content manifest.Content, node *vfs.Node, file string) {
	info := content.FileInfo
	if info.Owner != "" {
		node.Owner, node.UID = info.Owner, 0
	}
	if info.Group != "" {
		node.Group, node.GID = info.Group, 0
	}
	if info.Owner != "" || info.Group != "" {
		c.bundle.Explain(file, plan.ChangedOwner, source.AskedFor)
	}
	if info.Mode != 0 && (node.Content != nil || content.Type == manifest.TypeDir) {
		node.Mode = node.Mode.Type() | fs.FileMode(info.Mode)
		c.bundle.Explain(file, plan.ChangedMode, source.AskedFor)
	}
}

// addListed gives a node what its entry asks for, and adds it at an absolute path.
func (c *collector) addListed(content manifest.Content, at string, node *vfs.Node, found vfs.Entry) error {
	at = path.Clean(at)
	place, inside := vfs.Within(c.request.Prefix, at)
	if !inside || content.Packager != "" || place == "." {
		place = at
	}
	// An entry of the type dir has no source, but may stand for a directory of the inputs.
	if found.Info != nil {
		c.noteOriginal(found, place, node)
	} else if node.Mode.IsDir() && path.IsAbs(place) {
		found.Path = c.bundle.Outside.File(vfs.Name(place)).Source
	} else if node.Mode.IsDir() {
		found.Path = c.bundle.Tree.File(place).Source
	}
	c.applyFileInfo(content, node, found.Path)
	if strings.HasPrefix(string(content.Type), string(manifest.TypeConfig)) && node.Content != nil {
		node.Config = vfs.Config(content.Type)
	}
	switch packages := c.bundle.PackageFiles; {
	case content.Packager != "":
		packages[content.Packager] = cmp.Or(packages[content.Packager], plan.NewTree())
		return c.addOutside(packages[content.Packager], at, node, found)
	case path.IsAbs(place):
		return c.addOutside(c.bundle.Outside, at, node, found)
	case node.Content != nil:
		c.candidates = append(c.candidates, candidate{entry: found, given: found.Path, place: place, listed: true})
	case node.IsLink() && vfs.Contains(c.request.Prefix, path.Clean(node.Link)):
		node.Link = vfs.Relative(path.Dir(at), path.Clean(node.Link))
		c.bundle.Explain(found.Path, plan.ChangedLink, "it names a file of the bundle by an absolute path")
	}
	tree := c.bundle.Tree
	if !node.Mode.IsDir() && found.Info != nil && tree.File(place).Source == found.Path {
		tree.Remove(place) // the entry only gives a kept file its type or mode
	}
	return tree.Add(place, node, found.Path)
}
