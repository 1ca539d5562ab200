package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"unicode/utf8"
)

// RecordDir is the directory of a tree that holds records, as NAME.json.
const RecordDir = "share/bundle"

// ErrNotRecord is returned by [ParseRecord] for data of another kind.
var ErrNotRecord = errors.New("not a bundle record")

// Record describes a bundle from inside it. It holds no path of the build.
type Record struct {
	Schema  int    `json:"schema"`
	Name    string `json:"name"`
	Version string `json:"version"`
	OS      string `json:"os"`
	Arch    string `json:"arch"`
	// PartOf names the main package, if this is a part that was split off one.
	PartOf string `json:"part_of,omitempty"`
	// Prefix is set if the tree works only there.
	Prefix string `json:"prefix,omitempty"`

	Files []File `json:"files"`
	// Dirs lists the directories whose mode is not 0755, or that have an owner.
	Dirs           []File          `json:"dirs,omitempty"`
	Libraries      []Library       `json:"libraries"`
	Plugins        []Plugin        `json:"plugins,omitempty"`
	Recipes        []AppliedRecipe `json:"recipes,omitempty"`
	Packages       []Package       `json:"packages,omitempty"`
	Launches       []Launch        `json:"launches,omitempty"`
	ExternalPath   []string        `json:"external_path,omitempty"`
	AllowUndefined []string        `json:"allow_undefined,omitempty"`
	Accept         []Acceptance    `json:"accept,omitempty"`
	// Hardware is absent if any will do.
	Hardware *Hardware `json:"hardware,omitempty"`
}

