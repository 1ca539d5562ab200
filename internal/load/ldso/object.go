package ldso

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/gpucode"
)

// Object is what the loader learns from one file, wherever it is loaded.
type Object struct {
	*elffile.File
	elffile.Versions
	Symbols   SymbolTable
	Imports   []elffile.Import
	Unusual   []elffile.Import
	Versioned bool // it has version tables
	ISALevel  int
	MinKernel string // from the ABI tag note
	Notes     []elffile.Note
	// GPUVendors lists those whose GPUs the file has a section of code for.
	GPUVendors []gpucode.Vendor

	Relocations elffile.Relocations

	// What a profile says of an object whose bytes are not at hand.
	Build *Build
	Stub  bool

	mutex    sync.Mutex
	bindings []*directBinding

	readAhead, boundAhead atomic.Bool
}

// SymbolTable holds an object's definitions.
type SymbolTable interface {
	Definitions(dst []elffile.Definition, key elffile.Key) []elffile.Definition
	Exports() iter.Seq2[string, elffile.Definition]
}

// ReadObject parses a file. Symbols are read only for the dynamic files of
// supported architectures.
func ReadObject(root *vfs.Root, entry vfs.Entry) (object *Object, err error) {
	file, err := root.Open(entry)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	parsed, err := elffile.Read(file, entry.Info.Size())
	if err != nil {
		return nil, err
	}
	object = &Object{File: parsed}
	if arch.Of(&parsed.Header) == nil {
		return object, nil
	}
	notes, err := parsed.ReadNotes(file)
	if err != nil {
		return nil, err
	}
	object.Notes, object.ISALevel, object.MinKernel = notes, parsed.ISALevel(notes), minKernel(parsed, notes)
	object.GPUVendors = gpucode.Vendors(file, parsed)
	symbols, err := parsed.ReadSymbols(file)
	if err != nil {
		return nil, err
	}
	object.Versions, object.Symbols, object.Relocations = symbols.Versions, symbols, symbols.Relocations
	object.Imports, object.Unusual, object.Versioned = symbols.Imports, symbols.Unusual, symbols.Versioned()
	return object, nil
}

func minKernel(f *elffile.File, notes []elffile.Note) string {
	const abiTag = 1
	for _, note := range notes {
		if desc := []byte(note.Desc); note.Owner == "GNU" && note.Type == abiTag && len(desc) >= 16 {
			order := byteOrder(f.Data)
			return fmt.Sprintf("%d.%d.%d", order.Uint32(desc[4:]), order.Uint32(desc[8:]), order.Uint32(desc[12:]))
		}
	}
	return ""
}

func byteOrder(data elf.Data) binary.ByteOrder {
	if data == elf.ELFDATA2MSB {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// IsStub reports whether the object is a link-time stand-in for a driver: it
// has a whole interface, but no function longer than a return statement.
func (o *Object) IsStub() bool {
	const fewestExports, longestReturn = 20, 32
	if o.Stub {
		return true
	}
	count := 0
	for _, def := range o.Symbols.Exports() {
		if def.Size > longestReturn {
			return false
		}
		if def.Size > 0 {
			count++
		}
	}
	return count >= fewestExports
}

// CallsDlopen reports whether the object may load libraries by itself.
func (o *Object) CallsDlopen() bool {
	return slices.ContainsFunc(o.Imports, func(i elffile.Import) bool { return i.Name == "dlopen" || i.Name == "dlmopen" })
}

// WantsExecutableStack reports whether the object asks for one. On x86 that is
// also what saying nothing means.
func (o *Object) WantsExecutableStack() bool {
	if stack := o.Prog(elf.PT_GNU_STACK); stack != nil {
		return stack.Flags&elf.PF_X != 0
	}
	return o.Machine == elf.EM_X86_64 || o.Machine == elf.EM_386
}

// FitsPages reports whether the object can be mapped with pages of a size.
func (o *Object) FitsPages(size uint64) bool {
	return !slices.ContainsFunc(o.Progs, func(p elf.ProgHeader) bool {
		return p.Type == elf.PT_LOAD && (p.Vaddr-p.Off)&(size-1) != 0
	})
}

// fitsAlignment reports whether each segment lies as far from a multiple of its
// own alignment in the file as in memory.
func (o *Object) fitsAlignment() bool {
	return !slices.ContainsFunc(o.Progs, func(p elf.ProgHeader) bool {
		return p.Type == elf.PT_LOAD && p.Align != 0 && (p.Vaddr-p.Off)&(p.Align-1) != 0
	})
}

// TLSSize is the size of the object's thread-local variables.
func (o *Object) TLSSize() uint64 {
	if tls := o.Prog(elf.PT_TLS); tls != nil {
		return tls.Memsz
	}
	return 0
}

// Store parses each file once, however many programs and names lead to it.
type Store struct {
	objects parallel.Memo[vfs.ID, *Object]
}

// Get returns the object of a resolved entry.
func (s *Store) Get(root *vfs.Root, entry vfs.Entry) (*Object, error) {
	return s.objects.Get(entry.ID(), func() (*Object, error) { return ReadObject(root, entry) })
}

// Object returns the object of a resolved entry of the system.
func (s *System) Object(entry vfs.Entry) (*Object, error) {
	if known := s.Known[entry.ID()]; known != nil {
		return known(), nil
	}
	return s.Store.Get(s.Root, entry)
}

// Peek is Object for a file that is unlikely to be wanted again.
func (s *System) Peek(entry vfs.Entry) (*Object, error) {
	if known := s.Known[entry.ID()]; known != nil {
		return known(), nil
	}
	return ReadObject(s.Root, entry)
}
