// Package cpucode finds instructions that not every processor has.
//
// A compiler that is given -march=native uses such instructions anywhere, and
// leaves no mark of it in the file. Careful programs have them too, but ask the
// processor first, and keep plain code to fall back on. So a file is reported if
// it has the instructions and shows no sign of asking.
//
// Code sections also hold tables and text, any bytes of which may look like an
// instruction. So an instruction counts only if what surrounds it is plausible code.
package cpucode

import (
	"debug/elf"
	"errors"
	"io"
	"slices"

	"github.com/bundle/bundle/internal/object/elffile"
)

// Use is a place where a file uses an extension without a run-time check.
type Use struct {
	Extension Extension
	Address   uint64
	// Function is the symbol that covers Address. A stripped file may have none.
	Function string
}

// Names tells what symbols mean.
type Names interface {
	// IsProcessorCheck reports whether code that uses a symbol asks what the processor has.
	IsProcessorCheck(symbol string) bool
	// IsLibcFunction reports whether a function of a static program is the C library's.
	IsLibcFunction(symbol string) bool
}

// Scan returns the file's use of its highest extension, or nil if it has none or
// seems to check for them. Only x86-64 and arm64 files are scanned.
func Scan(r io.ReaderAt, f *elffile.File, names Names) (*Use, error) {
	step := sweepX86
	switch {
	case !f.Is64() || f.Data != elf.ELFDATA2LSB:
		return nil, nil
	case f.Machine == elf.EM_AARCH64:
		step = sweepARM
	case f.Machine != elf.EM_X86_64:
		return nil, nil
	}
	spans, err := codeSpans(f)
	if err != nil {
		return nil, err
	}
	// glibc asks the processor on its own behalf, which says nothing of the
	// program that it is linked into. On arm64, though, a program's own call
	// of getauxval cannot be told from glibc's.
	var libc []symbol
	if f.Kind == elffile.Static && f.Machine == elf.EM_X86_64 {
		if libc, err = readSymbols(r, f); err != nil {
			return nil, err
		}
		libc = slices.DeleteFunc(libc, func(s symbol) bool { return !s.isFunction() || !names.IsLibcFunction(s.name) })
	}
	found, err := sweep(r, without(spans, libc), step)
	if err != nil || found.highest() == none {
		return nil, err
	}
	symbols, err := readSymbols(r, f)
	if err != nil {
		return nil, err
	}
	checks := found.asks || slices.ContainsFunc(symbols, func(s symbol) bool { return names.IsProcessorCheck(s.name) })
	if !checks && len(libc) == 0 {
		if checks, err = hasIndirectFunction(r, f, symbols); err != nil {
			return nil, err
		}
	}
	extension := found.highest()
	if checks {
		if !found.usesAVXThroughout() {
			return nil, nil
		}
		extension = avx // the check may well be for a later one
	}
	address := found.first[extension]
	return &Use{Extension: extension, Address: address, Function: functionAt(symbols, address)}, nil
}

// A span is a stretch of code.
type span struct{ offset, address, size uint64 }

// codeSpans lists the code sections, or in a file without any, the code segments.
func codeSpans(f *elffile.File) (spans []span, err error) {
	for _, s := range f.Sections {
		if s.Type == elf.SHT_PROGBITS && s.Has(elf.SHF_EXECINSTR) {
			spans = append(spans, span{s.Offset, s.Addr, s.Size})
		}
	}
	if len(spans) == 0 {
		for _, p := range f.Progs {
			if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
				spans = append(spans, span{p.Off, p.Vaddr, p.Filesz})
			}
		}
	}
	budget := f.Size
	for _, s := range spans {
		if s.size > budget || s.offset > f.Size-s.size || s.address+s.size < s.address {
			return nil, errors.New("its code sections overlap, or go past the end of the file")
		}
		budget -= s.size
	}
	return spans, nil
}

// without cuts functions, which are in order of address, out of spans.
func without(spans []span, functions []symbol) (kept []span) {
	for _, s := range spans {
		for len(functions) > 0 && functions[0].Value < s.address+s.size {
			function := functions[0]
			functions = functions[1:]
			if function.Value < s.address {
				continue
			}
			before := function.Value - s.address
			kept = append(kept, span{s.offset, s.address, before})
			skip := before + min(function.Size, s.size-before)
			s = span{s.offset + skip, s.address + skip, s.size - skip}
		}
		kept = append(kept, s)
	}
	return kept
}
