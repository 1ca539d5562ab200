package archive

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/bundle/bundle/internal/base/rpmheader"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

// An rpm is a lead, a signature header, the main header and the payload.
const (
	rpmMagic       = "\xed\xab\xee\xdb"
	rpmLeadSize    = 96
	rpmHeaderMagic = "\x8e\xad\xe8\x01\x00\x00\x00\x00"

	rpmGhost  = 1 << 6
	rpmSHA256 = 8

	unixTypeMask, unixDir, unixRegular, unixLink = 0o170000, 0o040000, 0o100000, 0o120000
)

// rpmFile is a file as the header lists it. Only contents come from the payload.
type rpmFile struct {
	name, link   string
	mode         uint32
	size         int64
	capabilities string
	ghost        bool
	inode        *rpmInode // of a regular file that is no ghost
}

// rpmInode is what hard links share.
type rpmInode struct {
	last    int // the index of the name that carries the data
	content *vfs.Content
}

type rpmHeader struct {
	*rpmheader.Header
	raw []byte // with the magic
}

func readRPMHeader(in source, offset int64) (*rpmHeader, error) {
	intro, err := readAt(in, offset, int64(len(rpmHeaderMagic))+rpmheader.CountsSize)
	if err != nil {
		return nil, err
	}
	counts, found := bytes.CutPrefix(intro, []byte(rpmHeaderMagic))
	size := int64(len(rpmHeaderMagic)) + rpmheader.Size(counts)
	switch {
	case !found:
		return nil, fmt.Errorf("the rpm has no header at byte %d", offset)
	case size > maxTableSize:
		return nil, overLimit("the size of the rpm's header", maxTableSize)
	case size > in.Size()-offset:
		return nil, errTruncated
	}
	raw, err := readAt(in, offset, size)
	return &rpmHeader{rpmheader.Parse(raw[len(rpmHeaderMagic):]), raw}, err
}

func (u *unpacker) readRPM(in source) (*Archive, error) {
	signature, err := readRPMHeader(in, rpmLeadSize)
	if err != nil {
		return nil, err
	}
	headerAt := (rpmLeadSize + int64(len(signature.raw)) + 7) &^ 7
	header, err := readRPMHeader(in, headerAt)
	if err != nil {
		return nil, err
	}
	payloadAt := headerAt + int64(len(header.raw))
	payload := in.slice(payloadAt, in.Size()-payloadAt)
	if err := verifyRPM(signature, header, payload); err != nil {
		return nil, err
	}
	rpm := &Archive{Kind: RPM, Package: pkgmeta.FromRPM(header.Header)}
	if rpm.Package.Name == "" {
		header.Fail(rpmheader.Name, "it names no package")
	}
	files, err := u.listRPM(header)
	if err != nil {
		return nil, err
	}
	err = u.withStream(payload, func(s *stream) error {
		rpm.Compressions = []Compression{s.compression}
		return s.readCPIO(files)
	})
	if err != nil {
		return nil, fmt.Errorf("the payload: %w", err)
	}
	b := u.newBuilder()
	for _, file := range files {
		if err := file.addTo(b); err != nil {
			return nil, entryError(file.name, err)
		}
	}
	rpm.Tree = b.tree
	return rpm, nil
}

// verifyRPM compares the digests, since rpm's zstd streams have no checksum.
// Packages from before rpm 4.14 have only an MD5 of header and payload together.
func verifyRPM(signature, header *rpmHeader, payload source) error {
	headerSum := sha256.Sum256(header.raw)
	if want := signature.Text(rpmheader.HeaderSHA256); want != "" && want != hex.EncodeToString(headerSum[:]) {
		return fmt.Errorf("the header: %w", errDigest)
	}
	var digest hash.Hash
	want := header.Text(rpmheader.PayloadDigest)
	if algorithm := rpmheader.At(header.Integers(rpmheader.PayloadDigestAlgo), 0); want != "" && (algorithm == 0 || algorithm == rpmSHA256) {
		digest = sha256.New()
	} else if sum := signature.Integers(rpmheader.MD5); len(sum) == md5.Size {
		digest, want = md5.New(), ""
		for _, b := range sum {
			want += fmt.Sprintf("%02x", b)
		}
		digest.Write(header.raw)
	}
	if signature.Err != nil || digest == nil {
		return signature.Err
	}
	if _, err := io.Copy(digest, io.NewSectionReader(payload, 0, payload.Size())); err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != want {
		return fmt.Errorf("the payload: %w", errDigest)
	}
	return nil
}

func (u *unpacker) listRPM(h *rpmHeader) ([]rpmFile, error) {
	dirs, bases := h.Paths()
	modes := h.Integers(rpmheader.FileModes)
	err := u.checkCount(func(yield func(string, bool) bool) {
		for i, base := range bases {
			if !yield(dirs[i]+base, rpmheader.At(modes, i)&unixTypeMask == unixDir) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	flags := h.Integers(rpmheader.FileFlags)
	links, capabilities := h.Strings(rpmheader.FileLinkTos), h.Strings(rpmheader.FileCaps)
	devices, numbers := h.Integers(rpmheader.FileDevices), h.Integers(rpmheader.FileInodes)
	sizes := h.Integers(rpmheader.LongFileSizes)
	if len(sizes) == 0 {
		sizes = h.Integers(rpmheader.FileSizes)
	}
	if len(modes) != len(bases) || len(sizes) != len(bases) {
		h.Fail(rpmheader.BaseNames, "the lists of files differ in length")
	}
	if h.Err != nil {
		return nil, h.Err
	}
	files, inodes := make([]rpmFile, len(bases)), map[[2]int64]*rpmInode{}
	for i, base := range bases {
		file := rpmFile{
			name: dirs[i] + base, link: rpmheader.At(links, i), mode: uint32(modes[i]), size: sizes[i],
			capabilities: strings.TrimPrefix(rpmheader.At(capabilities, i), "="), ghost: rpmheader.At(flags, i)&rpmGhost != 0,
		}
		if err := u.budget.addName(file.name); err != nil {
			return nil, entryError(file.name, err)
		}
		if file.mode&unixTypeMask == unixRegular && !file.ghost {
			key := [2]int64{rpmheader.At(devices, i), rpmheader.At(numbers, i)}
			if inodes[key] == nil || key[1] == 0 {
				inodes[key] = new(rpmInode)
			}
			file.inode = inodes[key]
			file.inode.last = i
		}
		files[i] = file
	}
	return files, nil
}

func (f rpmFile) addTo(b *builder) error {
	permissions := vfs.FromUnixMode(f.mode)
	switch kind := f.mode & unixTypeMask; {
	case f.ghost:
		return nil
	case kind == unixDir:
		return b.put(f.name, dirNode(permissions))
	case kind == unixLink:
		return b.put(f.name, vfs.NewLink(f.link))
	case kind != unixRegular:
		return b.put(f.name, nil)
	case f.inode.content == nil:
		return errors.New("the payload lacks it")
	}
	return b.put(f.name, &vfs.Node{Mode: permissions, Content: f.inode.content, Capabilities: f.capabilities})
}
