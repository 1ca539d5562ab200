package source

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path"
	"slices"
	"strconv"
	"syscall"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
)

// Norm is the mode and the owners that the files of a tree have where nobody has
// chosen others. Those come from the builder's umask and account, so they are
// evened out. Whatever differs from the norm is meant, and is kept.
type Norm struct {
	dirMode    fs.FileMode // what mkdir gave; a file's mode follows from it
	uids, gids []int
}

const (
	usualDir  fs.FileMode = 0o755
	usualFile fs.FileMode = 0o644
)

// The reasons for a change of mode or owner.
const (
	EvenedOut = "the files around it have that mode too, so it came from a umask"
	AskedFor  = "its entry under contents asks for it"
)

func newNorm(dir string) (Norm, fs.FileMode) {
	n := Norm{uids: []int{0, os.Geteuid()}, gids: []int{0, os.Getegid()}}
	info, err := os.Stat(dir)
	if err != nil {
		return n, usualDir
	}
	uid, gid := OwnerOf(info)
	n.uids, n.gids = append(n.uids, uid), append(n.gids, gid)
	return n, info.Mode() &^ fs.ModeDir
}

// NormOfTree goes by the directories at the top of a tree, such as bin and share.
// A permission that any of them has is part of the norm, so that a tree with many
// private files still keeps them private.
func NormOfTree(top string) Norm {
	n, topMode := newNorm(top)
	var uids, gids []int
	allSetgid := true
	entries, _ := os.ReadDir(top)
	for _, entry := range lists.Filter(entries, fs.DirEntry.IsDir) {
		if info, err := entry.Info(); err == nil && info.Mode()&fs.ModeSticky == 0 {
			n.dirMode |= info.Mode().Perm()
			allSetgid = allSetgid && info.Mode()&fs.ModeSetgid != 0
			uid, gid := OwnerOf(info)
			uids, gids = lists.AppendNew(uids, uid), lists.AppendNew(gids, gid)
		}
	}
	switch {
	case n.dirMode == 0:
		return NormOfDir(top)
	case allSetgid && topMode&fs.ModeSetgid != 0: // new directories inherit it
		n.dirMode |= fs.ModeSetgid
	}
	if len(uids) == 1 {
		n.uids = append(n.uids, uids[0])
	}
	if len(gids) == 1 {
		n.gids = append(n.gids, gids[0])
	}
	return n
}

// NormOfDir is the norm for single files that are taken out of a directory.
func NormOfDir(dir string) Norm {
	n, mode := newNorm(dir)
	n.dirMode = mode
	if mode&fs.ModeSticky != 0 || !IsOpenToAll(mode) && holdsOpenFile(dir) {
		n.dirMode = usualDir // /tmp, or a directory from mktemp
	}
	return n
}

func holdsOpenFile(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		info, err := entry.Info()
		return err == nil && entry.Type()&fs.ModeSymlink == 0 && IsOpenToAll(info.Mode())
	})
}

// IsOpenToAll reports whether every user may read a file or directory.
func IsOpenToAll(mode fs.FileMode) bool { return mode&0o044 == 0o044 }

// evenOut returns the mode that a file or directory is shipped with.
func (n Norm) evenOut(mode fs.FileMode) fs.FileMode {
	switch {
	case mode == fs.ModeDir|n.dirMode, mode == fs.ModeDir|n.dirMode.Perm(), mode == n.dirMode.Perm():
		return mode.Type() | usualDir
	case mode == n.dirMode.Perm()&^0o111:
		return usualFile
	}
	return mode
}

// Node returns the node that ships a file, directory or link.
func (n Norm) Node(entry vfs.Entry) (*vfs.Node, error) {
	mode := entry.Info.Mode()
	node := &vfs.Node{Mode: n.evenOut(mode)}
	switch {
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(entry.Path)
		if err != nil {
			return nil, err
		}
		node = vfs.NewLink(target)
	case mode.IsRegular():
		node.Content = vfs.HostContent(entry)
		node.Capabilities = Capabilities(entry.Path, mode)
	case !mode.IsDir():
		return nil, fmt.Errorf("%s: a FIFO, socket or device cannot be shipped; leave it out with --exclude", entry.Path)
	}
	// Root is spelled out for a file that takes on its owner's rights.
	uid, gid := OwnerOf(entry.Info)
	if !slices.Contains(n.uids, uid) || uid == 0 && node.IsSetID() {
		node.UID, node.Owner = uid, UserName(uid)
	}
	if !slices.Contains(n.gids, gid) || gid == 0 && node.IsSetID() {
		node.GID, node.Group = gid, GroupName(gid)
	}
	return node, nil
}

// FileNode returns the node for a regular file that is taken out of a build or a
// system. If everybody may read it, its mode says only whether it is executable.
func FileNode(entry vfs.Entry) *vfs.Node {
	node, _ := NormOfDir(path.Dir(entry.Path)).Node(entry)
	if IsOpenToAll(node.Mode) && node.Mode&vfs.SpecialBits == 0 {
		node.Mode = usualFile
		if entry.Info.Mode()&0o111 != 0 {
			node.Mode = usualDir
		}
		node.UID, node.Owner, node.GID, node.Group = 0, "", 0, ""
	}
	return node
}

// ReadNode is [FileNode] for what a walk has found, which may be a directory or link.
func ReadNode(file string, entry fs.DirEntry) (*vfs.Node, vfs.Entry, error) {
	info, err := entry.Info()
	found := vfs.Entry{Path: file, Info: info}
	switch {
	case err != nil:
		return nil, found, err
	case entry.Type().IsRegular():
		return FileNode(found), found, nil
	case entry.IsDir() && IsOpenToAll(info.Mode()):
		return vfs.NewDir(), found, nil
	}
	node, err := NormOfDir(path.Dir(file)).Node(found)
	return node, found, err
}

// Capabilities returns those of a file, as setcap spells them. They only matter
// for one that can be executed.
func Capabilities(file string, mode fs.FileMode) string {
	if !mode.IsRegular() || mode&0o111 == 0 {
		return ""
	}
	return vfs.ReadCapabilities(file)
}

// OwnerOf returns the user and group of a file of this machine.
func OwnerOf(info fs.FileInfo) (uid, gid int) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid), int(stat.Gid)
	}
	return 0, 0
}

var userNames, groupNames parallel.Memo[int, string]

// UserName returns the name of an account of this machine, or "".
func UserName(uid int) string {
	if uid == 0 {
		return "root"
	}
	name, _ := userNames.Get(uid, func() (string, error) {
		account, err := user.LookupId(strconv.Itoa(uid))
		if err != nil {
			return "", err
		}
		return account.Username, nil
	})
	return name
}

// GroupName returns the name of a group of this machine, or "".
func GroupName(gid int) string {
	if gid == 0 {
		return "root" // macOS calls it wheel
	}
	name, _ := groupNames.Get(gid, func() (string, error) {
		group, err := user.LookupGroupId(strconv.Itoa(gid))
		if err != nil {
			return "", err
		}
		return group.Name, nil
	})
	return name
}
