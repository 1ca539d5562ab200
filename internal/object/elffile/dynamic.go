package elffile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/bundle/bundle/internal/base/lists"
)

// DT_RELR is missing from debug/elf.
const DT_RELR elf.DynTag = 36

// namesBudget bounds the total length of the names that a file refers to, as a
// multiple of its size. Names may overlap, so without it a small crafted file
// could cost quadratic time.
const namesBudget = 64

// Linkage is what the dynamic table says about other files. A search path is
// nil if its tag is absent, and holds one empty entry if its string is empty.
type Linkage struct {
	Interp    string
	Soname    string
	Needed    []string
	Filters   []string
	Auxiliary []string
	RPath     []string
	RunPath   []string
}

// SearchPath returns the path that the loader honours: RUNPATH voids RPATH.
func (l *Linkage) SearchPath() []string {
	if l.RunPath != nil {
		return l.RunPath
	}
	return l.RPath
}

// IsStringTag reports whether a tag's value is an offset into the string table.
func IsStringTag(tag elf.DynTag) bool {
	switch tag {
	case elf.DT_NEEDED, elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH, elf.DT_FILTER,
		elf.DT_AUXILIARY, elf.DT_AUDIT, elf.DT_DEPAUDIT, elf.DT_CONFIG, elf.DT_USED:
		return true
	}
	return false
}

// Value returns the value of the last entry with a tag, as the loader does.
func (f *File) Value(tag elf.DynTag) (uint64, bool) {
	for _, d := range slices.Backward(f.Dynamic) {
		if d.Tag == tag {
			return d.Val, true
		}
	}
	return 0, false
}

// HasTag reports whether the dynamic table holds a tag.
func (f *File) HasTag(tag elf.DynTag) bool {
	_, ok := f.Value(tag)
	return ok
}

// HasFlag reports whether DT_FLAGS holds a flag.
func (f *File) HasFlag(flag elf.DynFlag) bool {
	flags, _ := f.Value(elf.DT_FLAGS)
	return flags&uint64(flag) != 0
}

// HasFlag1 reports whether DT_FLAGS_1 holds a flag.
func (f *File) HasFlag1(flag elf.DynFlag1) bool {
	flags, _ := f.Value(elf.DT_FLAGS_1)
	return flags&uint64(flag) != 0
}

// String returns the string at an offset of the dynamic string table.
func (f *File) String(offset uint64) (string, error) {
	if offset < uint64(len(f.Strings)) {
		if end := strings.IndexByte(f.Strings[offset:], 0); end >= 0 {
			return f.Strings[offset : offset+uint64(end)], nil
		}
	}
	return "", fmt.Errorf("string %d lies outside the dynamic string table of %d bytes", offset, len(f.Strings))
}

// A nameReader reads strings within namesBudget and keeps its first error.
type nameReader struct {
	f     *File
	spent uint64
	err   error
}

func (n *nameReader) at(offset uint64) string {
	if n.err != nil {
		return ""
	}
	var name string
	name, n.err = n.f.String(offset)
	n.spent += uint64(len(name))
	if n.spent > namesBudget*n.f.Size {
		n.err = fmt.Errorf("its names add up to more than %d times the file's size", namesBudget)
	}
	return name
}

func (f *File) readLinkage(r io.ReaderAt) error {
	interpreters := lists.Filter(f.Progs, func(p elf.ProgHeader) bool { return p.Type == elf.PT_INTERP })
	if len(interpreters) > 1 {
		// The kernel would use the first, and the loader the last.
		return errors.New("it has more than one PT_INTERP")
	}
	if len(interpreters) == 1 {
		p := interpreters[0]
		raw, err := f.ReadRange(r, p.Off, p.Filesz, "the interpreter's name")
		if err != nil {
			return err
		}
		name, _, _ := bytes.Cut(raw, []byte{0})
		f.Interp = string(name)
	}
	if f.Prog(elf.PT_DYNAMIC) == nil {
		return nil
	}
	if err := f.readDynamic(r); err != nil {
		return err
	}
	names := nameReader{f: f}
	var rpath, runpath string
	for _, d := range f.Dynamic {
		if !IsStringTag(d.Tag) {
			continue
		}
		switch value := strings.Clone(names.at(d.Val)); d.Tag {
		case elf.DT_NEEDED:
			f.Needed = append(f.Needed, value)
		case elf.DT_FILTER:
			f.Filters = append(f.Filters, value)
		case elf.DT_AUXILIARY:
			f.Auxiliary = append(f.Auxiliary, value)
		case elf.DT_SONAME:
			f.Soname = value
		case elf.DT_RPATH:
			rpath = value
		case elf.DT_RUNPATH:
			runpath = value
		}
	}
	if f.HasTag(elf.DT_RPATH) {
		f.RPath = strings.Split(rpath, ":")
	}
	if f.HasTag(elf.DT_RUNPATH) {
		f.RunPath = strings.Split(runpath, ":")
	}
	return names.err
}

func (f *File) readDynamic(r io.ReaderAt) error {
	p := f.Prog(elf.PT_DYNAMIC)
	raw, err := f.readMapped(r, p.Vaddr, p.Filesz, "the dynamic table")
	if err != nil {
		return err
	}
	entries := decodeAll(&f.Header, raw, f.DynSize(), (*coder).dyn)
	end := slices.IndexFunc(entries, func(d Dyn) bool { return d.Tag == elf.DT_NULL })
	if end < 0 {
		return errors.New("the dynamic table has no DT_NULL to end it")
	}
	f.Dynamic = entries[:end]

	addr, _ := f.Value(elf.DT_STRTAB)
	size, _ := f.Value(elf.DT_STRSZ)
	table, err := f.readMapped(r, addr, size, "the dynamic string table")
	// Nothing else holds table, and it runs to megabytes in C++ libraries.
	f.Strings = unsafe.String(unsafe.SliceData(table), len(table))
	return err
}
