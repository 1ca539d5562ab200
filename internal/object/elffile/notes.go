package elffile

import (
	"debug/elf"
	"io"
	"math/bits"
	"strings"
)

const (
	noteGNUProperty      = 5
	propertyX86ISANeeded = 0xc0008002
)

// Note is one entry of a PT_NOTE segment.
type Note struct {
	Owner string
	Type  uint32
	Desc  string
}

// ReadNotes parses the PT_NOTE segments. Like the loader, it stops at a
// malformed note rather than rejecting the file.
func (f *File) ReadNotes(r io.ReaderAt) ([]Note, error) {
	var notes []Note
	budget := f.Size // segments may overlap
	for _, p := range f.Progs {
		if p.Type != elf.PT_NOTE || p.Filesz > budget || f.checkRange(p.Off, p.Filesz, "") != nil {
			continue
		}
		budget -= p.Filesz
		b, err := f.ReadRange(r, p.Off, p.Filesz, "a note segment")
		if err != nil {
			return nil, err
		}
		align := min(max(p.Align, 4), 8)
		for len(b) >= 12 {
			nameEnd := 12 + uint64(f.u32(b))
			descStart := RoundUp(nameEnd, align)
			descEnd := descStart + uint64(f.u32(b[4:]))
			if descEnd > uint64(len(b)) {
				break
			}
			owner := strings.TrimRight(string(b[12:nameEnd]), "\x00")
			notes = append(notes, Note{owner, f.u32(b[8:]), string(b[descStart:descEnd])})
			b = b[min(RoundUp(descEnd, align), uint64(len(b))):]
		}
	}
	return notes, nil
}

// ISALevel returns the x86-64 level, 1 to 4, that the notes demand, or 0.
func (f *File) ISALevel(notes []Note) int {
	if f.Machine != elf.EM_X86_64 && f.Machine != elf.EM_386 {
		return 0
	}
	for _, note := range notes {
		if note.Owner != "GNU" || note.Type != noteGNUProperty {
			continue
		}
		for b := []byte(note.Desc); len(b) >= 12; {
			if f.u32(b) == propertyX86ISANeeded {
				return bits.Len32(f.u32(b[8:]))
			}
			b = b[min(RoundUp(8+uint64(f.u32(b[4:])), f.WordSize()), uint64(len(b))):]
		}
	}
	return 0
}

// RoundUp returns the first multiple of align that is at least n.
func RoundUp(n, align uint64) uint64 { return (n + align - 1) / align * align }
