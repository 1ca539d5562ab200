package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/vfs"
)

// A site is a prefix that this process has to itself.
type site struct {
	*Prefix
	// path is the prefix below DESTDIR, without links.
	path string
	// root and lock are nil if the prefix does not exist.
	root *os.Root
	lock *os.File
	// created counts the directories, from path upwards, that go if they end up empty.
	created int
	// recovered is set if an interrupted change had to be finished or undone.
	recovered bool
}

// open locks the prefix. With create, it first makes sure that there is one.
func (p *Prefix) open(ctx context.Context, create bool) (*site, error) {
	for {
		s := &site{Prefix: p, path: p.Place()}
		var err error
		if create {
			s.created, err = p.makeDirs(s.path)
		}
		if err == nil {
			err = s.acquire(ctx)
		}
		switch gone := errors.Is(err, fs.ErrNotExist); {
		case err == nil:
			return s, nil
		case gone && !create:
			s.close()
			return &site{Prefix: p, path: p.Place()}, nil
		case gone && s.root != nil: // whoever held the lock has removed it
			s.close()
		default:
			s.close()
			return nil, fmt.Errorf("prefix %s: %w", p.Place(), explain(vfs.Cause(err)))
		}
	}
}

// makeDirs creates a directory and those above it, and counts the ones that it had to.
func (p *Prefix) makeDirs(dir string) (created int, _ error) {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	created, err := p.makeDirs(path.Dir(dir))
	if err != nil {
		return 0, err
	}
	err = p.do(func() error { return os.Mkdir(dir, 0o755) })
	if errors.Is(err, fs.ErrExist) {
		return created, nil
	}
	if err != nil {
		removeLevels(path.Dir(dir), created)
		return 0, err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return created + 1, err
	}
	mode := fs.FileMode(0o755)
	if isGroupShared(path.Dir(dir)) {
		mode = groupMode(mode)
	}
	return created + 1, os.Chmod(dir, dirMode(mode, info.Mode()))
}

// acquire locks the directory itself, which leaves no file behind and ends with the process.
func (s *site) acquire(ctx context.Context) error {
	real, err := vfs.RealPath(s.path)
	if err != nil {
		return err
	}
	if s.root, err = os.OpenRoot(real + "/."); err != nil {
		return err
	}
	if s.lock, err = s.root.Open("."); err != nil {
		return err
	}
	if err := publish.Lock(ctx, s.lock, func() { s.tell("waiting for another run to finish with " + s.path) }); err != nil {
		return fmt.Errorf("it cannot be locked: %w", err)
	}
	s.path = real
	locked, err := s.lock.Stat()
	if now, statErr := os.Stat(real); err == nil && (statErr != nil || !os.SameFile(locked, now)) {
		return fs.ErrNotExist
	}
	return err
}

func (s *site) close() {
	removeLevels(s.path, s.created)
	if s.lock != nil {
		_ = s.lock.Close()
	}
	if s.root != nil {
		_ = s.root.Close()
	}
}

// removeLevels removes a directory and some of those above it, while they are empty.
func removeLevels(dir string, levels int) {
	for ; levels > 0 && syscall.Rmdir(dir) == nil; levels-- {
		dir = path.Dir(dir)
	}
}

// do runs one operation that changes the disk.
func (p *Prefix) do(operation func() error) error {
	if p.beforeChange != nil {
		if err := p.beforeChange(); err != nil {
			return err
		}
	}
	return operation()
}

func (p *Prefix) tell(message string) {
	if p.Tell != nil {
		p.Tell(message)
	}
}

func explain(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; use sudo, or a prefix of your own such as --prefix ~/.local", err)
	}
	return err
}
