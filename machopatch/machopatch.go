// Package machopatch reads and changes how a Mach-O file is linked: its rpaths,
// the paths of its dylibs, and its install name. It signs what it changes.
//
// It handles thin and fat programs, dylibs and bundles. A [Patch] holds the new
// load commands and signatures and nothing else, which is about 1% of the file.
package machopatch

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/object/splice"
)

var (
	// ErrNotMachO is returned by [NewFile] for a file of another format.
	ErrNotMachO = machofile.ErrNotMachO

	// ErrTrailingData is returned by [File.Patch] when a signature has to grow,
	// but is followed by data that the headers do not describe.
	ErrTrailingData = errors.New("data is appended to the Mach-O image, and signing would displace it")
)

// PaddingError is returned by [File.Patch] when the load commands do not fit
// before a slice's code, even without those that nothing depends on.
type PaddingError struct {
	Missing int // bytes
}

func (e *PaddingError) Error() string {
	return fmt.Sprintf("the load commands need %d more bytes than the header has; "+
		"use shorter paths, or link with -Wl,-headerpad_max_install_names or -Wl,-headerpad,0x1000", e.Missing)
}

const longestPath = 1023 // PATH_MAX, less the NUL

// Linkage is the part of one slice that can be changed.
type Linkage struct {
	// Arch names the slice as Apple's tools do, such as "arm64" or "x86_64". It
	// cannot be changed.
	Arch string
	// InstallName is empty unless the slice is a dylib.
	InstallName string
	// Dylibs lists the libraries that the slice links to, weak and re-exported
	// ones too. Symbols refer to them by position, so here they can only be
	// renamed; [File.PatchDylibs] adds and removes them.
	Dylibs []string
	// RPaths lists the LC_RPATH entries in the order of the search.
	RPaths []string
}

func linkageOf(s *machofile.Slice) Linkage {
	l := Linkage{Arch: string(s.Arch), InstallName: s.ID.Path, RPaths: slices.Clone(s.RPaths)}
	for _, dylib := range s.Dylibs {
		l.Dylibs = append(l.Dylibs, dylib.Path)
	}
	return l
}

func (l Linkage) equal(other Linkage) bool {
	return l.Arch == other.Arch && l.InstallName == other.InstallName &&
		slices.Equal(l.Dylibs, other.Dylibs) && slices.Equal(l.RPaths, other.RPaths)
}

// File is a parsed Mach-O file.
type File struct {
	source io.ReaderAt
	parsed *machofile.File
}

// NewFile parses the size bytes of r, which must stay readable and unchanged
// while the File is in use.
func NewFile(r io.ReaderAt, size int64) (*File, error) {
	parsed, err := machofile.Read(r, size)
	if err != nil {
		return nil, err
	}
	return &File{r, parsed}, nil
}

// Linkage returns a copy of each slice's present linkage. A thin file has one.
func (f *File) Linkage() []Linkage {
	var all []Linkage
	for _, s := range f.parsed.Slices {
		all = append(all, linkageOf(s))
	}
	return all
}

// Patch computes the edits that give each slice the linkage at its position in
// want. A slice that has that linkage already keeps its bytes.
//
// A changed slice keeps only the first of equal rpaths, since macOS refuses
// repeats. It is signed ad hoc if it was signed or is for arm64, with the
// identifier, entitlements and flags that it had; see [Patch.Signings].
func (f *File) Patch(want []Linkage) (*Patch, error) {
	if len(want) != len(f.parsed.Slices) {
		return nil, fmt.Errorf("%d linkages were given for %d slices", len(want), len(f.parsed.Slices))
	}
	return f.change(want, func(c *change) (*Signing, error) { return c.apply(f.source, want[c.entry]) })
}

// change edits each slice, and checks that the result has the linkage want.
func (f *File) change(want []Linkage, edit func(*change) (*Signing, error)) (*Patch, error) {
	patch, changes := &Patch{}, make([]change, len(want))
	for i, s := range f.parsed.Slices {
		changes[i] = change{Slice: s, size: s.Size, entry: uint64(i)}
		signing, err := edit(&changes[i])
		if err != nil && f.parsed.Magic != 0 {
			err = fmt.Errorf("%s slice: %w", s.Arch, err)
		}
		if err != nil {
			return nil, err
		}
		if signing != nil {
			patch.signings = append(patch.signings, *signing)
		}
	}
	var err error
	if patch.edits, err = layOut(f.parsed, changes); err != nil {
		return nil, err
	}
	if err := f.checkResult(patch, want); err != nil {
		return nil, fmt.Errorf("patching would damage the file: %w", err)
	}
	return patch, nil
}

