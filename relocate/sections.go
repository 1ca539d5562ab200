package relocate

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"io"

	"github.com/bundle/bundle/internal/object/elffile"
)

type namedSection struct {
	name string
	elffile.Section
}

func readSections(file *elffile.File, r io.ReaderAt) (sections []namedSection, err error) {
	if int(file.Shstrndx) >= len(file.Sections) {
		return nil, nil
	}
	table := file.Sections[file.Shstrndx]
	names, err := file.ReadRange(r, table.Offset, table.Size, "the section names")
	if err != nil {
		return nil, err
	}
	const longestName = 64
	for _, section := range file.Sections {
		name := names[min(int(section.Name), len(names)):]
		name, _, _ = bytes.Cut(name[:min(len(name), longestName)], []byte{0})
		sections = append(sections, namedSection{string(name), section})
	}
	return sections, nil
}

// describedSize returns where the last thing ends that a header describes.
func describedSize(file *elffile.File) uint64 {
	end := file.Shoff + uint64(len(file.Sections))*file.SectionSize()
	for _, p := range file.Progs {
		if p.Filesz > 0 {
			end = max(end, p.Off+p.Filesz)
		}
	}
	for _, s := range file.Sections {
		if s.Type != elf.SHT_NOBITS {
			end = max(end, s.Offset+s.Size)
		}
	}
	return end
}

// sectionBuildID finds the ID as a debugger does. Go's linker leaves it out of
// the note segment.
func sectionBuildID(file *elffile.File, r io.ReaderAt, sections []namedSection) string {
	for _, s := range sections {
		if s.name == ".note.gnu.build-id" {
			asSegment := *file
			asSegment.Progs = []elf.ProgHeader{{Type: elf.PT_NOTE, Off: s.Offset, Filesz: s.Size, Align: s.Addralign}}
			notes, _ := asSegment.ReadNotes(r)
			return buildID(notes)
		}
	}
	return ""
}

// buildID returns a file's build ID in hexadecimal, or "".
func buildID(notes []elffile.Note) string {
	const buildIDNote = 3
	for _, note := range notes {
		if note.Owner == "GNU" && note.Type == buildIDNote && len(note.Desc) > 1 {
			return hex.EncodeToString([]byte(note.Desc))
		}
	}
	return ""
}
