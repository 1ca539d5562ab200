package elfpatch

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/object/elffile"
)

// blockLimit is far above the dozen tables of a real file, and bounds the
// padding and the searches that a crafted one can cause.
const blockLimit = 64

// A block is a run of tenants that overlap, such as a segment and its sections.
// It moves as one.
type block struct {
	from, to extent
	align    uint64
}

// freeProgHeader makes room for the new segment's header, and returns what must
// move into that segment as a result.
func (e *editor) freeProgHeader() ([]block, error) {
	tenants, err := e.tenants()
	if err != nil {
		return nil, err
	}
	blocks, err := e.dissolveTableSegments(tenants)
	if err == nil && len(e.dissolved) == 0 {
		blocks, err = e.evict(tenants)
	}
	if len(blocks) > blockLimit {
		return nil, fmt.Errorf("more than %d tables would have to move", blockLimit)
	}
	if slices.ContainsFunc(blocks, func(b block) bool { return b.align > largestPage || b.align&(b.align-1) != 0 }) {
		return nil, errors.New("a table that has to move has an impossible alignment")
	}
	return blocks, err
}

// evict clears the bytes after the program header table.
func (e *editor) evict(tenants []tenant) ([]block, error) {
	start := e.old.Phoff + uint64(len(e.progs))*e.header.ProgSize()
	end := start + e.header.ProgSize()
	// Go's linker puts the section headers there.
	e.moveSectionTable = e.old.Shoff < end && e.old.Shoff+uint64(len(e.sections))*e.header.SectionSize() > start

	var evicted []tenant
	for _, t := range tenants {
		if t.end <= start || t.start >= end {
			continue
		}
		if !t.movable || t.start < start || t.end > e.old.Size {
			return nil, noRoom(t.what + " follows it")
		}
		evicted, end = append(evicted, t), max(end, t.end)
	}
	bias, err := e.coverTable(start, end)
	return group(evicted, bias), err
}

// group joins tenants, given in file order, into blocks. The bias is their
// address minus their offset.
func group(tenants []tenant, bias uint64) []block {
	var blocks []block
	end := uint64(0)
	for _, t := range tenants {
		if t.start >= end {
			blocks = append(blocks, block{from: extent{offset: t.start, addr: t.start + bias}, align: 1})
		}
		b := &blocks[len(blocks)-1]
		end = max(end, t.end)
		b.from.size, b.align = end-b.from.offset, max(b.align, t.align)
	}
	return blocks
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

// dissolveTableSegments gives up the segments that an earlier patch added for
// the tables that now move again. GNU strip misaligns a segment that is left
// without sections, and the loader then rejects the file. It also means that
// any number of patches need only one program header.
func (e *editor) dissolveTableSegments(tenants []tenant) ([]block, error) {
	var blocks []block
	for _, addr := range e.outgrown() {
		i := e.loadHolding(addr)
		if i < 0 || slices.Contains(e.dissolved, i) || !e.isAnnex(e.old.Progs[i]) {
			continue
		}
		p := e.old.Progs[i]
		inside := slices.DeleteFunc(slices.Clone(tenants), func(t tenant) bool { return t.end <= p.Off || t.start >= p.Off+p.Filesz })
		if slices.ContainsFunc(inside, func(t tenant) bool { return !t.movable || t.start < p.Off || t.end > p.Off+p.Filesz }) {
			continue
		}
		tables := group(inside, p.Vaddr-p.Off)
		if known, err := e.holdsOnly(p, tables); err != nil {
			return nil, err
		} else if known {
			blocks, e.dissolved = append(blocks, tables...), append(e.dissolved, i)
		}
	}
	return blocks, nil
}

// outgrown returns the addresses of the strings that the new segment replaces.
func (e *editor) outgrown() []uint64 {
	stringTable, _ := e.old.Value(elf.DT_STRTAB)
	if e.longInterp != "" {
		return []uint64{stringTable, e.old.Prog(elf.PT_INTERP).Vaddr}
	}
	return []uint64{stringTable}
}

func (e *editor) loadHolding(addr uint64) int {
	return slices.IndexFunc(e.old.Progs, func(p elf.ProgHeader) bool { return p.Type == elf.PT_LOAD && mapped(p).holds(addr) })
}

// isAnnex reports whether a segment is plain data that no header pins down.
func (e *editor) isAnnex(p elf.ProgHeader) bool {
	mapsHeaders := p.Off == 0 || e.old.Phoff-p.Off < p.Filesz
	underRelro := slices.ContainsFunc(e.old.Progs, func(q elf.ProgHeader) bool {
		return q.Type == elf.PT_GNU_RELRO && q.Vaddr < p.Vaddr+p.Memsz && p.Vaddr < q.Vaddr+q.Memsz
	})
	hasEmptySection := slices.ContainsFunc(e.old.Sections, func(s elffile.Section) bool {
		return s.Has(elf.SHF_ALLOC) && (s.Size == 0 || s.Type == elf.SHT_NOBITS) && mapped(p).holds(s.Addr)
	})
	return p.Flags&elf.PF_X == 0 && p.Filesz == p.Memsz && !mapsHeaders && !underRelro && !hasEmptySection
}

// holdsOnly reports whether all that lies between a segment's blocks is filler.
func (e *editor) holdsOnly(p elf.ProgHeader, blocks []block) (bool, error) {
	const filler = "\x00XZ" // patchelf writes letters over what it has moved
	offset := p.Off
	for _, b := range slices.Concat(blocks, []block{{from: extent{offset: p.Off + p.Filesz}}}) {
		for ; offset < b.from.offset; offset += largestPage {
			gap, err := e.old.ReadRange(e.source, offset, min(b.from.offset-offset, largestPage), "a segment")
			if err != nil || len(bytes.Trim(gap, filler)) > 0 {
				return false, err
			}
		}
		offset = b.from.offset + b.from.size
	}
	return true, nil
}
