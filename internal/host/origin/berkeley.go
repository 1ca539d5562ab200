package origin

// Up to RHEL 8, rpm kept its headers in a Berkeley DB hash table. A hash page
// holds keys and values in turn, packed from its end; a long value lies in a
// chain of overflow pages. To see every value, the hashing can be ignored.
// go-rpmdb opens only paths of the host, and so not the database in an image.

import (
	"encoding/binary"
	"io"
	"iter"
)

const (
	berkeleyHashMagic  = 0x061561
	berkeleyHeaderSize = 26

	unsortedHashPage = 2
	overflowPage     = 7
	sortedHashPage   = 13

	inlineItem  = 1
	offPageItem = 3
)

type berkeleyFile struct {
	file  *io.SectionReader
	order binary.ByteOrder
	// budget ends the walk of a file whose pages are referred to twice.
	budget int64

	value, overflow []byte
}

// berkeleyValues yields the values of a hash table, up to the first damage. A
// value is valid until the next one.
func berkeleyValues(file *io.SectionReader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		f := &berkeleyFile{file: file, order: binary.LittleEndian, budget: file.Size()}
		meta := make([]byte, berkeleyHeaderSize)
		if !f.readPage(0, meta) {
			return
		}
		if f.order.Uint32(meta[12:]) != berkeleyHashMagic {
			f.order = binary.BigEndian
		}
		size := f.order.Uint32(meta[20:])
		if f.order.Uint32(meta[12:]) != berkeleyHashMagic || size < 512 || size > 1<<16 {
			return
		}
		page := make([]byte, size)
		f.overflow = make([]byte, size)
		for number := int64(1); f.readPage(number, page); number++ {
			if kind := page[25]; (kind == sortedHashPage || kind == unsortedHashPage) && !f.visit(page, yield) {
				return
			}
		}
	}
}

func (f *berkeleyFile) readPage(number int64, page []byte) bool {
	n, _ := f.file.ReadAt(page, number*int64(len(page)))
	return n == len(page)
}

func (f *berkeleyFile) visit(page []byte, yield func([]byte) bool) bool {
	offsets, end := page[berkeleyHeaderSize:], len(page)
	for i := range min(int(f.order.Uint16(page[20:])), len(offsets)/2) {
		start := int(f.order.Uint16(offsets[2*i:]))
		if start >= end {
			return false
		}
		item := page[start:end]
		end = start
		switch isKey := i%2 == 0; {
		case isKey:
		case item[0] == inlineItem && !yield(item[1:]):
			return false
		case item[0] == offPageItem && (len(item) < 12 || !f.readChain(item) || !yield(f.value)):
			return false
		}
	}
	return true
}

// readChain gathers the value that an item refers to in f.value.
func (f *berkeleyFile) readChain(item []byte) bool {
	f.value = f.value[:0]
	page, size := f.overflow, int64(f.order.Uint32(item[8:]))
	for next := f.order.Uint32(item[4:]); next != 0; next = f.order.Uint32(page[16:]) {
		f.budget -= int64(len(page))
		if f.budget < 0 || size > maxFileSize || !f.readPage(int64(next), page) || page[25] != overflowPage {
			return false
		}
		data := page[berkeleyHeaderSize:]
		f.value = append(f.value, data[:min(int(f.order.Uint16(page[22:])), len(data))]...)
	}
	return int64(len(f.value)) == size
}
