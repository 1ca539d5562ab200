package emit

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A stage is a hidden directory inside the output directory. Artifacts are
// written there, and get their names only when all of them are whole.
type stage struct {
	disk disk
	dir  string // the output directory, as the user wrote it
	fail context.CancelCauseFunc

	hidden  string
	created []string // the directories that did not exist, outermost first
	names   []string // of the artifacts
	// keep is set if the hidden directory has the only copy of an earlier artifact.
	keep bool
}

func (s *stage) finalPath(name string) string { return strings.TrimRight(s.dir, "/") + "/" + name }
func (s *stage) newPath(name string) string   { return filepath.Join(s.hidden, "new-"+name) }
func (s *stage) oldPath(name string) string   { return filepath.Join(s.hidden, "old-"+name) }

func (s *stage) open() error {
	err := s.makeDirs()
	var real string
	if err == nil {
		real, err = vfs.RealPath(s.dir)
	}
	if err == nil {
		s.hidden, err = s.disk.MkdirTemp(real, ".bundle-")
	}
	if err != nil {
		return fmt.Errorf("cannot write to the output directory %s: %w", s.dir, vfs.Cause(err))
	}
	return nil
}

// makeDirs is os.MkdirAll that remembers what it made.
func (s *stage) makeDirs() error {
	for end := 1; end <= len(s.dir); end++ {
		if end < len(s.dir) && s.dir[end] != '/' {
			continue
		}
		if _, err := os.Stat(s.dir[:end]); err == nil {
			continue
		}
		if err := s.disk.Mkdir(s.dir[:end]); err == nil {
			s.created = append(s.created, s.dir[:end])
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// add returns the path at which to write an artifact.
func (s *stage) add(name string) string {
	s.names = append(s.names, name)
	return s.newPath(name)
}

// explain names the artifact in an error, in place of our temporary file.
func (s *stage) explain(name string, err error) error {
	if link, ok := errors.AsType[*os.LinkError](err); ok {
		err = link.Err
	} else if path, ok := errors.AsType[*fs.PathError](err); ok && vfs.Contains(s.hidden, path.Path) {
		err = path.Err
	}
	return fmt.Errorf("cannot write %s: %w", s.finalPath(name), err)
}

// fill passes what write produces to w. An error of w ends ctx, and is hidden
// from the compressors, which would leave their goroutines running.
func (s *stage) fill(ctx context.Context, w io.Writer, write func(context.Context, io.Writer) error) (size int64, err error) {
	out := &sink{w: w, fail: s.fail}
	buffered := bufio.NewWriterSize(out, 256<<10)
	err = cmp.Or(write(ctx, buffered), buffered.Flush())
	freeBuffers(out.size)
	return out.size, cmp.Or(context.Cause(ctx), err)
}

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

func (s *stage) writeFile(ctx context.Context, out output) (size int64, digest string, err error) {
	file, err := s.disk.Create(s.add(out.name))
	if err != nil {
		return 0, "", err
	}
	hash := sha256.New()
	size, err = s.fill(ctx, io.MultiWriter(file, hash), out.write)
	return size, hex.EncodeToString(hash.Sum(nil)), cmp.Or(err, file.Close())
}

// spool stores a package's payload, and hands it to use. A payload has to be
// written before the header that describes it, but comes after it.
func (s *stage) spool(ctx context.Context, write func(context.Context, io.Writer) error, use func(*vfs.Content) error) error {
	name := filepath.Join(s.hidden, "payload")
	file, err := s.disk.Create(name)
	if err != nil {
		return err
	}
	size, err := s.fill(ctx, file, write)
	if err == nil {
		err = use(vfs.Span(file, 0, size))
	}
	return cmp.Or(err, file.Close(), os.Remove(name))
}

// lock keeps two runs from updating one checksums file at once. It does without
// where the file system has no locks, or another program holds on to this one.
func (s *stage) lock(ctx context.Context) (unlock func()) {
	const patience, pause = 10 * time.Second, 10 * time.Millisecond
	dir, err := os.Open(s.dir)
	if err != nil {
		return func() {}
	}
	for range patience / pause {
		if !errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) || ctx.Err() != nil {
			break
		}
		time.Sleep(pause)
	}
	return func() { _ = dir.Close() }
}

// publish gives the artifacts their names. If one fails, all are taken back.
func (s *stage) publish(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	for i, name := range s.names {
		if err := s.replace(name); err != nil {
			err = s.explain(name, err)
			for _, name := range s.names[:i+1] {
				s.keep = s.restore(name) != nil || s.keep
			}
			if s.keep {
				return fmt.Errorf("%w; earlier artifacts that could not be put back are in %s", err, s.hidden)
			}
			return err
		}
	}
	s.created = nil
	return nil
}

func (s *stage) replace(name string) error {
	final := s.finalPath(name)
	// With a second link, an earlier file keeps its name up to the last moment.
	if exists(final) && s.disk.Link(final, s.oldPath(name)) != nil {
		if err := s.disk.Rename(final, s.oldPath(name)); err != nil {
			return err
		}
	}
	return s.disk.Rename(s.newPath(name), final)
}

func (s *stage) restore(name string) error {
	if !exists(s.newPath(name)) {
		if err := s.disk.Rename(s.finalPath(name), s.newPath(name)); err != nil {
			return err
		}
	}
	if !exists(s.oldPath(name)) {
		return nil
	}
	return s.disk.Rename(s.oldPath(name), s.finalPath(name))
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// cleanUp does what it can. Its failure would not change the outcome.
func (s *stage) cleanUp() {
	if s.hidden != "" && !s.keep && os.RemoveAll(s.hidden) != nil {
		// A tree can hold directories that their owner may not write to.
		_ = filepath.WalkDir(s.hidden, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(name, 0o700)
			}
			return nil
		})
		_ = os.RemoveAll(s.hidden)
	}
	for _, dir := range slices.Backward(s.created) {
		_ = os.Remove(dir)
	}
}
