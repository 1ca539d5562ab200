package ldso

// A loader stops at a relocation of a type that it does not know. It passes over
// a dynamic tag that it does not know, so relocations in a table of an unknown
// form are never applied, and the program crashes later.

import (
	"debug/elf"
	"slices"
)

// A relocationSet holds the types that the loaders of one machine apply.
type relocationSet struct {
	all, glibcOnly []uint32
	// since gives the release of glibc that added a type.
	since map[uint32]string
}

func numbers[T elf.R_X86_64 | elf.R_AARCH64](types ...T) (list []uint32) {
	for _, t := range types {
		list = append(list, uint32(t))
	}
	return list
}

var knownRelocations = map[elf.Machine]relocationSet{
	elf.EM_X86_64: {
		all: numbers(elf.R_X86_64_NONE, elf.R_X86_64_64, elf.R_X86_64_PC32, elf.R_X86_64_COPY, elf.R_X86_64_GLOB_DAT, elf.R_X86_64_JMP_SLOT,
			elf.R_X86_64_RELATIVE, elf.R_X86_64_DTPMOD64, elf.R_X86_64_DTPOFF64, elf.R_X86_64_TPOFF64, elf.R_X86_64_TLSDESC),
		glibcOnly: numbers(elf.R_X86_64_32, elf.R_X86_64_SIZE32, elf.R_X86_64_SIZE64, elf.R_X86_64_IRELATIVE, elf.R_X86_64_RELATIVE64),
		since:     map[uint32]string{uint32(elf.R_X86_64_SIZE32): "2.18", uint32(elf.R_X86_64_SIZE64): "2.18"},
	},
	elf.EM_AARCH64: {
		all: numbers(elf.R_AARCH64_NONE, elf.R_AARCH64_ABS64, elf.R_AARCH64_COPY, elf.R_AARCH64_GLOB_DAT, elf.R_AARCH64_JUMP_SLOT,
			elf.R_AARCH64_RELATIVE, elf.R_AARCH64_TLS_DTPMOD64, elf.R_AARCH64_TLS_DTPREL64, elf.R_AARCH64_TLS_TPREL64, elf.R_AARCH64_TLSDESC),
		glibcOnly: numbers(elf.R_AARCH64_ABS32, elf.R_AARCH64_IRELATIVE),
	},
}

// UnknownRelocation returns a type of relocation that an object has and the
// loader does not know. The types are known for x86-64 and arm64 only.
func (p *Process) UnknownRelocation(l *Loaded) (kind uint32, found bool) {
	known, ok := knownRelocations[l.Machine]
	for _, kind := range l.Relocations.Types {
		inGlibc := p.Libc == Glibc && slices.Contains(known.glibcOnly, kind) && p.AtLeast(known.since[kind])
		if ok && !inGlibc && !slices.Contains(known.all, kind) {
			return kind, true
		}
	}
	return 0, false
}

// RelocationTable is a form of relocation table, and the linker flag that asks for it.
type RelocationTable struct {
	tag        elf.DynTag
	Name, Flag string
}

// foreignTables lists the forms that neither glibc nor musl reads.
var foreignTables = []RelocationTable{
	{0x6000000f, "DT_ANDROID_REL", "--pack-dyn-relocs=android"},
	{0x60000011, "DT_ANDROID_RELA", "--pack-dyn-relocs=android"},
	{0x6fffe000, "DT_ANDROID_RELR", "--use-android-relr-tags"},
}

// IgnoredTable returns a table of relocations that an object has and the loader
// does not read. DT_RELR has rules of its own, and is not among them.
func (p *Process) IgnoredTable(l *Loaded) (_ RelocationTable, found bool) {
	for _, table := range foreignTables {
		if l.HasTag(table.tag) {
			return table, true
		}
	}
	// On these machines glibc reads only relocations that have an addend.
	_, wantsAddends := knownRelocations[l.Machine]
	callForm, _ := l.Value(elf.DT_PLTREL)
	size, _ := l.Value(elf.DT_RELSZ)
	return RelocationTable{elf.DT_REL, "DT_REL", "-z rel"}, p.Libc == Glibc && wantsAddends && (size > 0 || elf.DynTag(callForm) == elf.DT_REL)
}
