package machofile

// A signature is a big-endian container of blobs at the end of a slice. One blob,
// the code directory, holds a hash for each page before the signature. Before
// those come its "special slots": hashes of the other blobs, and of files in the
// enclosing bundle. A real identity adds a CMS blob that signs the directory. An
// ad hoc signature has none, and only shows that the file is whole.

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"

	cs "github.com/blacktop/go-macho/pkg/codesign/types"
)

// ErrBadSignature marks a signature that is malformed or does not match.
var ErrBadSignature = errors.New("invalid signature")

func badSignature(format string, args ...any) error {
	return fmt.Errorf("%w: "+format, append([]any{ErrBadSignature}, args...)...)
}

const (
	blobLimit        = 64
	specialSlotLimit = 64
	blobHeaderSize   = 8
	wholePageLimit   = 16 << 20
)

// Signature is a slice's code signature. The certificates of a real identity
// are not checked.
type Signature struct {
	Identifier string
	TeamID     string
	Flags      cs.CDFlag
	// Runtime is the SDK whose hardened runtime applies.
	Runtime Version
	// ExecFlags holds the privileges of a program's code, such as JIT.
	ExecFlags uint64
	// Entitlements is a property list, and EntitlementsDER the same in DER.
	Entitlements, EntitlementsDER []byte
	// HasConstraints is set if launch or library constraints are attached.
	HasConstraints bool
	// InfoPlistHash and ResourcesHash are the SHA-256 sums, or nil, that tie the
	// slice to its Info.plist and to its bundle's CodeResources.
	InfoPlistHash, ResourcesHash []byte

	bindings []binding // one for each code directory
}

// IsAdHoc reports whether the signature names no signer.
func (s *Signature) IsAdHoc() bool { return s.Flags&cs.ADHOC != 0 }

// IsHardened reports whether the hardened runtime applies.
func (s *Signature) IsHardened() bool { return s.Flags&cs.RUNTIME != 0 }

// IsEnforced reports whether the signature asks the kernel to check every page of the process.
func (s *Signature) IsEnforced() bool {
	return s.Flags&(cs.RUNTIME|cs.HARD|cs.KILL|cs.ENFORCEMENT|cs.REQUIRE_LV) != 0
}

// MayBeStale reports whether code of an architecture still runs if it does not
// match the signature, which may be nil. conda ships such files for Intel.
func (s *Signature) MayBeStale(arch Arch) bool {
	return s != nil && !arch.NeedsSignature() && s.IsAdHoc() && !s.IsEnforced()
}

var (
	entitlementKey = regexp.MustCompile(`<key>([^<]*)</key>`)
	xmlComment     = regexp.MustCompile(`(?s)<!--.*?-->`)
)

// EntitlementNames lists the keys of the entitlements.
func (s *Signature) EntitlementNames() (names []string) {
	for _, match := range entitlementKey.FindAllSubmatch(xmlComment.ReplaceAll(s.Entitlements, nil), -1) {
		names = append(names, string(match[1]))
	}
	return names
}

// Grants reports whether a boolean entitlement is true.
func (s *Signature) Grants(entitlement string) bool {
	return regexp.MustCompile(`<key>` + regexp.QuoteMeta(entitlement) + `</key>\s*<true\s*/>`).Match(s.Entitlements)
}

// A directory is a code directory. There is one for each hash function.
type directory struct {
	Signature
	newHash        func() hash.Hash
	isSHA256       bool
	hashSize       int
	pageSize       uint64
	codeLimit      uint64
	special, pages []byte
	codeHash       []byte
}

// ReadSignature parses the slice's signature, or returns nil if it has none.
// If the hashes do not match the file, it returns the signature together with an
// error. That error, and one for a malformed signature, wrap [ErrBadSignature].
// It reads the whole slice, a little at a time.
func (s *Slice) ReadSignature(file io.ReaderAt) (*Signature, error) {
	place := s.SignatureRange
	if place.Size == 0 {
		return nil, nil
	}
	// Two directories of 4 KiB pages take under a fiftieth of what they cover.
	if limit := place.Offset/32 + 4<<20; place.Size > limit {
		return nil, badSignature("it has %d bytes, and the limit for this file is %d", place.Size, limit)
	}
	data, err := s.read(file, place.Offset, place.Size, "the signature")
	if err != nil {
		return nil, err
	}
	blobs, err := splitBlobs(data)
	if err != nil {
		return nil, err
	}
	directories, err := parseDirectories(blobs)
	if err != nil {
		return nil, err
	}
	signature := summarise(directories, blobs)
	if !signature.IsAdHoc() && len(blobs[cs.CSSLOT_CMS_SIGNATURE]) <= blobHeaderSize {
		return signature, badSignature("it is not ad hoc, yet nobody has signed it")
	}
	for _, d := range directories {
		if d.codeLimit != place.Offset {
			return signature, badSignature("it covers %d bytes, but %d lie before it", d.codeLimit, place.Offset)
		}
		if err := d.checkSpecialSlots(blobs); err != nil {
			return signature, err
		}
		if err := d.checkPages(s.Reader(file)); err != nil {
			return signature, err
		}
	}
	return signature, nil
}

