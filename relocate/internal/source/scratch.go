package source

import (
	"errors"
	"io"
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
	// open holds the archives that the plan's files are read from.
	open []io.Closer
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

// CloseLater keeps an archive open until Remove.
func (s *Scratch) CloseLater(archive io.Closer) { s.open = append(s.open, archive) }

// Remove deletes the directory, if it was created, and closes the archives.
func (s *Scratch) Remove() error {
	err := publish.RemoveAll(s.path)
	for _, archive := range s.open {
		err = errors.Join(err, archive.Close())
	}
	return err
}
