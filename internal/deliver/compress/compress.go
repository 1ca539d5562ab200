// Package compress makes streams whose bytes do not depend on the machine.
package compress

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/klauspost/pgzip"
	"github.com/ulikunitz/xz"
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

// The sizes shape the output, so they do not depend on the machine.
const (
	// GzipBlockSize is how much one gzip worker takes at a time.
	GzipBlockSize  = 1 << 20
	maxGzipWorkers = 8
	zstdWindowSize = 2 << 20
	// A single worker takes another path, with other output. A third one can
	// take the peak to 256 MiB, as each job holds 8 MiB of input and its output.
	zstdWorkers = 2
)

// Compress passes what fill writes through a compressor into w.
func (c Setting) Compress(ctx context.Context, w io.Writer, fill func(io.Writer) error) error {
	var stream io.WriteCloser
	var err error
	switch c.Method {
	case Gzip:
		var gzip *pgzip.Writer
		if gzip, err = pgzip.NewWriterLevel(w, c.Level); err == nil {
			stream, err = gzip, RestartGzip(gzip, w)
		}
	case Zstd:
		stream, err = zstd.NewWriter(w,
			zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(c.Level)), zstd.WithWindowSize(zstdWindowSize),
			zstd.WithConcurrentBlocks(true), zstd.WithEncoderConcurrency(zstdWorkers))
	case XZ:
		stream, err = xz.NewWriter(w)
	case None:
		return fill(w)
	}
	if err != nil {
		return err
	}
	// Closing ends the goroutines. xz has none, and would take seconds.
	if err = fill(stream); err != nil && c.Method == XZ {
		return err
	}
	return cmp.Or(err, stream.Close(), context.Cause(ctx))
}

// RestartGzip begins a stream, with the buffers of any earlier one.
func RestartGzip(gzip *pgzip.Writer, w io.Writer) error {
	gzip.Reset(w)
	gzip.ModTime = time.Unix(0, 0)
	// Twice as many blocks as workers keep them busy while one block is written.
	return gzip.SetConcurrency(GzipBlockSize, 2*min(runtime.GOMAXPROCS(0), maxGzipWorkers))
}

// FreeBuffers makes room for what follows a large stream. The compressors keep
// their buffers in a sync.Pool, which survives one collection.
func FreeBuffers(streamSize int64) {
	if streamSize > GzipBlockSize {
		runtime.GC()
		runtime.GC()
	}
}
