package machofile

import (
	"bytes"
	"hash"
	"slices"

	cs "github.com/blacktop/go-macho/pkg/codesign/types"
)

// What ties a signature to other files: those of the app or framework that it
// signs, and the seal of the one that holds it.

// codeHashSize is the length to which the hash of a code directory is cut.
const codeHashSize = 20

// A binding is what one code directory has to do with other files.
type binding struct {
	newHash                   func() hash.Hash
	codeHash, infoPlist, seal []byte
}

func (d *directory) binding() binding {
	return binding{d.newHash, d.codeHash, bytes.Clone(d.slot(cs.CSSLOT_INFOSLOT)), bytes.Clone(d.slot(cs.CSSLOT_RESOURCEDIR))}
}

func sum(newHash func() hash.Hash, data []byte) []byte {
	h := newHash()
	h.Write(data)
	return h.Sum(nil)
}

func (b binding) matches(want, data []byte) bool {
	return want != nil && bytes.HasPrefix(sum(b.newHash, data), want)
}

// CodeHashes returns the hash of each code directory, by which macOS knows the code.
func (s *Signature) CodeHashes() (hashes [][]byte) {
	for _, b := range s.bindings {
		hashes = append(hashes, b.codeHash)
	}
	return hashes
}

// HasSeal reports whether the signature covers a CodeResources file.
func (s *Signature) HasSeal() bool {
	return slices.ContainsFunc(s.bindings, func(b binding) bool { return b.seal != nil })
}

// CoversSeal reports whether data is the CodeResources file that was signed.
func (s *Signature) CoversSeal(data []byte) bool {
	return !slices.ContainsFunc(s.bindings, func(b binding) bool { return !b.matches(b.seal, data) })
}

// CoversInfoPlist reports whether data is the Info.plist that was signed, if one was.
func (s *Signature) CoversInfoPlist(data []byte) bool {
	return !slices.ContainsFunc(s.bindings, func(b binding) bool { return b.infoPlist != nil && !b.matches(b.infoPlist, data) })
}

// ReadDetached parses the code directories of a file that cannot hold them, such as
// a script. As [Slice.ReadSignature] does, it returns a signature that does not
// match together with an error.
func ReadDetached(blobs [][]byte, signed []byte) (*Signature, error) {
	var directories []*directory
	for _, blob := range blobs {
		d, err := parseDirectory(blob)
		if err != nil {
			return nil, err
		}
		directories = append(directories, d)
	}
	if len(directories) == 0 {
		return nil, badSignature("it has no code directory")
	}
	signature := summarise(directories, nil)
	for _, d := range directories {
		if d.codeLimit != uint64(len(signed)) {
			return signature, badSignature("it covers %d bytes, but the file has %d", d.codeLimit, len(signed))
		}
		if err := d.checkPages(bytes.NewReader(signed)); err != nil {
			return signature, err
		}
	}
	return signature, nil
}
