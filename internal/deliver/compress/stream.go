package compress

import (
	"context"
	"hash"
	"io"

	"github.com/ulikunitz/xz"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A Stream takes the bytes of one compressed file.
type Stream struct {
	w      io.Writer
	joiner *Joiner // nil for a method without pieces
	size   int64
}

func (s *Stream) Write(p []byte) (int, error) {
	n, err := s.w.Write(p)
	s.size += int64(n)
	return n, err
}

// Size is the number of bytes so far, before compression.
func (s *Stream) Size() int64 { return s.size }

// Hash has a digest see the bytes that follow, before compression.
func (s *Stream) Hash(digest hash.Hash) { s.w = io.MultiWriter(digest, s.w) }

// StartFile says that all the bytes of a file are written next.
func (s *Stream) StartFile(file *vfs.Content) {
	if s.joiner != nil {
		s.joiner.StartFile(file)
	}
}

// Compress passes what fill writes through a compressor into out.
func (p *Pool) Compress(ctx context.Context, setting Setting, out io.Writer, fill func(*Stream) error) error {
	switch setting.Method {
	case None:
		return fill(&Stream{w: out})
	case XZ:
		serial, err := xz.NewWriter(out)
		if err != nil {
			return err
		}
		if err := fill(&Stream{w: serial}); err != nil {
			return err
		}
		return serial.Close()
	}
	joiner := p.Join(ctx, setting, out)
	defer joiner.Close()
	stream, checksum := &Stream{w: joiner, joiner: joiner}, joiner.codec.newChecksum()
	stream.Hash(checksum)
	if _, err := out.Write(joiner.codec.header); err != nil {
		return err
	}
	if err := fill(stream); err != nil {
		return err
	}
	if err := joiner.End(); err != nil {
		return err
	}
	if err := joiner.Flush(); err != nil {
		return err
	}
	_, err := out.Write(joiner.codec.trailer(checksum, stream.size))
	return err
}
