package machopatch

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	cs "github.com/blacktop/go-macho/pkg/codesign/types"

	"github.com/bundle/bundle/internal/object/machofile"
)

// SignOptions adjusts [File.Sign].
type SignOptions struct {
	// Like, if set, is the file that this one was made from, as by stripping. Its
	// signatures give the identifier, entitlements and flags.
	Like *File
	// Always also signs the slices that were not signed, and run without.
	Always bool
	// InfoPlist and CodeResources, if set, are the contents of those files of the
	// app or framework whose main program this is. Identifier is the app's, and
	// replaces the one that a linker has made up.
	InfoPlist, CodeResources []byte
	Identifier               string
}

// Sign computes the edits that sign each slice ad hoc as it now is. Like
// [File.Patch], it keeps the identifier, entitlements and flags.
func (f *File) Sign(options SignOptions) (*Patch, error) {
	like := cmp.Or(options.Like, f)
	return f.change(f.Linkage(), func(c *change) (*Signing, error) {
		model := like.parsed.Slice(c.Arch)
		if model == nil {
			return nil, errors.New("the file that it was made from has no such slice")
		}
		if !options.Always && model.SignatureRange.Size == 0 && !c.Arch.NeedsSignature() {
			return nil, nil
		}
		old, signing, err := lastSignature(like.source, model, linkageOf(c.Slice))
		if err != nil {
			return nil, err
		}
		options.bind(old)
		signing.Identifier = old.Identifier
		return signing, c.sign(f.source, &table{c.Slice, slices.Clone(c.Commands)}, old)
	})
}

// bind ties a signature to the files of its app or framework.
func (o *SignOptions) bind(s *machofile.Signature) {
	if o.CodeResources == nil {
		return
	}
	if s.Flags&cs.LINKER_SIGNED != 0 {
		s.Flags &^= cs.LINKER_SIGNED
		s.Identifier = cmp.Or(strings.ReplaceAll(o.Identifier, "\x00", ""), s.Identifier)
	}
	info, resources := sha256.Sum256(o.InfoPlist), sha256.Sum256(o.CodeResources)
	s.InfoPlistHash, s.ResourcesHash = info[:], resources[:]
}
