package plan

import (
	"slices"

	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/manifest"
)

// Variable is one that a pass wants the bundle's programs to start with. The
// launch pass sets it, unless the manifest has one of the same name.
type Variable struct {
	// Value may hold {root}.
	Name, Value string
	// Mode may be empty. Values to prepend or append are joined in their order.
	Mode manifest.VariableMode
	// Programs holds globs for names, or for paths in the tree. None means all.
	Programs []string
	// PrivateIn lists the paths of shipped ELF files that read the variable. They
	// are changed to read a private name, and only that is set, so that programs
	// of the system that start as children are not affected.
	PrivateIn []string
	// Reason says who asks. It is empty for the user, whose variables must be set;
	// for any other, a program that cannot take a stub is a warning.
	Reason string
}

// PortableDir holds what a stub may choose in place of the host's: glibc, and
// each fallback library in a directory of its own. No search path leads there.
func (r *Request) PortableDir() string { return r.PrivateDir() + "/portable" }

// FallbackDir returns the directory of a fallback library.
func (r *Request) FallbackDir(soname string) string { return r.PortableDir() + "/" + soname }

// Imports reports whether an ELF binary imports any of some symbols.
func (b *Binary) Imports(symbols []string) bool {
	return b.ELF != nil && slices.ContainsFunc(b.ELF.Imports, func(imp elffile.Import) bool { return slices.Contains(symbols, imp.Name) })
}
