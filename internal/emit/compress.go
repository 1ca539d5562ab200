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

// The sizes shape the output, so they are fixed. The numbers of workers do not,
// and are capped for the sake of memory.
const (
	gzipBlockSize  = 1 << 20
	maxGzipWorkers = 8
	zstdWindowSize = 2 << 20
	minZstdWorkers = 2 // a single one takes another path, with other output
	maxZstdWorkers = 3
)

// compressors keeps the last encoder of each kind, whose buffers are most of
// the program's memory, for the next stream.
type compressors struct {
	gzip      *pgzip.Writer
	gzipLevel int
	zstd      *zstd.Encoder
	zstdLevel int
}

// compress passes what fill writes through a compressor into w.
func (cs *compressors) compress(ctx context.Context, c compression, w io.Writer, fill func(io.Writer) error) error {
	var stream io.WriteCloser
	var err error
	switch c.method {
	case gzipMethod:
		stream, err = cs.openGzip(w, c.level)
	case zstdMethod:
		stream, err = cs.openZstd(w, c.level)
	case xzMethod:
		stream, err = xz.NewWriter(w)
	case noMethod:
		return fill(w)
	}
	if err != nil {
		return err
	}
	return cmp.Or(fill(stream), stream.Close(), context.Cause(ctx))
}

func (cs *compressors) openGzip(w io.Writer, level int) (stream io.WriteCloser, err error) {
	if cs.gzip == nil || cs.gzipLevel != level {
		if cs.gzip, err = pgzip.NewWriterLevel(w, level); err != nil {
			return nil, err
		}
	}
	cs.gzip.Reset(w)
	cs.gzipLevel, cs.gzip.ModTime = level, time.Unix(0, 0)
	// Twice as many blocks as workers keep them busy while one block is written.
	return cs.gzip, cs.gzip.SetConcurrency(gzipBlockSize, 2*min(runtime.GOMAXPROCS(0), maxGzipWorkers))
}

func (cs *compressors) openZstd(w io.Writer, level int) (stream io.WriteCloser, err error) {
	if cs.zstd != nil && cs.zstdLevel == level {
		cs.zstd.Reset(w)
		return cs.zstd, nil
	}
	cs.zstdLevel = level
	cs.zstd, err = zstd.NewWriter(w,
		zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(level)),
		zstd.WithWindowSize(zstdWindowSize),
		zstd.WithConcurrentBlocks(true),
		zstd.WithEncoderConcurrency(min(max(runtime.GOMAXPROCS(0), minZstdWorkers), maxZstdWorkers)))
	return cs.zstd, err
}
