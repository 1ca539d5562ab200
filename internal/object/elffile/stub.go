package elffile

import (
	"debug/elf"
	"fmt"
	"io"
	"slices"

	"github.com/bundle/bundle/internal/object/stub"
)

// CanHaveStub reports whether there is a stub for the file's architecture.
func (h *Header) CanHaveStub() bool { return stub.Supports(h.Class, h.Data, h.Machine) }

// StubSegment returns the index of the program header that a stub would have,
// going by the entry point, or -1.
func (f *File) StubSegment() int {
	return slices.IndexFunc(f.Progs, func(p elf.ProgHeader) bool {
		return p.Type == elf.PT_LOAD && p.Vaddr+stub.EntryOffset == f.Entry && p.Filesz >= stub.EntryOffset
	})
}

// readStub reads the stub, if the file starts through one.
func (f *File) readStub(r io.ReaderAt) error {
	index := f.StubSegment()
	if index < 0 || !f.CanHaveStub() || f.Prog(elf.PT_INTERP) != nil {
		return nil
	}
	p := f.Progs[index]
	segment, err := f.ReadRange(r, p.Off, min(p.Filesz, stub.SizeLimit), "the stub")
	if err != nil || !stub.HasMark(segment) {
		return err
	}
	if f.Launch, err = stub.Decode(segment); err != nil {
		return err
	}
	if f.Launch.Address != p.Vaddr {
		return fmt.Errorf("its stub was made for address %#x, and has been moved to %#x", f.Launch.Address, p.Vaddr)
	}
	f.Interp = f.Launch.Interpreter
	return nil
}
