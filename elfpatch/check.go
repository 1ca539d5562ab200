package elfpatch

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bundle/bundle/internal/object/elffile"
)

// checkResult parses the patched file from scratch, and compares it with the
// original in everything that was not meant to change.
func (e *editor) checkResult(want Linkage) error {
	view := e.edits.Apply(e.source)
	result, err := NewFile(view, view.Size())
	if err != nil {
		return err
	}
	patched := result.parsed
	switch {
	case !result.Linkage().equal(want):
		return errors.New("the result does not read back as requested")
	case patched.Entry != e.old.Entry || !keepsSegments(e.withoutDissolved(e.old.Progs), patched.Progs):
		return errors.New("a loadable segment changed")
	case !slices.Equal(fixedEntries(e.old), fixedEntries(patched)):
		return errors.New("an unrelated dynamic entry changed")
	}
	if err := e.compareNotes(patched, view); err != nil {
		return err
	}
	symbols, err := patched.ReadSymbols(view)
	if err != nil {
		return err
	}
	if err := e.compareVersions(symbols, want); err != nil {
		return err
	}
	return e.compareSymbols(patched, symbols)
}

func keepsSegments(old, patched []elf.ProgHeader) bool {
	loads := func(progs []elf.ProgHeader) []elf.ProgHeader {
		return slices.DeleteFunc(slices.Clone(progs), func(p elf.ProgHeader) bool { return p.Type != elf.PT_LOAD })
	}
	before, after := loads(old), loads(patched)
	return len(after) >= len(before) && slices.EqualFunc(before, after[:len(before)], func(a, b elf.ProgHeader) bool {
		return a.Off == b.Off && a.Vaddr == b.Vaddr && a.Flags == b.Flags && a.Align == b.Align &&
			a.Filesz <= b.Filesz && a.Memsz-a.Filesz == b.Memsz-b.Filesz
	})
}

type fixedEntry struct {
	elffile.Dyn
	text string
}

// fixedEntries returns the dynamic entries that no patch may change.
func fixedEntries(f *elffile.File) []fixedEntry {
	var entries []fixedEntry
	for _, d := range f.Dynamic {
		switch {
		case isHint(d), d.Tag == elf.DT_SONAME, d.Tag == elf.DT_RPATH, d.Tag == elf.DT_RUNPATH, d.Tag == elf.DT_NEEDED:
		case isTableTag(d.Tag), d.Tag == elf.DT_STRSZ:
			entries = append(entries, fixedEntry{Dyn: elffile.Dyn{Tag: d.Tag}})
		case elffile.IsStringTag(d.Tag):
			text, _ := f.String(d.Val)
			entries = append(entries, fixedEntry{d, text})
		default:
			entries = append(entries, fixedEntry{Dyn: d})
		}
	}
	return entries
}

func (e *editor) compareNotes(patched *elffile.File, view io.ReaderAt) error {
	before, err := e.old.ReadNotes(e.source)
	if err != nil {
		return err
	}
	after, err := patched.ReadNotes(view)
	if err == nil && !slices.Equal(before, after) {
		return errors.New("a note changed")
	}
	return err
}

func (e *editor) compareVersions(after *elffile.Symbols, want Linkage) error {
	names := e.newNames(want)
	sameNeed := func(a, b elffile.VersionNeed) bool {
		return cmp.Or(names[a.File], a.File) == b.File && slices.Equal(a.Versions, b.Versions)
	}
	sameDef := func(a, b elffile.VersionDef) bool { return a.Name == b.Name || b.Base && b.Name == want.Soname }
	if !slices.EqualFunc(e.symbols.Needs, after.Needs, sameNeed) || !slices.EqualFunc(e.symbols.Defs, after.Defs, sameDef) {
		return errors.New("a symbol version changed")
	}
	return nil
}

func (e *editor) compareSymbols(patched *elffile.File, after *elffile.Symbols) error {
	sameImport := func(a, b elffile.Import) bool {
		a.VersionFile = b.VersionFile
		return a == b
	}
	if after.Count() != e.symbols.Count() || !slices.EqualFunc(e.symbols.Imports, after.Imports, sameImport) {
		return errors.New("the symbol table changed")
	}
	changed := changedStrings(e.old.Strings, patched.Strings)
	for i := range after.Count() {
		sym := e.symbols.At(i)
		sym.Value += e.symbolShift(sym)
		if sym != after.At(i) || uint64(sym.Name) < uint64(len(changed)) && changed[sym.Name] {
			name, _ := e.old.String(uint64(sym.Name))
			return fmt.Errorf("symbol %q changed", name)
		}
	}
	return nil
}

// changedStrings marks each offset at which two tables hold different strings.
// Comparing name by name would take quadratic time where names overlap.
func changedStrings(old, patched string) []bool {
	changed := make([]bool, len(old))
	differs := false
	for i := len(old) - 1; i >= 0; i-- {
		differs = differs && old[i] != 0 || i >= len(patched) || old[i] != patched[i]
		changed[i] = differs
	}
	return changed
}
