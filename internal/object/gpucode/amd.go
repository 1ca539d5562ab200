package gpucode

// The formats are those of "Clang Offload Bundler" in Clang's manual.

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const (
	bundleMagic     = "__CLANG_OFFLOAD_BUNDLE__"
	compressedMagic = "CCOB"
	bundleAlignment = 4096

	methodZlib = 0
	methodZstd = 1

	idLimit     = 256
	windowLimit = 128 << 20 // the largest that LLVM uses
)

// A bundleReader reads offload bundles. It keeps one zstd decoder for all of a
// file's, as a decoder allocates its whole window.
type bundleReader struct{ decoder *zstd.Decoder }

func (b *bundleReader) close() {
	if b.decoder != nil {
		b.decoder.Close()
	}
}

func (b *bundleReader) read(s *section, offset uint64) (images []Image, end uint64, err error) {
	magic, err := s.at(offset, uint64(len(compressedMagic)))
	if err != nil {
		return nil, 0, err
	}
	if string(magic) == compressedMagic {
		return b.readCompressed(s, offset)
	}
	room := s.size() - offset
	images, size, err := readBundleTable(bufio.NewReader(io.NewSectionReader(s, int64(offset), int64(room))), room)
	return images, offset + size, err
}

// readBundleTable reads the table that opens a bundle of at most room bytes,
// and returns the bundle's size.
func readBundleTable(r io.Reader, room uint64) (images []Image, size uint64, err error) {
	var header struct {
		Magic [len(bundleMagic)]byte
		Count uint64
	}
	switch err := binary.Read(r, little, &header); {
	case err != nil:
		return nil, 0, fmt.Errorf("reading the offload bundle's header: %w", err)
	case string(header.Magic[:]) != bundleMagic:
		return nil, 0, errors.New("no offload bundle starts here")
	case header.Count > imageLimit:
		return nil, 0, fmt.Errorf("the offload bundle has more than the limit of %d images", imageLimit)
	}
	tableSize := uint64(binary.Size(header))
	for range header.Count {
		var entry struct{ Offset, Size, IDLength uint64 }
		switch err := binary.Read(r, little, &entry); {
		case err != nil:
			return nil, 0, fmt.Errorf("reading the offload bundle's table: %w", err)
		case !fits(entry.Offset, entry.Size, room):
			return nil, 0, errors.New("an image does not fit in its offload bundle")
		case entry.IDLength > idLimit:
			return nil, 0, fmt.Errorf("an image's name is longer than the limit of %d bytes", idLimit)
		}
		id := make([]byte, entry.IDLength)
		if _, err := io.ReadFull(r, id); err != nil {
			return nil, 0, fmt.Errorf("reading the offload bundle's table: %w", err)
		}
		tableSize += uint64(binary.Size(entry)) + entry.IDLength
		size = max(size, entry.Offset+entry.Size)
		if strings.HasPrefix(string(id), "host-") {
			continue
		}
		arch, ok := parseEntryID(string(id))
		if !ok {
			return nil, 0, fmt.Errorf("an image is for the unknown target %q", id)
		}
		images = append(images, Image{Arch: arch})
	}
	return images, max(size, tableSize), nil
}

// parseEntryID reads a name such as hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-. Old
// compilers leave out the triple's empty fourth part.
func parseEntryID(id string) (Arch, bool) {
	_, target, _ := strings.Cut(id, "-amd-amdhsa-")
	target = strings.TrimPrefix(target, "unknown-")
	return parseTargetID(strings.TrimPrefix(target, "-"))
}

// compressedHeader describes a compressed bundle.
type compressedHeader struct {
	method                          uint16
	headerSize, totalSize, unpacked uint64
}

func readCompressedHeader(s *section, offset uint64) (h compressedHeader, err error) {
	const longest = 32
	b, err := s.at(offset, longest)
	if err != nil {
		return h, err
	}
	h.method = little.Uint16(b[6:])
	switch version := little.Uint16(b[4:]); version {
	case 1:
		h.headerSize, h.unpacked = 20, uint64(little.Uint32(b[8:]))
		h.totalSize, err = distanceToNextBundle(s, offset)
	case 2:
		h.headerSize, h.totalSize, h.unpacked = 24, uint64(little.Uint32(b[8:])), uint64(little.Uint32(b[12:]))
	case 3:
		h.headerSize, h.totalSize, h.unpacked = longest, little.Uint64(b[8:]), little.Uint64(b[16:])
	default:
		err = fmt.Errorf("the compressed offload bundle has the unknown version %d", version)
	}
	if err == nil && (h.totalSize < h.headerSize || h.totalSize > s.size()-offset) {
		err = errors.New("the compressed offload bundle does not fit in its section")
	}
	return h, err
}

// distanceToNextBundle serves the first version, whose header gives no size.
func distanceToNextBundle(s *section, offset uint64) (uint64, error) {
	for next := offset + bundleAlignment; next+uint64(len(bundleMagic)) <= s.size(); next += bundleAlignment {
		b, err := s.at(next, uint64(len(bundleMagic)))
		if err != nil || string(b) == bundleMagic || strings.HasPrefix(string(b), compressedMagic) {
			return next - offset, err
		}
	}
	return s.size() - offset, nil
}

// readCompressed unpacks no more of a bundle than its table.
func (b *bundleReader) readCompressed(s *section, offset uint64) (images []Image, end uint64, err error) {
	h, err := readCompressedHeader(s, offset)
	if err != nil {
		return nil, 0, err
	}
	stream, err := b.unpack(h.method, io.NewSectionReader(s, int64(offset+h.headerSize), int64(h.totalSize-h.headerSize)))
	if err != nil {
		return nil, 0, err
	}
	images, _, err = readBundleTable(stream, h.unpacked)
	return images, offset + h.totalSize, err
}

func (b *bundleReader) unpack(method uint16, packed io.Reader) (stream io.Reader, err error) {
	switch {
	case method == methodZlib:
		return zlib.NewReader(packed)
	case method != methodZstd:
		return nil, fmt.Errorf("the offload bundle is compressed by the unknown method %d", method)
	case b.decoder == nil:
		b.decoder, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(windowLimit))
		return b.decoder, err
	}
	return b.decoder, b.decoder.Reset(packed)
}
