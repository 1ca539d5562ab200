package compress

import (
	"bytes"
	"context"
	"errors"
	"os"
	"runtime"
	"sync"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A Pool is the workers that any number of streams use at once, and the pieces
// that they share. Close it when done.
type Pool struct {
	idle    chan *worker
	running sync.WaitGroup

	mutex     sync.Mutex
	shares    map[Setting]bool
	pieces    map[pieceID]*piece
	spool     *os.File
	spoolSize int64
}

// A worker is the memory in which one piece is gathered and compressed.
type worker struct {
	input, output []byte
	encoders      map[Setting]encoder
}

// A pieceID names a part of a large file.
type pieceID struct {
	Setting
	file   *vfs.Content
	offset int64
}

// A piece is compressed bytes that are there once done is closed.
type piece struct {
	done     chan struct{}
	isShared bool
	content  *vfs.Content
	err      error
}

// NewPool has a worker for each core, and one more that is being filled.
func NewPool() *Pool {
	p := &Pool{idle: make(chan *worker, runtime.GOMAXPROCS(0)+1), shares: map[Setting]bool{}, pieces: map[pieceID]*piece{}}
	for range cap(p.idle) {
		p.idle <- &worker{encoders: map[Setting]encoder{}}
	}
	return p
}

// Share has the pool keep the pieces of large files for a setting, in a file in dir.
// Call it before starting the streams.
func (p *Pool) Share(setting Setting, dir string) (err error) {
	p.shares[setting] = true
	if p.spool == nil && codecs[setting.Method] != nil {
		p.spool, err = os.CreateTemp(dir, "pieces")
	}
	return err
}

// Close waits for the workers, and removes the shared pieces.
func (p *Pool) Close() error {
	p.running.Wait()
	if p.spool == nil {
		return nil
	}
	return errors.Join(p.spool.Close(), os.Remove(p.spool.Name()))
}

// claim returns a piece, and whether it falls to the caller to make it.
func (p *Pool) claim(id pieceID) (_ *piece, isNew bool) {
	fresh := &piece{done: make(chan struct{}), isShared: id.file != nil && p.shares[id.Setting]}
	if !fresh.isShared {
		return fresh, true
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if known := p.pieces[id]; known != nil {
		return known, false
	}
	p.pieces[id] = fresh
	return fresh, true
}

// take waits for an idle worker, and gives it room for a piece.
func (p *Pool) take(ctx context.Context, size int64) (*worker, error) {
	select {
	case w := <-p.idle:
		if int64(cap(w.input)) < size {
			// Data that cannot be compressed grows by far less than this.
			w.input, w.output = make([]byte, 0, size), make([]byte, 0, size+size/64)
		}
		w.input = w.input[:0]
		return w, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// start compresses what a worker has gathered, in the background.
func (p *Pool) start(w *worker, made *piece, setting Setting, isLast bool) {
	p.running.Go(func() {
		data, err := w.encode(setting, isLast)
		switch {
		case err != nil:
			made.err = err
		case made.isShared:
			made.content, made.err = p.store(data)
		default:
			made.content = vfs.Bytes(bytes.Clone(data))
		}
		close(made.done)
		p.idle <- w
	})
}

func (w *worker) encode(setting Setting, isLast bool) ([]byte, error) {
	if w.encoders[setting] == nil {
		fresh, err := codecs[setting.Method].newEncoder(setting.Level)
		if err != nil {
			return nil, err
		}
		w.encoders[setting] = fresh
	}
	return w.encoders[setting](w.output, w.input, isLast)
}

func (p *Pool) store(data []byte) (*vfs.Content, error) {
	size := int64(len(data))
	p.mutex.Lock()
	offset := p.spoolSize
	p.spoolSize += size
	p.mutex.Unlock()
	_, err := p.spool.WriteAt(data, offset)
	return vfs.Span(p.spool, offset, size), err
}
