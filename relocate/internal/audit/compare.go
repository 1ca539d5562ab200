package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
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

func (c comparison) compareMode() {
	old, now := c.old.Mode, c.new.Mode
	if !source.IsOpenToAll(now) && old == now {
		c.raise(restricted, c.new.path)
	}
	if old == now {
		return
	}
	change := c.change(plan.ChangedMode, fmt.Sprintf("%04o", vfs.UnixMode(old)), fmt.Sprintf("%04o", vfs.UnixMode(now)))
	gained := now &^ old
	lostSticky := old&^now&fs.ModeSticky != 0
	isAskedFor := strings.Contains(c.bundle.Reason(c.old.Path, plan.ChangedMode), source.AskedFor)
	switch {
	case isAskedFor:
		c.list(change, "")
	case c.new.IsSetID() && gained != 0:
		c.list(change, "no reason is known")
		c.raise(opened, c.new.path)
	case gained&0o066 != 0 || gained&vfs.SpecialBits != 0 || lostSticky:
		c.listHarmful(change)
		c.raise(widened, c.new.path)
	default:
		c.list(change, "programs and directories get 0755, and other files 0644")
	}
}

// account is a user or a group. A nameless one has only its number.
type account struct {
	name string
	id   int
}

func (a account) String() string { return cmp.Or(a.name, strconv.Itoa(a.id)) }

func (c comparison) compareOwner() {
	oldUser, oldGroup := account{source.UserName(c.old.UID), c.old.UID}, account{source.GroupName(c.old.GID), c.old.GID}
	newUser, newGroup := account{c.new.Owner, c.new.UID}, account{c.new.Group, c.new.GID}
	defaultUID, defaultGID := c.defaultOwner()
	if newUser == (account{}) {
		newUser = account{source.UserName(defaultUID), defaultUID}
	}
	if newGroup == (account{}) {
		newGroup = account{source.GroupName(defaultGID), defaultGID}
	}
	userChanged, groupChanged := oldUser.String() != newUser.String(), oldGroup.String() != newGroup.String()
	if userChanged || groupChanged {
		c.list(c.change(plan.ChangedOwner, oldUser.String()+":"+oldGroup.String(), newUser.String()+":"+newGroup.String()),
			"it belonged to the account that staged it")
	}
	if c.new.UID != 0 || c.new.GID != 0 {
		c.raise(keptOwner, c.new.path)
	}
	if !c.new.IsSetID() {
		return
	}
	// An owner that the manifest names is meant.
	gainsUser := c.new.Mode&fs.ModeSetuid != 0 && c.new.Owner == "" && c.new.UID == 0
	gainsGroup := c.new.Mode&fs.ModeSetgid != 0 && c.new.Group == "" && c.new.GID == 0
	switch wasSetID := c.old.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0; {
	case wasSetID && (gainsUser && userChanged || gainsGroup && groupChanged):
		c.raise(reassigned, c.new.path)
	case !wasSetID && (gainsUser || gainsGroup):
		c.raise(madeRoot, c.new.path)
	}
}

// defaultOwner returns who gets a node that names nobody: root in archives and
// packages, and whoever writes it in a directory.
func (c comparison) defaultOwner() (uid, gid int) {
	if slices.ContainsFunc(c.bundle.Request.Formats, func(f manifest.Format) bool { return f != manifest.Dir }) {
		return 0, 0
	}
	return c.euid, c.egid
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
		c.listHarmful(change)
		return nil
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

// A linkage holds the parts of a binary that say where its libraries are.
type linkage map[plan.ChangeKind][]string

func linkageOf(b *plan.Binary) linkage {
	if b.ELF != nil {
		return elfLinkage(b.ELF.File)
	}
	return machoLinkage(b.MachO.File)
}

func readLinkage(content *vfs.Content, isELF bool) (_ linkage, err error) {
	file, err := content.Open()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if isELF {
		parsed, err := elffile.Read(file, content.Size)
		if err != nil {
			return nil, err
		}
		return elfLinkage(parsed), nil
	}
	parsed, err := machofile.Read(file, content.Size)
	if err != nil {
		return nil, err
	}
	return machoLinkage(parsed), nil
}

func elfLinkage(file *elffile.File) linkage {
	return linkage{
		plan.ChangedSearchPath: file.SearchPath(), plan.ChangedNeeded: file.Needed,
		plan.ChangedSoname: {file.Soname}, plan.ChangedInterpreter: {file.Interp},
	}
}

func machoLinkage(file *machofile.File) linkage {
	var rpaths, dylibs, ids []string
	for _, slice := range file.Slices {
		rpaths, ids = lists.AppendNew(rpaths, slice.RPaths...), lists.AppendNew(ids, slice.ID.Path)
		for _, dylib := range slice.Dylibs {
			dylibs = lists.AppendNew(dylibs, dylib.Path)
		}
	}
	return linkage{plan.ChangedSearchPath: rpaths, plan.ChangedNeeded: dylibs, plan.ChangedSoname: ids}
}
