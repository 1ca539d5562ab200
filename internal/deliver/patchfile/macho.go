package patchfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/machopatch"
)

func editMachO(r io.ReaderAt, size int64, edits Edits, result *Result) (*edited, error) {
	if edits.Interpreter != nil || edits.ForceRPath {
		return nil, errors.New("it is a Mach-O file, and --set-interpreter and --force-rpath are for ELF")
	}
	file, err := machopatch.NewFile(r, size)
	if err != nil {
		return nil, err
	}
	want := file.Linkage()
	for i := range want {
		slice := &want[i]
		if edits.touchSearchPath() {
			if slice.RPaths, err = edits.searchPath(slice.RPaths); err != nil {
				return nil, err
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
		return nil, err
	}
	result.warnOfSignings(patch)
	return viewOf(patch), nil
}

func relistMachO(r io.ReaderAt, size int64, edits Edits, result *Result) (*edited, error) {
	file, err := machopatch.NewFile(r, size)
	if err != nil {
		return nil, err
	}
	patch, err := file.PatchDylibs(edits.AddNeeded, edits.RemoveNeeded)
	if err != nil {
		return nil, err
	}
	result.warnOfSignings(patch)
	result.Warnings = append(result.Warnings, edits.unremovable(result.Needed)...)
	result.Needed = slices.DeleteFunc(result.Needed, func(name string) bool { return slices.Contains(edits.RemoveNeeded, name) })
	result.Needed = withoutRepeats(append(result.Needed, edits.AddNeeded...))
	return viewOf(patch), nil
}

// thinMachO keeps one slice. That is a whole file, with a signature of its own.
func thinMachO(r io.ReaderAt, size int64, edits Edits, _ *Result) (*edited, error) {
	if edits.Thin == nil {
		return nil, nil
	}
	file, err := machofile.Read(r, size)
	if err != nil {
		return nil, err
	}
	var has []string
	for _, slice := range file.Slices {
		switch {
		case string(slice.Arch) != *edits.Thin:
			has = append(has, string(slice.Arch))
		case file.Magic == 0:
			return nil, nil
		default:
			return &edited{int64(slice.Size), func(r io.ReaderAt) io.ReaderAt { return slice.Reader(r) }}, nil
		}
	}
	return nil, fmt.Errorf("it has no slice for %q, only for %s", *edits.Thin, strings.Join(has, " and "))
}

func (result *Result) warnOfSignings(patch *machopatch.Patch) {
	for _, signing := range patch.Signings() {
		if signing.LostIdentity {
			result.Warnings = append(result.Warnings, signing.Arch+" was signed with a certificate, and is now signed ad hoc")
		}
		if signing.WasInvalid {
			result.Warnings = append(result.Warnings, signing.Arch+" did not match its old signature")
		}
	}
}

func withoutRepeats(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(append([]string{}, items...), func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
