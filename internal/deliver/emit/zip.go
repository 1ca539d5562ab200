package emit

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/pgzip"
)

func (e *emitter) writeZip(ctx context.Context, w io.Writer) error {
	level := methods[gzipMethod].defaultLevel
	serial, err := flate.NewWriter(nil, level)
	if err != nil {
		return err
	}
	parallel, err := pgzip.NewWriterLevel(nil, level)
	if err != nil {
		return err
	}
	var size int64 // of the entry that is being added
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		if size > gzipBlockSize {
			return parallel, restartGzip(parallel, &gzipBody{w: w})
		}
		serial.Reset(w)
		return serial, nil
	})
	// Closing ends the compressor's goroutines, which matters after an error too.
	defer archive.Close()

	modified := e.time
	if first := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC); modified.Before(first) {
		modified = first
	}
	for name, node := range below(topDir(e.Manifest), e.Tree.All()) {
		header := &zip.FileHeader{Name: name, Modified: modified}
		header.SetMode(node.Mode)
		if size = node.Size(); node.Mode.IsDir() {
			header.Name += "/"
		} else if node.Content != nil {
			header.Method = zip.Deflate
		}
		entry, err := archive.CreateHeader(header)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case node.IsLink():
			_, err = io.WriteString(entry, node.Link)
		case node.Content != nil:
			err = e.copyContent(ctx, entry, node)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// gzipBody passes on a gzip stream without its header and trailer. What is left
// is the deflate stream that a zip holds, and pgzip makes that in parallel.
type gzipBody struct {
	w       io.Writer
	skipped int
	held    []byte
}

func (g *gzipBody) Write(p []byte) (int, error) {
	const headerSize, trailerSize = 10, 8
	skip := min(headerSize-g.skipped, len(p))
	g.skipped += skip
	g.held = append(g.held, p[skip:]...)
	ready := max(len(g.held)-trailerSize, 0)
	_, err := g.w.Write(g.held[:ready])
	g.held = append(g.held[:0], g.held[ready:]...)
	return len(p), err
}
