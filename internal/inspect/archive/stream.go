package archive

import (
	"bufio"
	"errors"
	"hash"
	"io"

	"github.com/bundle/bundle/internal/base/vfs"
)

// stream is a source's bytes, decoded if they are compressed, read in order.
type stream struct {
	*unpacker
	in          source
	compression Compression
	offset      int64

	// For compressed sources only.
	decoder io.ReadCloser
	decoded *bufio.Reader
	allowed int64     // the offset that the entries so far account for
	digest  hash.Hash // if set, it is fed all that is read
	err     error
}

// withStream decodes a source for the length of a call, and then to its end,
// where the checksums are.
func (u *unpacker) withStream(in source, use func(*stream) error) error {
	head, err := in.head()
	if err != nil {
		return err
	}
	s := &stream{unpacker: u, in: in, compression: compressionOf(head), allowed: maxPadding}
	if s.compression == Uncompressed {
		return use(s)
	}
	if s.decoder, err = newDecoder(s.compression, io.NewSectionReader(in, 0, in.Size())); err != nil {
		return decodingError(err)
	}
	defer s.decoder.Close()
	s.decoded = bufio.NewReader(readerFunc(s.decode))
	if err := use(s); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, s)
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// decode repeats its first error. Callers drop one that comes with the last
// bytes they asked for, and not every decoder would report it again.
func (s *stream) decode(p []byte) (n int, err error) {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err == nil {
		if n, s.err = s.decoder.Read(p); !errors.Is(s.err, io.EOF) {
			s.err = decodingError(s.err)
		}
	}
	return n, s.err
}

// head returns the first block, or less if that is all, without consuming it.
func (s *stream) head() ([]byte, error) {
	if s.compression == Uncompressed {
		return s.in.head()
	}
	head, err := s.decoded.Peek(tarBlockSize)
	if err == io.EOF {
		err = nil
	}
	return head, err
}

func (s *stream) Read(p []byte) (n int, err error) {
	switch {
	case s.compression == Uncompressed:
		n, err = s.in.ReadAt(p, s.offset)
	case s.offset > s.allowed:
		err = overLimit("the size of headers and padding", maxPadding)
	default:
		if n, err = s.decoded.Read(p); s.digest != nil {
			s.digest.Write(p[:n])
		}
	}
	s.offset += int64(n)
	return n, err
}

// Seek lets archive/tar pass over contents that stay where they are.
func (s *stream) Seek(distance int64, whence int) (int64, error) {
	if s.compression != Uncompressed || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	s.offset += distance
	return s.offset, nil
}

// skipTo moves forward to an offset.
func (s *stream) skipTo(offset int64) error {
	if s.compression == Uncompressed {
		s.offset = offset
		return nil
	}
	_, err := io.CopyN(io.Discard, s, offset-s.offset)
	return truncation(err)
}

// admit accounts for an entry whose header has been read.
func (s *stream) admit(size int64) error {
	if err := s.budget.addSize(size); err != nil {
		return err
	}
	s.allowed += size + maxEntryHead
	return nil
}

// keep returns the next size bytes as a content. If they must be copied, it
// reads them through r.
func (s *stream) keep(r io.Reader, size int64) (*vfs.Content, error) {
	switch {
	case s.compression != Uncompressed:
		return s.store(r, size)
	case size > s.in.Size()-s.offset:
		return nil, errTruncated
	}
	return span(s.in.content, s.offset, size), nil
}
