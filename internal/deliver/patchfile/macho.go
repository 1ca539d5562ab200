package patchfile

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/bundle/bundle/machopatch"
)

func editMachO(r io.ReaderAt, size int64, edits Edits) (Result, edited, error) {
	var result Result
	if edits.Interpreter != nil || edits.ForceRPath {
		return result, edited{}, errors.New("it is a Mach-O file, and --set-interpreter and --force-rpath are for ELF")
	}
	file, err := machopatch.NewFile(r, size)
	if err != nil {
		return result, edited{}, err
	}
	want := file.Linkage()
	for i := range want {
		slice := &want[i]
		if edits.touchSearchPath() {
			if slice.RPaths, err = edits.searchPath(slice.RPaths); err != nil {
				return result, edited{}, err
			}
			slice.RPaths = withoutRepeats(slice.RPaths)
		}
		if edits.Soname != nil {
			slice.InstallName = *edits.Soname
		}
		result.Warnings = withoutRepeats(append(result.Warnings, edits.rename(slice.Dylibs)...))
		result.Soname, result.Needed = slice.InstallName, withoutRepeats(append(result.Needed, slice.Dylibs...))
		result.RPath = strings.Join(slice.RPaths, ":")
	}
	patch, err := file.Patch(want)
	if err != nil {
		return result, edited{}, err
	}
	for _, signing := range patch.Signings() {
		if signing.LostIdentity {
			result.Warnings = append(result.Warnings, signing.Arch+" was signed with a certificate, and is now signed ad hoc")
		}
		if signing.WasInvalid {
			result.Warnings = append(result.Warnings, signing.Arch+" did not match its old signature")
		}
	}
	result.Changed = !patch.Empty()
	return result, edited{patch.Size(), func(r io.ReaderAt) io.ReaderAt { return patch.Apply(r) }}, nil
}

func withoutRepeats(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(append([]string{}, items...), func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
