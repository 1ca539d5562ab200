package dyld

import (
	"cmp"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/object/machofile"
)

// LeafName returns what follows @rpath/ for a library: its file name, or for a
// framework the path from NAME.framework on. It plays the part of a soname.
func LeafName(installName string) string {
	return cmp.Or(FrameworkPart(installName), path.Base(installName))
}

// IsProgram reports whether the file is one, with or without dyld.
func (o *Object) IsProgram() bool {
	return slices.ContainsFunc(o.Slices, func(s *machofile.Slice) bool { return s.Kind == machofile.Program || s.Kind == machofile.Static })
}

// IsDynamic reports whether dyld has work to do on the file.
func (o *Object) IsDynamic() bool { return len(o.Loadable()) > 0 }

// Loadable lists the images that dyld can load.
func (o *Object) Loadable() []*Image {
	return slices.DeleteFunc(slices.Clone(o.Images), func(i *Image) bool { return !i.Kind.IsDynamic() })
}
