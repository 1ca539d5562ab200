package compress

import (
	"bytes"
	"encoding/binary"
	"hash"
	"hash/crc32"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
)

// A codec is a method whose pieces can be joined. Its sizes shape the output.
type codec struct {
	// pieceSize is the most that one worker takes at a time.
	pieceSize int64
	// largeFile is the size from which a file compresses as well alone as among others.
	largeFile   int64
	header      []byte
	newChecksum func() hash.Hash
	trailer     func(checksum hash.Hash, size int64) []byte
	newEncoder  func(level int) (encoder, error)
}

// An encoder compresses one piece. It may use the space of buffer for the result.
type encoder func(buffer, piece []byte, isLast bool) ([]byte, error)

const zstdWindowLog = 21

var codecs = map[Method]*codec{
	Gzip: {
		pieceSize: 1 << 20, largeFile: 64 << 10,
		header:      []byte("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"), // no name, time or system
		newChecksum: func() hash.Hash { return crc32.NewIEEE() },
		trailer: func(checksum hash.Hash, size int64) []byte {
			return binary.LittleEndian.AppendUint32(lowBytes(checksum), uint32(size))
		},
		newEncoder: newDeflater,
	},
	Zstd: {
		pieceSize: 8 << 20, largeFile: 256 << 10,
		header:      []byte{0x28, 0xb5, 0x2f, 0xfd, 0x04, (zstdWindowLog - 10) << 3}, // with a checksum, without a size
		newChecksum: func() hash.Hash { return xxhash.New() },
		trailer:     func(checksum hash.Hash, _ int64) []byte { return lowBytes(checksum) },
		newEncoder:  newZstdEncoder,
	},
}

// lowBytes returns the low 32 bits of a checksum, as both formats store them.
func lowBytes(checksum hash.Hash) []byte {
	sum := checksum.Sum(nil)
	return binary.LittleEndian.AppendUint32(nil, binary.BigEndian.Uint32(sum[len(sum)-4:]))
}

// newDeflater ends a piece with a flush, after which the next can start on a whole byte.
func newDeflater(level int) (encoder, error) {
	deflate, err := flate.NewWriter(nil, level)
	return func(buffer, piece []byte, isLast bool) ([]byte, error) {
		out := bytes.NewBuffer(buffer[:0])
		deflate.Reset(out)
		if _, err := deflate.Write(piece); err != nil {
			return nil, err
		}
		finish := deflate.Flush
		if isLast {
			finish = deflate.Close
		}
		err := finish()
		return out.Bytes(), err
	}, err
}

// newZstdEncoder makes a frame of each piece, and keeps its blocks. A decoder
// carries three recent offsets from block to block, so the blocks can follow
// others only because this encoder spells out the first three offsets of each.
func newZstdEncoder(level int) (encoder, error) {
	// The library's encoder above "best" uses the offsets that a frame starts with.
	speed := min(zstd.EncoderLevelFromZstd(level), zstd.SpeedBestCompression)
	frames, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(speed), zstd.WithWindowSize(1<<zstdWindowLog),
		zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
	return func(buffer, piece []byte, isLast bool) ([]byte, error) {
		blocks, err := new(zstd.Header).DecodeAndStrip(frames.EncodeAll(piece, buffer[:0]))
		if err == nil && !isLast {
			unmarkLastBlock(blocks)
		}
		return blocks, err
	}, err
}

// unmarkLastBlock reads the block headers of RFC 8878, section 3.1.1.2.
func unmarkLastBlock(blocks []byte) {
	const headerSize, lastBit, runLengthType = 3, 1, 1
	for blocks[0]&lastBit == 0 {
		header := int(blocks[0]) | int(blocks[1])<<8 | int(blocks[2])<<16
		size := header >> 3
		if header>>1&3 == runLengthType {
			size = 1
		}
		blocks = blocks[headerSize+size:]
	}
	blocks[0] &^= lastBit
}
