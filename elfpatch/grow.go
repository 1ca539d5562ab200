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
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bundle/bundle/internal/elffile"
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
	var evicted eviction
	if len(e.sections) > 0 {
		var err error
		if evicted, err = e.planEviction(); err != nil {
			return err
		}
	}
	seg, err := e.newSegment()
	if err != nil {
		return err
	}

	// The string table goes first: llvm-strip breaks a segment that starts with
	// the interpreter's name or a note.
	oldStrings, _ := e.old.Value(elf.DT_STRTAB)
	newStrings := seg.reserve(uint64(len(e.old.Strings)+len(e.extraStrings)), 1, 0)
	block := seg.reserve(evicted.size, max(evicted.align, 1), evicted.addr)
	e.moveHeaders(evicted, block)
	e.retarget(elf.PT_NULL, elf.SHT_STRTAB, oldStrings, newStrings)
	e.setValue(elf.DT_STRTAB, newStrings.addr)
	e.setValue(elf.DT_STRSZ, newStrings.size)
	e.placeInterpreter(seg)
	if err := e.placeDynamic(seg, evicted); err != nil {
		return err
	}
	if err := e.moveSymbols(); err != nil {
		return err
	}

	// Copy last, so that the copies carry every edit made in place.
	from, _, _ := e.old.Locate(oldStrings)
	e.edits.Copy(newStrings.offset, from, uint64(len(e.old.Strings)))
	e.edits.Write(newStrings.offset+uint64(len(e.old.Strings)), e.extraStrings)
	e.edits.Copy(block.offset, evicted.offset, evicted.size)

	e.addProgHeader(seg)
	if evicted.sectionTable {
		e.header.Shoff = elffile.RoundUp(seg.Off+seg.Filesz, e.header.WordSize())
	}
	if !e.header.Is64() && max(seg.Vaddr, seg.Off)+seg.Memsz > math.MaxUint32 {
		return errors.New("no address space is left for another segment")
	}
	return nil
}

func (e *editor) newSegment() (*segment, error) {
	align := uint64(largestPage)
	if e.header.Machine == elf.EM_X86_64 || e.header.Machine == elf.EM_386 {
		align = smallestPage
	}
	var loads []elf.ProgHeader
	var top uint64
	for _, p := range e.progs {
		if p.Type == elf.PT_LOAD {
			const sane = 1 << 47
			if p.Align&(p.Align-1) != 0 || max(p.Align, p.Vaddr, p.Memsz) > sane {
				return nil, fmt.Errorf("the segment at offset %d has an impossible address, size or alignment", p.Off)
			}
			loads = append(loads, p)
			align, top = max(align, p.Align), max(top, p.Vaddr+p.Memsz)
		}
	}
	// Without this gap eu-elflint takes a relocation against a large symbol,
	// near the top, for a write into the new segment.
	var gap uint64
	for i := range e.symbols.Count() {
		gap = max(gap, min(e.symbols.At(i).Size, math.MaxInt32))
	}
	base := elffile.RoundUp(top+gap+1, align)

	offset := elffile.RoundUp(e.old.Size, smallestPage)
	addr := base + offset%align
	if len(e.sections) == 0 {
		const paddingLimit = 4 << 30
		bias := loads[0].Vaddr - loads[0].Off
		offset = max(offset, base-bias)
		addr, align = offset+bias, max(loads[0].Align, smallestPage)
		if offset-e.old.Size > paddingLimit {
			return nil, errors.New("without section headers it would need more than 4 GiB of padding; patch it before they are stripped")
		}
	}
	return &segment{elf.ProgHeader{Type: elf.PT_LOAD, Flags: elf.PF_R, Off: offset, Vaddr: addr, Paddr: addr, Align: align}}, nil
}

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

func (e *editor) placeDynamic(seg *segment, evicted eviction) error {
	e.writeDynamicInPlace()
	old := e.old.Prog(elf.PT_DYNAMIC)
	if e.dynamicFits() && !evicted.holds(old.Vaddr) {
		return nil
	}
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
	e.header.Phnum++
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

func (e *editor) refuseTrailingData() error {
	end := e.old.Phoff + uint64(len(e.progs))*e.header.ProgSize()
	for _, p := range e.old.Progs {
		if p.Filesz > 0 {
			end = max(end, p.Off+p.Filesz)
		}
	}
	for _, s := range e.old.Sections {
		end = max(end, e.old.Shoff+uint64(len(e.sections))*e.header.SectionSize())
		if s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL {
			end = max(end, s.Offset+s.Size)
		}
	}
	if end >= e.old.Size {
		return nil
	}
	// Some tools pad a file with zeros to a page boundary.
	if extra := e.old.Size - end; extra < largestPage {
		tail, err := e.old.ReadRange(e.source, end, extra, "the end of the file")
		if err != nil || len(bytes.Trim(tail, "\x00")) == 0 {
			return err
		}
	}
	return fmt.Errorf("%w (%d bytes at offset %d); link it with the final search path, or append the data afterwards",
		ErrTrailingData, e.old.Size-end, end)
}
