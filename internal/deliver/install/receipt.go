package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

const (
	schema        = 1
	maxStoredSize = 256 << 20
	// No bundle's name holds an @, so no record can be mistaken for a receipt.
	receiptSuffix = "@receipt.json"
)

// Receipt says what one install has done to a prefix. A record cannot: it does
// not know which directories were there before, or who put it there.
type Receipt struct {
	Schema int `json:"schema"`
	// Bundle is not called name, as that would make the file a record.
	Bundle  string `json:"bundle"`
	Version string `json:"version"`
	Prefix  string `json:"prefix"`
	// Created counts the directories that were created to have a prefix, from
	// the prefix itself upwards.
	Created int `json:"created,omitempty"`
	// Dirs lists the bundle's directories that it or another bundle created.
	Dirs []string `json:"dirs"`
	// Files lists where files went, behind the prefix's own links.
	Files []manifest.File `json:"files"`
	// Versions lists those that a versioned install keeps, the oldest first, and
	// Current is the ID of the one in use.
	Versions   []KeptVersion `json:"versions,omitempty"`
	Current    string        `json:"current,omitempty"`
	Modulefile Modulefile    `json:"modulefile,omitzero"`
}

// IsVersioned reports whether the bundle was installed with Options.Versioned.
func (r *Receipt) IsVersioned() bool { return r.Current != "" }

func (r *Receipt) indexOf(id string) int {
	return slices.IndexFunc(r.Versions, func(v KeptVersion) bool { return v.ID == id })
}

// treeDir is the directory of the prefix that really holds the version in use.
func (r *Receipt) treeDir() string {
	if r.IsVersioned() {
		return versionDir(r.Bundle, r.Current)
	}
	return "."
}

func (r *Receipt) filesIn(dir string) (files []manifest.File) {
	for _, file := range r.Files {
		if vfs.Contains(dir, file.Path) {
			files = append(files, file)
		}
	}
	return files
}

// UsualFiles leaves out the versions' own directories.
func (r *Receipt) UsualFiles() []manifest.File {
	return slices.DeleteFunc(slices.Clone(r.Files), func(file manifest.File) bool { return vfs.Contains(versionsDir, file.Path) })
}

// VersionDir returns a version's directory, from the prefix, and the files in it.
func (r *Receipt) VersionDir(v KeptVersion) (string, []manifest.File) {
	dir := versionDir(r.Bundle, v.ID)
	return dir, r.filesIn(dir)
}

func (r *Receipt) checkVersions() error {
	for _, v := range r.Versions {
		if v.ID == "" || v.ID == switchName || unsafeInID().MatchString(v.ID) {
			return fmt.Errorf("it is damaged: %q cannot be a version's directory", v.ID)
		}
	}
	if (r.IsVersioned() || len(r.Versions) > 0) && r.indexOf(r.Current) < 0 {
		return fmt.Errorf("it is damaged: the current version %q is not among those kept", r.Current)
	}
	return nil
}

func receiptPath(bundle string) string { return path.Join(manifest.RecordDir, bundle+receiptSuffix) }

func isReceipt(name string) bool { return strings.HasSuffix(name, receiptSuffix) }

// decode reads a receipt or a journal.
func decode[T any](root *vfs.Root, name string) (*T, error) {
	data, err := root.ReadFile(name, maxStoredSize)
	if err != nil {
		return nil, err
	}
	var head struct{ Schema int }
	if json.Unmarshal(data, &head) == nil && head.Schema > schema {
		return nil, fmt.Errorf("its schema is %d, and this release reads up to %d; upgrade bundle", head.Schema, schema)
	}
	stored := new(T)
	if err := json.Unmarshal(data, stored); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if head.Schema < 1 {
		return nil, errors.New("it is damaged: it has no schema")
	}
	return stored, nil
}

func checkInside(names ...string) error {
	for _, name := range names {
		if !fs.ValidPath(name) || name == "." {
			return fmt.Errorf("it names %q, which is not inside the prefix", name)
		}
	}
	return nil
}

func readReceipt(root *vfs.Root, name string) (*Receipt, error) {
	r, err := decode[Receipt](root, name)
	if err != nil {
		return nil, err
	}
	if r.Bundle+receiptSuffix != path.Base(name) {
		return nil, fmt.Errorf("it is the receipt of %q", r.Bundle)
	}
	for _, file := range r.Files {
		if err := checkInside(file.Path); err != nil {
			return nil, err
		}
	}
	if err := r.checkVersions(); err != nil {
		return nil, err
	}
	if name := r.Modulefile.Path; name != "" && !path.IsAbs(name) {
		if err := checkInside(name); err != nil {
			return nil, err
		}
	}
	return r, checkInside(r.Dirs...)
}

// levelsCreated trusts a prefix that has moved to be ours, but not what is above it.
func (r *Receipt) levelsCreated(prefix string) int {
	if r.Prefix != prefix {
		return min(r.Created, 1)
	}
	return r.Created
}
