package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
)

// Binary is a program or library that is shipped at one place. A file that is
// shipped at two is two binaries, as each needs its own search path. Its Path is
// empty until the layout gives it one, unless it is Kept.
type Binary struct {
	File
	Entry vfs.Entry // of its Source
	// One of ELF and MachO is set.
	ELF   *ldso.Object
	MachO *dyld.Object
	Class manifest.Class
	// Kept is set if it came with a place: in an installed tree, or under contents.
	Kept bool
	// App is the place of the macOS app that it lies in, or is to go into.
	App string
	// Framework is the place of the framework that was shipped whole for its sake.
	Framework string
	// Aliases are the names of links that are to lie beside it.
	Aliases []string
	Plugin  *Plugin
	// Fallback is set for a library that only a stub leads to, where the host's does not serve.
	Fallback bool
	// Changes lists what was done to it besides relocating it.
	Changes []string
	// Dir is where a recipe needs it to lie. Private asks only that a program is not in bin.
	Dir     string
	Private bool
	// Helper is set for a program that only a runtime starts, and that gets no link in bin.
	Helper bool

	// OldDirs holds the directories of its old search path in which dlopen may have looked.
	OldDirs []string
	// UsesRPath is set if a RUNPATH would change what an ELF file can find, or
	// the request asks for an RPATH.
	UsesRPath bool
	// Unresolved lists the lazily bound symbols that it lacked in the build too.
	Unresolved []string
}

// Images returns what a loader can map of the binary. A static program has none.
func (b *Binary) Images() []load.Image {
	switch {
	case b.MachO != nil:
		return load.SlicesOf(b.MachO)
	case b.ELF.IsDynamic():
		return []load.Image{{ELF: b.ELF}}
	}
	return nil
}

// IsProgram reports whether the binary is one.
func (b *Binary) IsProgram() bool { return b.Role == RoleProgram }

// IsDynamic reports whether a loader has work to do on the binary.
func (b *Binary) IsDynamic() bool { return len(b.Images()) > 0 }

// CallsDlopen reports whether the binary may load libraries by itself.
func (b *Binary) CallsDlopen() bool { return slices.ContainsFunc(b.Images(), load.Image.CallsDlopen) }

// Soname returns the name that others link to the binary by, or "".
func (b *Binary) Soname() string {
	if !b.IsDynamic() {
		return ""
	}
	return b.Images()[0].Soname()
}

// System names what the binary runs on: macOS, or a Linux architecture.
func (b *Binary) System() string {
	if b.MachO != nil {
		return "macOS"
	}
	return arch.Describe(&b.ELF.Header)
}

// CameInApp reports whether the binary lay in its app among the inputs.
func (b *Binary) CameInApp() bool { return b.App != "" && b.Kept && b.Framework == "" }

// IsPublic reports whether other software may link to the binary where it lies.
func (b *Binary) IsPublic() bool {
	return b.Kept && !b.IsProgram() && b.Soname() != "" && rules.IsPublicDir(path.Dir(b.Path))
}

// Need is one library that a binary asks for.
type Need struct {
	Written string // as the binary spells it, which may be a path
	*Library
	// Opened is set if it is loaded by dlopen, and Optional if it may be absent.
	Opened, Optional bool
}

// Dir returns the directory in which a shipped need's name leads to its library.
func (n *Need) Dir() string {
	if end := strings.LastIndex(n.Provider.Path, ".framework/"); end >= 0 && strings.Contains(n.Name, "/") {
		return path.Dir(n.Provider.Path[:end])
	}
	return path.Dir(n.Provider.Path)
}

// Library says who supplies one name, and which file it led to in the build.
type Library struct {
	Name   string
	Class  manifest.Class
	Reason string
	// Source is the build's copy, and Image its contents. They are zero if there is none.
	Source   vfs.Entry
	Image    load.Image
	Provider *Binary // if it is shipped
	External *manifest.External
	// Required is set if the user declared it by its exact name, and not as optional.
	Required bool
	// Fallback is set if it is shipped only for the hosts that need it.
	Fallback bool
	// FoundIn is where an installed tree is to go on finding a declared library.
	FoundIn []string
}

// Plugin says how a binary is loaded by dlopen.
type Plugin struct {
	FoundAt string
	// Openers are the binaries that may look for it by its position to them. It
	// goes where the first expects it, and the others get links.
	Openers []*Binary
	// Host is the binary in whose scope it is loaded, or nil.
	Host          *Binary
	Group, Reason string
	// Named is set if the user asked for it.
	Named bool
}

// OffsetFrom returns the path from an opener's directory to the plugin, and
// whether that is short enough for the opener to have used it.
func (p *Plugin) OffsetFrom(opener *Binary) (string, bool) {
	const farthestUp = 2
	dir := path.Dir(opener.Source)
	offset := vfs.Relative(dir, p.FoundAt)
	ups := strings.Count(offset, "../")
	return offset, ups <= farthestUp && ups < strings.Count(dir, "/")
}
