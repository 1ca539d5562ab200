package elfpatch

// A stub takes the program header of PT_INTERP for its segment, so the table
// does not grow and nothing moves. The segment goes at the end of the file, and
// has a section, as strip tools drop what no section covers. The section names
// and the section headers, which have grown, are written again after it.
//
// Removing a stub relies on no file offset, since strip may have changed them all.

import (
	"debug/elf"
	"errors"
	"slices"

	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/splice"
	"github.com/bundle/bundle/internal/object/stub"
)

const (
	stubSection = ".bundle.stub"

	// noInterpreter replaces the text of the section .interp. gdb reads that, and
	// would set breakpoints in a loader that the kernel has not mapped. Given a
	// name that it cannot open, it finds the libraries at _start instead.
	noInterpreter = "(stub)"
)

type stubEditor struct {
	*editor
	names []byte // of the sections
}

// newStubEditor starts from the file without what ends it and is written anew.
func newStubEditor(f *File) (*stubEditor, error) {
	symbols, err := f.parsed.ReadSymbols(f.source)
	if err != nil {
		return nil, err
	}
	e := &stubEditor{editor: newEditor(f, symbols, nil)}
	if err := e.refuseTrailingData(); err != nil {
		return nil, err
	}
	count, namesIndex := len(e.sections), int(e.header.Shstrndx)
	if count+1 >= int(elf.SHN_LORESERVE) || count > 0 && (namesIndex == 0 || namesIndex >= count) {
		return nil, errors.New("it has too many sections, or they have no names")
	}
	if e.names, err = e.sectionNames(); err != nil {
		return nil, err
	}
	e.edits = splice.Over(int64(e.contentEnd()))
	return e, nil
}

// contentEnd returns where the last thing ends that stays in its place.
func (e *stubEditor) contentEnd() uint64 {
	end := e.old.Phoff + uint64(len(e.progs))*e.header.ProgSize()
	for i, p := range e.progs {
		if p.Filesz > 0 && (e.old.Launch == nil || i != e.old.StubSegment()) {
			end = max(end, p.Off+p.Filesz)
		}
	}
	for i, s := range e.sections {
		isRewritten := i == int(e.header.Shstrndx) || e.old.Launch != nil && sectionName(e.names, s) == stubSection
		if s.Type != elf.SHT_NOBITS && s.Size > 0 && !isRewritten {
			end = max(end, s.Offset+s.Size)
		}
	}
	return min(end, e.old.Size)
}

func (e *stubEditor) sectionNamed(name string) int {
	return slices.IndexFunc(e.sections, func(s elffile.Section) bool { return sectionName(e.names, s) == name })
}

func (e *stubEditor) add(config *stub.Config) (*stub.Stub, error) {
	index := e.spareProgHeader()
	if index < 0 {
		return nil, errors.New("it has no program header to spare for a stub; link it with --build-id")
	}
	base, align, err := e.freeAddress()
	if err != nil {
		return nil, err
	}
	offset := elffile.RoundUp(uint64(e.edits.Size()), stub.Alignment)
	added := &stub.Stub{Config: *config, Program: stub.Program{
		Address: base + offset%align, Entry: e.header.Entry, Interpreter: e.old.Interp,
		Displaced: e.progs[index], DisplacedIndex: index, BorrowedTags: borrowedTags(e.old),
	}}
	if config.Glibc != nil && added.BorrowedTags[0] == elf.DT_NULL {
		return nil, errors.New("to choose its glibc it must be linked with glibc, and have a dynamic table that is writable")
	}
	segment, err := added.Encode(e.header.Machine)
	if err != nil {
		return nil, err
	}
	if p := added.Displaced; p.Type == elf.PT_INTERP {
		e.writeInterpreter(p, noInterpreter[:min(uint64(len(noInterpreter)), p.Filesz-1)])
	}
	e.edits.Write(offset, segment)
	e.header.Entry = added.Address + stub.EntryOffset
	e.addSegment(index, extent{offset, added.Address, uint64(len(segment))}, align)
	return added, nil
}

// spareProgHeader returns the index of the program header that the stub takes,
// or -1. A static program gives up one that only tools read.
func (e *stubEditor) spareProgHeader() int {
	property := e.old.Prog(elf.PT_GNU_PROPERTY)
	for _, isSpare := range []func(elf.ProgHeader) bool{
		func(p elf.ProgHeader) bool { return p.Type == elf.PT_INTERP && e.old.Interp != "" },
		func(p elf.ProgHeader) bool { return p.Type == elf.PT_NULL },
		func(p elf.ProgHeader) bool {
			return p.Type == elf.PT_NOTE && property != nil && mapped(p) == mapped(*property)
		},
		func(p elf.ProgHeader) bool { return p.Type == elf.PT_NOTE },
	} {
		if index := slices.IndexFunc(e.progs, isSpare); index >= 0 {
			return index
		}
	}
	return -1
}

