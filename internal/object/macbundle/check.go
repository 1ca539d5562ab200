package macbundle

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/machofile"
)

// State is how far a unit is signed.
type State int

// The states.
const (
	Unsigned State = iota
	// Unsealed means that its program has a signature which covers no other file, as a linker's does.
	Unsealed
	Sealed // it has a seal, or its signature says that it should
)

// Mismatch is a file that is not as the unit's signature says.
type Mismatch struct {
	Name string // from the unit's Dir
	// Reason completes a sentence about the file, such as "has changed".
	Reason string
	// Unproven is set if macOS may accept it by something that cannot be checked here.
	Unproven bool
}

// Check compares the unit's files with its signature. Of a nested unit it checks
// only that the signature is the one that was sealed.
func (u *Unit) Check() (State, []Mismatch) {
	own := u.code()
	bindsSeal := slices.ContainsFunc(own.signatures, (*machofile.Signature).HasSeal)
	switch hasSeal := u.root.Real(u.Seal()) != ""; {
	case !hasSeal && len(own.signatures) == 0:
		return Unsigned, nil
	case !hasSeal && !bindsSeal:
		return Unsealed, nil
	case u.unreadable != nil:
		return Sealed, u.mismatch(u.InfoPlist, "cannot be read: "+u.unreadable.Error())
	case own.damage != nil:
		return Sealed, u.mismatch(cmp.Or(u.Program, u.InfoPlist), "does not match its signature")
	case !bindsSeal:
		return Sealed, u.mismatch(u.Seal(), "is not covered by a signature of the main program")
	}
	info, _ := u.root.ReadFile(u.InfoPlist, plistSizeLimit) // it has been parsed
	data, err := u.root.ReadFile(u.Seal(), plistSizeLimit)
	if err != nil {
		return Sealed, u.mismatch(u.Seal(), "cannot be read: "+vfs.Cause(err).Error())
	}
	var found []Mismatch
	if slices.ContainsFunc(own.signatures, func(s *machofile.Signature) bool { return !s.CoversInfoPlist(info) }) {
		found = u.mismatch(u.InfoPlist, "has changed")
	}
	if slices.ContainsFunc(own.signatures, func(s *machofile.Signature) bool { return !s.CoversSeal(data) }) {
		return Sealed, append(found, u.mismatch(u.Seal(), "has changed")...)
	}
	inFiles, err := u.checkFiles(data)
	if err != nil {
		inFiles = u.mismatch(u.Seal(), "cannot be read: "+err.Error())
	}
	return Sealed, append(found, inFiles...)
}

func (u *Unit) mismatch(name, reason string) []Mismatch {
	return []Mismatch{{Name: vfs.Relative(u.Dir, name), Reason: reason}}
}

func (u *Unit) checkFiles(data []byte) (found []Mismatch, _ error) {
	var s seal
	if err := parsePlist(data, &s); err != nil {
		return nil, err
	}
	isLegacy := s.Rules == nil
	if isLegacy {
		s.Files, s.Rules = s.LegacyFiles, s.LegacyRules
	}
	members, err := u.members(s.Rules)
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		sealed, isListed := s.Files[m.name]
		delete(s.Files, m.name)
		mismatch := Mismatch{Name: vfs.Relative(u.Dir, m.path), Reason: "was added"}
		if isListed {
			mismatch.Reason, mismatch.Unproven = u.compare(m, sealed)
		} else if HoldsAttributes(m.name) {
			mismatch.Reason, mismatch.Unproven = "holds extended attributes, which only Apple's tools unpack as such", true
		}
		if mismatch.Reason != "" && (!isLegacy || m.kind.IsRegular()) {
			found = append(found, mismatch)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		if !s.Files[name].Optional {
			found = append(found, u.mismatch(path.Join(u.Base, name), "is missing")...)
		}
	}
	return found, nil
}

// HoldsAttributes reports whether a file is one in which a Mac's archivers store
// the extended attributes of another.
func HoldsAttributes(name string) bool { return strings.HasPrefix(path.Base(name), "._") }

// compare says how a member differs from its entry, or "".
func (u *Unit) compare(m member, sealed entry) (reason string, unproven bool) {
	isLink := m.kind&fs.ModeSymlink != 0
	switch {
	case isLink != (sealed.Link != ""):
		return "has changed its type", false
	case isLink:
		if link, _ := fs.ReadLink(u.root.FS(), vfs.Name(m.path)); link != sealed.Link {
			return "is no longer a link to " + sealed.Link, false
		}
		return "", false
	case sealed.Requirement != "":
		return compareCode(u.codeAt(m), m, sealed)
	case !m.kind.IsRegular():
		return "has changed its type", false
	}
	want, h := sealed.SHA256, sha256.New()
	if want == nil {
		want, h = sealed.SHA1, sha1.New()
	}
	if sum, err := u.hash(m.path, h); err != nil {
		return "cannot be read: " + vfs.Cause(err).Error(), false
	} else if !bytes.Equal(sum, want) {
		return "has changed", false
	}
	return "", false
}

func compareCode(c code, m member, sealed entry) (reason string, unproven bool) {
	isSealed := func(s *machofile.Signature) bool {
		return slices.ContainsFunc(s.CodeHashes(), func(sum []byte) bool {
			return bytes.Equal(sum, sealed.CodeHash) || strings.Contains(sealed.Requirement, requirementFor(sum))
		})
	}
	// The seal has the hash of one slice. The others of a certificate's signature meet its requirement.
	isOtherAdHoc := func(s *machofile.Signature) bool { return s.IsAdHoc() && !isSealed(s) }
	switch {
	case c.damage != nil:
		return "does not match its signature", false
	case !c.isMachO && m.kind.IsRegular():
		return "was signed in extended attributes, which are not read here and which archives lose", true
	case len(c.signatures) == 0:
		return "is no longer signed", false
	case slices.ContainsFunc(c.signatures, isOtherAdHoc):
		return "has changed", false
	case !slices.ContainsFunc(c.signatures, isSealed):
		return "was signed again with a certificate", strings.Contains(sealed.Requirement, "certificate")
	}
	return "", false
}
