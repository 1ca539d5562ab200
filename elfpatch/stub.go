package elfpatch

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/splice"
	"github.com/bundle/bundle/internal/object/stub"
)

// Stub configures a few kilobytes of code that start a program in place of its
// interpreter. They set variables, and choose between the host's glibc and one
// that lies near the program. There are stubs for amd64 and arm64.
type Stub = stub.Config

// The parts of a [Stub].
type (
	StubGlibc    = stub.Glibc
	StubLibrary  = stub.Library
	StubVariable = stub.Variable
)

// The values of a [StubVariable]'s Mode and When.
const (
	IfUnset  = stub.IfUnset
	Override = stub.Override
	Prepend  = stub.Prepend
	Append   = stub.Append

	Always        = stub.Always
	WithOwnGlibc  = stub.WithOwnGlibc
	WithOwnLocale = stub.WithOwnLocale
)

// Stub returns the configuration of the stub that the file starts through, or
// nil. It must not be changed.
func (f *File) Stub() *Stub {
	if f.parsed.Launch == nil {
		return nil
	}
	return &f.parsed.Launch.Config
}

// PatchStub computes the edits that give a program the stub want, in place of
// any that it has. If want is nil, the program starts as it was linked to.
// Like [File.Patch], it parses the result again.
func (f *File) PatchStub(want *Stub) (*Patch, error) {
	patch := &Patch{edits: splice.Over(int64(f.parsed.Size))}
	var err error
	if f.parsed.Launch != nil {
		if patch.edits, f, err = f.editStub((*stubEditor).remove); err != nil {
			return nil, err
		}
	}
	if want == nil {
		return patch, nil
	}
	if err := checkStubRequest(f.parsed); err != nil {
		return nil, err
	}
	edits, _, err := f.editStub(func(e *stubEditor) (*stub.Stub, error) { return e.add(want) })
	if err != nil {
		return nil, err
	}
	return &Patch{earlier: patch, edits: edits}, nil
}

func checkStubRequest(f *elffile.File) error {
	switch {
	case !f.CanHaveStub():
		return errors.New("there are stubs only for amd64 and arm64")
	case f.Kind != elffile.Static && f.Interp == "", !slices.ContainsFunc(f.Progs, isLoad):
		return errors.New("it is not a program that the kernel can start")
	}
	return nil
}

// editStub makes one change, which returns the stub that the result is to have.
func (f *File) editStub(change func(*stubEditor) (*stub.Stub, error)) (*splice.Edits, *File, error) {
	e, err := newStubEditor(f)
	if err != nil {
		return nil, nil, err
	}
	want, err := change(e)
	if err != nil {
		return nil, nil, err
	}
	e.writeTables()
	view := e.edits.Apply(f.source)
	result, err := NewFile(view, view.Size())
	if err == nil {
		err = checkStubResult(f.parsed, result.parsed, want)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("changing the stub would damage the file: %w", err)
	}
	return e.edits, result, nil
}

func checkStubResult(old, patched *elffile.File, want *stub.Stub) error {
	switch {
	case (want == nil) != (patched.Launch == nil), want != nil && want.Program != patched.Launch.Program:
		return errors.New("the result does not read back as requested")
	case !slices.Equal(old.Dynamic, patched.Dynamic) || old.Strings != patched.Strings || !reflect.DeepEqual(old.Linkage, patched.Linkage):
		return errors.New("its linkage changed")
	}
	return nil
}
