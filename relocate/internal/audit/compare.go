package audit

import (
	"cmp"
	"io/fs"
	"os"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/relocate/internal/source"
)

// A comparison is an original, and one of the nodes that it has become.
type comparison struct {
	*auditor
	old source.Original
	new shipped
}

func (c comparison) change(kind plan.ChangeKind, from, to string) plan.Change {
	return plan.Change{Path: c.new.path, Source: c.old.Path, Kind: kind, From: from, To: to}
}

func (c comparison) compare() error {
	if c.old.Place != c.new.path {
		from := cmp.Or(c.old.Place, vfs.Relative(c.build.Exclude.Base, c.old.Path))
		c.list(c.change(plan.Moved, from, c.new.path), "the layout puts it there")
	}
	switch {
	case c.old.Mode.Type() != c.new.Mode.Type():
		c.listHarmful(c.change(plan.ChangedType, typeName(c.old.Mode), typeName(c.new.Mode)))
		return nil
	case c.new.IsLink():
		c.compareOwner()
		return c.compareLink()
	}
	c.compareMode()
	c.compareOwner()
	c.compareAttributes()
	if c.new.Content == nil {
		return nil
	}
	if had := source.Capabilities(c.old.Path, c.old.Mode); had != c.new.Capabilities {
		c.listHarmful(c.change(plan.ChangedCapabilities, had, c.new.Capabilities))
	}
	if c.old.Inode != nil {
		first := cmp.Or(c.firstNames[*c.old.Inode], c.new.path)
		c.firstNames[*c.old.Inode] = first
		if first != c.new.path {
			c.list(c.change(plan.ChangedHardLink, first, ""), "each name is stored as a file of its own")
		}
	}
	return c.compareContent()
}

func typeName(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "directory"
	case mode.IsRegular():
		return "file"
	}
	return "link"
}

// compareLink checks that a link with a new text leads to the same file as before.
func (c comparison) compareLink() error {
	target, err := os.Readlink(c.old.Path)
	if err != nil || target == c.new.Link {
		return err
	}
	change := c.change(plan.ChangedLink, target, c.new.Link)
	before, after := c.build.Root.Real(c.old.Path), c.bundle.Tree.File(c.bundle.Tree.Real(c.new.path)).Source
	if before != "" && (before == after || c.build.AreCopies(before, after)) {
		c.list(change, "it leads to the same file, at its new place")
	} else {
		c.listHarmful(change)
	}
	return nil
}

func (c comparison) compareContent() error {
	content := c.new.Content
	// Where another input has the place, the two were found to be alike.
	if content.HostPath() == c.old.Path || content.HostPath() != "" && content.HostPath() == c.new.source {
		return nil
	}
	change, b := c.change(plan.ChangedContent, "", ""), c.binaries[c.new.path]
	if b == nil {
		return c.compareBytes(change)
	}
	c.list(change, "it is edited to load at its new place")
	old := linkageOf(b)
	now, err := readLinkage(content, b.ELF != nil)
	for kind, list := range now {
		if from, to := strings.Join(old[kind], ":"), strings.Join(list, ":"); from != to {
			c.list(c.change(kind, from, to), "it has to find its libraries at its new place")
		}
	}
	return err
}

// compareBytes lists a change, unless the file was only made anew as it was.
func (c comparison) compareBytes(change plan.Change) error {
	entry, err := c.build.Root.Resolve(c.old.Path)
	if err != nil {
		return err
	}
	same, err := plan.SameContent(&vfs.Node{Content: vfs.HostContent(entry)}, c.new.Node)
	if !same {
		c.listHarmful(change)
	}
	return err
}
