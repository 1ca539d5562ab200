package machopatch

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/object/splice"
)

// A change is what becomes of one slice. Slices never shrink or move backwards.
type change struct {
	*machofile.Slice
	writes       []write
	offset, size uint64 // in the patched file
	entry        uint64 // its position in the fat header
}

// A write puts data at an offset in its slice.
type write struct {
	offset uint64
	data   []byte
}

// apply edits the slice, and signs it if it must.
func (c *change) apply(file io.ReaderAt, want Linkage) (*Signing, error) {
	want = settle(c.Slice, want)
	if want.equal(linkageOf(c.Slice)) {
		return nil, nil
	}
	if err := checkRequest(c.Slice, want); err != nil {
		return nil, err
	}
	return c.store(file, relink(c.Slice, want), want)
}

// store writes the commands, and signs the slice if it must.
func (c *change) store(file io.ReaderAt, commands *table, want Linkage) (*Signing, error) {
	if c.SignatureRange.Size > 0 || c.Arch.NeedsSignature() {
		old, signing, err := lastSignature(file, c.Slice, want)
		if err != nil {
			return nil, err
		}
		return signing, c.sign(file, commands, old)
	}
	if err := commands.fit(); err != nil {
		return nil, err
	}
	c.writes = append(c.writes, commands.encode()...)
	return nil, nil
}

// layOut turns the changes into edits of the file. A slice that has outgrown the
// gap after it pushes the next one on to its own next boundary.
func layOut(f *machofile.File, changes []change) (*splice.Edits, error) {
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.Offset, b.Offset) })
	var end uint64
	for i := range changes {
		c := &changes[i]
		c.offset = c.Offset
		if c.offset < end {
			c.offset = alignUp(end, max(1<<c.Align, pageSize(c.Arch)))
		}
		end = c.offset + c.size
		if f.Magic == types.MagicFat && max(c.offset, c.size) > math.MaxUint32 {
			return nil, errors.New("the slices would outgrow the 4 GiB that this fat header can describe")
		}
	}
	last := changes[len(changes)-1]
	if oldEnd := last.Offset + last.Size; end > oldEnd && f.Size > oldEnd {
		return nil, ErrTrailingData
	}

	edits := splice.Over(int64(f.Size))
	for i, c := range slices.Backward(changes) { // so that each is copied before it is overwritten
		if c.offset != c.Offset {
			edits.Copy(c.offset, c.Offset, c.Size)
			gap := changes[i-1].offset + changes[i-1].size
			edits.Write(gap, make([]byte, c.offset-gap))
		}
		for _, w := range c.writes {
			edits.Write(c.offset+w.offset, w.data)
		}
		if f.Magic != 0 && (c.offset != c.Offset || c.size != c.Size) {
			const headerSize, offsetField = 8, 8
			edits.Write(headerSize+c.entry*machofile.FatEntrySize(f.Magic)+offsetField, c.fatPlace(f.Magic))
		}
	}
	return edits, nil
}

func (c *change) fatPlace(magic types.Magic) []byte {
	order := binary.BigEndian
	if magic == types.MagicFat64 {
		return order.AppendUint64(order.AppendUint64(nil, c.offset), c.size)
	}
	return order.AppendUint32(order.AppendUint32(nil, uint32(c.offset)), uint32(c.size))
}

func pageSize(arch machofile.Arch) uint64 {
	if arch == machofile.ARM64 || arch == machofile.ARM64E {
		return 16 << 10
	}
	return 4 << 10
}
