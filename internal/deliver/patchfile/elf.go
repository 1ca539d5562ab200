package patchfile

import (
	"errors"
	"io"
	"strings"

	"github.com/bundle/bundle/elfpatch"
)

func editELF(r io.ReaderAt, size int64, edits Edits, result *Result) (*edited, error) {
	if edits.Thin != nil {
		return nil, errors.New("it is an ELF file, and --thin is for Mach-O")
	}
	file, err := elfpatch.NewFile(r, size)
	if err != nil {
		return nil, err
	}
	want := file.Linkage()
	entries := want.RunPath
	if entries == nil {
		entries = want.RPath
	}
	// As with patchelf, setting a path also chooses its tag.
	if edits.touchSearchPath() {
		if entries, err = edits.searchPath(entries); err != nil {
			return nil, err
		}
		want.RunPath, want.RPath = entries, nil
		if edits.ForceRPath {
			want.RunPath, want.RPath = nil, entries
		}
	} else if edits.ForceRPath {
		want.RunPath, want.RPath = nil, entries
	}
	result.Warnings = edits.rename(want.Needed)
	if edits.Soname != nil {
		want.Soname = *edits.Soname
	}
	if edits.Interpreter != nil {
		want.Interpreter = *edits.Interpreter
	}
	if edits.Soname != nil && want.Interpreter != "" && file.Linkage().Soname == "" {
		return nil, errors.New("it is a program, and only a library has a soname")
	}
	patch, err := file.Patch(want)
	if err != nil {
		return nil, err
	}
	result.Interpreter, result.Soname = want.Interpreter, want.Soname
	result.Needed, result.RPath = append([]string{}, want.Needed...), strings.Join(entries, ":")
	return viewOf(patch), nil
}

func relistELF(r io.ReaderAt, size int64, edits Edits, result *Result) (*edited, error) {
	file, err := elfpatch.NewFile(r, size)
	if err != nil {
		return nil, err
	}
	patch, err := file.PatchNeeded(edits.AddNeeded, edits.RemoveNeeded)
	if err != nil {
		return nil, err
	}
	result.Warnings = append(result.Warnings, edits.unremovable(result.Needed)...)
	if file, err = elfpatch.NewFile(patch.Apply(r), patch.Size()); err != nil {
		return nil, err
	}
	result.Needed = append([]string{}, file.Linkage().Needed...)
	return viewOf(patch), nil
}
