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
	// maxString is Linux's limit for a path. Of a longer string only the end is seen.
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

// eachString visits the NUL-terminated runs of a file, the empty ones included.
// whole is false for the end of a run that passed the limit.
func eachString(content *vfs.Content, visit func(offset int64, text []byte, whole bool)) (err error) {
	file, err := content.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	reader := bufio.NewReaderSize(io.NewSectionReader(file, 0, content.Size), 16*maxString)
	offset, whole := int64(0), true
	for {
		run, err := reader.ReadSlice(0)
		switch {
		case err == nil:
			visit(offset, run[:len(run)-1], whole && len(run) <= maxString)
			whole = true
		case errors.Is(err, bufio.ErrBufferFull):
			whole = false
		case errors.Is(err, io.EOF):
			return nil
		default:
			return err
		}
		offset += int64(len(run))
	}
}

func statedPaths(content *vfs.Content) (paths []statedPath, _ error) {
	// zeros counts the NULs after the last path's own, and is -1 after any other string.
	zeros := -1
	err := eachString(content, func(offset int64, text []byte, whole bool) {
		switch {
		case len(text) == 0 && whole && zeros >= 0:
			zeros++
			if last := &paths[len(paths)-1]; zeros >= minPadding {
				last.room = len(last.text) + zeros
			}
		case whole && len(text) > 1 && text[0] == '/':
			paths = append(paths, statedPath{string(text), offset, len(text)})
			zeros = 0
		default:
			zeros = -1
		}
	})
	return paths, err
}

// namesVariable reports whether a string of a binary ends in a name. A linker
// stores a string as the end of a longer one where it can.
func namesVariable(content *vfs.Content, name string) (found bool, _ error) {
	suffix := []byte(name)
	err := eachString(content, func(_ int64, text []byte, _ bool) { found = found || bytes.HasSuffix(text, suffix) })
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
