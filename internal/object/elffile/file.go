// Package elffile reads an ELF file as the loader does: through its program
// headers. debug/elf goes through section headers, which a loadable file need
// not have. Every size is checked against the file before it is allocated.
package elffile

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"

	"github.com/bundle/bundle/internal/object/stub"
)

// ErrNotELF is returned for a file without the ELF magic number.
var ErrNotELF = errors.New("not an ELF file")

// progLimit bounds the cost of Locate. The kernel runs no program with more.
const progLimit = 2048

// Kind is what a file is to the loader.
type Kind int

// The kinds of ELF file.
const (
	Inert   Kind = iota // an object, core or debug-only file: nothing loads it
	Static              // a program that needs no loader, PIE or not
	Program             // a dynamically linked program
	Library             // a shared library or module
)

// File holds the headers and dynamic table of an ELF file. It keeps no reader,
// so thousands can be held without a descriptor each.
type File struct {
	Header
	Size     uint64
	Kind     Kind
	Progs    []elf.ProgHeader
	Sections []Section // empty if the table is absent or cut off
	Dynamic  []Dyn     // without the terminator
	Strings  string    // the dynamic string table
	Linkage
	// Launch is set if the file starts through a stub. Interp is then the stub's.
	Launch *stub.Stub
}

// ReadHeader reads the ELF header alone.
func ReadHeader(r io.ReaderAt) (Header, error) {
	var raw [64]byte
	n, err := r.ReadAt(raw[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return Header{}, err
	}
	if string(raw[:len(elf.ELFMAG)]) != elf.ELFMAG {
		return Header{}, ErrNotELF
	}
	h := Header{
		Class:      elf.Class(raw[elf.EI_CLASS]),
		Data:       elf.Data(raw[elf.EI_DATA]),
		OSABI:      elf.OSABI(raw[elf.EI_OSABI]),
		ABIVersion: raw[elf.EI_ABIVERSION],
	}
	switch {
	case uint64(n) < h.headerSize():
		return Header{}, fmt.Errorf("truncated: the file ends at byte %d, inside the ELF header", n)
	case h.Class != elf.ELFCLASS32 && h.Class != elf.ELFCLASS64:
		return Header{}, fmt.Errorf("unknown ELF class %d", raw[elf.EI_CLASS])
	case h.Data != elf.ELFDATA2LSB && h.Data != elf.ELFDATA2MSB:
		return Header{}, fmt.Errorf("unknown ELF byte order %d", raw[elf.EI_DATA])
	}
	(&coder{h: &h, bytes: raw[elf.EI_NIDENT:]}).header(&h)
	return h, nil
}

// Read parses everything but the symbols.
func Read(r io.ReaderAt, size int64) (*File, error) {
	h, err := ReadHeader(r)
	if err != nil {
		return nil, err
	}
	f := &File{Header: h, Size: uint64(size)}
	if h.Type != elf.ET_EXEC && h.Type != elf.ET_DYN {
		return f, nil
	}
	if err := f.readTables(r); err != nil {
		return nil, err
	}
	if f.isDebugOnly() {
		return f, nil
	}
	for i, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Filesz > 0 {
			if err := f.checkRange(p.Off, p.Filesz, fmt.Sprint("segment ", i)); err != nil {
				return nil, err
			}
		}
	}
	if err := f.readLinkage(r); err != nil {
		return nil, err
	}
	if err := f.readStub(r); err != nil {
		return nil, err
	}
	f.Kind = f.classify()
	return f, nil
}

// CheckComplete reports a file that was cut off after its last segment. The
// loader accepts one, but it is damaged and must not be shipped or patched.
func (f *File) CheckComplete() error {
	if f.Shoff == 0 {
		return nil
	}
	return f.checkRange(f.Shoff, max(uint64(f.Shnum), 1)*f.SectionSize(), "the section header table")
}

func (f *File) readTables(r io.ReaderAt) error {
	if f.Phnum > 0 && uint64(f.Phentsize) != f.ProgSize() {
		return fmt.Errorf("program headers have %d bytes each, not %d", f.Phentsize, f.ProgSize())
	}
	raw, err := f.ReadRange(r, f.Phoff, uint64(f.Phnum)*f.ProgSize(), "the program header table")
	if err != nil {
		return err
	}
	if f.Phnum > progLimit {
		return fmt.Errorf("it has %d program headers, and the limit is %d", f.Phnum, progLimit)
	}
	f.Progs = decodeAll(&f.Header, raw, f.ProgSize(), (*coder).prog)

	hasSections := f.Shoff != 0 && uint64(f.Shentsize) == f.SectionSize() && f.CheckComplete() == nil
	if !hasSections {
		return nil
	}
	if err := f.readSections(r, max(uint64(f.Shnum), 1)); err != nil || f.Shnum != 0 {
		return err
	}
	// A count too large for the ELF header is kept in the first section header.
	return f.readSections(r, min(f.Sections[0].Size, f.Size))
}

