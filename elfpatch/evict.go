package elfpatch

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/elffile"
)

// An eviction is what must leave the bytes after the program header table. It
// moves as one block, because a segment may span several sections.
type eviction struct {
	extent
	align        uint64
	sectionTable bool // Go's linker puts the section headers there
}

func (v eviction) holds(addr uint64) bool { return addr >= v.addr && addr-v.addr < v.size }

// A tenant is a section or segment that occupies part of the file.
type tenant struct {
	start, end, align uint64
	what              string
	movable           bool
}

func (e *editor) planEviction() (eviction, error) {
	start := e.old.Phoff + uint64(len(e.progs))*e.header.ProgSize()
	end := start + e.header.ProgSize()
	if len(e.progs) >= math.MaxUint16-1 {
		return eviction{}, errors.New("the program header table is full")
	}
	tenants, err := e.tenants()
	if err != nil {
		return eviction{}, err
	}
	sectionTableEnd := e.old.Shoff + uint64(len(e.sections))*e.header.SectionSize()
	v := eviction{sectionTable: e.old.Shoff < end && sectionTableEnd > start}

	reach := end
	for _, t := range tenants {
		if t.end <= start || t.start >= reach {
			continue
		}
		if !t.movable || t.start < start || t.end > e.old.Size {
			return eviction{}, noRoom(t.what + " follows it")
		}
		if v.size == 0 {
			v.offset = t.start
		}
		reach = max(reach, t.end)
		v.size = max(v.size, t.end-v.offset)
		v.align = max(v.align, t.align)
	}
	if v.align > largestPage || v.align&(v.align-1) != 0 {
		return eviction{}, noRoom("what follows it has an impossible alignment")
	}
	bias, err := e.coverTable(start, reach)
	v.addr = v.offset + bias
	return v, err
}

func noRoom(reason string) error {
	return fmt.Errorf("the program header table cannot grow: %s; link the file with a search path at least as long as the new one", reason)
}

// coverTable makes sure that the segment which maps the program header table,
// ending at start, maps it up to end. It returns that segment's address minus
// its offset.
func (e *editor) coverTable(start, end uint64) (uint64, error) {
	home := slices.IndexFunc(e.progs, func(p elf.ProgHeader) bool {
		return p.Type == elf.PT_LOAD && p.Off <= e.old.Phoff && start <= p.Off+p.Filesz
	})
	if home < 0 {
		return 0, noRoom("no segment maps it")
	}
	p := &e.progs[home]
	if size := end - p.Off; size > p.Filesz {
		collides := slices.ContainsFunc(e.progs, func(q elf.ProgHeader) bool {
			return q.Type == elf.PT_LOAD && q != *p &&
				(q.Off < end && q.Off+q.Filesz > start || q.Vaddr >= p.Vaddr && q.Vaddr&^(smallestPage-1) < p.Vaddr+size)
		})
		if collides || p.Memsz != p.Filesz || end > elffile.RoundUp(e.old.Size, smallestPage) {
			return 0, noRoom("its segment ends there")
		}
		p.Filesz, p.Memsz = size, size
	}
	return p.Vaddr - p.Off, nil
}

// tenants lists everything that has bytes in the file, in file order.
func (e *editor) tenants() ([]tenant, error) {
	var names []byte
	if int(e.old.Shstrndx) < len(e.sections) {
		table := e.old.Sections[e.old.Shstrndx]
		var err error
		if names, err = e.old.ReadRange(e.source, table.Offset, table.Size, "the section names"); err != nil {
			return nil, err
		}
	}
	var tenants []tenant
	for _, s := range e.old.Sections {
		if s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL && s.Size > 0 {
			const longestName = 64
			tail := names[min(int(s.Name), len(names)):]
			name, _, _ := strings.Cut(string(tail[:min(len(tail), longestName)]), "\x00")
			tenants = append(tenants, tenant{s.Offset, s.Offset + s.Size, s.Addralign, "section " + name, e.isMovable(s, name)})
		}
	}
	for _, p := range e.old.Progs {
		switch p.Type {
		case elf.PT_LOAD, elf.PT_PHDR, elf.PT_GNU_RELRO, elf.PT_NULL:
		default:
			if p.Filesz > 0 {
				tenants = append(tenants, tenant{p.Off, p.Off + p.Filesz, p.Align, "segment " + p.Type.String(), isMovableSegment(p)})
			}
		}
	}
	slices.SortStableFunc(tenants, func(a, b tenant) int { return cmp.Compare(a.start, b.start) })
	return tenants, nil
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

// moveHeaders points everything that refers to the evicted block at its new
// place.
func (e *editor) moveHeaders(from eviction, to extent) {
	offsetShift, addrShift := to.offset-from.offset, to.addr-from.addr
	for i := range e.progs {
		if p := &e.progs[i]; isMovableSegment(*p) && from.holds(p.Vaddr) {
			p.Off, p.Vaddr, p.Paddr = p.Off+offsetShift, p.Vaddr+addrShift, p.Vaddr+addrShift
		}
	}
	for i := range e.sections {
		if s := &e.sections[i]; s.Has(elf.SHF_ALLOC) && s.Type != elf.SHT_NOBITS && from.holds(s.Addr) {
			s.Offset, s.Addr = s.Offset+offsetShift, s.Addr+addrShift
		}
	}
	for i := range e.dynamic {
		if d := &e.dynamic[i]; isTableTag(d.Tag) && from.holds(d.Val) {
			d.Val += addrShift
		}
	}
}

// symbolShift returns how far a symbol moves with its section.
func (e *editor) symbolShift(sym elffile.Sym) uint64 {
	if int(sym.Shndx) >= len(e.sections) || sym.Shndx >= elf.SHN_LORESERVE || elf.ST_TYPE(sym.Info) == elf.STT_TLS {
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
	const symbolsPerRead = 4096
	size := e.header.SymSize()
	for _, kind := range []elf.SectionType{elf.SHT_DYNSYM, elf.SHT_SYMTAB} {
		index := slices.IndexFunc(e.old.Sections, func(s elffile.Section) bool { return s.Type == kind })
		if index < 0 {
			continue
		}
		table := e.old.Sections[index]
		for offset, left := table.Offset, table.Size/size; left > 0; {
			count := min(left, symbolsPerRead)
			chunk, err := e.old.ReadRange(e.source, offset, count*size, "a symbol table")
			if err != nil {
				return err
			}
			for ; len(chunk) > 0; chunk, offset = chunk[size:], offset+size {
				sym := e.header.DecodeSym(chunk)
				if shift := e.symbolShift(sym); shift != 0 {
					e.edits.Write(offset+e.header.SymValueOffset(), e.header.AppendUint(nil, sym.Value+shift, e.header.WordSize()))
				}
			}
			left -= count
		}
	}
	return nil
}
