// Package machofile reads thin and fat Mach-O files as dyld does. Every size is
// checked against the file before it is allocated.
//
// [Read] parses the headers of each [Slice]. Symbols and signatures are read on
// request, from the same reader.
package machofile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/blacktop/go-macho/types"
)

var (
	// ErrNotMachO is returned for a file of another format.
	ErrNotMachO = errors.New("not a Mach-O file")
	// ErrFatArchive is returned by [Read] for a universal static library. Its
	// [Parts] are ar archives.
	ErrFatArchive = errors.New("it is a universal static archive")
)

const (
	sliceLimit = 16 // as in dyld
	alignLimit = 20
	// A Java class file has the fat magic number too. Where the number of slices
	// would be it has its format's version, and those started at 45.
	firstJavaVersion = 45
)

// File holds the headers of a Mach-O file. It keeps no reader.
type File struct {
	Size uint64
	// Magic is MagicFat or MagicFat64 for a fat file, and zero for a thin one.
	Magic  types.Magic
	Slices []*Slice // in the order of the fat header
}

// Part is the place of one architecture in a file.
type Part struct {
	Arch         Arch
	Offset, Size uint64
	Align        uint32 // as a power of two
}

// Reader returns the part's bytes, given those of the whole file.
func (p Part) Reader(file io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(file, int64(p.Offset), int64(p.Size))
}

// HasMagic reports whether a file that starts with head, of which it needs
// eight bytes, is a thin or fat Mach-O file.
func HasMagic(head []byte) bool { return fatMagic(head) != 0 || thinOrder(head) != nil }

func fatMagic(head []byte) types.Magic {
	if len(head) < 8 || binary.BigEndian.Uint32(head[4:]) >= firstJavaVersion {
		return 0
	}
	if magic := types.Magic(binary.BigEndian.Uint32(head)); magic == types.MagicFat || magic == types.MagicFat64 {
		return magic
	}
	return 0
}

func thinOrder(head []byte) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(head) >= 4 && types.Magic(order.Uint32(head)&^1) == types.Magic32 {
			return order
		}
	}
	return nil
}

// Read parses the headers and load commands of every slice.
func Read(r io.ReaderAt, size int64) (*File, error) {
	whole := Part{Size: uint64(size)}
	head, err := whole.read(r, 0, min(whole.Size, 8), "the header")
	if err != nil {
		return nil, err
	}
	f := &File{Size: whole.Size, Magic: fatMagic(head)}
	if f.Magic == 0 {
		s, err := readSlice(r, whole)
		if err != nil {
			return nil, err
		}
		f.Slices = []*Slice{s}
		return f, nil
	}
	parts, err := Parts(r, size)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		s, err := readFatSlice(r, part)
		if err != nil {
			return nil, fmt.Errorf("%s slice: %w", part.Arch, err)
		}
		f.Slices = append(f.Slices, s)
	}
	return f, nil
}

func readFatSlice(r io.ReaderAt, part Part) (*Slice, error) {
	head, err := part.read(r, 0, 8, "the header")
	switch {
	case err != nil:
		return nil, err
	case string(head) == "!<arch>\n":
		return nil, ErrFatArchive
	case thinOrder(head) == nil:
		return nil, errors.New("it has no Mach-O magic number")
	}
	s, err := readSlice(r, part)
	if err == nil && s.Arch != part.Arch {
		return nil, fmt.Errorf("its own header says that it is for %s", s.Arch)
	}
	return s, err
}

// Parts lists the contents of a fat file, whatever they are.
func Parts(r io.ReaderAt, size int64) ([]Part, error) {
	whole := Part{Size: uint64(size)}
	head, err := whole.read(r, 0, min(whole.Size, 8), "the header")
	if err != nil {
		return nil, err
	}
	magic := fatMagic(head)
	if magic == 0 {
		return nil, ErrNotMachO
	}
	count := uint64(binary.BigEndian.Uint32(head[4:]))
	if count == 0 || count > sliceLimit {
		return nil, fmt.Errorf("it has %d slices, and must have 1 to %d", count, sliceLimit)
	}
	table, err := whole.read(r, 8, count*FatEntrySize(magic), "the fat header")
	if err != nil {
		return nil, err
	}
	var parts []Part
	for entry := range slices.Chunk(table, int(FatEntrySize(magic))) {
		c := cursor{data: entry, order: binary.BigEndian, wide: magic == types.MagicFat64}
		part := Part{archOf(types.CPU(c.uint32()), types.CPUSubtype(c.uint32())), c.word(), c.word(), c.uint32()}
		if err := whole.check(part.Offset, part.Size, "the "+string(part.Arch)+" slice"); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, checkLayout(parts, 8+uint64(len(table)))
}

// FatEntrySize is the size of one slice's entry in a fat header.
func FatEntrySize(magic types.Magic) uint64 {
	if magic == types.MagicFat64 {
		return 32
	}
	return 20
}

func checkLayout(parts []Part, end uint64) error {
	seen := map[Arch]bool{}
	for _, part := range slices.SortedFunc(slices.Values(parts), func(a, b Part) int { return cmp.Compare(a.Offset, b.Offset) }) {
		switch {
		case seen[part.Arch]:
			return fmt.Errorf("it has two %s slices", part.Arch)
		case part.Offset < end:
			return fmt.Errorf("the %s slice at byte %d overlaps what comes before it", part.Arch, part.Offset)
		case part.Align > alignLimit:
			return fmt.Errorf("the %s slice asks for an alignment of 2^%d, and the limit is 2^%d", part.Arch, part.Align, alignLimit)
		}
		seen[part.Arch], end = true, part.Offset+part.Size
	}
	return nil
}

// Slice returns the slice that a process of an architecture would load, or nil.
func (f *File) Slice(arch Arch) *Slice {
	i := slices.IndexFunc(f.Slices, func(s *Slice) bool { return s.Arch == arch })
	switch {
	case i >= 0:
		return f.Slices[i]
	case arch == X86_64H:
		return f.Slice(X86_64)
	}
	return nil
}

func (p Part) check(offset, size uint64, what string) error {
	if offset > p.Size || size > p.Size-offset {
		return fmt.Errorf("truncated: %s has %d bytes at byte %d, but there are only %d", what, size, offset, p.Size)
	}
	return nil
}

// read returns a range of the part.
func (p Part) read(file io.ReaderAt, offset, size uint64, what string) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	if err := p.check(offset, size, what); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(file, int64(p.Offset+offset), int64(size)), data); err != nil {
		return nil, fmt.Errorf("reading %s: %w", what, err)
	}
	return data, nil
}
