package archive

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"
)

// Compression is how a stream is encoded.
type Compression string

// The encodings that Open reads.
const (
	Uncompressed Compression = "none"
	Gzip         Compression = "gzip"
	Zstd         Compression = "zstd"
	XZ           Compression = "xz"
	Bzip2        Compression = "bzip2"
	LZMA         Compression = "lzma"
)

const inputBufferSize = 64 << 10

var errWindow = overLimit("the decompression window", maxWindow)

func compressionOf(head []byte) Compression {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case isTar(head):
		return Uncompressed
	case starts("\x1f\x8b"):
		return Gzip
	case starts("\x28\xb5\x2f\xfd"), starts("\x50\x2a\x4d\x18"): // pzstd begins with a skippable frame
		return Zstd
	case starts(xzMagic):
		return XZ
	case starts("BZh") && len(head) > 9 && string(head[4:10]) == "1AY&SY":
		return Bzip2
	case starts("\x5d\x00\x00"): // it has no magic; these are the settings of every preset
		return LZMA
	}
	return Uncompressed
}

func newDecoder(compression Compression, in *io.SectionReader) (io.ReadCloser, error) {
	if compression == XZ {
		return io.NopCloser(&xzReader{in: in}), nil
	}
	buffered := bufio.NewReaderSize(in, inputBufferSize)
	switch compression {
	case Gzip:
		member, err := gzip.NewReader(buffered)
		return gzipReader{member, buffered}, err
	case Zstd:
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case Bzip2:
		return io.NopCloser(bzip2.NewReader(buffered)), nil
	}
	decoder, err := lzma.ReaderConfig{DictCap: maxWindow}.NewReader(buffered)
	return io.NopCloser(decoder), err
}

// decodingError rewords a decoder's error.
func decodingError(err error) error {
	_, wide := errors.AsType[*lzma.ErrDictSize](err)
	if wide || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return errWindow
	}
	return truncation(err)
}

// gzipReader accepts zeros after a member, as gzip does: bsdtar pads its output.
type gzipReader struct {
	*gzip.Reader
	in *bufio.Reader
}

func (g gzipReader) Read(p []byte) (int, error) {
	for {
		g.Multistream(false)
		n, err := g.Reader.Read(p)
		if errors.Is(err, io.EOF) {
			err = g.nextMember()
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
}

func (g gzipReader) nextMember() error {
	for {
		next, err := g.in.ReadByte()
		if err != nil {
			return err
		}
		if next != 0 {
			if err := g.in.UnreadByte(); err != nil {
				return err
			}
			return truncation(g.Reset(g.in))
		}
	}
}
