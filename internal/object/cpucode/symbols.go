package cpucode

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/elffile"
)

// nameLimit cuts names short. They may overlap, so whole ones could cost quadratic time.
const nameLimit = 1024

type symbol struct {
	elffile.Sym
	name string
}

func (s symbol) isFunction() bool {
	return elf.ST_TYPE(s.Info) == elf.STT_FUNC || s.isIndirect()
}

func (s symbol) isIndirect() bool {
	return elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC && s.Shndx != elf.SHN_UNDEF
}

// readSymbols returns the dynamic symbols, and the others unless they were
// stripped, in order of address.
func readSymbols(r io.ReaderAt, f *elffile.File) ([]symbol, error) {
	dynamic, err := f.ReadSymbols(r)
	if err != nil {
		return nil, err
	}
	var symbols []symbol
	for i := range dynamic.Count() {
		symbols = append(symbols, named(dynamic.At(i), f.Strings))
	}
	i := slices.IndexFunc(f.Sections, func(s elffile.Section) bool { return s.Type == elf.SHT_SYMTAB && int(s.Link) < len(f.Sections) })
	if i >= 0 {
		section, nameSection := f.Sections[i], f.Sections[f.Sections[i].Link]
		table, err := f.ReadRange(r, section.Offset, section.Size, "the symbol table")
		if err != nil {
			return nil, err
		}
		raw, err := f.ReadRange(r, nameSection.Offset, nameSection.Size, "the table of symbol names")
		if err != nil {
			return nil, err
		}
		names := string(raw)
		for ; uint64(len(table)) >= f.SymSize(); table = table[f.SymSize():] {
			symbols = append(symbols, named(f.DecodeSym(table), names))
		}
	}
	slices.SortStableFunc(symbols, func(a, b symbol) int { return cmp.Compare(a.Value, b.Value) })
	return symbols, nil
}

func named(sym elffile.Sym, names string) symbol {
	rest := names[min(int(sym.Name), len(names)):]
	name, _, _ := strings.Cut(rest[:min(len(rest), nameLimit)], "\x00")
	return symbol{sym, name}
}

func functionAt(symbols []symbol, address uint64) string {
	for _, s := range symbols {
		if s.isFunction() && s.Value <= address && address-s.Value < s.Size {
			return strings.Clone(s.name)
		}
	}
	return ""
}

// hasIndirectFunction looks for an IFUNC, whose code is chosen at start-up. One
// that is not exported leaves only a relocation in a stripped file.
func hasIndirectFunction(r io.ReaderAt, f *elffile.File, symbols []symbol) (bool, error) {
	const entrySize, typeOffset = 24, 8
	if slices.ContainsFunc(symbols, symbol.isIndirect) {
		return true, nil
	}
	indirect := uint32(elf.R_X86_64_IRELATIVE)
	if f.Machine == elf.EM_AARCH64 {
		indirect = uint32(elf.R_AARCH64_IRELATIVE)
	}
	budget := f.Size
	for _, s := range f.Sections {
		if s.Type != elf.SHT_RELA || !s.Has(elf.SHF_ALLOC) || s.Size > budget {
			continue
		}
		budget -= s.Size
		table, err := f.ReadRange(r, s.Offset, s.Size, "a relocation table")
		if err != nil {
			return false, err
		}
		for ; len(table) >= entrySize; table = table[entrySize:] {
			if binary.LittleEndian.Uint32(table[typeOffset:]) == indirect {
				return true, nil
			}
		}
	}
	return false, nil
}
