package loader

import (
	"debug/elf"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/bundle/bundle/internal/arch"
	"github.com/bundle/bundle/internal/elffile"
	"github.com/bundle/bundle/internal/parallel"
	"github.com/bundle/bundle/internal/vfs"
)

// Object is what the loader learns from one file, wherever it is loaded.
type Object struct {
	*elffile.File
	elffile.Versions
	Symbols   SymbolTable
	Imports   []elffile.Import
	Versioned bool // it has version tables
	ISALevel  int

	mutex    sync.Mutex
	bindings []*directBinding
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
	object.ISALevel = parsed.ISALevel(notes)
	symbols, err := parsed.ReadSymbols(file)
	if err != nil {
		return nil, err
	}
	object.Versions, object.Symbols = symbols.Versions, symbols
	object.Imports, object.Versioned = symbols.Imports, symbols.Versioned()
	return object, nil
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

// Store parses each file once, however many programs and names lead to it.
type Store struct {
	objects parallel.Memo[vfs.ID, *Object]
}

// Get returns the object of a resolved entry.
func (s *Store) Get(root *vfs.Root, entry vfs.Entry) (*Object, error) {
	return s.objects.Get(entry.ID(), func() (*Object, error) { return ReadObject(root, entry) })
}
