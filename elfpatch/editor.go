package elfpatch

import (
	"debug/elf"
	"io"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/splice"
)

// An editor holds working copies of a file's tables while a patch is computed.
type editor struct {
	source  io.ReaderAt
	old     *elffile.File
	symbols *elffile.Symbols
	edits   *splice.Edits

	header   elffile.Header
	progs    []elf.ProgHeader
	sections []elffile.Section
	dynamic  []elffile.Dyn

	// What did not fit in place, and waits for a new segment.
	extraStrings []byte
	longInterp   string

	dissolved        []int // indexes of the segments that the new one replaces
	moveSectionTable bool
	relisted         bool // needed libraries are added or removed, and so none is renamed
}

func newEditor(f *File, symbols *elffile.Symbols, edits *splice.Edits) *editor {
	return &editor{
		source:   f.source,
		old:      f.parsed,
		symbols:  symbols,
		edits:    edits,
		header:   f.parsed.Header,
		progs:    slices.Clone(f.parsed.Progs),
		sections: slices.Clone(f.parsed.Sections),
		dynamic:  slices.Clone(f.parsed.Dynamic),
	}
}

func (e *editor) apply(want Linkage) error {
	if err := e.placeStrings(e.retag(want)); err != nil {
		return err
	}
	e.setInterpreter(want.Interpreter)
	e.dropHintsToFit()
	if len(e.extraStrings) > 0 || e.longInterp != "" || !e.dynamicFits() {
		if err := e.grow(); err != nil {
			return err
		}
	} else {
		e.writeDynamicInPlace()
	}
	e.writeHeaders()
	return nil
}

func (e *editor) writeHeaders() {
	e.edits.Write(elf.EI_NIDENT, e.header.Encode())
	e.edits.Write(e.header.Phoff, e.header.EncodeProgs(e.progs))
	e.edits.Write(e.header.Shoff, e.header.EncodeSections(e.sections))
}

// retag gives the dynamic table the wanted entries, and returns every string
// that has to change with them.
func (e *editor) retag(want Linkage) []rename {
	texts := map[elf.DynTag]string{}
	if want.Soname != "" {
		texts[elf.DT_SONAME] = want.Soname
	}
	if len(want.RPath) > 0 {
		texts[elf.DT_RPATH] = strings.Join(want.RPath, ":")
	}
	if len(want.RunPath) > 0 {
		texts[elf.DT_RUNPATH] = strings.Join(want.RunPath, ":")
	}
	optional := []elf.DynTag{elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH}
	e.dynamic = slices.DeleteFunc(e.dynamic, func(d elffile.Dyn) bool {
		_, wanted := texts[d.Tag]
		return !wanted && slices.Contains(optional, d.Tag)
	})
	for _, tag := range optional {
		if _, wanted := texts[tag]; wanted && !e.old.HasTag(tag) {
			e.dynamic = append(e.dynamic, elffile.Dyn{Tag: tag})
		}
	}

	var renames []rename
	needed := want.Needed
	for i, d := range e.dynamic {
		text, wanted := texts[d.Tag]
		if d.Tag == elf.DT_NEEDED {
			text, wanted, needed = needed[0], true, needed[1:]
		}
		if current, _ := e.old.String(d.Val); wanted && current != text {
			e.dynamic[i].Val = 0
			renames = append(renames, rename{text, func(ref uint64) { e.dynamic[i].Val = ref }})
		}
	}
	return slices.Concat(renames, e.renameVersionFiles(want), e.renameBaseVersion(want.Soname))
}

// newNames maps the name of each needed library to its wanted one.
func (e *editor) newNames(want Linkage) map[string]string {
	names := map[string]string{}
	for i, name := range slices.Backward(e.old.Needed) {
		if !e.relisted {
			names[name] = want.Needed[i]
		}
	}
	return names
}

// renameVersionFiles keeps the version records in step with DT_NEEDED. The
// loader asserts when a record names a library that it has not loaded.
func (e *editor) renameVersionFiles(want Linkage) []rename {
	var renames []rename
	names := e.newNames(want)
	for i := range e.symbols.Needs {
		need := &e.symbols.Needs[i]
		if name, needed := names[need.File]; needed && name != need.File {
			need.FileRef = 0
			renames = append(renames, rename{name, func(ref uint64) {
				e.writeMapped(need.Addr+elffile.VerneedFileField, ref, 4)
			}})
		}
	}
	return renames
}

