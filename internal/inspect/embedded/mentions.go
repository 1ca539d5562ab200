package embedded

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A mention is a path in a file's strings.
type mention struct {
	// path is absolute, or starts at one of prefixDirs.
	path   string
	offset int64
	// open is set if the name may go on, as in "/usr/lib/app/mod_%s.so".
	open bool
	// runsOn is set if the name may end early. Go and Rust put nothing between strings.
	runsOn bool
	// prefix is what has been put before a relative path.
	prefix string
}

// prefixDirs start the paths that a program adds to its prefix, as in "%s/share/app".
var prefixDirs = []string{"share", "lib", "lib64", "libexec"}

// maxMentions bounds the work for one file. Real ones have a few hundred at most.
const maxMentions = 10_000

// readMentions returns the distinct paths that a file names. Absolute ones have
// to start at one of tops.
func readMentions(ctx context.Context, content *vfs.Content, tops map[string]bool) (mentions []mention, _ error) {
	seen := map[string]bool{}
	err := readStrings(ctx, content, func(w window) {
		for at := w.from; at < w.to && len(mentions) < maxMentions; {
			i := bytes.IndexByte(w.data[at:w.to], '/')
			if i < 0 {
				return
			}
			slash := at + i
			start, end := w.wordAround(slash)
			at = end
			if m, ok := w.mentionAt(start, slash, end, tops); ok && !seen[m.path] {
				seen[m.path] = true
				mentions = append(mentions, m)
			}
		}
	})
	return mentions, err
}

// wordAround returns the run of path bytes that holds a place.
func (w window) wordAround(at int) (start, end int) {
	start, end = at, at
	for start > 0 && isPathByte[w.data[start-1]] {
		start--
	}
	for end < len(w.data) && isPathByte[w.data[end]] {
		end++
	}
	return start, end
}

// mentionAt judges a run of path bytes, whose first slash is given.
func (w window) mentionAt(start, slash, end int, tops map[string]bool) (m mention, ok bool) {
	if end-start < len("/a/bc") || bytes.IndexByte(w.data[start:slash], '/') >= 0 {
		return m, false
	}
	before, lead := w.data[max(0, start-margin):start], w.data[start:slash]
	if w.isScript && inComment(before) {
		return m, false
	}
	var last byte
	if len(before) > 0 {
		last = before[len(before)-1]
	}
	// "%s/lib/app", "${top}/lib/app" and "../lib/app" start somewhere else. ":-" is the shell's default value.
	isAnchored := strings.IndexByte("%$})", last) >= 0 || len(lead) > 0 && lead[len(lead)-1] == '.'
	top, _, hasMore := bytes.Cut(w.data[slash+1:end], []byte("/"))
	m.offset = w.offset + int64(slash)
	m.open = end < len(w.data) && strings.IndexByte("%${*", w.data[end]) >= 0
	switch {
	case slices.Contains(prefixDirs, string(lead)):
		m.path = string(w.data[start:end])
	case !hasMore:
		return m, false
	case isAnchored || string(top) == "share" || string(top) == "libexec" || string(top) == "..":
		m.path = strings.TrimLeft(string(w.data[slash:end]), "./")
		dir, _, _ := strings.Cut(m.path, "/")
		if !slices.Contains(prefixDirs, dir) {
			return m, false
		}
	case !tops[string(top)]:
		return m, false
	case len(lead) == 0 || last == ':' && string(lead) == "-":
		m.path = string(w.data[slash:end])
	case w.isScript || string(lead) == "~":
		return m, false
	default:
		m.path, m.runsOn = string(w.data[slash:end]), true
	}
	m.path = strings.TrimRight(m.path, ".")
	return m, true
}

// pieces returns what a mention may really be. To copy a string, a compiler may
// keep its start in 16-byte pieces among other constants, and its end in the code.
func (m mention) pieces() (starts []mention) {
	const size, shortestName = 16, 3
	if m.offset%size != 0 || m.prefix != "" {
		return nil
	}
	for length := len(m.path) / size * size; length > 0; length -= size {
		if _, name := path.Split(m.path[:length]); len(name) >= shortestName {
			starts = append(starts, mention{path: m.path[:length], offset: m.offset, open: true})
		}
	}
	return starts
}

// inComment judges a place in a script by the text that leads up to it.
func inComment(before []byte) bool {
	line := bytes.TrimLeft(before[bytes.LastIndexByte(before, '\n')+1:], " \t")
	return bytes.HasPrefix(line, []byte("#")) && !bytes.HasPrefix(line, []byte("#!"))
}

var isPathByte = func() (table [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-@~") {
		table[c] = true
	}
	return table
}()
