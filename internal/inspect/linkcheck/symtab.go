package linkcheck

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/bundle/bundle/internal/object/elffile"
)

type symbol struct {
	elffile.Sym
	name string
}

// readGlobals returns the symbols of a relocatable object that are not local.
// debug/elf would copy every name, and names may overlap, so a small file could
// ask it for any amount of memory.
func readGlobals(r io.ReaderAt, file *elffile.File) ([]symbol, error) {
	table, names, err := readSymtab(r, file)
	if err != nil {
		return nil, err
	}
	const mostOverlap = 16
	budget := mostOverlap * (len(names) + len(table))
	var globals []symbol
	for size := int(file.SymSize()); len(table) >= size; table = table[size:] {
		sym := file.DecodeSym(table)
		if elf.ST_BIND(sym.Info) == elf.STB_LOCAL {
			continue
		}
		name, _, ended := strings.Cut(names[min(uint64(sym.Name), uint64(len(names))):], "\x00")
		if budget -= len(name); !ended || budget < 0 {
			return nil, errors.New("the names of its symbols are damaged")
		}
		globals = append(globals, symbol{sym, name})
	}
	return globals, nil
}

func readSymtab(r io.ReaderAt, file *elffile.File) (table []byte, names string, err error) {
	if file.Shoff == 0 {
		return nil, "", errors.New("it has no sections")
	}
	sections, err := readSections(r, file, max(uint64(file.Shnum), 1))
	if err == nil && file.Shnum == 0 { // a large count is kept in the first header
		sections, err = readSections(r, file, min(sections[0].Size, file.Size))
	}
	for _, section := range sections {
		if section.Type != elf.SHT_SYMTAB {
			continue
		}
		if uint64(section.Link) >= uint64(len(sections)) {
			return nil, "", errors.New("its symbol table has no names")
		}
		pool, err := file.ReadRange(r, sections[section.Link].Offset, sections[section.Link].Size, "the string table")
		if err == nil {
			table, err = file.ReadRange(r, section.Offset, section.Size, "the symbol table")
		}
		return table, string(pool), err
	}
	return nil, "", err
}

// readSections decodes only the fields that lead to the symbols.
func readSections(r io.ReaderAt, file *elffile.File, count uint64) (sections []elffile.Section, err error) {
	var order binary.ByteOrder = binary.LittleEndian
	if file.Data == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	raw, err := file.ReadRange(r, file.Shoff, count*file.SectionSize(), "the section header table")
	for word := file.WordSize(); len(raw) > 0; raw = raw[file.SectionSize():] {
		sections = append(sections, elffile.Section{
			Type: elf.SectionType(order.Uint32(raw[4:])), Offset: file.Word(raw[8+2*word:]), Size: file.Word(raw[8+3*word:]), Link: order.Uint32(raw[8+4*word:]),
		})
	}
	return sections, err
}
