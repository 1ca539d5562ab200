package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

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

// unshippedAttributes lists those of a file's extended attributes that its owner may have meant.
func unshippedAttributes(file string) []string {
	var list [1024]byte
	size, err := unix.Llistxattr(file, list[:])
	if errors.Is(err, unix.ERANGE) {
		return []string{"many"}
	} else if err != nil {
		return nil
	}
	return lists.Filter(strings.Split(string(list[:size]), "\x00"), func(name string) bool {
		// Capabilities are shipped, and the others are the system's own labels.
		return name != "" && !strings.HasPrefix(name, "security.") && !strings.HasPrefix(name, "com.apple.")
	})
}

func (c comparison) compareAttributes() {
	names := unshippedAttributes(c.old.Path)
	if len(names) == 0 {
		return
	}
	slices.Sort(names)
	c.list(c.change(plan.ChangedAttributes, strings.Join(names, ","), ""), "extended attributes are not shipped")
	// With an access control list, a mode's group bits are the most that the list grants to anyone.
	if slices.Contains(names, "system.posix_acl_access") && (!source.IsOpenToAll(c.new.Mode) || c.new.Mode&0o020 != 0) {
		c.raise(lostACL, c.new.path)
	}
}
