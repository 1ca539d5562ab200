package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"slices"

	"github.com/ulikunitz/xz/lzma"
)

// An xz file is streams of checksummed LZMA2 blocks. The xz package's reader
// allocates whatever window each block asks for, up to 4 GiB, and takes a file
// that is cut between blocks for whole. So the framing is read here, and only
// the blocks are left to that module.

const (
	xzMagic      = "\xfd7zXZ\x00"
	xzHeaderSize = 12
	xzLZMA2      = 0x21
)

var errXZDamaged = errors.New("xz: checksum error")

var xzChecks = map[byte]func() hash.Hash{
	0:  nil,
	1:  func() hash.Hash { return crc32.NewIEEE() },
	4:  func() hash.Hash { return crc64.New(crc64.MakeTable(crc64.ECMA)) },
	10: sha256.New,
}

type xzReader struct {
	in     *io.SectionReader
	offset int64 // of the next framing

	flags   []byte // of the current stream; nil between streams
	blocks  uint64
	records []byte // what the stream's index must say

	block io.Reader // nil between blocks
	check hash.Hash // nil if the stream has none
}

func (x *xzReader) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		switch {
		case x.flags == nil:
			err = x.startStream()
		case x.block == nil:
			err = x.startBlock()
		default:
			if n, err = x.block.Read(p); errors.Is(err, io.EOF) {
				err = x.endBlock()
			}
		}
	}
	return n, err
}

func (x *xzReader) next(size int) ([]byte, error) {
	x.offset += int64(size)
	return readAt(x.in, x.offset-int64(size), int64(size))
}

func (x *xzReader) expect(want []byte) error {
	got, err := x.next(len(want))
	if err == nil && !bytes.Equal(got, want) {
		return errXZDamaged
	}
	return err
}

func appendCRC(to, of []byte) []byte {
	return binary.LittleEndian.AppendUint32(to, crc32.ChecksumIEEE(of))
}

func endsInCRC(data []byte) bool {
	body := len(data) - crc32.Size
	return bytes.Equal(data[body:], appendCRC(nil, data[:body]))
}

// padding returns the zeros that bring a size to a multiple of four.
func padding(size int64) []byte { return make([]byte, -size&3) }

func (x *xzReader) startStream() error {
	if x.offset == x.in.Size() {
		return io.EOF
	}
	start, err := x.next(4)
	if err != nil || bytes.Equal(start, zeros[:4]) {
		return err
	}
	rest, err := x.next(xzHeaderSize - 4)
	if err != nil {
		return err
	}
	flags, ok := bytes.CutPrefix(append(start, rest...), []byte(xzMagic))
	if !ok || !endsInCRC(flags) {
		return errXZDamaged
	}
	if _, known := xzChecks[flags[1]]; !known || flags[0] != 0 {
		return errors.New("xz: unknown kind of checksum")
	}
	x.flags, x.blocks, x.records = flags[:2], 0, nil
	return nil
}

func (x *xzReader) startBlock() error {
	words, err := readAt(x.in, x.offset, 1)
	if err != nil {
		return err
	}
	if words[0] == 0 {
		return x.endStream()
	}
	header, err := x.next(4 * (int(words[0]) + 1))
	if err != nil {
		return err
	}
	window, filters, err := readXZHeader(header)
	if err != nil {
		return err
	}
	packed, unpacked, err := measureLZMA2(x.in, x.offset)
	if err != nil {
		return err
	}
	window = max(min(window, unpacked), lzma.MinDictCap)
	if window > maxWindow {
		return errWindow
	}
	data := bufio.NewReaderSize(io.NewSectionReader(x.in, x.offset, packed), int(min(packed, inputBufferSize)))
	if x.block, err = (lzma.Reader2Config{DictCap: int(window)}).NewReader2(data); err != nil {
		return err
	}
	for _, filter := range slices.Backward(filters) {
		if x.block, err = newXZFilter(filter.id, filter.properties, x.block); err != nil {
			return err
		}
	}
	size := int64(len(header)) + packed
	x.check = nil
	if newCheck := xzChecks[x.flags[1]]; newCheck != nil {
		x.check = newCheck()
		x.block = io.TeeReader(x.block, x.check)
		size += int64(x.check.Size())
	}
	x.offset += packed
	x.blocks++
	x.records = binary.AppendUvarint(binary.AppendUvarint(x.records, uint64(size)), uint64(unpacked))
	return nil
}

type xzFilterSpec struct {
	id         uint64
	properties []byte
}

// readXZHeader returns the window that a block's header asks for, and the filters
// that were applied before LZMA2.
func readXZHeader(header []byte) (window int64, filters []xzFilterSpec, err error) {
	const moreFilters, hasPackedSize, hasUnpackedSize = 0x03, 0x40, 0x80
	if !endsInCRC(header) {
		return 0, nil, errXZDamaged
	}
	flags, rest := header[1], header[2:]
	number := func() uint64 {
		value, length := binary.Uvarint(rest)
		rest = rest[max(length, 0):]
		return value
	}
	for _, size := range []byte{hasPackedSize, hasUnpackedSize} {
		if flags&size != 0 {
			number()
		}
	}
	for range flags&moreFilters + 1 {
		id, size := number(), number()
		if size > uint64(len(rest)) {
			return 0, nil, errXZDamaged
		}
		filters = append(filters, xzFilterSpec{id, rest[:size]})
		rest = rest[size:]
	}
	last := filters[len(filters)-1]
	if last.id != xzLZMA2 || len(last.properties) != 1 {
		return 0, nil, errors.New("xz: the last filter is not LZMA2")
	}
	window, err = lzma.DecodeDictCap(last.properties[0])
	return window, filters[:len(filters)-1], err
}

// measureLZMA2 adds up the sizes in a block's chunk headers.
func measureLZMA2(in io.ReaderAt, start int64) (packed, unpacked int64, err error) {
	const end, compressed, withProperties = 0x00, 0x80, 0xc0
	for {
		header, err := readAt(in, start+packed, 5) // an index follows even the last chunk
		if err != nil {
			return 0, 0, err
		}
		control, size := header[0], int64(binary.BigEndian.Uint16(header[1:]))+1
		switch {
		case control == end:
			return packed + 1, unpacked, nil
		case control < compressed:
			packed += 3 + size
		default:
			size += int64(control&0x1f) << 16
			packed += 5 + int64(binary.BigEndian.Uint16(header[3:])) + 1
			if control >= withProperties {
				packed++
			}
		}
		unpacked += size
	}
}

func (x *xzReader) endBlock() error {
	x.block = nil
	var sum []byte
	if x.check != nil {
		sum = x.check.Sum(nil)
		if len(sum) < sha256.Size {
			slices.Reverse(sum) // the CRCs are little-endian
		}
	}
	return x.expect(append(padding(x.offset), sum...))
}

// endStream compares the index and footer with the only ones that would be right.
func (x *xzReader) endStream() error {
	index := append(binary.AppendUvarint([]byte{0}, x.blocks), x.records...)
	index = append(index, padding(int64(len(index)))...)
	footer := append(binary.LittleEndian.AppendUint32(nil, uint32(len(index)/4)), x.flags...)
	x.flags = nil
	return x.expect(slices.Concat(appendCRC(index, index), appendCRC(nil, footer), footer, []byte("YZ")))
}