// settle returns the linkage that a slice has after a request for want.
func settle(s *machofile.Slice, want Linkage) Linkage {
	if !want.equal(linkageOf(s)) {
		seen := map[string]bool{}
		want.RPaths = slices.DeleteFunc(slices.Clone(want.RPaths), func(path string) bool {
			repeated := seen[path]
			seen[path] = true
			return repeated
		})
	}
	return want
}

func (f *File) checkResult(patch *Patch, want []Linkage) error {
	result, err := NewFile(patch.Apply(f.source), patch.Size())
	if err != nil {
		return err
	}
	for i, got := range result.Linkage() {
		if !got.equal(settle(f.parsed.Slices[i], want[i])) {
			return fmt.Errorf("the %s slice does not read back as asked", got.Arch)
		}
	}
	return nil
}

func checkRequest(s *machofile.Slice, want Linkage) error {
	old := linkageOf(s)
	switch {
	case want.Arch != old.Arch:
		return fmt.Errorf("the linkage is for %q, not %s", want.Arch, old.Arch)
	case !s.Kind.IsDynamic():
		return errors.New("it is not a dynamically linked program, dylib or bundle")
	case len(want.Dylibs) != len(old.Dylibs):
		return errors.New("dylibs can be renamed, but not added or removed")
	case old.InstallName == "" && want.InstallName != "":
		return errors.New("only a dylib has an install name")
	case old.InstallName != "" && want.InstallName == "":
		return errors.New("the install name cannot be removed")
	case len(s.Commands)+len(want.RPaths)-len(old.RPaths) >= machofile.CommandLimit:
		return fmt.Errorf("it would reach the limit of %d load commands", machofile.CommandLimit)
	}
	paths := slices.Concat(want.Dylibs, want.RPaths)
	if want.InstallName != "" {
		paths = append(paths, want.InstallName)
	}
	if err := checkPaths(paths); err != nil {
		return err
	}
	position := map[string]int{}
	for i, path := range want.Dylibs {
		if first, repeated := position[path]; repeated && old.Dylibs[first] != old.Dylibs[i] {
			return fmt.Errorf("%s and %s would both become %s, and macOS refuses a dylib that is named twice", old.Dylibs[first], old.Dylibs[i], path)
		}
		position[path] = i
	}
	return nil
}

func checkPaths(paths []string) error {
	for _, path := range paths {
		switch {
		case path == "":
			return errors.New("a path is empty")
		case strings.Contains(path, "\x00"):
			return errors.New("a path holds a NUL byte")
		case len(path) > longestPath:
			return fmt.Errorf("a path has %d bytes, and macOS accepts %d", len(path), longestPath)
		}
	}
	return nil
}

// Patch is a set of edits to one file. It holds no reference to that file.
type Patch struct {
	edits    *splice.Edits
	signings []Signing
}

// Signing describes an ad hoc signature that a patch gives to a slice.
type Signing struct {
	Arch       string
	Identifier string
	// LostIdentity is set if the slice was signed with a certificate. That
	// signature, its team and any notarisation are gone.
	LostIdentity bool
	// WasInvalid is set if the old signature did not match the slice. The new
	// one does, and so hides whatever changed.
	WasInvalid bool
}

// Empty reports whether the patch leaves the file as it is.
func (p *Patch) Empty() bool { return p.edits.Empty() }

// Size is the size of the patched file.
func (p *Patch) Size() int64 { return p.edits.Size() }

// Signings lists the slices that the patch signs.
func (p *Patch) Signings() []Signing { return slices.Clone(p.signings) }

// Apply returns the patched file as a view of original, which must hold the
// bytes that the patch was computed from. Store it as a new file: macOS
// remembers signatures by inode.
func (p *Patch) Apply(original io.ReaderAt) *io.SectionReader { return p.edits.Apply(original) }
