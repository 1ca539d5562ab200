package source

import (
	"os"
	"sync"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/vfs"
)

// Scratch is a private directory for what outside tools write. Most plans need none.
type Scratch struct {
	once sync.Once
	path string
	err  error
}

// Dir creates the directory on first use, and returns its path without links.
func (s *Scratch) Dir() (string, error) {
	s.once.Do(func() {
		if s.path, s.err = os.MkdirTemp("", "bundle-"); s.err == nil {
			s.path, s.err = vfs.RealPath(s.path)
		}
	})
	return s.path, s.err
}

// Remove deletes the directory, if it was created.
func (s *Scratch) Remove() error { return publish.RemoveAll(s.path) }
