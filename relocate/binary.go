package relocate

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/binfmt"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/manifest"
)

// A binary is a program or library that is shipped at one place. A file that is
// shipped at two is two binaries, as each needs its own search path.
type binary struct {
	source vfs.Entry
	// One of object and macho is set.
	object *ldso.Object
	macho  *dyld.Object
	class  manifest.Class
	// dest is its place in the tree. Only a kept binary has one from the start.
	dest string
	kept bool
	// named is set if the user named this very file, and extra if contents lists it.
	named, extra bool
	// aliases are the names of links that are to lie beside it.
	aliases []string

	// The rest is filled in by resolve.
	resolved bool
	needs    []*need
	plugin   *plugin
	// oldDirs holds the directory of each entry of its search path at the origin.
	oldDirs []string
	// inheritsRPath is set if its dlopen calls searched another object's RPATH.
	inheritsRPath bool
	// unresolved lists lazily bound symbols that it lacked at the origin.
	unresolved []string
	process    *ldso.Process
	loaded     *ldso.Loaded
}

func (b *binary) isProgram() bool {
	if b.macho != nil {
		return b.macho.IsProgram()
	}
	return b.object.Kind != elffile.Library
}

func (b *binary) isDynamic() bool {
	if b.macho != nil {
		return b.macho.IsDynamic()
	}
	return b.object.IsDynamic()
}

// soname returns the name that others link to it by, if it has one.
func (b *binary) soname() string {
	switch {
	case b.macho == nil:
		return b.object.Soname
	case b.macho.Slices[0].ID.Path == "":
		return ""
	}
	return dyld.LeafName(b.macho.Slices[0].ID.Path)
}

// readBinary returns nil for a file that is no program or library of Linux or macOS.
func (j *job) readBinary(source vfs.Entry) (b *binary, err error) {
	format, err := binfmt.Sniff(j.root, source)
	switch b = (&binary{source: source, class: manifest.Own}); format {
	case binfmt.ELF:
		if b.object, err = j.store.Get(j.root, source); err == nil && b.object.Kind != elffile.Inert && arch.Of(&b.object.Header) != nil {
			if err = b.object.CheckComplete(); err == nil {
				return b, nil
			}
		}
	case binfmt.MachO:
		if b.macho, err = j.machoStore.Get(j.root, source); err == nil && (b.macho.IsDynamic() || b.macho.IsProgram()) {
			return b, nil
		}
	}
	if err != nil && !errors.Is(err, machofile.ErrFatArchive) {
		return nil, fmt.Errorf("%s: %w", source.Path, vfs.Cause(err))
	}
	return nil, nil
}

// A need is one library that a binary asks for.
type need struct {
	written string // as the binary spells it, which may be a path
	*library
	// opened is set if it is loaded by dlopen, and optional if it may be absent.
	opened, optional bool
}

// A library is the decision about one name, and the file that it led to.
type library struct {
	name   string
	class  manifest.Class
	reason string
	// source is the build's copy; its Info is nil if there is none.
	source   vfs.Entry
	object   *ldso.Object
	provider *binary // if it is shipped
	external *manifest.External
	// version is set if the file itself states it.
	version string
	// foundIn is where an installed tree is to go on finding a declared library.
	foundIn []string
}

// A plugin says how a binary is loaded by dlopen.
type plugin struct {
	path string // where it was found
	// anchors are the binaries that may look for it by its position to them. It
	// goes where the first expects it, and the others get links.
	anchors []*binary
	// caller is the binary in whose scope it is loaded; nil if none was found.
	caller *binary
	group  string
	reason string
}

// shippedMode reduces a mode to what does not depend on the builder's umask.
func shippedMode(mode fs.FileMode) fs.FileMode {
	if mode&0o111 != 0 {
		return 0o755 | mode&vfs.SpecialBits
	}
	return 0o644 | mode&vfs.SpecialBits
}

func fileNode(source vfs.Entry) *vfs.Node {
	return &vfs.Node{Mode: shippedMode(source.Info.Mode()), Content: vfs.HostContent(source)}
}
