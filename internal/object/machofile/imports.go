package machofile

// Imports come in two encodings. The classic one is a program for a small
// machine, whose registers hold a library, a symbol and an address, and whose
// "bind" instructions use them. Chained fixups, the default since macOS 12, have
// a plain table of imports.

import (
	"errors"
	"fmt"
	"math"

	"github.com/blacktop/go-macho/types"
)

// An importSet merges the uses of each symbol.
type importSet struct {
	libraries int
	list      []Import
	index     map[Import]int // by name and ordinal
	// renumber, if set, replaces each ordinal in the table as it is read.
	renumber func(Ordinal) Ordinal
}

func (s *importSet) add(imp Import) error {
	if imp.Ordinal < Coalesced || int(imp.Ordinal) > s.libraries {
		return fmt.Errorf("%q is to come from library %d of %d", imp.Name, imp.Ordinal, s.libraries)
	}
	key := Import{Name: imp.Name, Ordinal: imp.Ordinal}
	i, known := s.index[key]
	switch {
	case !known:
		s.index[key], s.list = len(s.list), append(s.list, imp)
	case s.list[i].Weak == imp.Weak:
		s.list[i].Lazy = s.list[i].Lazy && imp.Lazy
	case s.list[i].Weak:
		s.list[i] = imp // only strong uses can fail
	}
	return nil
}

type bindTable int

const (
	eagerBinds bindTable = iota
	lazyBinds
	// Weak binds redirect pointers that are set already, so they may miss.
	weakBinds
)

func (s *importSet) addBinds(data []byte, table bindTable) error {
	c, budget := &cursor{data: data}, budgetFor(len(data))
	current, added := Import{Lazy: table == lazyBinds}, false
	for len(c.data) > 0 {
		start := c.data
		instruction, binds := c.uint8(), false
		switch operand := instruction & types.BIND_IMMEDIATE_MASK; instruction & types.BIND_OPCODE_MASK {
		case types.BIND_OPCODE_DONE:
			if table != lazyBinds { // there it ends each entry
				return nil
			}
		case types.BIND_OPCODE_SET_DYLIB_ORDINAL_IMM:
			current.Ordinal, added = Ordinal(operand), false
			s.renumberBind(start[:1], current.Ordinal)
		case types.BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB:
			current.Ordinal, added = Ordinal(min(c.uleb(), math.MaxInt32)), false
			s.renumberBind(start[:len(start)-len(c.data)], current.Ordinal)
		case types.BIND_OPCODE_SET_DYLIB_SPECIAL_IMM:
			current.Ordinal, added = Self, false
			if operand != 0 {
				current.Ordinal = Ordinal(int8(operand | types.BIND_OPCODE_MASK))
			}
		case types.BIND_OPCODE_SET_SYMBOL_TRAILING_FLAGS_IMM:
			current.Name, current.Weak, added = c.text(), operand&types.BIND_SYMBOL_FLAGS_WEAK_IMPORT != 0, false
		case types.BIND_OPCODE_SET_TYPE_IMM:
		case types.BIND_OPCODE_SET_ADDEND_SLEB, types.BIND_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB, types.BIND_OPCODE_ADD_ADDR_ULEB:
			c.skipLEB()
		case types.BIND_OPCODE_DO_BIND, types.BIND_OPCODE_DO_BIND_ADD_ADDR_IMM_SCALED:
			binds = true
		case types.BIND_OPCODE_DO_BIND_ADD_ADDR_ULEB:
			binds = true
			c.skipLEB()
		case types.BIND_OPCODE_DO_BIND_ULEB_TIMES_SKIPPING_ULEB:
			binds = c.uleb() > 0
			c.skipLEB()
		case types.BIND_OPCODE_THREADED:
			if operand == types.BIND_SUBOPCODE_THREADED_SET_BIND_ORDINAL_TABLE_SIZE_ULEB {
				c.skipLEB()
			}
		default:
			return fmt.Errorf("unknown opcode %#x at its byte %d", instruction, len(data)-len(c.data)-1)
		}
		switch {
		case c.failed:
			return errors.New("it ends inside an instruction")
		case !binds || added:
			continue
		case current.Name == "":
			return errors.New("it binds a symbol without a name")
		case table == weakBinds:
			current.Ordinal, current.Weak = Coalesced, true
		}
		if err := errors.Join(budget.spend(current.Name), s.add(current)); err != nil {
			return err
		}
		added = true
	}
	return nil
}

// The formats of an entry in the import table of chained fixups.
const (
	chainedImport = 1 + iota
	chainedImportAddend
	chainedImportAddend64
)

func (s *importSet) addChained(whole *cursor) error {
	c := whole.from(0)
	version, _, importsOffset, namesOffset := c.uint32(), c.uint32(), c.uint32(), c.uint32()
	count, format, compression := c.uint32(), c.uint32(), c.uint32()
	switch {
	case c.failed:
		return errors.New("it ends inside its header")
	case version != 0 || compression != 0 || format < chainedImport || format > chainedImportAddend64:
		return fmt.Errorf("unknown version %d, import format %d or name format %d", version, format, compression)
	}
	names := stringTable{string(whole.from(uint64(namesOffset)).data), budgetFor(len(whole.data))}
	c = whole.from(uint64(importsOffset))
	for range count {
		entry := c.data
		imp, offset := chainedEntry(c, format)
		if c.failed {
			return fmt.Errorf("it is too short for %d imports", count)
		}
		s.renumberChained(entry, format, imp.Ordinal)
		var err error
		if imp.Name, err = names.at(offset); err != nil {
			return err
		}
		if err := s.add(imp); err != nil {
			return err
		}
	}
	return nil
}

// chainedEntry decodes one import. The highest ordinals stand for negative ones.
func chainedEntry(c *cursor, format uint32) (imp Import, nameOffset uint64) {
	if format == chainedImportAddend64 {
		bits, _ := c.uint64(), c.uint64()
		imp = Import{Ordinal: Ordinal(uint16(bits)), Weak: bits>>16&1 != 0}
		if imp.Ordinal > 0xfff0 {
			imp.Ordinal -= 1 << 16
		}
		return imp, bits >> 32
	}
	bits := c.uint32()
	if format == chainedImportAddend {
		c.uint32()
	}
	imp = Import{Ordinal: Ordinal(uint8(bits)), Weak: bits>>8&1 != 0}
	if imp.Ordinal > 0xf0 {
		imp.Ordinal -= 1 << 8
	}
	return imp, uint64(bits >> 9)
}
