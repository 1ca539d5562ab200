package macbundle

import (
	"cmp"
	"errors"
	"path"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/machofile"
)

// directorySizeLimit is far above the size of a code directory for a script.
const directorySizeLimit = 1 << 20

// A code is the signatures of a file or a unit.
type code struct {
	// signatures has one for each slice, or none unless all slices are signed.
	signatures []*machofile.Signature
	isMachO    bool
	// damage says why the file does not match them.
	damage error
}

func (u *Unit) codeAt(m member) code {
	if !m.kind.IsDir() {
		return readCode(u.root, m.path)
	}
	if nested := At(u.root, m.path); nested != nil {
		return nested.code()
	}
	return code{}
}

// code returns the unit's own signatures. If its program is a script, or it has
// none, they lie in files beside the seal.
func (u *Unit) code() code {
	c := readCode(u.root, u.Program)
	if c.isMachO {
		return c
	}
	var directories [][]byte
	for _, name := range []string{"CodeDirectory", "CodeRequirements-1"} { // the second is Apple's name for the other hash function's
		if data, err := u.root.ReadFile(path.Join(u.Base, SignatureDir, name), directorySizeLimit); err == nil {
			directories = append(directories, data)
		}
	}
	if len(directories) == 0 {
		return c
	}
	signed, _ := u.root.ReadFile(cmp.Or(u.Program, u.InfoPlist), plistSizeLimit) // what is missing does not match
	signature, err := machofile.ReadDetached(directories, signed)
	c.damage = err
	if signature != nil {
		c.signatures = []*machofile.Signature{signature}
	}
	return c
}

func readCode(root *vfs.Root, name string) (c code) {
	found, err := root.Resolve(name)
	if name == "" || err != nil || !found.Info.Mode().IsRegular() {
		return c
	}
	file, err := root.Open(found)
	if err != nil {
		return code{damage: err}
	}
	defer file.Close()
	parsed, err := machofile.Read(file, found.Info.Size())
	if errors.Is(err, machofile.ErrNotMachO) {
		return c
	} else if err != nil {
		return code{isMachO: true, damage: err}
	}
	c.isMachO = true
	for _, slice := range parsed.Slices {
		signature, err := slice.ReadSignature(file)
		c.damage = cmp.Or(c.damage, err)
		if signature == nil {
			c.signatures = nil
			break
		}
		c.signatures = append(c.signatures, signature)
	}
	return c
}
