package emit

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

type method string

const (
	gzipMethod method = "gzip"
	zstdMethod method = "zstd"
	xzMethod   method = "xz"
	noMethod   method = "none"
)

var methods = map[method]struct {
	suffix                 string
	defaultLevel, maxLevel int
}{
	gzipMethod: {".gz", 6, 9},
	zstdMethod: {".zst", 3, 22},
	xzMethod:   {".xz", 6, 0},
	noMethod:   {},
}

type compression struct {
	method method
	level  int
}

func (m method) atDefaultLevel() compression { return compression{m, methods[m].defaultLevel} }

// parseCompression reads NAME[:LEVEL].
func parseCompression(text string) (compression, error) {
	name, level, hasLevel := strings.Cut(text, ":")
	c := method(name).atDefaultLevel()
	known, ok := methods[c.method]
	switch {
	case !ok:
		return c, fmt.Errorf("unknown compression %q; there are gzip, zstd, xz and none, and a level can follow, as in zstd:9", text)
	case !hasLevel:
		return c, nil
	case known.maxLevel == 0:
		return c, fmt.Errorf("compression %q: %s takes no level", text, name)
	}
	var err error
	if c.level, err = strconv.Atoi(level); err != nil || c.level < 1 || c.level > known.maxLevel {
		return c, fmt.Errorf("compression %q: the levels of %s are 1 to %d", text, name, known.maxLevel)
	}
	return c, nil
}

// The sizes shape the output, so they do not depend on the machine.
const (
	gzipBlockSize  = 1 << 20
	maxGzipWorkers = 8
	zstdWindowSize = 2 << 20
	// A single worker takes another path, with other output. A third one can
	// take the peak to 256 MiB, as each job holds 8 MiB of input and its output.
	zstdWorkers = 2
)

// compress passes what fill writes through a compressor into w.
func (c compression) compress(ctx context.Context, w io.Writer, fill func(io.Writer) error) error {
	var stream io.WriteCloser
	var err error
	switch c.method {
	case gzipMethod:
		var gzip *pgzip.Writer
		if gzip, err = pgzip.NewWriterLevel(w, c.level); err == nil {
			stream, err = gzip, restartGzip(gzip, w)
		}
	case zstdMethod:
		stream, err = zstd.NewWriter(w,
			zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(c.level)), zstd.WithWindowSize(zstdWindowSize),
			zstd.WithConcurrentBlocks(true), zstd.WithEncoderConcurrency(zstdWorkers))
	case xzMethod:
		stream, err = xz.NewWriter(w)
	case noMethod:
		return fill(w)
	}
	if err != nil {
		return err
	}
	// Closing ends the goroutines. xz has none, and would take seconds.
	if err = fill(stream); err != nil && c.method == xzMethod {
		return err
	}
	return cmp.Or(err, stream.Close(), context.Cause(ctx))
}

// restartGzip begins a stream, with the buffers of any earlier one.
func restartGzip(gzip *pgzip.Writer, w io.Writer) error {
	gzip.Reset(w)
	gzip.ModTime = time.Unix(0, 0)
	// Twice as many blocks as workers keep them busy while one block is written.
	return gzip.SetConcurrency(gzipBlockSize, 2*min(runtime.GOMAXPROCS(0), maxGzipWorkers))
}

// freeBuffers makes room for what follows a large stream. The compressors keep
// their buffers in a sync.Pool, which survives one collection.
func freeBuffers(streamSize int64) {
	if streamSize > gzipBlockSize {
		runtime.GC()
		runtime.GC()
	}
}
