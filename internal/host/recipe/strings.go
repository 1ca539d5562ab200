package recipe

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/splice"
)

const (
	// maxString is Linux's limit for a path, with its NUL.
	maxString = 4096
	// minPadding is more zeros than alignment leaves. conda builds with a long prefix,
	// and pads the real one with zeros, so such a run belongs to the string before it.
	minPadding = 64
)

// A statedPath is a C string of a binary that starts with a slash.
type statedPath struct {
	text   string
	offset int64
	// room is the length of the longest string that can take its place.
	room int
}

// scan calls visit after each occurrence of a byte in a file, until it returns false.
func scan(content *vfs.Content, mark byte, visit func(s *scanner, before byte) bool) (err error) {
	file, err := content.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	s := &scanner{Reader: bufio.NewReaderSize(io.NewSectionReader(file, 0, content.Size), 16*maxString)}
	for {
		run, err := s.ReadSlice(mark)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		before := s.last
		if len(run) > 1 {
			before = run[len(run)-2]
		}
		s.offset += int64(len(run))
		s.last = run[len(run)-1]
		if err == nil && !visit(s, before) {
			return nil
		}
	}
}

// A scanner knows how much of a file it has read, and the last byte of that.
type scanner struct {
	*bufio.Reader
	offset int64
	last   byte
}

// restOfString returns the bytes up to the next NUL, without reading them.
func (s *scanner) restOfString(limit int) (rest []byte, ends bool) {
	ahead, _ := s.Peek(limit + 1) // the next read reports an error
	rest, _, ends = bytes.Cut(ahead, []byte{0})
	return rest, ends
}

// skipString reads a number of bytes and the zeros after them, which it counts.
func (s *scanner) skipString(length int) (zeros int) {
	_, _ = s.Discard(length) // they have been peeked at
	for next, _ := s.Peek(1); len(next) == 1 && next[0] == 0; next, _ = s.Peek(1) {
		_, _ = s.Discard(1)
		zeros++
	}
	s.offset += int64(length + zeros)
	s.last = 0
	return zeros
}

// statedPaths looks for slashes, as they are far rarer in a binary than the ends of strings.
func statedPaths(content *vfs.Content) (paths []statedPath, _ error) {
	err := scan(content, '/', func(s *scanner, before byte) bool {
		if before != 0 {
			return true
		}
		rest, ends := s.restOfString(maxString - 2)
		if !ends || len(rest) == 0 {
			return true
		}
		stated := statedPath{text: "/" + string(rest), offset: s.offset - 1, room: 1 + len(rest)}
		if padding := s.skipString(len(rest)) - 1; padding >= minPadding {
			stated.room += padding
		}
		paths = append(paths, stated)
		return true
	})
	return paths, err
}

// namesVariable reports whether a string of a binary ends in a name. A linker
// stores a string as the end of a longer one where it can.
func namesVariable(content *vfs.Content, name string) (found bool, _ error) {
	err := scan(content, name[0], func(s *scanner, _ byte) bool {
		rest, ends := s.restOfString(len(name) - 1)
		found = ends && string(rest) == name[1:]
		return !found
	})
	return found, err
}

// Edit replaces a path that is compiled into a binary.
type Edit struct {
	Path     string // of the binary, in the tree
	Old, New string
}

// String says what the edit does.
func (e Edit) String() string {
	if path.Clean(e.New) == path.Clean(e.Old) {
		return "pads " + e.Old + " with slashes"
	}
	return "replaces " + e.Old + " by " + e.New
}

// Apply returns a view of the binary with every copy of the old path replaced.
func (e Edit) Apply(content *vfs.Content) (*vfs.Content, error) {
	paths, err := statedPaths(content)
	if err != nil {
		return nil, err
	}
	edits := splice.Over(content.Size)
	for _, stated := range paths {
		if stated.text == e.Old && len(e.New) <= stated.room {
			edits.Write(uint64(stated.offset), []byte(padded(e.New, len(e.Old))))
		}
	}
	if edits.Empty() {
		return nil, errors.New("it no longer holds the path " + e.Old)
	}
	return content.Edited(content.Size, func(r io.ReaderAt) io.ReaderAt { return edits.Apply(r) }), nil
}

// padded lengthens a path by repeating its first slash. The compiler may have
// worked out the old length, and other strings may share the old end.
func padded(name string, length int) string {
	return strings.Replace(name, "/", strings.Repeat("/", 1+max(length-len(name), 0)), 1)
}
