package patchfile

import (
	"errors"
	"io"
	"strings"

	"github.com/bundle/bundle/elfpatch"
)

func editELF(r io.ReaderAt, size int64, edits Edits) (Result, edited, error) {
	var result Result
	file, err := elfpatch.NewFile(r, size)
	if err != nil {
		return result, edited{}, err
	}
	want := file.Linkage()
	entries := want.RunPath
	if entries == nil {
		entries = want.RPath
	}
	// As with patchelf, setting a path also chooses its tag.
	if edits.touchSearchPath() {
		if entries, err = edits.searchPath(entries); err != nil {
			return result, edited{}, err
		}
		if want.RunPath, want.RPath = entries, nil; edits.ForceRPath {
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
		return result, edited{}, errors.New("it is a program, and only a library has a soname")
	}
	patch, err := file.Patch(want)
	if err != nil {
		return result, edited{}, err
	}
	result.Changed, result.Interpreter, result.Soname = !patch.Empty(), want.Interpreter, want.Soname
	result.Needed, result.RPath = append([]string{}, want.Needed...), strings.Join(entries, ":")
	return result, edited{patch.Size(), func(r io.ReaderAt) io.ReaderAt { return patch.Apply(r) }}, nil
}
