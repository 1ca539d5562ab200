package machofile

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/blacktop/go-macho/types"
)

// Ordinal says where an import is looked up. A positive one is a position in
// [Slice.Dylibs], counting from 1.
type Ordinal int

// The ordinals that name no library.
const (
	Self        Ordinal = types.BIND_SPECIAL_DYLIB_SELF
	MainProgram Ordinal = types.BIND_SPECIAL_DYLIB_MAIN_EXECUTABLE // from -bundle_loader
	Flat        Ordinal = types.BIND_SPECIAL_DYLIB_FLAT_LOOKUP     // every image, in load order
	Coalesced   Ordinal = types.BIND_SPECIAL_DYLIB_WEAK_LOOKUP     // every image with weak definitions
)

// Import is a symbol that a slice uses. Names keep their leading underscore.
type Import struct {
	Name    string
	Ordinal Ordinal // Flat for the undefined symbols of an Object
	// Weak is set if dyld may leave it unbound. The linker still wants a
	// definition for a weak symbol of an Object.
	Weak bool
	Lazy bool // a miss goes unnoticed until the call
}

// Export is a symbol that a slice defines, or passes on from a library.
type Export struct {
	Weak bool // another definition may take its place
	// From is the library that defines a re-exported symbol, and otherwise Self.
	From Ordinal
	// Original is the symbol's name in that library, if it differs.
	Original string
}

// Symbols is what a slice takes from others and gives to them. For an Object
// that is its undefined and its external symbols, hidden ones included.
type Symbols struct {
	Imports []Import // once for each name and ordinal

	trie  trie
	table map[string]Export // if there is no trie
}

// Export looks up one name.
func (s *Symbols) Export(name string) (Export, bool) {
	if s.trie != nil {
		return s.trie.find(name)
	}
	export, ok := s.table[name]
	return export, ok
}

// Exports yields every export, in an order that depends only on the file.
func (s *Symbols) Exports() iter.Seq2[string, Export] {
	if s.trie != nil {
		return s.trie.all
	}
	return func(yield func(string, Export) bool) {
		for _, name := range slices.Sorted(maps.Keys(s.table)) {
			if !yield(name, s.table[name]) {
				return
			}
		}
	}
}

// ReadSymbols reads the slice's imports and exports from the whole file.
func (s *Slice) ReadSymbols(file io.ReaderAt) (*Symbols, error) {
	symbols, imports := &Symbols{}, &importSet{libraries: len(s.Dylibs), index: map[Import]int{}}
	hasFixups := s.hasBindOpcodes || s.chainedFixups.Size > 0
	for _, table := range []struct {
		Range
		what  string
		parse func([]byte) error
	}{
		{s.binds, "the bind table", func(data []byte) error { return imports.addBinds(data, eagerBinds) }},
		{s.lazyBinds, "the lazy bind table", func(data []byte) error { return imports.addBinds(data, lazyBinds) }},
		{s.weakBinds, "the weak bind table", func(data []byte) error { return imports.addBinds(data, weakBinds) }},
		{s.chainedFixups, "the table of chained fixups", func(data []byte) error { return imports.addChained(s.cursor(data)) }},
		{s.exportTrie, "the export trie", func(data []byte) (err error) {
			symbols.trie, err = parseTrie(data, len(s.Dylibs))
			return err
		}},
	} {
		if table.Size == 0 {
			continue
		}
		data, err := s.read(file, table.Offset, table.Size, table.what)
		if err != nil {
			return nil, err
		}
		if err := table.parse(data); err != nil {
			return nil, fmt.Errorf("%s is malformed: %w", table.what, err)
		}
	}
	if !hasFixups || !s.hasExportTrie {
		defined, undefined, err := s.readSymbolTable(file)
		if err != nil {
			return nil, err
		}
		if !s.hasExportTrie {
			symbols.table = defined
		}
		for i := 0; i < len(undefined) && !hasFixups; i++ {
			if err := imports.add(undefined[i]); err != nil {
				return nil, fmt.Errorf("the symbol table is malformed: %w", err)
			}
		}
	}
	symbols.Imports = imports.list
	return symbols, nil
}

func (s *Slice) symbolSize() uint64 {
	if s.Wide {
		return 16
	}
	return 12
}

// readSymbolTable serves objects, and files from before macOS 10.6.
func (s *Slice) readSymbolTable(file io.ReaderAt) (defined map[string]Export, undefined []Import, err error) {
	entries, err := s.read(file, s.symtab.offset, s.symtab.count*s.symbolSize(), "the symbol table")
	if err != nil {
		return nil, nil, err
	}
	text, err := s.read(file, s.strings.Offset, s.strings.Size, "the string table")
	if err != nil {
		return nil, nil, err
	}
	names := stringTable{string(text), budgetFor(len(entries) + len(text))}
	defined = map[string]Export{}
	for c := s.cursor(entries); len(c.data) > 0; {
		offset, kind, _, desc, value := c.uint32(), types.NType(c.uint8()), c.uint8(), types.NDescType(c.uint16()), c.word()
		if kind&types.N_STAB != 0 || kind&types.N_EXT == 0 {
			continue
		}
		name, err := names.at(uint64(offset))
		if err != nil {
			return nil, nil, fmt.Errorf("the symbol table is malformed: %w", err)
		}
		// An undefined symbol with a size is a common one, which the linker allocates.
		if kind &= types.N_TYPE; kind == types.N_UNDF && value == 0 || kind == types.N_PBUD {
			undefined = append(undefined, s.importFor(name, desc))
		} else {
			defined[name] = Export{Weak: desc&types.WEAK_DEF != 0}
		}
	}
	return defined, undefined, nil
}

func (s *Slice) importFor(name string, desc types.NDescType) Import {
	const referenceMask, lazyReference = 7, 1
	imp := Import{Name: name, Ordinal: Ordinal(desc >> 8), Weak: desc&types.WEAK_REF != 0}
	imp.Lazy = s.Kind != Object && desc&referenceMask == lazyReference
	switch {
	case s.Kind == Object || s.Flags&types.TwoLevel == 0 || imp.Ordinal == types.DYNAMIC_LOOKUP_ORDINAL:
		imp.Ordinal = Flat
	case imp.Ordinal == types.EXECUTABLE_ORDINAL:
		imp.Ordinal = MainProgram
	}
	return imp
}
