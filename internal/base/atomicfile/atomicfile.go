// Package atomicfile makes a file appear whole or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bundle/bundle/internal/base/vfs"
)

// Pending is a finished file that does not have its name yet.
type Pending struct{ temporary, name string }

// Stage writes a file beside name, under a hidden name of its own.
func Stage(name string, mode fs.FileMode, write func(*os.File) error) (*Pending, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: it exists, and is not a regular file", name)
	}
	dir, _ := filepath.Split(name)
	file, err := os.CreateTemp(dir+".", ".bundle-")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, vfs.Cause(err))
	}
	p := &Pending{file.Name(), name}
	if err = write(file); err == nil {
		err = file.Chmod(mode)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		p.Discard()
		return nil, fmt.Errorf("%s: %w", name, vfs.Cause(err))
	}
	return p, nil
}

// Commit gives the file its name, replacing any other.
func (p *Pending) Commit() error {
	err := os.Rename(p.temporary, p.name)
	if err != nil {
		p.Discard()
	}
	return err
}

// Discard removes the file, if it has not been committed.
func (p *Pending) Discard() { _ = os.Remove(p.temporary) }

// Write stages and commits one file.
func Write(name string, mode fs.FileMode, write func(*os.File) error) error {
	p, err := Stage(name, mode, write)
	if err != nil {
		return err
	}
	return p.Commit()
}
