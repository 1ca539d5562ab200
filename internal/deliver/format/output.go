package format

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
)

// Output receives the bytes of an artifact.
type Output struct {
	io.Writer
	// TempDir lies on the artifact's file system, and is removed afterwards.
	TempDir string
	// Progress is told of the files' bytes as they are consumed.
	Progress func(bytes int64)
	Pool     *compress.Pool
}

// Compress passes what fill writes through a compressor into the output.
func (o Output) Compress(ctx context.Context, setting compress.Setting, fill func(*compress.Stream) error) error {
	return o.Pool.Compress(ctx, setting, o.Writer, fill)
}

// Into returns the output with another destination.
func (o Output) Into(w io.Writer) *Output {
	o.Writer = w
	return &o
}

// Fill passes what write produces to the output, and returns its size.
func (o Output) Fill(ctx context.Context, write func(context.Context, *Output) error) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	counted := &sink{w: o.Writer, fail: cancel}
	buffered := bufio.NewWriterSize(counted, 256<<10)
	o.Writer = buffered
	err := write(ctx, &o)
	_ = buffered.Flush() // the sink reports through ctx
	return counted.size, cmp.Or(context.Cause(ctx), err)
}

// A sink turns a failed write into the end of a context, so that a format need
// not check each of its small writes.
type sink struct {
	w    io.Writer
	fail context.CancelCauseFunc
	size int64
}

func (s *sink) Write(p []byte) (int, error) {
	if _, err := s.w.Write(p); err != nil {
		s.fail(err)
		s.w = io.Discard
	}
	s.size += int64(len(p))
	return len(p), nil
}

// Spool stores a package's payload, and hands it to use. A payload has to be
// written before the header that describes it, but comes after it.
func (o Output) Spool(ctx context.Context, write func(context.Context, *Output) error, use func(*vfs.Content) error) error {
	file, err := os.CreateTemp(o.TempDir, "payload")
	if err != nil {
		return err
	}
	o.Writer = file
	size, err := o.Fill(ctx, write)
	if err == nil {
		err = use(vfs.Span(file, 0, size))
	}
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// Copy writes a regular file's bytes to w, and counts them as progress.
func (o Output) Copy(ctx context.Context, w io.Writer, node *vfs.Node) error {
	return node.Content.CopyTo(ctx, io.MultiWriter(w, progressWriter(o.Progress)))
}

type progressWriter func(bytes int64)

func (report progressWriter) Write(p []byte) (int, error) {
	report(int64(len(p)))
	return len(p), nil
}
