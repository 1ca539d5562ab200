package prefixtext

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
)

// A file is read in chunks, each with a margin of its neighbours for context.
const (
	chunkSize = 256 << 10
	margin    = 4 << 10
)

var windows = sync.Pool{New: func() any { return new([margin + chunkSize + margin]byte) }}

// Search looks for paths below some directories.
type Search struct {
	Dirs []string
	// Matters judges a path that was found. inner is "." for dir itself.
	Matters func(dir, inner string) bool
}

// Text enters into found the first path that a text file holds below each
// directory, outside comments. It passes over a file that is not text.
func (s *Search) Text(ctx context.Context, r *io.SectionReader, found map[string]string) error {
	var head [512]byte
	if n, _ := r.ReadAt(head[:], 0); bytes.IndexByte(head[:n], 0) >= 0 || bytes.HasPrefix(head[:], []byte("!<arch>\n")) {
		return nil
	}
	return s.scan(ctx, r, true, found)
}

// Data is Text for the strings of a program.
func (s *Search) Data(ctx context.Context, r *io.SectionReader, found map[string]string) error {
	return s.scan(ctx, r, false, found)
}

func (s *Search) scan(ctx context.Context, r *io.SectionReader, isText bool, found map[string]string) error {
	buffer := windows.Get().(*[margin + chunkSize + margin]byte)
	defer windows.Put(buffer)
	for offset := int64(0); offset < r.Size() && ctx.Err() == nil; offset += chunkSize {
		lead := int(min(offset, margin))
		n, err := r.ReadAt(buffer[:], offset-int64(lead))
		if err != nil && err != io.EOF {
			return err
		}
		for _, at := range occurrences(buffer[:n], s.Dirs, isText) {
			if at.start < lead || at.start >= lead+chunkSize || found[at.dir] != "" || isText && inComment(buffer[max(at.start-margin, 0):at.start]) {
				continue
			}
			if inner := path.Clean(strings.TrimRight(at.inner, ".")); s.Matters(at.dir, inner) {
				found[at.dir] = path.Join(at.dir, inner)
			}
		}
	}
	return context.Cause(ctx)
}

// inComment judges a place by the text that leads up to it.
func inComment(before []byte) bool {
	line := string(bytes.TrimLeft(before[bytes.LastIndexByte(before, '\n')+1:], " \t"))
	return slices.ContainsFunc([]string{"# ", "#\t", "##", "// ", "/*", "* "}, func(mark string) bool { return strings.HasPrefix(line, mark) })
}

// An occurrence is a path that starts with dir. inner is its rest, less the slash.
type occurrence struct {
	start      int
	dir, inner string
}

// occurrences finds the paths below dirs, in order. Each is counted for the
// longest directory that fits. With flags, one may follow -I, -L or the like.
func occurrences(data []byte, dirs []string, flags bool) (found []occurrence) {
	for _, dir := range dirs {
		for from := 0; ; {
			i := bytes.Index(data[from:], []byte(dir))
			if i < 0 {
				break
			}
			start := from + i
			from = start + len(dir)
			if !startsPath(data[:start], flags) {
				continue
			}
			for from < len(data) && isPathByte(data[from]) {
				from++
			}
			if rest := string(data[start+len(dir) : from]); rest == "" || rest[0] == '/' {
				found = append(found, occurrence{start, dir, strings.TrimLeft(rest, "/")})
			}
		}
	}
	slices.SortFunc(found, func(a, b occurrence) int { return cmp.Or(a.start-b.start, len(b.dir)-len(a.dir)) })
	end := 0
	return slices.DeleteFunc(found, func(at occurrence) bool {
		if at.start < end {
			return true
		}
		end = at.start + len(at.dir)
		return false
	})
}

func startsPath(before []byte, flags bool) bool {
	if n := len(before); n == 0 || !isPathByte(before[n-1]) && before[n-1] != '}' {
		return true
	}
	// ":-" is the shell's default value.
	return flags && slices.ContainsFunc([]string{"-I", "-L", "-isystem", ":-"}, func(flag string) bool { return bytes.HasSuffix(before, []byte(flag)) })
}

func isPathByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("/._+-@~", c) >= 0
}
