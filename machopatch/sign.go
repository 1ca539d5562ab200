package machopatch

// A signature hashes every page before it, the load commands among them, and
// those state the signature's own size. So the size is worked out first, then the
// commands are made final, and only then is anything hashed.

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"

	"github.com/blacktop/go-macho/pkg/codesign"
	cs "github.com/blacktop/go-macho/pkg/codesign/types"
	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/object/splice"
)

const signatureAlignment = 16

// lastSignature returns the signature that a new one for a slice is to be like.
func lastSignature(file io.ReaderAt, s *machofile.Slice, want Linkage) (*machofile.Signature, *Signing, error) {
	old, err := s.ReadSignature(file)
	invalid := errors.Is(err, machofile.ErrBadSignature)
	switch {
	case err != nil && !invalid:
		return nil, nil, err
	case old == nil:
		old = firstSignature(want)
	case old.HasConstraints:
		return nil, nil, errors.New("its signature has launch or library constraints, which signing again would lose")
	case len(old.Entitlements) == 0 && len(old.EntitlementsDER) > 0:
		return nil, nil, errors.New("its entitlements are in DER alone, which signing again would lose")
	}
	return old, &Signing{Arch: string(s.Arch), Identifier: old.Identifier, LostIdentity: !old.IsAdHoc(), WasInvalid: invalid}, nil
}

// sign writes the commands, and a signature in the manner of old.
func (c *change) sign(file io.ReaderAt, commands *table, old *machofile.Signature) error {
	empty, err := c.signature(old, bytes.NewReader(nil), 0)
	if err != nil {
		return err
	}
	place, err := c.placeSignature(uint64(len(empty)))
	if err != nil {
		return err
	}
	commands.pointAtSignature(place)
	if err := commands.fit(); err != nil {
		return err
	}
	c.writes, c.size = append(c.writes, commands.encode()...), max(c.Size, place.End())
	if place.Offset > c.Size {
		c.writes = append(c.writes, write{c.Size, make([]byte, place.Offset-c.Size)})
	}

	edits := splice.Over(int64(c.Size))
	for _, w := range c.writes {
		edits.Write(w.offset, w.data)
	}
	signature, err := c.signature(old, bufio.NewReaderSize(edits.Apply(c.Reader(file)), 256<<10), place.Offset)
	if err != nil {
		return err
	}
	if uint64(len(signature)) > place.Size {
		return fmt.Errorf("the signature has %d bytes, not the %d planned", len(signature), place.Size)
	}
	c.writes = append(c.writes, write{place.Offset, append(signature, make([]byte, place.Size-uint64(len(signature)))...)})
	return nil
}

// firstSignature stands in for the signature that the linker did not make.
func firstSignature(l Linkage) *machofile.Signature {
	s := &machofile.Signature{Identifier: "a.out", Flags: cs.ADHOC | cs.LINKER_SIGNED}
	if l.InstallName != "" {
		s.Identifier = path.Base(l.InstallName)
	}
	return s
}

// placeSignature reuses the old signature's place, or adds one to __LINKEDIT.
func (c *change) placeSignature(sizeWithoutPages uint64) (machofile.Range, error) {
	place := c.SignatureRange
	if place.Size == 0 {
		place.Offset = alignUp(c.LinkEdit.End(), signatureAlignment)
	} else if place.Offset < c.LinkEdit.Offset || place.End() > c.LinkEdit.End() {
		return place, errors.New("its signature lies outside __LINKEDIT")
	}
	size := sizeWithoutPages + alignUp(place.Offset, cs.PAGE_SIZE)/cs.PAGE_SIZE*sha256.Size
	if size <= place.Size {
		return place, nil
	}
	switch {
	case c.LinkEdit.Size == 0:
		return place, errors.New("it has no __LINKEDIT segment to hold a signature")
	case place.Size > 0 && place.End() < c.Size, c.LinkEdit.End() < c.Size:
		return place, ErrTrailingData
	case place.Offset+size > math.MaxUint32-signatureAlignment:
		return place, errors.New("a slice of 4 GiB or more cannot be signed")
	}
	place.Size = alignUp(size, signatureAlignment)
	return place, nil
}

