package elfpatch

// What does not fit in place goes into a new loadable segment at the end of the
// file, and that segment needs a program header. The obvious remedy, moving the
// program header table to the end too, fails in practice: kernels before 5.18
// and qemu compute its address from the first segment, and strip tools lay the
// file out again assuming that it has not moved.
//
// So the table grows where it is. The bytes just after it belong to tables that
// are only ever found through headers (the interpreter's name, notes, hash and
// symbol tables); these are evicted into the new segment. Only a file without
// section headers, whose contents cannot be told apart and which strip tools
// refuse anyway, has its table moved, to where both ways of finding it agree.

import (
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bundle/bundle/internal/object/elffile"
)

const (
	smallestPage = 4 << 10
	largestPage  = 64 << 10

	// spareSlots lets a moved dynamic table take later patches in place.
	spareSlots = 4
)

// A segment is the new PT_LOAD while it is being filled.
type segment struct{ elf.ProgHeader }

// reserve appends room for size bytes, at an address congruent to like.
func (s *segment) reserve(size, align, like uint64) extent {
	s.Filesz += (like - s.Vaddr - s.Filesz) & (align - 1)
	place := extent{s.Off + s.Filesz, s.Vaddr + s.Filesz, size}
	s.Filesz += size
	s.Memsz = s.Filesz
	return place
}

func (e *editor) grow() error {
	if err := e.refuseTrailingData(); err != nil {
		return err
	}
	var blocks []block
	if len(e.sections) > 0 {
		var err error
		if blocks, err = e.freeProgHeader(); err != nil {
			return err
		}
	}
	seg, err := e.newSegment()
	if err != nil {
		return err
	}
	if err := e.fill(seg, blocks); err != nil {
		return err
	}
	e.keepSegmentsOccupied()
	e.anchorZeroFilled()
	e.addProgHeader(seg)
	if e.moveSectionTable {
		e.header.Shoff = elffile.RoundUp(seg.Off+seg.Filesz, e.header.WordSize())
	}
	if !e.header.Is64() && max(seg.Vaddr, seg.Off)+seg.Memsz > math.MaxUint32 {
		return errors.New("no address space is left for another segment")
	}
	return nil
}

// fill moves into seg the blocks, and the tables that have outgrown their place.
func (e *editor) fill(seg *segment, blocks []block) error {
	stringTable, _ := e.old.Value(elf.DT_STRTAB)
	oldStrings := extent{addr: stringTable, size: uint64(len(e.old.Strings))}
	oldStrings.offset, _, _ = e.old.Locate(stringTable)
	oldDynamic := mapped(*e.old.Prog(elf.PT_DYNAMIC))
	dynamicEvicted := blockAt(blocks, oldDynamic.addr) != nil
	blocks = slices.DeleteFunc(blocks, func(b block) bool {
		isOldInterp := e.longInterp != "" && b.from == mapped(*e.old.Prog(elf.PT_INTERP))
		return b.from == oldStrings || b.from == oldDynamic || isOldInterp // written anew below
	})

	// The string table goes first: llvm-strip breaks a segment that starts with
	// the interpreter's name or a note.
	newStrings := seg.reserve(oldStrings.size+uint64(len(e.extraStrings)), 1, 0)
	for i, b := range blocks {
		blocks[i].to = seg.reserve(b.from.size, b.align, b.from.addr)
	}
	e.moveHeaders(blocks)
	e.retargetSection(elf.SHT_STRTAB, stringTable, newStrings)
	e.setValue(elf.DT_STRTAB, newStrings.addr)
	e.setValue(elf.DT_STRSZ, newStrings.size)
	e.placeInterpreter(seg)
	e.writeDynamicInPlace()
	if dynamicEvicted || !e.dynamicFits() {
		if !dynamicEvicted {
			e.keepOldBytes(func(s elffile.Section) bool { return s.Type == elf.SHT_DYNAMIC }) // for code that reads _DYNAMIC
		}
		if err := e.moveDynamic(seg); err != nil {
			return err
		}
	}
	if err := e.moveSymbols(); err != nil {
		return err
	}

	// Copy last, so that the copies carry every edit made in place.
	e.edits.Copy(newStrings.offset, oldStrings.offset, oldStrings.size)
	e.edits.Write(newStrings.offset+oldStrings.size, e.extraStrings)
	for _, b := range blocks {
		e.edits.Copy(b.to.offset, b.from.offset, b.from.size)
	}
	return nil
}

