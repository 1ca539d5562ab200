package elffile

import (
	"debug/elf"
	"fmt"
	"io"
	"slices"
)

// A use is the set of ways in which relocations refer to a symbol.
type use uint8

const (
	usedByCall use = 1 << iota // through the PLT, so possibly bound late
	usedByCopy
	usedByAddress
	usedByThreadOffset
)

// relocationTypes names the types per machine that bind differently from the rest.
var relocationTypes = map[elf.Machine]struct{ jumpSlot, copy, threadOffset uint32 }{
	elf.EM_X86_64:    {uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_X86_64_COPY), uint32(elf.R_X86_64_TPOFF64)},
	elf.EM_386:       {uint32(elf.R_386_JMP_SLOT), uint32(elf.R_386_COPY), uint32(elf.R_386_TLS_TPOFF)},
	elf.EM_AARCH64:   {uint32(elf.R_AARCH64_JUMP_SLOT), uint32(elf.R_AARCH64_COPY), uint32(elf.R_AARCH64_TLS_TPREL64)},
	elf.EM_ARM:       {uint32(elf.R_ARM_JUMP_SLOT), uint32(elf.R_ARM_COPY), uint32(elf.R_ARM_TLS_TPOFF32)},
	elf.EM_PPC64:     {uint32(elf.R_PPC64_JMP_SLOT), uint32(elf.R_PPC_COPY), uint32(elf.R_PPC64_TPREL64)},
	elf.EM_S390:      {uint32(elf.R_390_JMP_SLOT), uint32(elf.R_390_COPY), uint32(elf.R_390_TLS_TPOFF)},
	elf.EM_RISCV:     {uint32(elf.R_RISCV_JUMP_SLOT), uint32(elf.R_RISCV_COPY), uint32(elf.R_RISCV_TLS_TPREL64)},
	elf.EM_LOONGARCH: {uint32(elf.R_LARCH_JUMP_SLOT), uint32(elf.R_LARCH_COPY), uint32(elf.R_LARCH_TLS_TPREL64)},
}

// Relocations sums up what a file's relocations ask of the loader.
type Relocations struct {
	// Types lists the types in use, other than that of the leading relative ones.
	// It is cut off at more types than any loader knows.
	Types []uint32
	// StaticTLS is set if the file reaches its own thread-local variables at a fixed
	// offset from the thread pointer, as the initial-exec model does.
	StaticTLS bool
	// StaticTLSImports lists the variables of other files that it reaches so.
	StaticTLSImports []Import
}

func (r *Relocations) addType(kind uint32) {
	const mostTypes = 64
	if len(r.Types) < mostTypes && !slices.Contains(r.Types, kind) {
		r.Types = append(r.Types, kind)
	}
}

type relocationTable struct{ addr, size, entrySize uint64 }

func (f *File) relocationTables() []relocationTable {
	relSize, relaSize := 2*f.WordSize(), 3*f.WordSize()
	var tables []relocationTable
	add := func(addrTag, sizeTag elf.DynTag, entrySize, relative uint64) {
		if addr, ok := f.Value(addrTag); ok {
			size, _ := f.Value(sizeTag)
			// The leading relative relocations name no symbol, and are most of the table.
			skip := min(relative, size/entrySize) * entrySize
			tables = append(tables, relocationTable{addr + skip, size - skip, entrySize})
		}
	}
	relaCount, _ := f.Value(elf.DT_RELACOUNT)
	relCount, _ := f.Value(elf.DT_RELCOUNT)
	add(elf.DT_RELA, elf.DT_RELASZ, relaSize, relaCount)
	add(elf.DT_REL, elf.DT_RELSZ, relSize, relCount)
	if kind, _ := f.Value(elf.DT_PLTREL); elf.DynTag(kind) == elf.DT_REL {
		add(elf.DT_JMPREL, elf.DT_PLTRELSZ, relSize, 0)
	} else {
		add(elf.DT_JMPREL, elf.DT_PLTRELSZ, relaSize, 0)
	}
	return tables
}

// readUses returns how each symbol is used. The result has count entries, or
// more if a relocation names a symbol that the hash table does not cover. It
// also fills in summary.
func (f *File) readUses(r io.ReaderAt, count, limit uint64, summary *Relocations) ([]use, error) {
	const entriesPerRead = 4096
	uses := make([]use, count)
	types := relocationTypes[f.Machine]
	for _, t := range f.relocationTables() {
		for t.size >= t.entrySize {
			size := min(t.size/t.entrySize, entriesPerRead) * t.entrySize
			chunk, err := f.readMapped(r, t.addr, size, "a relocation table")
			if err != nil {
				return nil, err
			}
			for ; len(chunk) > 0; chunk = chunk[t.entrySize:] {
				symbol, kind := f.splitInfo(f.Word(chunk[f.WordSize():]))
				summary.addType(kind)
				if symbol == 0 || kind == 0 {
					summary.StaticTLS = summary.StaticTLS || kind == types.threadOffset
					continue
				}
				if symbol >= limit {
					return nil, fmt.Errorf("a relocation names symbol %d, past the end of the symbol table", symbol)
				}
				if symbol >= uint64(len(uses)) {
					uses = append(uses, make([]use, symbol+1-uint64(len(uses)))...)
				}
				switch kind {
				case types.jumpSlot:
					uses[symbol] |= usedByCall
				case types.copy:
					uses[symbol] |= usedByCopy
				case types.threadOffset:
					uses[symbol] |= usedByThreadOffset
				default:
					uses[symbol] |= usedByAddress
				}
			}
			t.addr, t.size = t.addr+size, t.size-size
		}
	}
	return uses, nil
}

func (f *File) splitInfo(info uint64) (symbol uint64, kind uint32) {
	if f.Is64() {
		return uint64(elf.R_SYM64(info)), elf.R_TYPE64(info)
	}
	return uint64(elf.R_SYM32(uint32(info))), elf.R_TYPE32(uint32(info))
}
