package machofile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
)

// A cursor decodes fields in order. Past the end it yields zeros and sets
// failed, so that callers check once per record.
type cursor struct {
	data   []byte
	order  binary.ByteOrder
	wide   bool // words have 64 bits
	failed bool
}

func (c *cursor) fail() { c.data, c.failed = nil, true }

// take is for fields of a fixed, small size.
func (c *cursor) take(n int) []byte {
	if n > len(c.data) {
		c.fail()
		return make([]byte, n)
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) uint8() uint8   { return c.take(1)[0] }
func (c *cursor) uint16() uint16 { return c.order.Uint16(c.take(2)) }
func (c *cursor) uint32() uint32 { return c.order.Uint32(c.take(4)) }
func (c *cursor) uint64() uint64 { return c.order.Uint64(c.take(8)) }

func (c *cursor) word() uint64 {
	if c.wide {
		return c.uint64()
	}
	return uint64(c.uint32())
}

func (c *cursor) uleb() uint64 {
	value, n := binary.Uvarint(c.data)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.data = c.data[n:]
	return value
}

func (c *cursor) skipLEB() {
	for c.uint8()&0x80 != 0 {
	}
}

func (c *cursor) text() string {
	text, rest, ok := bytes.Cut(c.data, []byte{0})
	if !ok {
		c.fail()
		return ""
	}
	c.data = rest
	return string(text)
}

// from returns a cursor that starts at an offset in this one's data.
func (c *cursor) from(offset uint64) *cursor {
	next := *c
	if offset > uint64(len(c.data)) {
		next.fail()
	} else {
		next.data = c.data[offset:]
	}
	return &next
}

// A nameBudget bounds the bytes of names that one table may yield. Any number of
// entries can share one long name, which would take quadratic time.
type nameBudget int

func budgetFor(tableSize int) nameBudget { return nameBudget(32*tableSize + 1<<20) }

func (b *nameBudget) spend(name string) error {
	if *b -= nameBudget(len(name)); *b < 0 {
		return errors.New("its entries repeat long names more often than any linker's do")
	}
	return nil
}

// A stringTable holds names that end in NUL.
type stringTable struct {
	text   string
	budget nameBudget
}

func (t *stringTable) at(offset uint64) (string, error) {
	name, _, ok := strings.Cut(t.text[min(offset, uint64(len(t.text))):], "\x00")
	if !ok {
		return "", errors.New("a name lies outside the string table")
	}
	return name, t.budget.spend(name)
}