func (f *File) readSections(r io.ReaderAt, count uint64) error {
	raw, err := f.ReadRange(r, f.Shoff, count*f.SectionSize(), "the section header table")
	f.Sections = decodeAll(&f.Header, raw, f.SectionSize(), (*coder).section)
	return err
}

// isDebugOnly recognises split debug files, which keep the program headers of
// their original but none of the bytes that those describe.
func (f *File) isDebugOnly() bool {
	hollow := false
	for _, s := range f.Sections {
		switch {
		case !s.Has(elf.SHF_ALLOC) || s.Type == elf.SHT_NOTE:
		case s.Type == elf.SHT_NOBITS:
			hollow = true
		default:
			return false
		}
	}
	return hollow
}

func (f *File) classify() Kind {
	switch {
	case f.Prog(elf.PT_DYNAMIC) == nil && f.Interp == "":
		return Static
	case f.Type == elf.ET_EXEC || f.HasFlag1(elf.DF_1_PIE):
		if f.Interp == "" && len(f.Needed) == 0 {
			return Static
		}
		return Program
	case f.Soname != "":
		return Library // libc and libcap have an interpreter too
	case f.Interp != "":
		return Program // linkers before 2016 did not set DF_1_PIE
	case f.HasTag(elf.DT_DEBUG) && len(f.Needed) == 0:
		return Static
	}
	return Library
}

// IsDynamic reports whether the loader has work to do on the file.
func (f *File) IsDynamic() bool { return f.Kind == Program || f.Kind == Library }

// Prog returns the last program header of a type, as the loader keeps the last.
func (f *File) Prog(kind elf.ProgType) *elf.ProgHeader {
	for i := len(f.Progs) - 1; i >= 0; i-- {
		if f.Progs[i].Type == kind {
			return &f.Progs[i]
		}
	}
	return nil
}

// Locate returns the file offset of an address, and how many bytes of its
// segment follow it.
func (f *File) Locate(addr uint64) (offset, room uint64, ok bool) {
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && addr >= p.Vaddr && addr-p.Vaddr < p.Filesz {
			return p.Off + addr - p.Vaddr, p.Filesz - (addr - p.Vaddr), true
		}
	}
	return 0, 0, false
}

func (f *File) checkRange(offset, size uint64, what string) error {
	if offset > f.Size || size > f.Size-offset {
		return fmt.Errorf("truncated: %s takes %d bytes at offset %d, but the file ends at %d", what, size, offset, f.Size)
	}
	return nil
}

// ReadRange reads bytes that must lie in the file; what names them in errors.
func (f *File) ReadRange(r io.ReaderAt, offset, size uint64, what string) ([]byte, error) {
	if err := f.checkRange(offset, size, what); err != nil {
		return nil, err
	}
	b := make([]byte, size)
	if n, err := r.ReadAt(b, int64(offset)); n < len(b) {
		return nil, fmt.Errorf("reading %s at offset %d: %w", what, offset, err)
	}
	return b, nil
}

// readMapped reads bytes by their address in memory.
func (f *File) readMapped(r io.ReaderAt, addr, size uint64, what string) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	offset, room, ok := f.Locate(addr)
	if !ok || size > room {
		return nil, fmt.Errorf("%s (%d bytes at address %#x) lies outside every loaded segment", what, size, addr)
	}
	return f.ReadRange(r, offset, size, what)
}

// A window reads small records of a table whose size is not known beforehand,
// with one system call for many of them.
type window struct {
	f     *File
	r     io.ReaderAt
	what  string
	addr  uint64
	bytes []byte
}

func (w *window) at(addr, size uint64) ([]byte, error) {
	if skip := addr - w.addr; addr >= w.addr && skip <= uint64(len(w.bytes)) && size <= uint64(len(w.bytes))-skip {
		return w.bytes[skip : skip+size], nil
	}
	const readAhead = 2048
	_, room, _ := w.f.Locate(addr)
	b, err := w.f.readMapped(w.r, addr, max(size, min(room, readAhead)), w.what)
	if err != nil {
		return nil, err
	}
	w.addr, w.bytes = addr, b
	return b[:size], nil
}
