package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"io"
)

// NamedSection is a section with the first 64 bytes of its name.
type NamedSection struct {
	Name string
	Section
}

// ReadSectionNames returns nothing for a file that lacks them. The loader needs none.
func (f *File) ReadSectionNames(r io.ReaderAt) (sections []NamedSection, err error) {
	if int(f.Shstrndx) >= len(f.Sections) {
		return nil, nil
	}
	table := f.Sections[f.Shstrndx]
	names, err := f.ReadRange(r, table.Offset, table.Size, "the section names")
	if err != nil {
		return nil, err
	}
	const longestName = 64
	for _, section := range f.Sections {
		name := names[min(int(section.Name), len(names)):]
		name, _, _ = bytes.Cut(name[:min(len(name), longestName)], []byte{0})
		sections = append(sections, NamedSection{string(name), section})
	}
	return sections, nil
}

// DescribedSize returns where the last thing ends that a header describes.
func (f *File) DescribedSize() uint64 {
	end := f.Phoff + uint64(len(f.Progs))*f.ProgSize()
	for _, p := range f.Progs {
		if p.Filesz > 0 {
			end = max(end, p.Off+p.Filesz)
		}
	}
	for _, s := range f.Sections {
		end = max(end, f.Shoff+uint64(len(f.Sections))*f.SectionSize())
		if s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL {
			end = max(end, s.Offset+s.Size)
		}
	}
	return end
}

// SectionBuildID finds the build ID as a debugger does. Go's linker leaves it
// out of the note segment.
func (f *File) SectionBuildID(r io.ReaderAt, sections []NamedSection) string {
	for _, s := range sections {
		if s.Name == ".note.gnu.build-id" {
			asSegment := *f
			asSegment.Progs = []elf.ProgHeader{{Type: elf.PT_NOTE, Off: s.Offset, Filesz: s.Size, Align: s.Addralign}}
			notes, _ := asSegment.ReadNotes(r)
			return BuildID(notes)
		}
	}
	return ""
}

// BuildID returns the build ID among a file's notes in hexadecimal, or "".
func BuildID(notes []Note) string {
	const buildIDNote = 3
	for _, note := range notes {
		if note.Owner == "GNU" && note.Type == buildIDNote && len(note.Desc) > 1 {
			return hex.EncodeToString([]byte(note.Desc))
		}
	}
	return ""
}
