package elffile

import (
	"debug/elf"
	"encoding/binary"
)

// Header is the ELF header, with one shape for both classes.
type Header struct {
	Class      elf.Class
	Data       elf.Data
	OSABI      elf.OSABI
	ABIVersion uint8
	Type       elf.Type
	Machine    elf.Machine
	Version    uint32
	Entry      uint64
	Phoff      uint64
	Shoff      uint64
	Flags      uint32
	Ehsize     uint16
	Phentsize  uint16
	Phnum      uint16
	Shentsize  uint16
	Shnum      uint16
	Shstrndx   uint16
}

// Section is one section header.
type Section struct {
	Name      uint32
	Type      elf.SectionType
	Flags     uint64
	Addr      uint64
	Offset    uint64
	Size      uint64
	Link      uint32
	Info      uint32
	Addralign uint64
	Entsize   uint64
}

// Has reports whether the section carries flag.
func (s Section) Has(flag elf.SectionFlag) bool { return s.Flags&uint64(flag) != 0 }

// Dyn is one entry of the dynamic table.
type Dyn struct {
	Tag elf.DynTag
	Val uint64
}

// Sym is one entry of a symbol table.
type Sym struct {
	Name  uint32
	Info  uint8
	Other uint8
	Shndx elf.SectionIndex
	Value uint64
	Size  uint64
}

// Is64 reports whether addresses are eight bytes wide.
func (h *Header) Is64() bool { return h.Class == elf.ELFCLASS64 }

func (h *Header) sized(narrow, wide uint64) uint64 {
	if h.Is64() {
		return wide
	}
	return narrow
}

// WordSize is the size of an address.
func (h *Header) WordSize() uint64 { return h.sized(4, 8) }

// ProgSize is the size of a program header.
func (h *Header) ProgSize() uint64 { return h.sized(32, 56) }

// SectionSize is the size of a section header.
func (h *Header) SectionSize() uint64 { return h.sized(40, 64) }

// SymSize is the size of a symbol.
func (h *Header) SymSize() uint64 { return h.sized(16, 24) }

// DynSize is the size of a dynamic entry.
func (h *Header) DynSize() uint64 { return h.sized(8, 16) }

func (h *Header) headerSize() uint64 { return h.sized(52, 64) }

// The accessors branch on byte order, because going through binary.ByteOrder
// would cost an indirect call in the symbol look-up loop.

func (h *Header) u16(b []byte) uint16 {
	if h.Data == elf.ELFDATA2MSB {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

func (h *Header) u32(b []byte) uint32 {
	if h.Data == elf.ELFDATA2MSB {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

// Word decodes an address-sized value.
func (h *Header) Word(b []byte) uint64 {
	switch {
	case !h.Is64():
		return uint64(h.u32(b))
	case h.Data == elf.ELFDATA2MSB:
		return binary.BigEndian.Uint64(b)
	default:
		return binary.LittleEndian.Uint64(b)
	}
}

// AppendUint encodes value in size bytes.
func (h *Header) AppendUint(b []byte, value, size uint64) []byte {
	for i := range size {
		if h.Data == elf.ELFDATA2MSB {
			i = size - 1 - i
		}
		b = append(b, byte(value>>(8*i)))
	}
	return b
}

// DecodeSym decodes the symbol at the start of b.
func (h *Header) DecodeSym(b []byte) Sym {
	if h.Is64() {
		return Sym{h.u32(b), b[4], b[5], elf.SectionIndex(h.u16(b[6:])), h.Word(b[8:]), h.Word(b[16:])}
	}
	return Sym{h.u32(b), b[12], b[13], elf.SectionIndex(h.u16(b[14:])), h.Word(b[4:]), h.Word(b[8:])}
}

// SymValueOffset is where st_value lies in a symbol.
func (h *Header) SymValueOffset() uint64 { return h.sized(4, 8) }

// A coder moves fields between a record and its bytes. Each record lists its
// fields once, so that reading and writing cannot disagree.
type coder struct {
	h       *Header
	bytes   []byte
	writing bool
}

func field[T ~uint16 | ~uint32 | ~uint64 | ~int](c *coder, value *T, size uint64) {
	if c.writing {
		c.bytes = c.h.AppendUint(c.bytes, uint64(*value), size)
		return
	}
	switch size {
	case 2:
		*value = T(c.h.u16(c.bytes))
	case 4:
		*value = T(c.h.u32(c.bytes))
	default:
		*value = T(c.h.Word(c.bytes))
	}
	c.bytes = c.bytes[size:]
}

func (c *coder) words(values ...*uint64) {
	for _, value := range values {
		field(c, value, c.h.WordSize())
	}
}

// header covers everything after e_ident.
func (c *coder) header(h *Header) {
	field(c, &h.Type, 2)
	field(c, &h.Machine, 2)
	field(c, &h.Version, 4)
	c.words(&h.Entry, &h.Phoff, &h.Shoff)
	field(c, &h.Flags, 4)
	for _, half := range []*uint16{&h.Ehsize, &h.Phentsize, &h.Phnum, &h.Shentsize, &h.Shnum, &h.Shstrndx} {
		field(c, half, 2)
	}
}

func (c *coder) prog(p *elf.ProgHeader) {
	field(c, &p.Type, 4)
	if c.h.Is64() {
		field(c, &p.Flags, 4)
	}
	c.words(&p.Off, &p.Vaddr, &p.Paddr, &p.Filesz, &p.Memsz)
	if !c.h.Is64() {
		field(c, &p.Flags, 4)
	}
	c.words(&p.Align)
}

func (c *coder) section(s *Section) {
	field(c, &s.Name, 4)
	field(c, &s.Type, 4)
	c.words(&s.Flags, &s.Addr, &s.Offset, &s.Size)
	field(c, &s.Link, 4)
	field(c, &s.Info, 4)
	c.words(&s.Addralign, &s.Entsize)
}

func (c *coder) dyn(d *Dyn) {
	field(c, &d.Tag, c.h.WordSize())
	c.words(&d.Val)
}

func decodeAll[T Section | Dyn | elf.ProgHeader](h *Header, b []byte, size uint64, each func(*coder, *T)) []T {
	c := coder{h: h, bytes: b}
	records := make([]T, uint64(len(b))/size)
	for i := range records {
		each(&c, &records[i])
	}
	return records
}

func encodeAll[T Header | Section | Dyn | elf.ProgHeader](h *Header, records []T, each func(*coder, *T)) []byte {
	c := coder{h: h, writing: true}
	for i := range records {
		each(&c, &records[i])
	}
	return c.bytes
}

// Encode returns the header's bytes from offset elf.EI_NIDENT on.
func (h *Header) Encode() []byte { return encodeAll(h, []Header{*h}, (*coder).header) }

// EncodeProgs returns a program header table.
func (h *Header) EncodeProgs(progs []elf.ProgHeader) []byte {
	return encodeAll(h, progs, (*coder).prog)
}

// EncodeSections returns a section header table.
func (h *Header) EncodeSections(sections []Section) []byte {
	return encodeAll(h, sections, (*coder).section)
}

// EncodeDynamic returns a dynamic table.
func (h *Header) EncodeDynamic(entries []Dyn) []byte { return encodeAll(h, entries, (*coder).dyn) }