// renameBaseVersion keeps the base version equal to the soname, as rpm derives
// a library's Provides from it.
func (e *editor) renameBaseVersion(soname string) []rename {
	defs := e.symbols.Defs
	if soname == "" || soname == e.old.Soname || len(defs) == 0 || !defs[0].Base || defs[0].Name != e.old.Soname {
		return nil
	}
	base := &defs[0]
	if slices.ContainsFunc(defs[1:], func(d elffile.VersionDef) bool { return d.NameAddr == base.NameAddr }) {
		return nil // a real version shares the record, and its users want it by name
	}
	base.NameRef = 0
	return []rename{{soname, func(ref uint64) {
		e.writeMapped(base.NameAddr, ref, 4)
		e.writeMapped(base.Addr+elffile.VerdefHashField, uint64(elffile.SysVHash(soname)), 4)
	}}}
}

func (e *editor) setInterpreter(name string) {
	if name == e.old.Interp {
		return
	}
	p := *e.old.Prog(elf.PT_INTERP)
	field := make([]byte, p.Filesz)
	if size := uint64(len(name)) + 1; size <= p.Filesz {
		copy(field, name)
		e.retarget(elf.PT_INTERP, elf.SHT_PROGBITS, p.Vaddr, extent{p.Off, p.Vaddr, size})
	} else {
		e.longInterp = name
	}
	e.edits.Write(p.Off, field)
}

// An extent is a range of the file, with its address in memory.
type extent struct{ offset, addr, size uint64 }

func (x extent) holds(addr uint64) bool { return addr >= x.addr && addr-x.addr < x.size }

// mapped is the part of a segment that comes from the file.
func mapped(p elf.ProgHeader) extent { return extent{p.Off, p.Vaddr, p.Filesz} }

// retarget points the segment and the section that describe the table at addr
// to its new place.
func (e *editor) retarget(segment elf.ProgType, section elf.SectionType, addr uint64, to extent) {
	for i, p := range e.old.Progs {
		if p.Type == segment && p.Vaddr == addr {
			p.Off, p.Vaddr, p.Paddr, p.Filesz, p.Memsz = to.offset, to.addr, to.addr, to.size, to.size
			e.progs[i] = p
		}
	}
	e.retargetSection(section, addr, to)
}

func (e *editor) retargetSection(section elf.SectionType, addr uint64, to extent) {
	for i, s := range e.old.Sections {
		if s.Type == section && s.Addr == addr && s.Has(elf.SHF_ALLOC) && s.Size > 0 {
			s.Offset, s.Addr, s.Size = to.offset, to.addr, to.size
			e.sections[i] = s
		}
	}
}

func (e *editor) writeMapped(addr, value, size uint64) {
	offset, _, _ := e.old.Locate(addr)
	e.edits.Write(offset, e.header.AppendUint(nil, value, size))
}

// dynamicCapacity is how many entries fit in place, beside the terminator.
func (e *editor) dynamicCapacity() int {
	return int(e.old.Prog(elf.PT_DYNAMIC).Filesz/e.header.DynSize()) - 1
}

func (e *editor) dynamicFits() bool { return len(e.dynamic) <= e.dynamicCapacity() }

func isHint(d elffile.Dyn) bool { return d.Tag == elf.DT_RELACOUNT || d.Tag == elf.DT_RELCOUNT }

// dropHintsToFit frees a slot in a full dynamic table by dropping the count of
// relative relocations, which is only a hint. That beats moving the table: it
// stays under RELRO, and where the code's _DYNAMIC expects it.
func (e *editor) dropHintsToFit() {
	if rest := slices.DeleteFunc(slices.Clone(e.dynamic), isHint); !e.dynamicFits() && len(rest) <= e.dynamicCapacity() {
		e.dynamic = rest
	}
}

// writeDynamicInPlace stores as much of the table as fits. If the table has
// moved, code that reads _DYNAMIC thus still finds a valid one.
func (e *editor) writeDynamicInPlace() {
	slots := make([]elffile.Dyn, e.dynamicCapacity()+1)
	copy(slots[:e.dynamicCapacity()], e.dynamic)
	offset, _, _ := e.old.Locate(e.old.Prog(elf.PT_DYNAMIC).Vaddr)
	e.edits.Write(offset, e.header.EncodeDynamic(slots))
}
