package machofile

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/blacktop/go-macho/types"
)

// Sections of these types take no room in the file.
const zeroFill, hugeZeroFill, threadZeroFill = 0x1, 0xc, 0x12

// IsLinkEdit reports whether the command describes the __LINKEDIT segment.
func (c Command) IsLinkEdit() bool {
	return c.isSegment() && bytes.HasPrefix(c.Raw[8:], []byte("__LINKEDIT\x00"))
}

func (c Command) isSegment() bool { return c.Type == types.LC_SEGMENT || c.Type == types.LC_SEGMENT_64 }

func (s *Slice) parseSegment(c *cursor) error {
	rawName, _, _ := bytes.Cut(c.take(16), []byte{0})
	name := string(rawName)
	c.word() // address
	c.word() // size in memory
	content := Range{c.word(), c.word()}
	c.take(8) // protections
	sections := c.uint32()
	flags := types.SegFlag(c.uint32())

	switch name {
	case "__DATA_CONST":
		s.WritableDataConst = flags&types.ReadOnly == 0
	case "__DWARF":
		s.HasDWARF = true
	case "__TEXT":
		s.Text = content
	case "__LINKEDIT":
		s.LinkEdit = content
	}
	// Its section is usually empty, and the segment with it.
	s.Restricted = s.Restricted || name == "__RESTRICT" && bytes.HasPrefix(c.data, []byte("__restrict\x00"))
	if content.Size == 0 {
		return nil
	}
	if err := s.check(content.Offset, content.Size, fmt.Sprintf("segment %q", name)); err != nil {
		return err
	}
	if content.Offset > 0 {
		s.ContentStart = min(s.ContentStart, content.Offset)
	} else {
		s.ContentStart = min(s.ContentStart, content.Size) // it maps the commands
	}
	for ; sections > 0 && !c.failed; sections-- {
		s.parseSection(c)
	}
	return nil
}

func (s *Slice) parseSection(c *cursor) {
	name, _, _ := bytes.Cut(c.take(16), []byte{0})
	c.take(16) // its segment's name
	c.word()   // address
	size, offset := c.word(), uint64(c.uint32())
	c.take(12) // alignment and relocations
	kind := uint8(c.uint32())
	c.uint32() // reserved, as is the word after it
	c.word()
	if size > 0 && offset > 0 && kind != zeroFill && kind != hugeZeroFill && kind != threadZeroFill {
		s.ContentStart = min(s.ContentStart, offset)
		if slices.Contains([]string{"__cstring", "__const", "__data", "__rodata"}, string(name)) {
			s.Data = append(s.Data, Range{offset, size})
		}
	}
}
