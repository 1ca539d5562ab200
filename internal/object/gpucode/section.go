package gpucode

import (
	"bytes"
	"errors"
	"io"
)

var errCutOff = errors.New("a header is cut off by the end of the section")

// A section reads the small headers that are spread over a large section. Those
// that lie side by side cost one system call.
type section struct {
	*io.SectionReader
	buffer [256]byte
	start  uint64 // where held begins
	held   []byte
}

func (s *section) size() uint64 { return uint64(s.Size()) }

// at returns bytes that are valid until the next call.
func (s *section) at(offset, size uint64) ([]byte, error) {
	if offset > s.size() || size > s.size()-offset {
		return nil, errCutOff
	}
	if offset < s.start || offset+size > s.start+uint64(len(s.held)) {
		s.start, s.held = offset, s.buffer[:min(uint64(len(s.buffer)), s.size()-offset)]
		if n, err := s.ReadAt(s.held, int64(offset)); n < len(s.held) {
			s.held = nil
			return nil, err
		}
	}
	return s.held[offset-s.start:][:size], nil
}

// skipPadding returns the offset of the next byte that is not zero, or the
// section's size. The linker aligns modules with zeros.
func (s *section) skipPadding(offset uint64) (uint64, error) {
	for offset < s.size() {
		b, err := s.at(offset, min(uint64(len(s.buffer)), s.size()-offset))
		if err != nil {
			return 0, err
		}
		rest := bytes.TrimLeft(b, "\x00")
		offset += uint64(len(b) - len(rest))
		if len(rest) > 0 {
			break
		}
	}
	return offset, nil
}