// borrowedTags picks the dynamic entries that name the stub's hook while the
// loader runs: the program's own for that purpose, or two that glibc does not
// need. Debuggers need DT_DEBUG, but only a program without symbol versions,
// and so without the usual start files, comes to that.
func borrowedTags(f *elffile.File) (tags [2]elf.DynTag) {
	dynamic := f.Prog(elf.PT_DYNAMIC)
	if f.Interp == "" || arch.UsesMusl(&f.Linkage) || dynamic == nil || dynamic.Flags&elf.PF_W == 0 {
		return tags
	}
	spare := []elf.DynTag{elf.DT_SYMENT, elf.DT_VERNEEDNUM, elf.DT_VERDEFNUM, elf.DT_RELACOUNT, elf.DT_DEBUG}
	if f.HasTag(elf.DT_PREINIT_ARRAY) {
		spare = []elf.DynTag{elf.DT_PREINIT_ARRAY, elf.DT_PREINIT_ARRAYSZ}
	}
	spare = slices.DeleteFunc(spare, func(tag elf.DynTag) bool { return !f.HasTag(tag) })
	if len(spare) >= len(tags) {
		copy(tags[:], spare)
	}
	return tags
}

func (e *stubEditor) writeInterpreter(p elf.ProgHeader, name string) {
	field := make([]byte, p.Filesz)
	copy(field, name)
	e.edits.Write(p.Off, field)
}

// addSegment describes the stub, in place of the program header at an index.
func (e *stubEditor) addSegment(index int, place extent, align uint64) {
	e.progs = slices.Delete(e.progs, index, index+1)
	after := len(e.progs)
	for !isLoad(e.progs[after-1]) {
		after--
	}
	e.progs = slices.Insert(e.progs, after, elf.ProgHeader{
		Type: elf.PT_LOAD, Flags: elf.PF_R | elf.PF_X, Off: place.offset, Vaddr: place.addr, Paddr: place.addr,
		Filesz: place.size, Memsz: place.size, Align: align,
	})
	if len(e.sections) == 0 {
		return
	}
	e.anchorZeroFilled()
	i := e.sectionNamed(stubSection)
	if i < 0 {
		i = len(e.sections)
		e.sections = append(e.sections, elffile.Section{Name: uint32(len(e.names))})
		e.names = append(append(e.names, stubSection...), 0)
	}
	e.sections[i] = elffile.Section{
		Name: e.sections[i].Name, Type: elf.SHT_PROGBITS, Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR),
		Addr: place.addr, Offset: place.offset, Size: place.size, Addralign: stub.Alignment,
	}
}

func (e *stubEditor) remove() (*stub.Stub, error) {
	launch, index := e.old.Launch, e.old.StubSegment()
	if p := e.progs[index]; p.Off < uint64(e.edits.Size()) {
		e.edits.Write(p.Off, make([]byte, p.Filesz))
	}
	displaced, err := e.findDisplaced()
	if err != nil {
		return nil, err
	}
	if displaced.Type == elf.PT_INTERP {
		e.writeInterpreter(displaced, launch.Interpreter)
	}
	e.progs = slices.Delete(e.progs, index, index+1)
	e.progs = slices.Insert(e.progs, min(launch.DisplacedIndex, len(e.progs)), displaced)
	e.header.Entry = launch.Entry
	e.removeSection()
	return nil, nil
}

// findDisplaced returns the program header that the stub displaced, for where
// its contents are now.
func (e *stubEditor) findDisplaced() (elf.ProgHeader, error) {
	p := e.old.Launch.Displaced
	if p.Type == elf.PT_NULL {
		return p, nil
	}
	if i := e.sectionNamed(".interp"); i >= 0 && p.Type == elf.PT_INTERP {
		p.Vaddr, p.Paddr = e.sections[i].Addr, e.sections[i].Addr
	}
	offset, room, _ := e.old.Locate(p.Vaddr)
	if p.Filesz > room || p.Filesz <= uint64(len(e.old.Interp)) {
		return p, errors.New("what its stub displaced is no longer in the file")
	}
	p.Off = offset
	return p, nil
}

// removeSection drops the stub's section if it is the last. Otherwise it is left
// empty, as sections are referred to by their index.
func (e *stubEditor) removeSection() {
	switch i := e.sectionNamed(stubSection); {
	case i < 0:
	case i == len(e.sections)-1 && i != int(e.header.Shstrndx):
		if name := int(e.sections[i].Name); name+len(stubSection)+1 == len(e.names) {
			e.names = e.names[:name]
		}
		e.sections = e.sections[:i]
	default:
		e.sections[i] = elffile.Section{Name: e.sections[i].Name, Type: elf.SHT_PROGBITS, Offset: uint64(e.edits.Size()), Addralign: 1}
	}
}

// writeTables ends the file with the section names and headers.
func (e *stubEditor) writeTables() {
	e.header.Shoff, e.header.Shnum = 0, uint16(len(e.sections))
	if len(e.sections) > 0 {
		names := &e.sections[e.header.Shstrndx]
		names.Offset, names.Size = uint64(e.edits.Size()), uint64(len(e.names))
		e.edits.Write(names.Offset, e.names)
		e.header.Shoff = elffile.RoundUp(names.Offset+names.Size, e.header.WordSize())
	}
	e.writeHeaders()
}
