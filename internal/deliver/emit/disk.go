package emit

import (
	"errors"
	"io"
	"os"
)

// disk is the operations that change the output directory. Tests fail each in turn.
type disk interface {
	Mkdir(name string) error
	MkdirTemp(dir, prefix string) (string, error)
	Create(name string) (file, error)
	Link(from, to string) error
	Rename(from, to string) error
}

type file interface {
	io.WriteCloser
	io.ReaderAt
}

type hostDisk struct{}

func (hostDisk) Mkdir(name string) error                      { return os.Mkdir(name, 0o777) }
func (hostDisk) MkdirTemp(dir, prefix string) (string, error) { return os.MkdirTemp(dir, prefix) }
func (hostDisk) Link(from, to string) error                   { return os.Link(from, to) }
func (hostDisk) Rename(from, to string) error                 { return os.Rename(from, to) }

// Create gives the file one mode, whatever the umask.
func (hostDisk) Create(name string) (file, error) {
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	// File systems without modes, such as FAT, refuse.
	if err := f.Chmod(0o644); err != nil && !errors.Is(err, os.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
