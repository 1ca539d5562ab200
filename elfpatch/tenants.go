package elfpatch

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/elffile"
)

// A tenant is a section or segment that occupies part of the file.
type tenant struct {
	start, end, align uint64
	what              string
	movable           bool
}

// tenants lists everything that has bytes in the file, in file order.
func (e *editor) tenants() ([]tenant, error) {
	names, err := e.sectionNames()
	if err != nil {
		return nil, err
	}
	var tenants []tenant
	for _, s := range e.old.Sections {
		if s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL && s.Size > 0 {
			name := sectionName(names, s)
			tenants = append(tenants, tenant{s.Offset, s.Offset + min(s.Size, e.old.Size), s.Addralign, "section " + name, e.isMovable(s, name)})
		}
	}
	for _, p := range e.old.Progs {
		switch p.Type {
		case elf.PT_LOAD, elf.PT_PHDR, elf.PT_GNU_RELRO, elf.PT_NULL:
		default:
			if p.Filesz > 0 {
				tenants = append(tenants, tenant{p.Off, p.Off + min(p.Filesz, e.old.Size), p.Align, "segment " + p.Type.String(), isMovableSegment(p)})
			}
		}
	}
	slices.SortStableFunc(tenants, func(a, b tenant) int { return cmp.Compare(a.start, b.start) })
	return tenants, nil
}

func (e *editor) sectionNames() ([]byte, error) {
	if int(e.old.Shstrndx) >= len(e.old.Sections) {
		return nil, nil
	}
	table := e.old.Sections[e.old.Shstrndx]
	return e.old.ReadRange(e.source, table.Offset, table.Size, "the section names")
}

func sectionName(names []byte, s elffile.Section) string {
	const longestName = 64
	tail := names[min(int(s.Name), len(names)):]
	name, _, _ := strings.Cut(string(tail[:min(len(tail), longestName)]), "\x00")
	return name
}

func isMovableSegment(p elf.ProgHeader) bool {
	return p.Type == elf.PT_INTERP || p.Type == elf.PT_NOTE || p.Type == elf.PT_GNU_PROPERTY || p.Type == elf.PT_DYNAMIC
}

func (e *editor) isMovable(s elffile.Section, name string) bool {
	if !s.Has(elf.SHF_ALLOC) {
		return false
	}
	switch s.Type {
	case elf.SHT_NOTE:
		return name != ".note.hwasan.globals" // it holds offsets relative to itself
	case elf.SHT_HASH, elf.SHT_GNU_HASH, elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_DYNAMIC,
		elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERNEED, elf.SHT_GNU_VERDEF:
		return true
	}
	interp := e.old.Prog(elf.PT_INTERP)
	return name == ".interp" || interp != nil && interp.Off == s.Offset
}

func isTableTag(tag elf.DynTag) bool {
	switch tag {
	case elf.DT_HASH, elf.DT_GNU_HASH, elf.DT_SYMTAB, elf.DT_STRTAB, elf.DT_VERSYM, elf.DT_VERNEED, elf.DT_VERDEF:
		return true
	}
	return false
}