// pointAtSignature makes LC_CODE_SIGNATURE and __LINKEDIT cover a place.
func (t *table) pointAtSignature(place machofile.Range) {
	s := t.slice
	if place == s.SignatureRange {
		return
	}
	pointer := t.blank(types.LC_CODE_SIGNATURE, dataCommandSize)
	s.Order.PutUint32(pointer.Raw[8:], uint32(place.Offset))
	s.Order.PutUint32(pointer.Raw[dataSizeField:], uint32(place.Size))
	if !s.Has(types.LC_CODE_SIGNATURE) {
		t.commands = append(t.commands, pointer)
	}
	for i, command := range t.commands {
		switch {
		case command.Type == types.LC_CODE_SIGNATURE:
			t.commands[i] = pointer
		case command.IsLinkEdit():
			t.commands[i].Raw = t.resizeSegment(command, place.End()-s.LinkEdit.Offset)
		}
	}
}

func (t *table) resizeSegment(command machofile.Command, size uint64) []byte {
	order, raw, inMemory := t.slice.Order, slices.Clone(command.Raw), alignUp(size, pageSize(t.slice.Arch))
	if command.Type == types.LC_SEGMENT_64 {
		const memorySizeField, fileSizeField = 32, 48
		order.PutUint64(raw[memorySizeField:], max(inMemory, order.Uint64(raw[memorySizeField:])))
		order.PutUint64(raw[fileSizeField:], size)
	} else {
		const memorySizeField, fileSizeField = 28, 36
		order.PutUint32(raw[memorySizeField:], max(uint32(inMemory), order.Uint32(raw[memorySizeField:])))
		order.PutUint32(raw[fileSizeField:], uint32(size))
	}
	return raw
}

// signature signs the first size bytes of code in the manner of old.
func (c *change) signature(old *machofile.Signature, code io.Reader, size uint64) ([]byte, error) {
	config := codesign.Config{
		ID: old.Identifier, IsMain: c.Kind == machofile.Program,
		// With any other flag, Sign adds a designated requirement that all code
		// with this identifier would meet. The flags are set afterwards.
		Flags:    cs.ADHOC,
		CodeSize: size, TextOffset: c.Text.Offset, TextSize: c.Text.Size,
		Entitlements: old.Entitlements, EntitlementsDER: old.EntitlementsDER,
		RuntimeVersion: types.Version(old.Runtime),
	}
	config.InitSlotHashes()
	if old.InfoPlistHash != nil {
		config.SlotHashes.InfoPlist = old.InfoPlistHash
	}
	if old.ResourcesHash != nil {
		config.SlotHashes.ResourceDir = old.ResourcesHash
	}
	signature, err := codesign.Sign(code, &config)
	if err != nil {
		return nil, fmt.Errorf("signing: %w", err)
	}
	return carryFlags(signature, old), nil
}

// Offsets in a signature, and in its code directory.
const (
	lengthField, blobCountField, firstBlobField = 4, 8, 16
	singleBlobHeaderSize                        = 20

	versionField, flagsField, specialSlotsField, execFlagsField = 8, 12, 24, 80
)

// carryFlags gives a fresh signature the flags of old. Nothing hashes the code
// directory of an ad hoc signature, so it can be edited.
func carryFlags(signature []byte, old *machofile.Signature) []byte {
	order := binary.BigEndian
	directory := signature[order.Uint32(signature[firstBlobField:]):]
	directory = directory[:order.Uint32(directory[lengthField:])]
	order.PutUint32(directory[flagsField:], uint32(old.Flags|cs.ADHOC))
	order.PutUint64(directory[execFlagsField:], order.Uint64(directory[execFlagsField:])|old.ExecFlags)

	// Apple's strip and install_name_tool renew only a linker's signature. One
	// that says it is a linker's keeps that form: a bare directory.
	bare := len(old.Entitlements)+len(old.InfoPlistHash)+len(old.ResourcesHash) == 0 && old.Runtime == 0
	if old.Flags&cs.LINKER_SIGNED != 0 && bare {
		order.PutUint32(directory[versionField:], uint32(cs.SUPPORTS_EXECSEG))
		order.PutUint32(directory[specialSlotsField:], 0)
		order.PutUint32(signature[blobCountField:], 1)
		order.PutUint32(signature[firstBlobField:], singleBlobHeaderSize)
		signature = append(signature[:singleBlobHeaderSize], directory...)
	}
	order.PutUint32(signature[lengthField:], uint32(len(signature))) // Sign's is right for three blobs only
	return signature
}
