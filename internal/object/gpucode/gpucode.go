// Package gpucode reads which GPUs an ELF file holds code for.
//
// A GPU compiler builds each source file once for every architecture that it is
// asked for. It puts the results, called images, side by side in one container,
// here called a module: a fat binary for NVIDIA, an offload bundle for AMD. The
// linker joins the modules of all source files in one section. At run time the
// driver picks from each module the image that suits the GPU.
//
// Only headers are read, so the cost follows the number of images, not their size.
package gpucode

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/object/elffile"
)

// The limits on one file. libcublasLt 12.9 has 3,015 modules with 5,990 images,
// in some 30 distinct combinations.
const (
	moduleLimit      = 1 << 16
	imageLimit       = 256 // in one module
	combinationLimit = 1024
)

// Image is a module's code for one architecture.
type Image struct {
	Arch Arch
	// PTX marks NVIDIA's assembly text, which the driver has to compile.
	PTX bool
	// Version is that of the PTX instruction set, or else of the cubin format.
	Version Version
	// Zstd marks an NVIDIA image that is compressed with zstd.
	Zstd bool
}

// Version is a number such as 8.8.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// Module stands for all modules of a file that have the same images.
type Module struct {
	Images []Image
	Count  int
}

// Code is the GPU code of one file.
type Code []Module

// Of returns the part of the code that is for one vendor's GPUs.
func (c Code) Of(vendor Vendor) Code {
	return slices.DeleteFunc(slices.Clone(c), func(m Module) bool { return m.Images[0].Arch.Vendor != vendor })
}

// Architectures lists those that any module has compiled code for, and PTX for.
func (c Code) Architectures() (compiled, ptx []Arch) {
	for _, module := range c {
		for _, image := range module.Images {
			if image.PTX {
				ptx = append(ptx, image.Arch)
			} else {
				compiled = append(compiled, image.Arch)
			}
		}
	}
	slices.SortFunc(compiled, Compare)
	slices.SortFunc(ptx, Compare)
	return slices.Compact(compiled), slices.Compact(ptx)
}

// A moduleReader reads the module at an offset of a section, and returns where it ends.
type moduleReader func(s *section, offset uint64) (images []Image, end uint64, err error)

// Vendors lists those that a file has a section of code for. A file loads even if
// its sections' names cannot be read, and then has none.
func Vendors(r io.ReaderAt, f *elffile.File) (vendors []Vendor) {
	sections, _ := f.ReadSectionNames(r)
	for _, s := range sections {
		if vendor := vendorOf(s); vendor != "" {
			vendors = lists.AppendNew(vendors, vendor)
		}
	}
	return vendors
}

func vendorOf(s elffile.NamedSection) Vendor {
	switch {
	case s.Type == elf.SHT_NOBITS:
		return ""
	case s.Name == ".nv_fatbin":
		return NVIDIA
	case s.Name == ".hip_fatbin":
		return AMD
	}
	return ""
}

// Read returns a file's GPU code, which is empty if it has none. An error means
// that it may have some which cannot be read.
func Read(r io.ReaderAt, f *elffile.File) (Code, error) {
	sections, err := f.ReadSectionNames(r)
	if err != nil {
		return nil, err
	}
	var bundles bundleReader
	defer bundles.close()
	readers := map[Vendor]moduleReader{NVIDIA: readFatBinary, AMD: bundles.read}
	var found collector
	budget := f.Size // sections may overlap
	for _, header := range sections {
		read := readers[vendorOf(header)]
		if read == nil {
			continue
		}
		if header.Size > budget || header.Offset > f.Size-header.Size {
			return nil, fmt.Errorf("%s: the section does not fit in the file", header.Name)
		}
		budget -= header.Size
		s := &section{SectionReader: io.NewSectionReader(r, int64(header.Offset), int64(header.Size))}
		if err := found.addSection(s, read); err != nil {
			return nil, fmt.Errorf("%s: %w", header.Name, err)
		}
	}
	return found.code, nil
}

// A collector gathers modules, and keeps each combination of images once.
type collector struct {
	code    Code
	modules int
}

func (c *collector) addSection(s *section, read moduleReader) error {
	for offset := uint64(0); ; {
		start, err := s.skipPadding(offset)
		if err != nil || start == s.size() {
			return err
		}
		images, end, err := read(s, start)
		if err == nil {
			err = c.add(images)
		}
		if err != nil {
			return fmt.Errorf("at offset %d: %w", start, err)
		}
		offset = end
	}
}

func (c *collector) add(images []Image) error {
	c.modules++
	if c.modules > moduleLimit {
		return fmt.Errorf("it has more than the limit of %d modules", moduleLimit)
	}
	if len(images) == 0 {
		return nil
	}
	slices.SortStableFunc(images, func(a, b Image) int {
		return cmp.Or(cmp.Compare(a.Arch.SM, b.Arch.SM), cmp.Compare(a.Arch.Processor, b.Arch.Processor))
	})
	i := slices.IndexFunc(c.code, func(m Module) bool { return slices.Equal(m.Images, images) })
	switch {
	case i >= 0:
		c.code[i].Count++
	case len(c.code) == combinationLimit:
		return fmt.Errorf("it has more than the limit of %d combinations of architectures", combinationLimit)
	default:
		c.code = append(c.code, Module{Images: images, Count: 1})
	}
	return nil
}
