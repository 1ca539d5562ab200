package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strconv"
)

// IsSetID reports whether the node is a file that runs as its owner or group.
func (n *Node) IsSetID() bool { return n.Mode.IsRegular() && n.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 }

// Accounts returns the node's owner and group, each by name if it has one, else
// by number. Either is "" if the node does not say.
func (n *Node) Accounts() (owner, group string) {
	nameOrNumber := func(name string, id int) string {
		if name == "" && id != 0 {
			return strconv.Itoa(id)
		}
		return name
	}
	return nameOrNumber(n.Owner, n.UID), nameOrNumber(n.Group, n.GID)
}

// Attributes is what this process can give a new file of what its node asks for.
type Attributes struct {
	// OwnerErr and CapabilitiesErr say why those cannot be given, if they cannot.
	OwnerErr, CapabilitiesErr error

	hasOwner     bool
	uid, gid     int // -1 leaves one as it is
	capabilities []byte
}

// HostAttributes looks up a node's accounts on this machine. It refuses a setuid
// or setgid file that would belong to someone else.
func (n *Node) HostAttributes() (Attributes, error) {
	var a Attributes
	a.uid, a.gid, a.OwnerErr = hostIDs(n.Accounts())
	a.hasOwner = a.uid != -1 || a.gid != -1
	if n.Capabilities != "" {
		a.capabilities, a.CapabilitiesErr = EncodeCapabilities(n.Capabilities)
		if os.Geteuid() != 0 {
			a.capabilities, a.CapabilitiesErr = nil, errors.New("only root can set capabilities")
		}
	}
	if a.OwnerErr != nil && n.IsSetID() {
		return a, fmt.Errorf("it is setuid or setgid, so it has to keep its owner and group, but %w", a.OwnerErr)
	}
	return a, nil
}

func hostIDs(owner, group string) (uid, gid int, err error) {
	uid, gid = -1, -1
	if owner != "" {
		if found, err := user.Lookup(owner); err == nil {
			owner = found.Uid
		}
		if uid, err = strconv.Atoi(owner); err != nil {
			return -1, -1, fmt.Errorf("%s is no user of this host; create the account first", owner)
		}
	}
	if group != "" {
		if found, err := user.LookupGroup(group); err == nil {
			group = found.Gid
		}
		if gid, err = strconv.Atoi(group); err != nil {
			return -1, -1, fmt.Errorf("%s is no group of this host; create it first", group)
		}
	}
	if os.Geteuid() == 0 || uid == -1 && gid == -1 {
		return uid, gid, nil
	}
	groups, _ := os.Getgroups()
	if !slices.Contains([]int{-1, os.Geteuid()}, uid) || !slices.Contains(append(groups, -1, os.Getegid()), gid) {
		return -1, -1, errors.New("only root can give a file to another user or group")
	}
	return uid, gid, nil
}

// Apply sets the owner, mode and capabilities of a new file in
// root. The owner comes first, as changing it clears the other two.
func (a Attributes) Apply(root *os.Root, name string, mode fs.FileMode) error {
	if a.hasOwner {
		if err := root.Lchown(name, a.uid, a.gid); err != nil {
			return err
		}
	}
	if mode&fs.ModeSymlink != 0 {
		return nil
	}
	if err := root.Chmod(name, mode); err != nil || a.capabilities == nil {
		return err
	}
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := writeCapabilities(file, a.capabilities); err != nil {
		return fmt.Errorf("cannot set the capabilities %s: %w", DecodeCapabilities(a.capabilities), err)
	}
	return nil
}
