// Package zip writes zip archives.
package zip

import (
	"archive/zip"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"time"
	"unicode/utf8"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
)

// Format is a zip archive.
type Format struct{}

// Prepare implements format.Format.
func (Format) Prepare(job format.Job) (*format.Artifact, error) {
	for name, node := range job.Tree.All() {
		job.LoseCapabilities(name, node, "a zip cannot hold file capabilities", "use a tarball or an rpm")
		if format.OwnerOf(node) != "" {
			if err := job.LoseOwner(name, node, "a zip holds no owners", "use a tarball or a package"); err != nil {
				return nil, err
			}
		}
	}
	return &format.Artifact{
		Name: job.FileName(".zip"), Compression: compress.Gzip.Default(),
		Write: func(ctx context.Context, out *format.Output) error { return write(ctx, out, job) },
	}, nil
}

// A writer reads files ahead of the entry that is being written, so that many
// small files are compressed at once. Its Write takes that entry's bytes.
type writer struct {
	archive *zip.Writer
	joiner  *compress.Joiner
	header  *zip.FileHeader
	entry   io.Writer
}

func (w *writer) Write(p []byte) (int, error) {
	w.header.CompressedSize64 += uint64(len(p))
	w.header.CompressedSize = uint32(w.header.CompressedSize64) //nolint:staticcheck // archive/zip writes this one below 4 GiB
	return w.entry.Write(p)
}

func write(ctx context.Context, out *format.Output, job format.Job) error {
	w := &writer{archive: zip.NewWriter(out)}
	w.joiner = out.Pool.Join(ctx, compress.Gzip.Default(), w)
	defer w.joiner.Close()
	for name, node := range vfs.Below(job.TopDir(), job.Tree.All()) {
		if err := w.add(ctx, out, newHeader(name, node, job.Time), node); err != nil {
			return err
		}
	}
	if err := w.joiner.Flush(); err != nil {
		return err
	}
	return w.archive.Close()
}

// add relies on archive/zip reading the sizes and the checksum from the header
// only when the entry ends, as they follow its data.
func (w *writer) add(ctx context.Context, out *format.Output, header *zip.FileHeader, node *vfs.Node) error {
	w.joiner.Then(func() (err error) {
		w.header = header
		if w.entry, err = w.archive.CreateRaw(header); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
		if node.IsLink() {
			_, err = io.WriteString(w, node.Link)
		}
		return err
	})
	if node.Content == nil {
		header.CRC32 = crc32.ChecksumIEEE([]byte(node.Link))
		return nil
	}
	checksum := crc32.NewIEEE()
	w.joiner.StartFile(node.Content)
	if err := out.Copy(ctx, io.MultiWriter(checksum, w.joiner), node); err != nil {
		return err
	}
	header.CRC32 = checksum.Sum32()
	return w.joiner.End()
}

// From PKWARE's APPNOTE, and Info-ZIP's list of extra fields.
const (
	flagSizesFollow = 0x8
	flagUTF8        = 0x800
	version20       = 20
	unixTimeField   = "UT\x05\x00\x01"
)

var firstTime = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

func newHeader(name string, node *vfs.Node, fallback time.Time) *zip.FileHeader {
	h := &zip.FileHeader{Name: name, CreatorVersion: version20, ReaderVersion: version20, UncompressedSize64: uint64(node.Size())}
	h.SetMode(node.Mode)
	if utf8.ValidString(name) && len(name) > utf8.RuneCountInString(name) {
		h.Flags |= flagUTF8
	}
	if node.Mode.IsDir() {
		h.Name += "/"
	} else {
		h.Flags |= flagSizesFollow
	}
	if node.Content != nil {
		h.Method = zip.Deflate
	}
	date := node.TimeOr(fallback).UTC()
	if date.Before(firstTime) {
		date = firstTime
	}
	h.SetModTime(date) //nolint:staticcheck // CreateRaw ignores Modified
	h.Extra = binary.LittleEndian.AppendUint32([]byte(unixTimeField), uint32(date.Unix()))
	return h
}
