package load

import (
	"errors"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
)

// Image is what a loader maps: an ELF file, or one slice of a Mach-O file.
// Images from one store are equal if they are the same file's.
type Image struct {
	ELF   *ldso.Object
	MachO *dyld.Image
}

// SlicesOf returns the images of a Mach-O file that dyld can load.
func SlicesOf(file *dyld.Object) (images []Image) {
	for _, slice := range file.Loadable() {
		images = append(images, Image{MachO: slice})
	}
	return images
}

// IsProgram reports whether the image is a program, and not a library.
func (i Image) IsProgram() bool {
	if i.MachO != nil {
		return i.MachO.Kind == machofile.Program
	}
	return i.ELF.Kind != elffile.Library
}

// Soname returns the name that others link to the image by, or "".
func (i Image) Soname() string {
	switch {
	case i.MachO == nil:
		return i.ELF.Soname
	case i.MachO.ID.Path == "":
		return ""
	}
	return dyld.LeafName(i.MachO.ID.Path)
}

// Needed lists the sonames of the libraries that the image links to.
func (i Image) Needed() (names []string) {
	if i.MachO == nil {
		return i.ELF.Needed
	}
	for _, dylib := range i.MachO.Dylibs {
		names = append(names, dyld.LeafName(dylib.Path))
	}
	return names
}

// SearchPath lists the entries of the image's RUNPATH, RPATH or LC_RPATHs.
func (i Image) SearchPath() []string {
	if i.MachO != nil {
		return i.MachO.RPaths
	}
	return i.ELF.SearchPath()
}

// IsRelative reports whether a path in the image depends on the working directory.
func (i Image) IsRelative(entry string) bool {
	if i.MachO != nil {
		return !path.IsAbs(entry) && !strings.HasPrefix(entry, "@") && !strings.HasPrefix(entry, "$")
	}
	return ldso.IsRelative(entry)
}

// CallsDlopen reports whether the image may load libraries by itself.
func (i Image) CallsDlopen() bool {
	if i.MachO != nil {
		return i.MachO.CallsDlopen()
	}
	return i.ELF.CallsDlopen()
}

// Loader starts processes on one system.
type Loader interface {
	// Images parses a file, and returns what the loader could load of it.
	Images(file string) ([]Image, error)
	// Load starts a program, or loads a library as a plain C program's dlopen
	// would. A library that cannot be found is no error. A privileged program is
	// one that is setuid or setgid, or has capabilities.
	Load(file string, image Image, privileged bool) (*Process, error)
}

var errNotDynamic = errors.New("not a dynamically linked program or library")
