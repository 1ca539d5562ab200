// Package zip writes zip archives.
package zip

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/pgzip"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
)

// Format is a zip archive.
type Format struct{}

// Prepare implements format.Format.
func (Format) Prepare(job format.Job) (*format.Artifact, error) {
	for name, node := range job.Tree.All() {
		job.LoseCapabilities(name, node, "a zip cannot hold file capabilities", "use a tarball or an rpm")
		if format.OwnerOf(node) != "" {
			if err := job.LoseOwner(name, node, "a zip holds no owners", "use a tarball or a package"); err != nil {
				return nil, err
			}
		}
	}
	return &format.Artifact{Name: job.FileName(".zip"), Write: func(ctx context.Context, out *format.Output) error { return write(ctx, out, job) }}, nil
}

func write(ctx context.Context, out *format.Output, job format.Job) error {
	level := compress.Gzip.Default().Level
	serial, err := flate.NewWriter(nil, level)
	if err != nil {
		return err
	}
	parallel, err := pgzip.NewWriterLevel(nil, level)
	if err != nil {
		return err
	}
	var size int64 // of the entry that is being added
	archive := zip.NewWriter(out)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		if size > compress.GzipBlockSize {
			return parallel, compress.RestartGzip(parallel, &gzipBody{w: w})
		}
		serial.Reset(w)
		return serial, nil
	})
	// Closing ends the compressor's goroutines, which matters after an error too.
	defer archive.Close()

	first := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)
	for name, node := range vfs.Below(job.TopDir(), job.Tree.All()) {
		header := &zip.FileHeader{Name: name, Modified: node.TimeOr(job.Time)}
		if header.Modified.Before(first) {
			header.Modified = first
		}
		header.SetMode(node.Mode)
		size = node.Size()
		if node.Mode.IsDir() {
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
			err = out.Copy(ctx, entry, node)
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
