package archive

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/bundle/bundle/internal/base/vfs"
)

const (
	rpmGhost  = 1 << 6
	rpmSHA256 = 8

	unixTypeMask, unixDir, unixRegular, unixLink = 0o170000, 0o040000, 0o100000, 0o120000
)

// rpmFile is a file as the header lists it. Only contents come from the payload.
type rpmFile struct {
	name, link   string
	mode         uint32
	size         int64
	capabilities bool
	ghost        bool
	inode        *rpmInode // of a regular file that is no ghost
}

// rpmInode is what hard links share.
type rpmInode struct {
	last    int // the index of the name that carries the data
	content *vfs.Content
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
	rpm := &Archive{Kind: RPM, Package: header.describe()}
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
	if want := signature.text(tagHeaderSHA256); want != "" && want != hex.EncodeToString(headerSum[:]) {
		return fmt.Errorf("the header: %w", errDigest)
	}
	var digest hash.Hash
	want := header.text(tagPayloadDigest)
	if algorithm := at(header.integers(tagPayloadDigestAlgo), 0); want != "" && (algorithm == 0 || algorithm == rpmSHA256) {
		digest = sha256.New()
	} else if _, sum, size := signature.find(tagMD5); size == md5.Size && len(sum) >= size {
		digest, want = md5.New(), hex.EncodeToString(sum[:size])
		digest.Write(header.raw)
	}
	if signature.err != nil || digest == nil {
		return signature.err
	}
	if _, err := io.Copy(digest, io.NewSectionReader(payload, 0, payload.Size())); err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != want {
		return fmt.Errorf("the payload: %w", errDigest)
	}
	return nil
}

func (h *rpmHeader) describe() Package {
	pkg := Package{Name: h.text(tagName), Version: h.text(tagVersion) + "-" + h.text(tagRelease), Arch: h.text(tagArch)}
	if pkg.Name == "" {
		h.fail(tagName, errors.New("it names no package"))
	}
	if epoch := h.integers(tagEpoch); len(epoch) > 0 {
		pkg.Version = fmt.Sprintf("%d:%s", epoch[0], pkg.Version)
	}
	operators := [8]string{1: "<", 2: ">", 3: "<>", 4: "=", 5: "<=", 6: ">=", 7: "<>="}
	flags, versions := h.integers(tagRequireFlags), h.strings(tagRequireVersion)
	for i, relation := range h.strings(tagRequireName) {
		if operator := operators[at(flags, i)>>1&7]; operator != "" && at(versions, i) != "" {
			relation += " " + operator + " " + versions[i]
		}
		pkg.Depends = append(pkg.Depends, relation)
	}
	return pkg
}

func (u *unpacker) listRPM(h *rpmHeader) ([]rpmFile, error) {
	bases, dirs, dirIndexes := h.strings(tagBaseNames), h.strings(tagDirNames), h.integers(tagDirIndexes)
	modes, flags := h.integers(tagFileModes), h.integers(tagFileFlags)
	links, capabilities := h.strings(tagFileLinkTos), h.strings(tagFileCaps)
	devices, numbers := h.integers(tagFileDevices), h.integers(tagFileInodes)
	sizes := h.integers(tagLongFileSizes)
	if len(sizes) == 0 {
		sizes = h.integers(tagFileSizes)
	}
	if len(dirIndexes) != len(bases) || len(modes) != len(bases) || len(sizes) != len(bases) {
		h.fail(tagBaseNames, errors.New("the lists of files differ in length"))
	}
	if h.err != nil {
		return nil, h.err
	}
	files, inodes := make([]rpmFile, len(bases)), map[[2]int64]*rpmInode{}
	for i, base := range bases {
		if uint64(dirIndexes[i]) >= uint64(len(dirs)) {
			return nil, entryError(base, errors.New("its directory is not in the header"))
		}
		file := rpmFile{
			name: dirs[dirIndexes[i]] + base, link: at(links, i), mode: uint32(modes[i]), size: sizes[i],
			capabilities: at(capabilities, i) != "" && capabilities[i] != "=", ghost: at(flags, i)&rpmGhost != 0,
		}
		if err := u.budget.addName(file.name); err != nil {
			return nil, entryError(file.name, err)
		}
		if file.mode&unixTypeMask == unixRegular && !file.ghost {
			key := [2]int64{at(devices, i), at(numbers, i)}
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
