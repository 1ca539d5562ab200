package origin

// SUSE's rpm keeps its headers in a format of its own, ndb. The file starts with
// pages of 16-byte slots, of which the first two are its header. A slot in use
// gives the offset of a blob: a 16-byte head, then one rpm header. Numbers are
// little-endian. go-rpmdb opens only paths of the host.

import (
	"encoding/binary"
	"io"
	"iter"
	"slices"
)

const (
	ndbPageSize  = 4096
	ndbBlockSize = 16
	ndbMaxPages  = 2048 // rpm's own limit
)

// ndbBlobs yields the headers, up to the first damage.
func ndbBlobs(file *io.SectionReader) iter.Seq[[]byte] {
	field := func(data []byte, i int) int64 { return int64(binary.LittleEndian.Uint32(data[4*i:])) }
	return func(yield func([]byte) bool) {
		// The budget ends the walk of a file whose blobs are referred to twice.
		budget := file.Size()
		read := func(offset, size int64) []byte {
			budget -= size
			if budget < 0 || size > maxFileSize {
				return nil
			}
			data := make([]byte, size)
			if n, _ := file.ReadAt(data, offset); n < len(data) {
				return nil
			}
			return data
		}
		const headerSize = 2 * ndbBlockSize
		header := read(0, headerSize)
		if header == nil || string(header[:4]) != "RpmP" || field(header, 3) == 0 || field(header, 3) > ndbMaxPages {
			return
		}
		for slot := range slices.Chunk(read(headerSize, field(header, 3)*ndbPageSize-headerSize), ndbBlockSize) {
			number, offset := field(slot, 1), field(slot, 2)*ndbBlockSize
			if number == 0 || offset == 0 {
				continue
			}
			head := read(offset, ndbBlockSize)
			if string(slot[:4]) != "Slot" || head == nil || string(head[:4]) != "BlbS" || field(head, 1) != number {
				return
			}
			blob := read(offset+ndbBlockSize, field(head, 3))
			if blob == nil || !yield(blob) {
				return
			}
		}
	}
}
