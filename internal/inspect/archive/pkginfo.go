package archive

// A package for apk or pacman is a tarball whose names that start with a dot
// are the package manager's own. .PKGINFO has lines of KEY = VALUE.

import (
	"fmt"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

const pkgInfoFile = ".PKGINFO"

func hasPkgInfo(tree *vfs.Tree) bool {
	node := tree.Get(pkgInfoFile)
	return node != nil && node.Content != nil
}

func (u *unpacker) readPkgInfo(tree *vfs.Tree) (*Archive, error) {
	data, err := u.readDocument(tree.Get(pkgInfoFile).Content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pkgInfoFile, err)
	}
	fields := map[string][]string{}
	for line := range strings.Lines(string(data)) {
		if key, value, ok := strings.Cut(strings.TrimRight(line, "\r\n"), " = "); ok {
			fields[key] = append(fields[key], value)
		}
	}
	if len(fields["pkgname"]) != 1 || len(fields["pkgver"]) != 1 {
		return nil, fmt.Errorf("%s does not give one pkgname and one pkgver", pkgInfoFile)
	}
	archive := &Archive{Kind: ArchLinux, Tree: tree, Package: pkgmeta.Package{
		Name: fields["pkgname"][0], Version: fields["pkgver"][0], Arch: strings.Join(fields["arch"], " "),
		Provides: fields["provides"], Conflicts: fields["conflict"], Replaces: fields["replaces"],
	}}
	if fields["datahash"] != nil {
		archive.Kind = APK
	}
	for _, relation := range fields["depend"] {
		if name, isConflict := strings.CutPrefix(relation, "!"); isConflict {
			archive.Package.Conflicts = append(archive.Package.Conflicts, name)
		} else {
			archive.Package.Depends = append(archive.Package.Depends, relation)
		}
	}
	// pacman runs ldconfig after every transaction. musl has no cache.
	archive.Package.RunsLdconfig = archive.Kind == ArchLinux
	for _, entry := range vfs.NewRoot(tree).ReadDir("/") {
		if strings.HasPrefix(entry.Name(), ".") {
			tree.Remove(entry.Name())
		}
	}
	return archive, nil
}
