// Package elfpatch reads and changes how an ELF file is linked: its search
// paths, needed libraries, soname and interpreter. It can also put a [Stub] in
// place of the interpreter.
//
// It handles both classes and byte orders, with or without section headers. A
// [Patch] is a few byte edits over the unchanged original, so its cost does not
// depend on the amount of code and data in the file.
package elfpatch

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/splice"
)

var (
	// ErrNotELF is returned by [NewFile] for a file of another format.
	ErrNotELF = elffile.ErrNotELF

	// ErrTrailingData is returned by [File.Patch] when the file would have to
	// grow, but ends in data that its headers do not describe. Programs find
	// such a payload by counting from the end of the file.
	ErrTrailingData = errors.New("data is appended to the ELF image, and growing the file would displace it")
)

const (
	longestInterpreter = 4095    // PATH_MAX, less the NUL
	dynamicLimit       = 1 << 14 // placing names takes time quadratic in their number
)

// Linkage is the part of a file that can be changed. An empty string or a nil
// list stands for an absent entry.
type Linkage struct {
	Interpreter string
	Soname      string
	// Needed lists the DT_NEEDED names in order. Here they can only be renamed;
	// [File.PatchNeeded] adds and removes them.
	Needed []string
	// RunPath and RPath are the entries of DT_RUNPATH and DT_RPATH. The loader
	// ignores RPath in a file that has both.
	RunPath []string
	RPath   []string
}

func (l Linkage) equal(other Linkage) bool {
	samePath := func(a, b []string) bool {
		return (len(a) == 0) == (len(b) == 0) && strings.Join(a, ":") == strings.Join(b, ":")
	}
	return l.Interpreter == other.Interpreter && l.Soname == other.Soname &&
		slices.Equal(l.Needed, other.Needed) && samePath(l.RunPath, other.RunPath) && samePath(l.RPath, other.RPath)
}

// File is a parsed ELF file.
type File struct {
	source io.ReaderAt
	parsed *elffile.File
}

// NewFile parses the size bytes of r, which must stay readable and unchanged
// while the File is in use.
func NewFile(r io.ReaderAt, size int64) (*File, error) {
	parsed, err := elffile.Read(r, size)
	if err != nil {
		return nil, err
	}
	if err := parsed.CheckComplete(); err != nil {
		return nil, err
	}
	return &File{r, parsed}, nil
}

// Linkage returns a copy of the file's present linkage.
func (f *File) Linkage() Linkage {
	return Linkage{
		Interpreter: f.parsed.Interp,
		Soname:      f.parsed.Soname,
		Needed:      slices.Clone(f.parsed.Needed),
		RunPath:     slices.Clone(f.parsed.RunPath),
		RPath:       slices.Clone(f.parsed.RPath),
	}
}

// Patch computes the edits that give the file the linkage want. It parses the
// result again, and fails if anything else would differ.
func (f *File) Patch(want Linkage) (*Patch, error) {
	edits := splice.Over(int64(f.parsed.Size))
	if want.equal(f.Linkage()) {
		return &Patch{edits: edits}, nil
	}
	if err := f.checkRequest(want); err != nil {
		return nil, err
	}
	symbols, err := f.parsed.ReadSymbols(f.source)
	if err != nil {
		return nil, err
	}
	e := newEditor(f, symbols, edits)
	if err := e.apply(want); err != nil {
		return nil, err
	}
	if err := e.checkResult(want); err != nil {
		return nil, fmt.Errorf("patching would damage the file: %w", err)
	}
	return &Patch{edits: edits}, nil
}

func (f *File) checkRequest(want Linkage) error {
	old := f.parsed
	names := slices.Concat([]string{want.Interpreter, want.Soname}, want.Needed, want.RunPath, want.RPath)
	switch {
	case old.Kind == elffile.Static:
		return errors.New("it is statically linked, so no loader would read the change")
	case !old.IsDynamic() || len(old.Dynamic) == 0:
		return errors.New("it has no dynamic table: not a program or shared library")
	case len(old.Dynamic) > dynamicLimit:
		return fmt.Errorf("it has %d dynamic entries, and the limit is %d", len(old.Dynamic), dynamicLimit)
	case old.Machine == elf.EM_MIPS:
		return errors.New("MIPS files are not supported")
	case isLoader(old) && len(want.RunPath)+len(want.RPath) > 0:
		return errors.New("it is the dynamic loader, which crashes if it has a search path")
	case len(want.Needed) != len(old.Needed) || slices.Contains(want.Needed, ""):
		return errors.New("needed libraries can be renamed, but not added or removed")
	case old.Interp == "" && want.Interpreter != "":
		return errors.New("it has no interpreter to change")
	case old.Interp != "" && want.Interpreter == "":
		return errors.New("the interpreter cannot be removed")
	case old.Launch != nil && want.Interpreter != old.Interp:
		return errors.New("it starts through a stub, which chooses the interpreter; change the program that was packed")
	case len(want.Interpreter) > longestInterpreter:
		return fmt.Errorf("the interpreter's name is longer than the %d bytes that the kernel accepts", longestInterpreter)
	case strings.Contains(strings.Join(names, ""), "\x00"):
		return errors.New("a name holds a NUL byte")
	}
	return nil
}

func isLoader(f *elffile.File) bool {
	named := strings.HasPrefix(f.Soname, "ld-") || strings.HasPrefix(f.Soname, "ld64.so") || strings.HasPrefix(f.Soname, "ld.so")
	return named && len(f.Needed) == 0
}

// Patch is a set of edits to one file. It holds no reference to that file.
type Patch struct {
	// earlier, if set, made the file that the edits are to.
	earlier *Patch
	edits   *splice.Edits
}

// Empty reports whether the patch leaves the file as it is.
func (p *Patch) Empty() bool { return p.earlier == nil && p.edits.Empty() }

// Size is the size of the patched file.
func (p *Patch) Size() int64 { return p.edits.Size() }

// Apply returns the patched file as a view of original, which must hold the
// bytes that the patch was computed from.
func (p *Patch) Apply(original io.ReaderAt) *io.SectionReader {
	if p.earlier != nil {
		original = p.earlier.Apply(original)
	}
	return p.edits.Apply(original)
}