// freeAddress returns an address above all segments, and the alignment that a
// segment there needs.
func (e *editor) freeAddress() (addr, align uint64, err error) {
	align = uint64(largestPage)
	if e.header.Machine == elf.EM_X86_64 || e.header.Machine == elf.EM_386 {
		align = smallestPage
	}
	var top uint64
	for i, p := range e.progs {
		if p.Type == elf.PT_LOAD && !slices.Contains(e.dissolved, i) {
			const sane = 1 << 47
			if p.Align&(p.Align-1) != 0 || max(p.Align, p.Vaddr, p.Memsz) > sane {
				return 0, 0, fmt.Errorf("the segment at offset %d has an impossible address, size or alignment", p.Off)
			}
			align, top = max(align, p.Align), max(top, p.Vaddr+p.Memsz)
		}
	}
	// Without this gap eu-elflint takes a relocation against a large symbol,
	// near the top, for a write into the new segment.
	var gap uint64
	for i := range e.symbols.Count() {
		gap = max(gap, min(e.symbols.At(i).Size, math.MaxInt32))
	}
	return elffile.RoundUp(top+gap+1, align), align, nil
}

func (e *editor) newSegment() (*segment, error) {
	base, align, err := e.freeAddress()
	if err != nil {
		return nil, err
	}
	offset := elffile.RoundUp(e.old.Size, smallestPage)
	addr := base + offset%align
	if len(e.sections) == 0 {
		const paddingLimit = 4 << 30
		first := e.progs[slices.IndexFunc(e.progs, isLoad)]
		bias := first.Vaddr - first.Off
		offset = max(offset, base-bias)
		addr, align = offset+bias, max(first.Align, smallestPage)
		if offset-e.old.Size > paddingLimit {
			return nil, errors.New("without section headers it would need more than 4 GiB of padding; patch it before they are stripped")
		}
	}
	return &segment{elf.ProgHeader{Type: elf.PT_LOAD, Flags: elf.PF_R, Off: offset, Vaddr: addr, Paddr: addr, Align: align}}, nil
}

func isLoad(p elf.ProgHeader) bool { return p.Type == elf.PT_LOAD }

func (e *editor) setValue(tag elf.DynTag, value uint64) {
	for i := range e.dynamic {
		if e.dynamic[i].Tag == tag {
			e.dynamic[i].Val = value
		}
	}
}

func (e *editor) placeInterpreter(seg *segment) {
	if e.longInterp != "" {
		place := seg.reserve(uint64(len(e.longInterp))+1, 1, 0)
		e.edits.Write(place.offset, append([]byte(e.longInterp), 0))
		e.retarget(elf.PT_INTERP, elf.SHT_PROGBITS, e.old.Prog(elf.PT_INTERP).Vaddr, place)
	}
}

func (e *editor) moveDynamic(seg *segment) error {
	old := e.old.Prog(elf.PT_DYNAMIC)
	table := e.header.EncodeDynamic(slices.Concat(e.dynamic, make([]elffile.Dyn, 1+spareSlots)))
	place := seg.reserve(uint64(len(table)), e.header.WordSize(), 0)
	e.edits.Write(place.offset, table)
	e.retarget(elf.PT_DYNAMIC, elf.SHT_DYNAMIC, old.Vaddr, place)
	seg.Flags |= old.Flags & elf.PF_W // the loader writes to the table

	// The first word of the GOT holds the table's address.
	got, ok := e.old.Value(elf.DT_PLTGOT)
	offset, room, _ := e.old.Locate(got)
	if !ok || room < e.header.WordSize() {
		return nil
	}
	word, err := e.old.ReadRange(e.source, offset, e.header.WordSize(), "the GOT")
	if err == nil && e.header.Word(word) == old.Vaddr {
		e.writeMapped(got, place.addr, e.header.WordSize())
	}
	return err
}

// addProgHeader enters the finished segment after the last PT_LOAD, as the
// loader wants those in order of address.
func (e *editor) addProgHeader(seg *segment) {
	e.progs = e.withoutDissolved(e.progs)
	e.header.Phnum = uint16(len(e.progs) + 1)
	size := uint64(e.header.Phnum) * e.header.ProgSize()
	var table extent
	if len(e.sections) == 0 {
		table = seg.reserve(size, e.header.WordSize(), 0)
		e.header.Phoff = table.offset
	}
	lastLoad := 0
	for i := range e.progs {
		switch p := &e.progs[i]; p.Type {
		case elf.PT_LOAD:
			lastLoad = i
		case elf.PT_PHDR:
			p.Filesz, p.Memsz = size, size
			if table.size > 0 {
				p.Off, p.Vaddr, p.Paddr = table.offset, table.addr, table.addr
			}
		}
	}
	e.progs = slices.Insert(e.progs, lastLoad+1, seg.ProgHeader)
}

func (e *editor) withoutDissolved(progs []elf.ProgHeader) []elf.ProgHeader {
	var kept []elf.ProgHeader
	for i, p := range progs {
		if !slices.Contains(e.dissolved, i) {
			kept = append(kept, p)
		}
	}
	return kept
}
