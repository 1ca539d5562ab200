package machofile

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/blacktop/go-macho/types"
)

// Table is new contents for a range of a slice.
type Table struct {
	Offset uint64
	Data   []byte
}

// Renumber returns the tables that name dylibs by position, with each position
// replaced. The new one must be no greater, so that it fits where the old one was.
func (s *Slice) Renumber(file io.ReaderAt, replace func(Ordinal) Ordinal) (tables []Table, _ error) {
	imports := &importSet{libraries: len(s.Dylibs), index: map[Import]int{}, renumber: replace}
	for _, table := range []struct {
		Range
		edit func([]byte) error
	}{
		{s.binds, func(data []byte) error { return imports.addBinds(data, eagerBinds) }},
		{s.lazyBinds, func(data []byte) error { return imports.addBinds(data, lazyBinds) }},
		{s.chainedFixups, func(data []byte) error { return imports.addChained(s.cursor(data)) }},
		{s.exportTrie, func(data []byte) error { return s.renumberTrie(data, replace) }},
		{Range{s.symtab.offset, s.symtab.count * s.symbolSize()}, func(data []byte) error { s.renumberSymbols(data, replace); return nil }},
	} {
		if table.Size == 0 {
			continue
		}
		data, err := s.read(file, table.Offset, table.Size, "a table of symbols")
		if err != nil {
			return nil, err
		}
		if err := table.edit(data); err != nil {
			return nil, fmt.Errorf("a table of symbols is malformed: %w", err)
		}
		tables = append(tables, Table{table.Offset, data})
	}
	return tables, nil
}

// putPaddedULEB fills a field with a number, in more bytes than that needs if it must.
func putPaddedULEB(field []byte, value Ordinal) {
	for i := range field {
		if field[i], value = byte(value&0x7f), value>>7; i < len(field)-1 {
			field[i] |= 0x80
		}
	}
}

// renumberBind edits an instruction that has just set an ordinal.
func (s *importSet) renumberBind(instruction []byte, old Ordinal) {
	switch {
	case s.renumber == nil || old <= 0:
	case len(instruction) == 1:
		instruction[0] = types.BIND_OPCODE_SET_DYLIB_ORDINAL_IMM | byte(s.renumber(old))
	default:
		putPaddedULEB(instruction[1:], s.renumber(old))
	}
}

// renumberChained edits an import, whose ordinal is in its lowest bits. Chained
// fixups exist only in little-endian files.
func (s *importSet) renumberChained(entry []byte, format uint32, old Ordinal) {
	switch {
	case s.renumber == nil || old <= 0:
	case format == chainedImportAddend64:
		binary.LittleEndian.PutUint16(entry, uint16(s.renumber(old)))
	default:
		entry[0] = byte(s.renumber(old))
	}
}

func (s *Slice) renumberTrie(data []byte, replace func(Ordinal) Ordinal) error {
	nodes, err := parseTrie(data, len(s.Dylibs))
	for _, node := range nodes {
		if node.from == 0 {
			continue
		}
		c := &cursor{data: data[node.offset:]}
		c.skipLEB() // the size
		c.skipLEB() // the flags
		field := c.data
		c.skipLEB()
		putPaddedULEB(field[:len(field)-len(c.data)], replace(Ordinal(node.from)))
	}
	return err
}

func (s *Slice) renumberSymbols(data []byte, replace func(Ordinal) Ordinal) {
	const typeField, descField, valueField = 4, 6, 8
	for entry := range slices.Chunk(data, int(s.symbolSize())) {
		kind, desc := types.NType(entry[typeField]), s.Order.Uint16(entry[descField:])
		isUndefined := kind&types.N_TYPE == types.N_UNDF && s.cursor(entry[valueField:]).word() == 0 || kind&types.N_TYPE == types.N_PBUD
		if old := s.importFor("", types.NDescType(desc)).Ordinal; kind&types.N_STAB == 0 && isUndefined && old > 0 {
			s.Order.PutUint16(entry[descField:], uint16(replace(old))<<8|desc&0xff)
		}
	}
}
