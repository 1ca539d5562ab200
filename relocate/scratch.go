package relocate

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A scratch is a private directory for what outside tools write. Most plans need none.
type scratch struct {
	once sync.Once
	path string
	err  error
}

// dir creates the directory on first use, and returns its path without links.
func (s *scratch) dir() (string, error) {
	s.once.Do(func() {
		if s.path, s.err = os.MkdirTemp("", "bundle-"); s.err == nil {
			s.path, s.err = vfs.RealPath(s.path)
		}
	})
	return s.path, s.err
}

func (s *scratch) remove() error {
	if os.RemoveAll(s.path) == nil {
		return nil
	}
	// An install step may have made directories read-only.
	_ = filepath.WalkDir(s.path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return os.Chmod(name, 0o700)
		}
		return err
	})
	return os.RemoveAll(s.path)
}
