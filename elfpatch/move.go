package elfpatch

import (
	"debug/elf"
	"slices"

	"github.com/bundle/bundle/internal/object/elffile"
)

// shiftAt returns how far the byte at addr moves, in the file and in memory.
func shiftAt(blocks []block, addr uint64) (offsetShift, addrShift uint64) {
	if b := blockAt(blocks, addr); b != nil {
		return b.to.offset - b.from.offset, b.to.addr - b.from.addr
	}
	return 0, 0
}

func blockAt(blocks []block, addr uint64) *block {
	if i := slices.IndexFunc(blocks, func(b block) bool { return b.from.holds(addr) }); i >= 0 {
		return &blocks[i]
	}
	return nil
}

// moveHeaders points everything that refers to a block at its new place.
func (e *editor) moveHeaders(blocks []block) {
	for i := range e.progs {
		if p := &e.progs[i]; isMovableSegment(*p) {
			offset, addr := shiftAt(blocks, p.Vaddr)
			p.Off, p.Vaddr, p.Paddr = p.Off+offset, p.Vaddr+addr, p.Paddr+addr
		}
	}
	for i := range e.sections {
		if s := &e.sections[i]; s.Has(elf.SHF_ALLOC) && s.Type != elf.SHT_NOBITS {
			offset, addr := shiftAt(blocks, s.Addr)
			s.Offset, s.Addr = s.Offset+offset, s.Addr+addr
		}
	}
	for i := range e.dynamic {
		if d := &e.dynamic[i]; isTableTag(d.Tag) {
			_, addr := shiftAt(blocks, d.Val)
			d.Val += addr
		}
	}
}

// keepOldBytes covers the place that a section has left with a new one, named
// like it but for the dot. GNU strip clears whatever no section covers.
func (e *editor) keepOldBytes(match func(elffile.Section) bool) {
	i := slices.IndexFunc(e.old.Sections, match)
	if i < 0 || len(e.sections)+1 >= int(elf.SHN_LORESERVE) {
		return
	}
	s := e.old.Sections[i]
	s.Name, s.Type, s.Link, s.Info, s.Entsize = s.Name+1, elf.SHT_PROGBITS, 0, 0, 0
	e.sections = append(e.sections, s)
	e.header.Shnum, e.moveSectionTable = uint16(len(e.sections)), true
}

// keepSegmentsOccupied leaves a section in each segment that has lost its last
// but could not be dissolved, so that GNU strip does not misalign it.
func (e *editor) keepSegmentsOccupied() {
	for _, addr := range e.outgrown() {
		i := e.loadHolding(addr)
		if i < 0 || slices.Contains(e.dissolved, i) {
			continue
		}
		inside := func(s elffile.Section) bool {
			return s.Has(elf.SHF_ALLOC) && s.Size > 0 && mapped(e.old.Progs[i]).holds(s.Addr)
		}
		if !slices.ContainsFunc(e.sections, inside) {
			e.keepOldBytes(inside)
		}
	}
}

// anchorZeroFilled gives an offset to the sections such as .bss that mold leaves
// without one. eu-strip would put them after the new segment, outside their own.
func (e *editor) anchorZeroFilled() {
	for i := range e.sections {
		if s := &e.sections[i]; s.Type == elf.SHT_NOBITS && s.Has(elf.SHF_ALLOC) && s.Offset == 0 {
			for _, p := range e.old.Progs {
				if p.Type == elf.PT_LOAD && s.Addr >= p.Vaddr && s.Addr-p.Vaddr <= p.Memsz {
					s.Offset = p.Off + min(s.Addr-p.Vaddr, p.Filesz)
				}
			}
		}
	}
}

// symbolShift returns how far a symbol moves with its section.
func (e *editor) symbolShift(sym elffile.Sym) uint64 {
	if int(sym.Shndx) >= len(e.old.Sections) || sym.Shndx >= elf.SHN_LORESERVE || elf.ST_TYPE(sym.Info) == elf.STT_TLS {
		return 0
	}
	old := &e.old.Sections[sym.Shndx]
	if sym.Value < old.Addr || sym.Value > old.Addr+old.Size {
		return 0 // such as __ehdr_start, which only borrows the first section
	}
	return e.sections[sym.Shndx].Addr - old.Addr
}

// moveSymbols updates the symbols that lie in moved sections.
func (e *editor) moveSymbols() error {
	for _, kind := range []elf.SectionType{elf.SHT_DYNSYM, elf.SHT_SYMTAB} {
		err := e.eachSymbol(kind, func(offset uint64, sym elffile.Sym) {
			if shift := e.symbolShift(sym); shift != 0 {
				e.edits.Write(offset+e.header.SymValueOffset(), e.header.AppendUint(nil, sym.Value+shift, e.header.WordSize()))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachSymbol visits the symbols in the section of a kind, with their offsets. It
// reads in pieces, as a full symbol table can be most of a large file.
func (e *editor) eachSymbol(kind elf.SectionType, visit func(offset uint64, sym elffile.Sym)) error {
	const symbolsPerRead = 4096
	index := slices.IndexFunc(e.old.Sections, func(s elffile.Section) bool { return s.Type == kind })
	if index < 0 {
		return nil
	}
	table, size := e.old.Sections[index], e.header.SymSize()
	for offset, left := table.Offset, table.Size/size; left > 0; {
		count := min(left, symbolsPerRead)
		chunk, err := e.old.ReadRange(e.source, offset, count*size, "a symbol table")
		if err != nil {
			return err
		}
		for ; len(chunk) > 0; chunk, offset = chunk[size:], offset+size {
			visit(offset, e.header.DecodeSym(chunk))
		}
		left -= count
	}
	return nil
}
