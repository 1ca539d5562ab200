package origin

// An SQLite table is a b-tree of pages. Its leaves hold the rows, and a long row
// goes on in a chain of overflow pages. Pages that were changed lately may be in
// the write-ahead log instead of the file. SQLite libraries open only paths of
// the host, and so not the database in an image. See https://sqlite.org/fileformat.html.

import (
	"encoding/binary"
	"io"
	"iter"
	"math/bits"
	"slices"
)

const (
	sqliteMagic      = "SQLite format 3\x00"
	sqliteHeaderSize = 100
	interiorPage     = 5
	leafPage         = 13
)

type sqliteFile struct {
	file             *io.SectionReader
	logged           map[uint32][]byte
	pageSize, usable int
	// budget is what a sound file can still hold. It ends the walk of one whose
	// pages or cells are referred to twice.
	budget int64

	row, overflow []byte
}

// sqliteBlobs yields the last column of each row of a table with two columns,
// up to the first damage. A value is valid until the next one.
func sqliteBlobs(file *io.SectionReader, log []byte, table string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		header := make([]byte, sqliteHeaderSize)
		if _, err := file.ReadAt(header, 0); err != nil || string(header[:len(sqliteMagic)]) != sqliteMagic {
			return
		}
		size := int(header[16])<<8 | int(header[17])<<16 // 1 stands for 65536
		if size < 512 || bits.OnesCount(uint(size)) != 1 {
			return
		}
		f := &sqliteFile{file: file, logged: committedPages(log, size), pageSize: size, usable: size - int(header[20])}
		f.budget, f.overflow = 2*(file.Size()+int64(len(log))), make([]byte, size)

		var root uint32
		f.walk(1, 0, func(row [][]byte) bool {
			if len(row) == 5 && string(row[0]) == "table" && string(row[1]) == table {
				for _, b := range row[3] {
					root = root<<8 | uint32(b)
				}
			}
			return root == 0
		})
		f.walk(root, 0, func(row [][]byte) bool { return len(row) != 2 || yield(row[1]) })
	}
}

func (f *sqliteFile) readPage(number uint32, page []byte) bool {
	if f.budget -= int64(f.pageSize); number == 0 || f.budget < 0 {
		return false
	}
	if logged, ok := f.logged[number]; ok {
		return copy(page, logged) == f.pageSize
	}
	n, _ := f.file.ReadAt(page, int64(number-1)*int64(f.pageSize))
	return n == f.pageSize
}

// walk visits the rows below a page, and reports whether to go on.
func (f *sqliteFile) walk(number uint32, depth int, visit func(row [][]byte) bool) bool {
	const maxDepth = 20 // SQLite's own limit
	page := make([]byte, f.pageSize)
	if depth > maxDepth || !f.readPage(number, page) {
		return false
	}
	header := page
	if number == 1 {
		header = page[sqliteHeaderSize:]
	}
	pointers, cells := header[8:], int(binary.BigEndian.Uint16(header[3:]))
	if header[0] == interiorPage {
		pointers = header[12:]
	} else if header[0] != leafPage {
		return false
	}
	for i := range min(cells, len(pointers)/2) {
		cell := page[min(int(binary.BigEndian.Uint16(pointers[2*i:])), len(page)):]
		if header[0] == leafPage {
			if !f.readRow(cell) || !visit(splitRow(f.row)) {
				return false
			}
		} else if len(cell) < 4 || !f.walk(binary.BigEndian.Uint32(cell), depth+1, visit) {
			return false
		}
	}
	return header[0] == leafPage || f.walk(binary.BigEndian.Uint32(header[8:]), depth+1, visit)
}

// readRow gathers the payload of a leaf's cell in f.row.
func (f *sqliteFile) readRow(cell []byte) bool {
	length, cell := varint(cell)
	_, cell = varint(cell) // the row's number
	if length > maxFileSize {
		return false
	}
	size := int(length)
	local := size
	if most, least := f.usable-35, (f.usable-12)*32/255-23; size > most {
		local = least + (size-least)%(f.usable-4)
		if local > most {
			local = least
		}
	}
	if f.budget -= int64(local) + 1; local > len(cell) || f.budget < 0 {
		return false
	}
	f.row = append(f.row[:0], cell[:local]...)
	for next := cell[local:]; len(f.row) < size; next = f.overflow {
		if len(next) < 4 || !f.readPage(binary.BigEndian.Uint32(next), f.overflow) {
			return false
		}
		f.row = append(f.row, f.overflow[4:min(f.usable, 4+size-len(f.row))]...)
	}
	return true
}

// splitRow returns the bytes of each column, or nothing if the row is damaged
// or wider than any that is read here.
func splitRow(row []byte) (columns [][]byte) {
	const maxColumns = 5
	headerSize, rest := varint(row)
	if headerSize > uint64(len(row)) || headerSize < uint64(len(row)-len(rest)) {
		return nil
	}
	types, data := row[len(row)-len(rest):headerSize], row[headerSize:]
	for len(types) > 0 {
		var kind, size uint64
		kind, types = varint(types)
		if kind >= 12 {
			size = (kind - 12) / 2
		} else {
			size = [12]uint64{0, 1, 2, 3, 4, 6, 8, 8}[kind]
		}
		if size > uint64(len(data)) || len(columns) == maxColumns {
			return nil
		}
		columns, data = append(columns, data[:size]), data[size:]
	}
	return columns
}

// varint reads SQLite's own kind, which is big-endian.
func varint(data []byte) (value uint64, rest []byte) {
	for i, b := range data {
		if i == 8 {
			return value<<8 | uint64(b), data[9:]
		}
		value = value<<7 | uint64(b&0x7f)
		if b < 0x80 {
			return value, data[i+1:]
		}
	}
	return value, nil
}

// committedPages returns the pages of a write-ahead log, up to its last whole
// transaction. Each frame's checksum continues that of the one before.
func committedPages(log []byte, pageSize int) map[uint32][]byte {
	const logMagic, logHeaderSize, frameHeaderSize = 0x377f0682, 32, 24
	field := binary.BigEndian.Uint32
	if len(log) < logHeaderSize || field(log)&^1 != logMagic {
		return nil
	}
	var order binary.ByteOrder = binary.LittleEndian
	if field(log)&1 != 0 {
		order = binary.BigEndian
	}
	var sum [2]uint32
	add := func(data []byte) {
		for ; len(data) > 0; data = data[8:] {
			sum[0] += order.Uint32(data) + sum[1]
			sum[1] += order.Uint32(data[4:]) + sum[0]
		}
	}
	add(log[:24])
	pages := map[uint32][]byte{}
	var transaction [][]byte
	for frame := range slices.Chunk(log[logHeaderSize:], frameHeaderSize+pageSize) {
		if len(frame) < frameHeaderSize+pageSize {
			break
		}
		add(frame[:8])
		if add(frame[frameHeaderSize:]); sum != [2]uint32{field(frame[16:]), field(frame[20:])} {
			break
		}
		transaction = append(transaction, frame)
		if field(frame[4:]) != 0 {
			for _, frame := range transaction {
				pages[field(frame)] = frame[frameHeaderSize:]
			}
			transaction = nil
		}
	}
	return pages
}
