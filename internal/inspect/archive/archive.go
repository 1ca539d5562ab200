// Package archive reads archives, packages and container images as trees.
//
// Nothing is unpacked by name. A file's content is a span of the archive where
// it is stored as it is, and otherwise a span of one nameless temporary file.
// Every checksum that the format offers for its payload is verified by Open. Of an
// apk or a package for pacman, that is the checksum of its compression.
package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

// ErrUnknownFormat is wrapped by the error for a file that is no archive at all,
// as opposed to a damaged one.
var ErrUnknownFormat = errors.New("not a tar, zip, deb, rpm or container image")

var errTruncated = errors.New("the data ends too early; the file is truncated or damaged")

// Kind is the format of an archive.
type Kind string

// The formats that Open reads.
const (
	Tar   Kind = "tar"
	Zip   Kind = "zip"
	Deb   Kind = "deb"
	RPM   Kind = "rpm"
	Conda Kind = "conda"
	Image Kind = "image"

	APK       Kind = "apk"
	ArchLinux Kind = "archlinux"
)

// IsPackage reports whether archives of the kind install at fixed paths below "/".
func (k Kind) IsPackage() bool { return k == Deb || k == RPM || k == APK || k == ArchLinux }

// Archive is an open archive. Its files can be read until it is closed, from
// any number of goroutines.
type Archive struct {
	Kind         Kind
	Tree         *vfs.Tree
	Compressions []Compression   // of a deb's members or an rpm's payload, distinct
	Package      pkgmeta.Package // of a package
	Image        *ImageParts
	Env          []string // of an image, as NAME=VALUE

	files  []io.Closer
	budget *budget
}

// Open reads a file, whose format is told by its content, or the directory of
// an OCI layout. Where there are several images it picks the one for a Go
// architecture name, which may be empty. A lone image is returned whatever its
// architecture.
func Open(ctx context.Context, name string, architecture string) (*Archive, error) {
	u := &unpacker{ctx: ctx, architecture: architecture, budget: new(budget)}
	archive, err := u.finish(u.open(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return archive, nil
}

// OpenInner reads a regular file of the archive as an archive in turn, within
// the same limits. It must be closed first.
func (a *Archive) OpenInner(ctx context.Context, name string) (inner *Archive, err error) {
	u := &unpacker{ctx: ctx, budget: a.budget}
	err = u.withSource(a.Tree.Get(name).Content, func(in source) error {
		inner, err = u.read(in)
		return err
	})
	return u.finish(inner, err)
}

func (u *unpacker) finish(archive *Archive, err error) (*Archive, error) {
	if cause := context.Cause(u.ctx); cause != nil {
		err = cause
	}
	if err != nil {
		return nil, errors.Join(err, closeAll(u.files))
	}
	archive.files, archive.budget = u.files, u.budget
	return archive, nil
}

// Close releases the archive's files. It fails if the archive changed while it
// was open, since what was read from it may then be wrong.
func (a *Archive) Close() error {
	files := a.files
	a.files = nil
	return closeAll(files)
}

func closeAll(files []io.Closer) (err error) {
	for _, file := range files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// unpacker is the state of one call of Open.
type unpacker struct {
	ctx          context.Context
	architecture string
	budget       *budget
	spool        spool
	files        []io.Closer
}

func (u *unpacker) open(name string) (*Archive, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, vfs.Cause(err)
	case IsImageLayout(name):
		return u.readImage(directoryStore(name))
	case !info.Mode().IsRegular():
		return nil, ErrUnknownFormat
	}
	file, err := vfs.HostContent(vfs.Entry{Path: name, Info: info}).Open()
	if err != nil {
		return nil, vfs.Cause(err)
	}
	u.files = append(u.files, file)
	return u.read(u.source(vfs.Span(file, 0, info.Size()), file))
}

func (u *unpacker) read(in source) (*Archive, error) {
	head, err := in.head()
	switch {
	case err != nil:
		return nil, err
	case isTar(head): // its first name may look like any other format's magic
	case isZip(head):
		return u.readZip(in)
	case isDeb(head):
		return u.readDeb(in)
	case bytes.HasPrefix(head, []byte(rpmMagic)):
		return u.readRPM(in)
	}
	tree, err := u.readTarball(in, head)
	if err != nil {
		return nil, err
	}
	if store := treeStore(tree); store.isOCILayout() || u.isDockerSave(store) {
		return u.readImage(store)
	}
	if hasPkgInfo(tree) {
		return u.readPkgInfo(tree)
	}
	if isCondaTarball(tree) {
		return &Archive{Kind: Conda, Tree: tree}, nil
	}
	return &Archive{Kind: Tar, Tree: tree}, nil
}
