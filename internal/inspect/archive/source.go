package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/bundle/bundle/internal/base/vfs"
)

// source is a content that is open for parsing.
type source struct {
	*io.SectionReader
	content *vfs.Content
}

func (u *unpacker) source(content *vfs.Content, file io.ReaderAt) source {
	return source{io.NewSectionReader(interruptible{u.ctx, file}, 0, content.Size), content}
}

// withSource keeps a content open for the length of a call.
func (u *unpacker) withSource(content *vfs.Content, use func(source) error) error {
	file, err := content.Open()
	if err != nil {
		return err
	}
	return errors.Join(use(u.source(content, file)), file.Close())
}

type interruptible struct {
	ctx  context.Context
	file io.ReaderAt
}

func (i interruptible) ReadAt(p []byte, offset int64) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.file.ReadAt(p, offset)
}

// head returns enough of the beginning to tell any format by.
func (s source) head() ([]byte, error) { return readAt(s, 0, min(s.Size(), tarBlockSize)) }

func (s source) slice(offset, size int64) source {
	return source{io.NewSectionReader(s, offset, size), span(s.content, offset, size)}
}

// span returns a part of a content. It holds no file open, so an image may have
// more layers than the process may have files.
func span(whole *vfs.Content, offset, size int64) *vfs.Content {
	return &vfs.Content{Size: size, Open: func() (vfs.File, error) {
		file, err := whole.Open()
		if err != nil {
			return nil, err
		}
		return spanFile{io.NewSectionReader(file, offset, size), file}, nil
	}}
}

type spanFile struct {
	io.ReaderAt
	io.Closer
}

// readAt reads a range whose size the caller has bounded.
func readAt(r io.ReaderAt, offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(r, offset, size), data)
	return data, truncation(err)
}

// truncation rewords the errors of reading past the end.
func truncation(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

// readDocument returns a small file's bytes.
func (u *unpacker) readDocument(content *vfs.Content) ([]byte, error) {
	if content.Size > maxDocumentSize {
		return nil, overLimit("its size", maxDocumentSize)
	}
	var data bytes.Buffer
	err := content.CopyTo(u.ctx, &data)
	return data.Bytes(), err
}

// spool holds the contents that had to be decoded, one after another.
type spool struct {
	file   *os.File
	size   int64
	buffer []byte
}

var zeros [128 << 10]byte

// store copies size bytes to the spool. Runs of zeros become holes.
func (u *unpacker) store(r io.Reader, size int64) (*vfs.Content, error) {
	if err := u.openSpool(); err != nil {
		return nil, err
	}
	s := &u.spool
	start := s.size
	for end := start + size; s.size < end; {
		if err := u.ctx.Err(); err != nil {
			return nil, err
		}
		chunk := s.buffer[:min(int64(len(s.buffer)), end-s.size)]
		if _, err := io.ReadFull(r, chunk); err != nil {
			return nil, truncation(err)
		}
		next := s.size + int64(len(chunk))
		if next == end || !bytes.Equal(chunk, zeros[:len(chunk)]) {
			if _, err := s.file.WriteAt(chunk, s.size); err != nil {
				return nil, spoolError(err)
			}
		}
		s.size = next
	}
	return vfs.Span(s.file, start, size), nil
}

func (u *unpacker) openSpool() error {
	if u.spool.file != nil {
		return nil
	}
	file, err := os.CreateTemp("", "bundle-spool-")
	if err != nil {
		return spoolError(err)
	}
	u.files = append(u.files, file)
	u.spool = spool{file: file, buffer: make([]byte, len(zeros))}
	return os.Remove(file.Name())
}

func spoolError(err error) error {
	return fmt.Errorf("cannot unpack into %s: %w; set TMPDIR to another directory", os.TempDir(), vfs.Cause(err))
}
