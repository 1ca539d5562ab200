package patchfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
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
	if edits.SetRPath != nil || edits.AddRPath != nil || edits.RemoveRPath {
		entries = edits.searchPath(entries)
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

func (e *Edits) searchPath(entries []string) []string {
	// An empty string is no path; with more after it, it would be the working directory.
	if e.RemoveRPath || e.SetRPath != nil || slices.Equal(entries, []string{""}) {
		entries = nil
	}
	if e.SetRPath != nil && *e.SetRPath != "" {
		entries = strings.Split(*e.SetRPath, ":")
	}
	for _, added := range e.AddRPath {
		if added != "" {
			entries = append(entries, strings.Split(added, ":")...)
		}
	}
	return entries
}

// rename applies the replacements to needed, and warns of those that match nothing.
func (e *Edits) rename(needed []string) (warnings []string) {
	old := slices.Clone(needed)
	for _, pair := range e.ReplaceNeeded {
		if !slices.Contains(old, pair[0]) {
			warnings = append(warnings, fmt.Sprintf("it does not need %s, so that was not replaced", pair[0]))
		}
		for i := range old {
			if old[i] == pair[0] {
				needed[i] = pair[1]
			}
		}
	}
	return warnings
}