// File is a regular file or a link of a bundle. The record does not list itself.
type File struct {
	Path   string `json:"path"`
	Role   Role   `json:"role,omitempty"`
	Link   string `json:"link,omitempty"`
	Size   int64  `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	Mode   Mode   `json:"mode,omitempty"`
	Attributes
	// Config marks a file that the user may edit.
	Config bool `json:"config,omitempty"`
	// Unresolved lists the lazily bound symbols that a vendored file lacked at
	// its origin too.
	Unresolved []string `json:"unresolved,omitempty"`
}

// Attributes are what some formats cannot hold of a file.
type Attributes struct {
	// Owner and Group are names, or else numbers. A setuid or setgid file has both.
	Owner string `json:"owner,omitempty"`
	Group string `json:"group,omitempty"`
	// Capabilities are as setcap takes them.
	Capabilities string `json:"capabilities,omitempty"`
	// Time is set, in seconds since 1970, for a Python source whose bytecode states it.
	Time int64 `json:"time,omitempty"`
}

// Class says who supplies a library.
type Class string

// The classes.
const (
	Own      Class = "own"      // built with the programs, and shipped
	Vendored Class = "vendored" // someone else's, and shipped
	Declared Class = "declared" // the target has to supply it
	Platform Class = "platform" // part of every target
)

// IsShipped reports whether libraries of the class are in the bundle.
func (c Class) IsShipped() bool { return c == Own || c == Vendored }

// Library is the decision about one soname.
type Library struct {
	Soname string `json:"soname"`
	Class  Class  `json:"class"`
	Reason string `json:"reason"`
	// Path is where a shipped library lies in the tree.
	Path string `json:"path,omitempty"`
	// Version is that of the copy which the build used, if it is known.
	Version string  `json:"version,omitempty"`
	Origin  *Origin `json:"origin,omitempty"`
	// Fallback marks a shipped library that is used only where the host's does not serve.
	Fallback bool `json:"fallback,omitempty"`

	// InMainPackage is set in the record of a part, for a library that it gets from there.
	InMainPackage bool `json:"in_main_package,omitempty"`

	// The rest describes what is needed of a library that is not shipped.
	Constraint     Constraint `json:"constraint,omitzero"`
	Optional       bool       `json:"optional,omitempty"`
	SymbolVersions []string   `json:"symbol_versions,omitempty"`
	Symbols        []string   `json:"symbols,omitempty"` // of declared libraries only
}

// Origin says where a vendored file came from.
type Origin struct {
	Manager string `json:"manager,omitempty"` // dpkg, rpm or conda
	Package string `json:"package,omitempty"`
	Version string `json:"version,omitempty"`
	License string `json:"license,omitempty"`
	// LicenseFiles are paths in the tree.
	LicenseFiles []string `json:"license_files,omitempty"`
	// SHA256 is that of the file before it was relocated.
	SHA256 string `json:"sha256"`
	// Changes lists what was done to the file besides relocating it.
	Changes []string `json:"changes,omitempty"`
}

// Plugin is a library that is loaded by dlopen.
type Plugin struct {
	Path string `json:"path"`
	// Host is the program or library in whose scope it is loaded.
	Host string `json:"host,omitempty"`
	// Group names a set of plugins that can use each other's symbols.
	Group string `json:"group,omitempty"`
}

// Path returns where the record lies in its tree.
func (r *Record) Path() string { return path.Join(RecordDir, r.Name+".json") }

// Marshal returns the record as it is stored.
func (r *Record) Marshal() ([]byte, error) {
	for _, file := range r.Files {
		for _, name := range []string{file.Path, file.Link} {
			if !utf8.ValidString(name) {
				return nil, fmt.Errorf("the file name %q is not UTF-8, so the record cannot hold it; rename or exclude the file", name)
			}
		}
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false) // keeps constraints readable
	err := encoder.Encode(r)
	return data.Bytes(), err
}

// ParseRecord reads a record. It refuses one whose paths lead out of the tree.
func ParseRecord(data []byte) (*Record, error) {
	r := new(Record)
	err := json.Unmarshal(data, r)
	if err := checkVersion(r.Schema); err != nil {
		return nil, err
	}
	if _, malformed := errors.AsType[*json.SyntaxError](err); !malformed && (r.Schema == 0 || r.Name == "") {
		// To pass over a damaged record would be to drop its constraints.
		if r.Files == nil || r.Libraries == nil {
			return nil, ErrNotRecord
		}
		err = cmp.Or(err, errors.New("it lacks its schema or name"))
	}
	if err != nil {
		return nil, fmt.Errorf("the record is damaged: %w", err)
	}
	if err := (&Manifest{Name: r.Name, Prefix: r.Prefix, Accept: r.Accept}).Validate(); err != nil {
		return nil, err
	}
	for _, library := range r.Libraries {
		if err := checkChoice("class", library.Class, classes); err != nil {
			return nil, fmt.Errorf("the record's entry for %q: %w", library.Soname, err)
		}
	}
	if slices.ContainsFunc(r.Packages, func(p Package) bool { return len(p.Files) == 0 }) {
		return nil, errors.New("the record is damaged: a package has no files")
	}
	for _, name := range r.paths() {
		if !fs.ValidPath(name) || name == "." {
			return nil, fmt.Errorf("the record names %q, which is not inside the tree", name)
		}
	}
	return r, nil
}

// paths returns every path of the tree that the record names.
func (r *Record) paths() (paths []string) {
	for _, file := range slices.Concat(r.Files, r.Dirs) {
		paths = append(paths, file.Path)
	}
	for _, plugin := range r.Plugins {
		paths = append(paths, plugin.Path)
		if plugin.Host != "" {
			paths = append(paths, plugin.Host)
		}
	}
	for _, pkg := range r.Packages {
		paths = append(append(paths, pkg.Files...), pkg.LicenseFiles...)
	}
	for _, library := range r.Libraries {
		if library.Path != "" {
			paths = append(paths, library.Path)
		}
		if library.Origin != nil {
			paths = append(paths, library.Origin.LicenseFiles...)
		}
	}
	return paths
}

// Library returns the decision about a soname, or nil.
func (r *Record) Library(soname string) *Library {
	for i := range r.Libraries {
		if r.Libraries[i].Soname == soname {
			return &r.Libraries[i]
		}
	}
	return nil
}