func splitBlobs(data []byte) (map[cs.SlotType][]byte, error) {
	c := &cursor{data: data, order: binary.BigEndian}
	magic, size, count := cs.Magic(c.uint32()), uint64(c.uint32()), c.uint32()
	if magic != cs.MAGIC_EMBEDDED_SIGNATURE || size > uint64(len(data)) || count > blobLimit {
		return nil, badSignature("its header is malformed")
	}
	whole, blobs := &cursor{data: data[:size], order: binary.BigEndian}, map[cs.SlotType][]byte{}
	for range count {
		slot, blob := cs.SlotType(c.uint32()), whole.from(uint64(c.uint32()))
		size := uint64(blob.from(4).uint32())
		if c.failed || size < blobHeaderSize || size > uint64(len(blob.data)) || blobs[slot] != nil {
			return nil, badSignature("the blob for slot %#x is out of bounds or repeated", uint32(slot))
		}
		blobs[slot] = blob.data[:size]
	}
	return blobs, nil
}

func parseDirectories(blobs map[cs.SlotType][]byte) ([]*directory, error) {
	first, err := parseDirectory(blobs[cs.CSSLOT_CODEDIRECTORY])
	if err != nil {
		return nil, err
	}
	directories := []*directory{first}
	for slot := cs.CSSLOT_ALTERNATE_CODEDIRECTORIES; slot < cs.CSSLOT_ALTERNATE_CODEDIRECTORY_LIMIT && blobs[slot] != nil; slot++ {
		next, err := parseDirectory(blobs[slot])
		if err != nil {
			return nil, err
		}
		directories = append(directories, next)
	}
	return directories, nil
}

func parseDirectory(blob []byte) (*directory, error) {
	var h cs.CodeDirectoryType // the fields of later versions are valid only in those
	padded := make([]byte, blobHeaderSize+binary.Size(h))
	copy(padded, blob)
	if _, err := binary.Decode(padded[blobHeaderSize:], binary.BigEndian, &h); err != nil {
		return nil, err
	}
	if cs.Magic(binary.BigEndian.Uint32(padded)) != cs.MAGIC_CODEDIRECTORY {
		return nil, badSignature("it has no code directory")
	}
	d := &directory{hashSize: int(h.HashSize), pageSize: 1 << h.PageSize, codeLimit: uint64(h.CodeLimit)}
	switch {
	case h.HashType == cs.HASHTYPE_SHA1 && h.HashSize == sha1.Size:
		d.newHash = sha1.New
	case h.HashType == cs.HASHTYPE_SHA256 && h.HashSize == sha256.Size:
		d.newHash, d.isSHA256 = sha256.New, true
	case h.HashType == cs.HASHTYPE_SHA256_TRUNCATED && h.HashSize == sha1.Size:
		d.newHash = sha256.New
	case h.HashType == cs.HASHTYPE_SHA384 && h.HashSize == sha512.Size384:
		d.newHash = sha512.New384
	default:
		return nil, badSignature("unknown hash type %d of %d bytes", h.HashType, h.HashSize)
	}

	whole := &cursor{data: blob}
	identifier := whole.from(uint64(h.IdentOffset))
	d.Identifier, d.Flags = identifier.text(), h.Flags
	if h.Version >= cs.SUPPORTS_TEAMID && h.TeamOffset != 0 {
		d.TeamID = whole.from(uint64(h.TeamOffset)).text()
	}
	if h.Version >= cs.SUPPORTS_CODELIMIT64 && h.CodeLimit64 != 0 {
		d.codeLimit = h.CodeLimit64
	}
	if h.Version >= cs.SUPPORTS_EXECSEG {
		d.ExecFlags = uint64(h.ExecSegFlags)
	}
	if h.Version >= cs.SUPPORTS_RUNTIME {
		d.Runtime = Version(h.Runtime)
	}

	start, before, after := uint64(h.HashOffset), uint64(h.NSpecialSlots)*uint64(h.HashSize), uint64(h.NCodeSlots)*uint64(h.HashSize)
	switch {
	case identifier.failed || h.NSpecialSlots > specialSlotLimit || before > start || start+after > uint64(len(blob)):
		return nil, badSignature("its code directory is malformed")
	case h.PageSize == 0 && d.codeLimit > 0 && d.codeLimit <= wholePageLimit && h.NCodeSlots == 1: // a script is hashed in one piece
		d.pageSize = d.codeLimit
	case h.PageSize < 12 || h.PageSize > 16:
		return nil, badSignature("it has pages of 2^%d bytes", h.PageSize)
	case uint64(h.NCodeSlots) != (d.codeLimit+d.pageSize-1)/d.pageSize:
		return nil, badSignature("it has %d hashes for %d bytes", h.NCodeSlots, d.codeLimit)
	}
	d.special, d.pages = blob[start-before:start], blob[start:start+after]
	d.codeHash = sum(d.newHash, blob)[:codeHashSize]
	return d, nil
}

