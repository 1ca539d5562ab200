package elffile

import (
	"debug/elf"
	"fmt"
	"io"
	"iter"
)

const stbGNUUnique = elf.STB_LOOS

// Import is a symbol that the loader must find in another file. An undefined
// symbol that no relocation uses is not one.
type Import struct {
	Key
	Version      string
	VersionFile  string // the library that Version is wanted from
	ExactVersion bool   // an unversioned definition will not do
	Weak         bool
	Call         bool // used through the PLT
	Lazy         bool // glibc binds it at the first call, not at start-up
	Copy         bool // the program holds a copy of the variable, of Size bytes
	Size         uint64
}

// Definition is a symbol that other files can bind to.
type Definition struct {
	Version  string
	Oldest   bool // Version is the first that the file defines
	Hidden   bool // foo@V rather than foo@@V
	Indirect bool // an IFUNC
	Zero     bool // an absolute symbol of that value
	// AddressOnly marks a program's PLT entry that stands for a function's
	// address. It cannot satisfy a call.
	AddressOnly bool
	Size        uint64
}

// Symbols is the dynamic symbol table with its versions. Names are looked up
// through the file's own hash table, which costs nothing to set up.
type Symbols struct {
	Versions
	Imports []Import
	// Unusual lists uses of the file's own IFUNCs and zero values. Not every
	// loader takes those for definitions.
	Unusual     []Import
	Relocations Relocations

	f      *File
	table  []byte
	versym []byte
	slots  []versionSlot
	hash   hashTable
}

// ReadSymbols parses the dynamic symbols, and the relocations that use them.
func (f *File) ReadSymbols(r io.ReaderAt) (*Symbols, error) {
	s := &Symbols{f: f, hash: noHash{}}
	var err error
	if s.Versions, err = f.ReadVersions(r); err != nil {
		return nil, err
	}
	s.slots = s.Versions.slots()
	addr, ok := f.Value(elf.DT_SYMTAB)
	if !ok {
		return s, nil
	}
	if s.hash, err = f.readHashTable(r); err != nil {
		return nil, err
	}
	_, room, _ := f.Locate(addr)
	count, limit := s.hash.symbolCount(), room/f.SymSize()
	if count > limit {
		return nil, fmt.Errorf("the hash table counts %d symbols, but only %d fit in their segment", count, limit)
	}
	uses, err := f.readUses(r, count, limit, &s.Relocations)
	if err != nil {
		return nil, err
	}
	count = uint64(len(uses))
	if s.table, err = f.readMapped(r, addr, count*f.SymSize(), "the dynamic symbol table"); err != nil {
		return nil, err
	}
	if addr, ok := f.Value(elf.DT_VERSYM); ok && len(s.slots) > 0 {
		if s.versym, err = f.readMapped(r, addr, count*2, "the symbol version table"); err != nil {
			return nil, err
		}
	}
	return s, s.collectImports(uses)
}

// Count is the number of dynamic symbols.
func (s *Symbols) Count() int { return len(s.table) / int(s.f.SymSize()) }

// At returns a symbol as it is stored.
func (s *Symbols) At(index int) Sym { return s.f.DecodeSym(s.table[index*int(s.f.SymSize()):]) }

// Versioned reports whether the file has version tables of any kind.
func (s *Symbols) Versioned() bool { return s.versym != nil }

func (s *Symbols) version(index int) (slot versionSlot, versym uint16) {
	if s.versym != nil {
		versym = s.f.u16(s.versym[2*index:])
		if i := int(versym & versionIndexMask); i < len(s.slots) {
			slot = s.slots[i]
		}
	}
	return slot, versym
}

