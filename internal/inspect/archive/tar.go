package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
)

const (
	tarBlockSize = 512

	// GNU's additions to the types that archive/tar names.
	tarDumpDir     = 'D'
	tarContinued   = 'M'
	tarVolumeLabel = 'V'
)

// isTar goes by the first header's checksum, since the oldest format has no magic.
func isTar(head []byte) bool {
	const checksumAt, checksumEnd = 148, 156
	if len(head) < tarBlockSize {
		return false
	}
	var sum uint64
	for i, b := range head[:tarBlockSize] {
		if checksumAt <= i && i < checksumEnd {
			b = ' '
		}
		sum += uint64(b)
	}
	stated, err := strconv.ParseUint(strings.Trim(string(head[checksumAt:checksumEnd]), " \x00"), 8, 32)
	return err == nil && stated == sum
}

// hasTarMagic recognises a tar whose first header is damaged.
func hasTarMagic(head []byte) bool {
	magic := head[min(257, len(head)):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// readTarball reads a whole file that may be a tar, compressed or not.
func (u *unpacker) readTarball(in source, head []byte) (*vfs.Tree, error) {
	b, recognised := u.newBuilder(), false
	u.expectTars(in.content)
	err := u.withStream(in, func(s *stream) error {
		head, err := s.head()
		recognised = isTar(head) || hasTarMagic(head)
		if recognised {
			return s.readTar(b)
		}
		return cmp.Or(err, ErrUnknownFormat)
	})
	if !recognised && compressionOf(head) == LZMA && !errors.Is(err, errWindow) {
		return nil, ErrUnknownFormat // LZMA is only ever a guess
	}
	return b.tree, err
}

func (s *stream) readTar(b *builder) error {
	entries := tar.NewReader(s)
	for end := int64(0); ; {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			// archive/tar takes a file cut between entries for whole. A layer
			// has its digest instead, and umoci writes some without an end mark.
			if b.layer == nil && s.offset-end < tarBlockSize {
				return errTruncated
			}
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return truncation(err)
		}
		if end, err = s.addTarEntry(b, header, entries); err != nil {
			return entryError(header.Name, err)
		}
	}
}

// addTarEntry returns the offset at which the entry's data ends.
func (s *stream) addTarEntry(b *builder, header *tar.Header, data io.Reader) (end int64, err error) {
	switch header.Typeflag {
	case tar.TypeDir, tar.TypeSymlink, tar.TypeLink, tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		header.Size = 0 // no data follows, whatever it says
	}
	if err := s.admit(header.Size); err != nil {
		return 0, err
	}
	end = s.offset + header.Size
	permissions := vfs.FromUnixMode(uint32(header.Mode))
	var node *vfs.Node
	switch kind := header.Typeflag; {
	case kind == tar.TypeXGlobalHeader || kind == tarVolumeLabel:
		return end, s.budget.addEntries(1)
	case kind == tarContinued:
		err = errors.New("it continues another volume")
	case kind == tar.TypeChar || kind == tar.TypeBlock || kind == tar.TypeFifo:
	case kind == tar.TypeSymlink:
		node = vfs.NewLink(strings.Clone(header.Linkname))
	case kind == tar.TypeLink:
		node, err = b.linked(header.Linkname)
	case kind == tar.TypeDir || kind == tarDumpDir || strings.HasSuffix(header.Name, "/"):
		node = dirNode(permissions)
		if b.layer != nil { // a layer on top of this image has to repeat the owner
			node.UID, node.GID = header.Uid, header.Gid
		}
	case isSparse(header):
		node = &vfs.Node{Mode: permissions, Capabilities: capabilitiesOf(header)}
		node.Content, err = s.store(data, header.Size)
		end = s.offset
	default:
		node = &vfs.Node{Mode: permissions, Capabilities: capabilitiesOf(header)}
		node.Content, err = s.keep(data, header.Size)
	}
	if err != nil {
		return 0, err
	}
	return end, b.put(header.Name, node)
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

func capabilitiesOf(header *tar.Header) string {
	attribute := []byte(header.PAXRecords["SCHILY.xattr."+vfs.CapabilityAttribute])
	if len(attribute) == 0 {
		attribute, _ = base64.RawStdEncoding.DecodeString(header.PAXRecords["LIBARCHIVE.xattr."+vfs.CapabilityAttribute])
	}
	return vfs.DecodeCapabilities(attribute)
}
