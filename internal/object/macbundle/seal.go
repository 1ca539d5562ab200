package macbundle

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"howett.net/plist"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A seal is the contents of CodeResources. It lists the files twice: the keys
// without a 2 serve releases before 10.9.
type seal struct {
	LegacyFiles map[string]entry `plist:"files"`
	Files       map[string]entry `plist:"files2"`
	LegacyRules rules            `plist:"rules"`
	Rules       rules            `plist:"rules2"`
}

// An entry describes a file, a link or nested code.
type entry struct {
	SHA1        []byte `plist:"hash,omitempty"`
	SHA256      []byte `plist:"hash2,omitempty"`
	Link        string `plist:"symlink,omitempty"`
	CodeHash    []byte `plist:"cdhash,omitempty"`
	Requirement string `plist:"requirement,omitempty"`
	Optional    bool   `plist:"optional,omitempty"`
}

// entryFields is an entry without its methods.
type entryFields entry

// UnmarshalPlist also reads the short form, which is a bare SHA-1 hash.
func (e *entry) UnmarshalPlist(unmarshal func(any) error) error {
	if unmarshal(&e.SHA1) == nil {
		return nil
	}
	return unmarshal((*entryFields)(e))
}

// MarshalPlist writes the short form where it can.
func (e entry) MarshalPlist() (any, error) {
	if e.SHA1 != nil && e.SHA256 == nil && !e.Optional {
		return e.SHA1, nil
	}
	return entryFields(e), nil
}

// Nested returns the code that has to be signed before the unit can be sealed:
// files that may be Mach-O, and other units.
func (u *Unit) Nested() (files []string, units []*Unit) {
	members, _ := u.members(defaultRules()) // those compile
	for _, m := range members {
		if m.Nested && m.kind.IsRegular() {
			files = append(files, m.path)
		} else if m.kind.IsDir() {
			if nested := At(u.root, m.path); nested != nil {
				units = append(units, nested)
			}
		}
	}
	return files, units
}

// NewSeal returns the CodeResources for the unit as it is. What lies in a place for
// code and has no signature, such as a script, is sealed as data.
func (u *Unit) NewSeal() ([]byte, error) {
	s := seal{map[string]entry{}, map[string]entry{}, legacyRules(), defaultRules()}
	members, _ := u.members(s.Rules) // those compile
	for _, m := range members {
		// macOS takes any directory with a dot there for a unit, unless a rule says otherwise.
		if m.kind.IsDir() && len(u.codeAt(m).signatures) == 0 {
			s.Rules["^"+regexp.QuoteMeta(m.name)+"($|/)"] = rule{Weight: dataWeight}
		}
	}
	members, err := u.members(s.Rules)
	if err != nil {
		return nil, err
	}
	for _, m := range members {
		if s.Files[m.name], err = u.describe(m); err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, vfs.Cause(err))
		}
	}
	members, _ = u.members(s.LegacyRules)
	for _, m := range members {
		if !m.kind.IsRegular() {
			continue
		}
		sum, err := u.hash(m.path, sha1.New())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, vfs.Cause(err))
		}
		s.LegacyFiles[m.name] = entry{SHA1: sum, Optional: m.Optional}
	}
	return plist.MarshalIndent(s, plist.XMLFormat, "\t")
}

func (u *Unit) describe(m member) (e entry, err error) {
	e.Optional = m.Optional
	if m.kind&fs.ModeSymlink != 0 {
		e.Link, err = fs.ReadLink(u.root.FS(), vfs.Name(m.path))
		return e, err
	}
	var choices []string
	if m.Nested {
		for _, signature := range u.codeAt(m).signatures {
			for _, sum := range signature.CodeHashes() {
				e.CodeHash, choices = sum, append(choices, requirementFor(sum))
			}
		}
	}
	e.Requirement = strings.Join(choices, " or ")
	if e.Requirement == "" {
		e.SHA256, err = u.hash(m.path, sha256.New())
	}
	return e, err
}

// requirementFor is met only by the code with a hash.
func requirementFor(codeHash []byte) string { return fmt.Sprintf(`cdhash H"%x"`, codeHash) }

func (u *Unit) hash(name string, h hash.Hash) (_ []byte, err error) {
	found, err := u.root.Resolve(name)
	if err != nil {
		return nil, err
	}
	file, err := u.root.Open(found)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	_, err = io.Copy(h, io.NewSectionReader(file, 0, found.Info.Size()))
	return h.Sum(nil), err
}