func (s *Symbols) collectImports(uses []use) error {
	f := s.f
	bindNow := f.HasTag(elf.DT_BIND_NOW) || f.HasFlag(elf.DF_BIND_NOW) || f.HasFlag1(elf.DF_1_NOW)
	names := nameReader{f: f}
	for index, used := range uses {
		if used == 0 {
			continue
		}
		sym := s.At(index)
		definedHere := sym.Shndx != elf.SHN_UNDEF && used&usedByCopy == 0
		list := &s.Imports
		if definedHere {
			list = &s.Unusual
			s.Relocations.StaticTLS = s.Relocations.StaticTLS || used&usedByThreadOffset != 0
		}
		if definedHere && !isUnusual(sym) || elf.ST_BIND(sym.Info) == elf.STB_LOCAL || !isVisible(sym) {
			continue
		}
		slot, _ := s.version(index)
		*list = append(*list, Import{
			Key:          NewKey(names.at(uint64(sym.Name))),
			Version:      slot.name,
			VersionFile:  slot.file,
			ExactVersion: slot.hidden,
			Weak:         elf.ST_BIND(sym.Info) == elf.STB_WEAK,
			Call:         used&usedByCall != 0,
			Lazy:         used == usedByCall && !bindNow,
			Copy:         used&usedByCopy != 0,
			Size:         sym.Size,
		})
		if used&usedByThreadOffset != 0 && !definedHere {
			s.Relocations.StaticTLSImports = append(s.Relocations.StaticTLSImports, s.Imports[len(s.Imports)-1])
		}
	}
	return names.err
}

func isUnusual(sym Sym) bool { return elf.ST_TYPE(sym.Info) == elf.STT_GNU_IFUNC || isZero(sym) }

func isZero(sym Sym) bool { return sym.Value == 0 && elf.ST_TYPE(sym.Info) != elf.STT_TLS }

func isVisible(sym Sym) bool {
	visibility := elf.ST_VISIBILITY(sym.Other)
	return visibility == elf.STV_DEFAULT || visibility == elf.STV_PROTECTED
}

func isDefinition(sym Sym) bool {
	switch elf.ST_BIND(sym.Info) {
	case elf.STB_GLOBAL, elf.STB_WEAK, stbGNUUnique:
	default:
		return false
	}
	switch elf.ST_TYPE(sym.Info) {
	case elf.STT_TLS:
		return isVisible(sym) && sym.Shndx != elf.SHN_UNDEF
	case elf.STT_NOTYPE, elf.STT_OBJECT, elf.STT_FUNC, elf.STT_COMMON, elf.STT_GNU_IFUNC:
		return isVisible(sym) && (sym.Value != 0 || sym.Shndx == elf.SHN_ABS)
	}
	return false
}

func (s *Symbols) definition(index int, sym Sym) Definition {
	slot, versym := s.version(index)
	return Definition{
		Version:     slot.name,
		Oldest:      versym&versionIndexMask == 2,
		Hidden:      versym&versionHidden != 0,
		Indirect:    elf.ST_TYPE(sym.Info) == elf.STT_GNU_IFUNC,
		Zero:        isZero(sym),
		AddressOnly: sym.Shndx == elf.SHN_UNDEF,
		Size:        sym.Size,
	}
}

// Definitions appends the definitions of a name, one for each version.
func (s *Symbols) Definitions(dst []Definition, key Key) []Definition {
	var scratch [8]uint32
	var found []uint32
	// Calling through the interface would move scratch to the heap.
	if table, ok := s.hash.(*gnuHash); ok {
		found = table.candidates(scratch[:0], key)
	} else {
		found = s.hash.candidates(nil, key)
	}
	for _, index := range found {
		sym := s.At(int(index))
		if s.isNamed(sym, key.Name) && isDefinition(sym) {
			dst = append(dst, s.definition(int(index), sym))
		}
	}
	return dst
}

func (s *Symbols) isNamed(sym Sym, name string) bool {
	end := uint64(sym.Name) + uint64(len(name))
	return end < uint64(len(s.f.Strings)) && s.f.Strings[end] == 0 && s.f.Strings[sym.Name:end] == name
}

// Exports yields every definition with its name.
func (s *Symbols) Exports() iter.Seq2[string, Definition] {
	return func(yield func(string, Definition) bool) {
		names := nameReader{f: s.f}
		for index := range s.Count() {
			sym := s.At(index)
			if !isDefinition(sym) {
				continue
			}
			name := names.at(uint64(sym.Name))
			if names.err != nil || !yield(name, s.definition(index, sym)) {
				return
			}
		}
	}
}
