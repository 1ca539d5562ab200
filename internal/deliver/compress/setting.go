// Package compress makes gzip and zstd streams on every core, and compresses a
// large file only once for all the artifacts that hold it.
//
// A stream is cut into pieces, which are compressed independently and then joined
// into one ordinary gzip member or zstd frame. A large file has pieces of its own,
// so they are the same in a tarball, a package and a zip. The cuts depend only on
// the stream, and so the result depends neither on the number of cores nor on what
// else is being written.
package compress

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Method is a kind of compression.
type Method string

// The methods.
const (
	Gzip Method = "gzip"
	Zstd Method = "zstd"
	XZ   Method = "xz"
	None Method = "none"
)

var methods = map[Method]struct {
	suffix                 string
	defaultLevel, maxLevel int
}{
	Gzip: {".gz", 6, 9},
	Zstd: {".zst", 3, 22},
	XZ:   {".xz", 6, 0},
	None: {},
}

// Setting is a method at a level.
type Setting struct {
	Method Method
	Level  int
}

// Default returns the method at its usual level.
func (m Method) Default() Setting { return Setting{m, methods[m].defaultLevel} }

// Suffix is what the method adds to a file's name.
func (m Method) Suffix() string { return methods[m].suffix }

// Parse reads NAME[:LEVEL]. An empty text stands for the fallback.
func Parse(text string, fallback Method) (Setting, error) {
	name, level, hasLevel := strings.Cut(cmp.Or(text, string(fallback)), ":")
	c := Method(name).Default()
	known, ok := methods[c.Method]
	switch {
	case !ok:
		return c, fmt.Errorf("unknown compression %q; there are gzip, zstd, xz and none, and a level can follow, as in zstd:9", text)
	case !hasLevel:
		return c, nil
	case known.maxLevel == 0:
		return c, fmt.Errorf("compression %q: %s takes no level", text, name)
	}
	var err error
	if c.Level, err = strconv.Atoi(level); err != nil || c.Level < 1 || c.Level > known.maxLevel {
		return c, fmt.Errorf("compression %q: the levels of %s are 1 to %d", text, name, known.maxLevel)
	}
	return c, nil
}