// summarise copies what it returns, so that the page hashes can be freed.
func summarise(directories []*directory, blobs map[cs.SlotType][]byte) *Signature {
	content := func(slot cs.SlotType) []byte { return bytes.Clone(blobs[slot][min(len(blobs[slot]), blobHeaderSize):]) }
	s := directories[0].Signature
	s.Entitlements, s.EntitlementsDER = content(cs.CSSLOT_ENTITLEMENTS), content(cs.CSSLOT_ENTITLEMENTS_DER)
	for slot := cs.CSSLOT_LAUNCH_CONSTRAINT_SELF; slot <= cs.CSSLOT_LIBRARY_CONSTRAINT; slot++ {
		s.HasConstraints = s.HasConstraints || blobs[slot] != nil
	}
	for _, d := range directories {
		s.bindings = append(s.bindings, d.binding())
		if d.isSHA256 {
			s.InfoPlistHash, s.ResourcesHash = bytes.Clone(d.slot(cs.CSSLOT_INFOSLOT)), bytes.Clone(d.slot(cs.CSSLOT_RESOURCEDIR))
		}
	}
	return &s
}

// slot returns the hash in a special slot, or nil if it is unused.
func (d *directory) slot(slot cs.SlotType) []byte {
	start := len(d.special) - int(slot)*d.hashSize
	if start < 0 || bytes.Count(d.special[start:][:d.hashSize], []byte{0}) == d.hashSize {
		return nil
	}
	return d.special[start:][:d.hashSize]
}

func (d *directory) checkSpecialSlots(blobs map[cs.SlotType][]byte) error {
	for slot := cs.CSSLOT_REQUIREMENTS; slot <= cs.CSSLOT_LIBRARY_CONSTRAINT; slot++ {
		if slot == cs.CSSLOT_RESOURCEDIR || slot == cs.CSSLOT_APPLICATION || slot == cs.CSSLOT_REP_SPECIFIC {
			continue // these cover other files
		}
		var sum []byte
		if blob := blobs[slot]; blob != nil {
			h := d.newHash()
			h.Write(blob)
			sum = h.Sum(nil)[:d.hashSize]
		}
		if !bytes.Equal(sum, d.slot(slot)) {
			return badSignature("special slot %d (%s) does not match its hash", uint32(slot), slot)
		}
	}
	return nil
}

func (d *directory) checkPages(code io.Reader) error {
	code = bufio.NewReaderSize(code, int(min(d.codeLimit, 256<<10)))
	h, page, sum := d.newHash(), make([]byte, d.pageSize), make([]byte, 0, sha512.Size)
	for offset, hashes := uint64(0), d.pages; offset < d.codeLimit; offset, hashes = offset+d.pageSize, hashes[d.hashSize:] {
		page = page[:min(d.pageSize, d.codeLimit-offset)]
		if _, err := io.ReadFull(code, page); err != nil {
			return fmt.Errorf("reading byte %d: %w", offset, err)
		}
		h.Reset()
		h.Write(page)
		if !bytes.Equal(h.Sum(sum)[:d.hashSize], hashes[:d.hashSize]) {
			return badSignature("the page at byte %d has changed since it was signed", offset)
		}
	}
	return nil
}
