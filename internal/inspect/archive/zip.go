package archive

import (
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/bundle/bundle/internal/base/vfs"
)

const (
	zipBzip2     = 12
	zipEncrypted = 0x1
	zipFromUnix  = 3
	zipFromMacOS = 19
)

func isZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

func (u *unpacker) readZip(in source) (*Archive, error) {
	if err := u.checkCount(zipNames(in)); err != nil {
		return nil, err
	}
	directory := &zipDirectoryLimit{in, maxTableSize}
	entries, err := zip.NewReader(directory, in.Size())
	switch {
	case errors.Is(err, zip.ErrFormat):
		return nil, errors.New("the zip's directory is unreadable; the file is truncated or damaged")
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, truncation(err)
	case len(entries.File) > maxEntries:
		return nil, errEntries
	}
	directory.left = math.MaxInt64
	entries.RegisterDecompressor(zipBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	var packed int64
	for _, entry := range entries.File {
		if err := u.budget.addSize(int64(entry.UncompressedSize64)); err != nil {
			return nil, entryError(entry.Name, err)
		}
		if entry.CompressedSize64 > uint64(in.Size()-packed) {
			return nil, entryError(entry.Name, errors.New("its data overlaps another entry's, or is missing"))
		}
		packed += int64(entry.CompressedSize64)
	}
	b := u.newBuilder()
	for _, entry := range entries.File {
		node, err := u.zipNode(in, entry)
		if err == nil {
			err = b.put(entry.Name, node)
		}
		if err != nil {
			return nil, entryError(entry.Name, err)
		}
	}
	return u.readConda(&Archive{Kind: Zip, Tree: b.tree})
}

// zipDirectoryLimit bounds what archive/zip loads before it can be asked anything.
type zipDirectoryLimit struct {
	in   io.ReaderAt
	left int64
}

func (z *zipDirectoryLimit) ReadAt(p []byte, offset int64) (int, error) {
	if z.left -= int64(len(p)); z.left < 0 {
		return 0, overLimit("the size of the zip's directory", maxTableSize)
	}
	return z.in.ReadAt(p, offset)
}

func (u *unpacker) zipNode(in source, entry *zip.File) (*vfs.Node, error) {
	mode, size := entry.Mode(), int64(entry.UncompressedSize64)
	permissions := mode & (fs.ModePerm | vfs.SpecialBits)
	if system := entry.CreatorVersion >> 8; system != zipFromUnix && system != zipFromMacOS {
		permissions = 0o644
		if mode.IsDir() {
			permissions = 0o755
		}
	}
	isLink := mode&fs.ModeSymlink != 0
	switch {
	case mode.IsDir():
		return dirNode(permissions), nil
	case !mode.IsRegular() && !isLink:
		return nil, nil
	case entry.Flags&zipEncrypted != 0:
		return nil, errors.New("it is encrypted")
	case isLink && size > maxNameLength:
		return nil, overLimit("the length of a name", maxNameLength)
	}
	data, err := entry.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, fmt.Errorf("compression method %d is not supported", entry.Method)
	} else if err != nil {
		return nil, err
	}
	defer data.Close()
	node := &vfs.Node{Mode: permissions}
	switch {
	case isLink:
		target, err := io.ReadAll(data)
		return vfs.NewLink(string(target)), err
	case entry.Method == zip.Store:
		var offset int64
		offset, err = entry.DataOffset()
		node.Content = span(in.content, offset, size)
	default:
		node.Content, err = u.store(data, size)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, data) // size and checksum are compared at the end
	}
	return node, err
}
