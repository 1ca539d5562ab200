package compress

import (
	"context"
	"errors"
	"io"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A Joiner cuts what is written to it into pieces, has the pool compress them,
// and writes the results in order. It writes no header or trailer, so with gzip's
// setting it makes the deflate streams that a zip holds. Close it when done.
type Joiner struct {
	ctx     context.Context
	pool    *Pool
	setting Setting
	codec   *codec
	out     io.Writer

	// file is the large file that is being written, of which offset bytes have been.
	file   *vfs.Content
	offset int64
	// open is the piece that is being gathered, in worker unless another stream makes it.
	open       *piece
	worker     *worker
	size, room int64

	queue      []queued
	queuedSize int64
}

// queued is a piece with its size before compression, or else an action.
type queued struct {
	piece  *piece
	size   int64
	action func() error
}

const maxQueueLength = 4096

// ErrAbandoned is the error of a stream that needed a piece of another, which failed.
var ErrAbandoned = errors.New("the artifact that was compressing this file has failed")

// Join starts a Joiner. The method has to be gzip or zstd.
func (p *Pool) Join(ctx context.Context, setting Setting, out io.Writer) *Joiner {
	return &Joiner{ctx: ctx, pool: p, setting: setting, codec: codecs[setting.Method], out: out}
}

// StartFile says that all the bytes of a file are written next.
func (j *Joiner) StartFile(file *vfs.Content) {
	if file.Size >= j.codec.largeFile {
		j.cut(false)
		j.file, j.offset = file, 0
	}
}

func (j *Joiner) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if j.open == nil {
			if err := j.openPiece(); err != nil {
				return len(p) - len(rest), err
			}
		}
		taken := min(int64(len(rest)), j.room)
		if j.worker != nil {
			j.worker.input = append(j.worker.input, rest[:taken]...)
		}
		rest, j.size, j.room, j.offset = rest[taken:], j.size+taken, j.room-taken, j.offset+taken
		if j.file != nil && j.offset == j.file.Size {
			j.file = nil
		}
		if j.room == 0 {
			j.cut(false)
		}
	}
	return len(p), nil
}

// openPiece waits for earlier pieces before it claims the next. So no stream
// waits for another while it holds a piece or a worker that the other needs.
func (j *Joiner) openPiece() (err error) {
	if err := j.drain(j.codec.pieceSize*int64(cap(j.pool.idle)), maxQueueLength); err != nil {
		return err
	}
	j.size, j.room = 0, j.codec.pieceSize
	if j.file != nil {
		// The pieces of a file are of equal size, so that none is tiny.
		left := j.file.Size - j.offset
		j.room = left / ((left + j.room - 1) / j.room)
	}
	var isNew bool
	j.open, isNew = j.pool.claim(pieceID{j.setting, j.file, j.offset})
	if isNew {
		if j.worker, err = j.pool.take(j.ctx, j.codec.pieceSize); err != nil {
			j.abandon()
		}
	}
	return err
}

func (j *Joiner) cut(isLast bool) {
	if j.open == nil {
		return
	}
	if j.worker != nil {
		j.pool.start(j.worker, j.open, j.setting, isLast)
	}
	j.queue, j.queuedSize = append(j.queue, queued{piece: j.open, size: j.size}), j.queuedSize+j.size
	j.open, j.worker = nil, nil
}

// End finishes the compressed stream. Another may follow.
func (j *Joiner) End() error {
	if j.open == nil {
		if err := j.openPiece(); err != nil {
			return err
		}
	}
	j.cut(true)
	return nil
}

// Then has an action run once all that came before it is written. Call it between streams.
func (j *Joiner) Then(action func() error) { j.queue = append(j.queue, queued{action: action}) }

// Flush writes all the streams that have ended.
func (j *Joiner) Flush() error { return j.drain(0, 0) }

// drain writes what is ready, and waits for more while the queue is over a limit.
func (j *Joiner) drain(maxSize int64, maxLength int) error {
	for len(j.queue) > 0 {
		next := j.queue[0]
		if j.queuedSize <= maxSize && len(j.queue) <= maxLength && !next.isReady() {
			break
		}
		j.queue[0] = queued{}
		j.queue, j.queuedSize = j.queue[1:], j.queuedSize-next.size
		if err := j.emit(next); err != nil {
			return err
		}
	}
	return context.Cause(j.ctx)
}

func (q queued) isReady() bool {
	if q.piece == nil {
		return true
	}
	select {
	case <-q.piece.done:
		return true
	default:
		return false
	}
}

func (j *Joiner) emit(q queued) error {
	if q.piece == nil {
		return q.action()
	}
	select {
	case <-q.piece.done:
	case <-j.ctx.Done():
		return context.Cause(j.ctx)
	}
	if q.piece.err != nil {
		return q.piece.err
	}
	return q.piece.content.CopyTo(j.ctx, j.out)
}

// Close gives back what a failed stream still holds.
func (j *Joiner) Close() {
	if j.worker != nil {
		j.pool.idle <- j.worker
		j.abandon()
	}
}

func (j *Joiner) abandon() {
	j.open.err = ErrAbandoned
	close(j.open.done)
	j.open, j.worker = nil, nil
}
