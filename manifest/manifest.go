// Package manifest holds bundle's two stored formats: what the user asks for
// (bundle.yaml, a [Manifest]) and what was shipped (a [Record]).
package manifest

import (
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"slices"
)

// Schema is the version of both formats. Files of this or any earlier version
// can be read.
const Schema = 1

// Manifest says what to pack and how. Its zero value is valid, apart from
// needing inputs. Package metadata has nfpm's field names.
type Manifest struct {
	// Dir is where relative paths start. Empty means the working directory.
	Dir string `yaml:"-"`
	// Warnings holds what Load or Parse accepted, but what may be a slip.
	Warnings []string `yaml:"-"`

	Schema  int    `yaml:"schema"`
	Name    string `yaml:"name"`
	Version string `yaml:"version"`

	// Inputs are files, directories and globs. Exclude holds globs that match a
	// file's name, or its path below an input or below Dir.
	Inputs      List   `yaml:"inputs"`
	Exclude     List   `yaml:"exclude"`
	Layout      Layout `yaml:"layout"`
	PrivateLibs bool   `yaml:"private_libs"`
	// ForceRPath gives every ELF file an RPATH in place of a RUNPATH, so that
	// LD_LIBRARY_PATH cannot replace a shipped library.
	ForceRPath bool `yaml:"force_rpath"`
	// FromInstall takes what the build system's install step would install.
	FromInstall bool `yaml:"from_install"`
	// Strip and SplitDebug apply to own programs and libraries. SplitDebug implies Strip.
	Strip      bool `yaml:"strip"`
	SplitDebug bool `yaml:"split_debug"`
	// SignWith is a command that signs a Mach-O file, an app or a framework, whose
	// path it is given as its last argument. No shell runs it.
	SignWith string `yaml:"sign_with"`

	Vendor         List      `yaml:"vendor"`
	SelfContained  bool      `yaml:"self_contained"`
	External       Externals `yaml:"external"`
	ExternalPath   List      `yaml:"external_path"`
	LibraryPath    List      `yaml:"library_path"`
	Sysroot        string    `yaml:"sysroot"`
	Plugins        List      `yaml:"plugins"`
	PluginHost     string    `yaml:"plugin_host"`
	Recipes        []Recipe  `yaml:"recipes"`
	AllowUndefined List      `yaml:"allow_undefined"`
	Targets        List      `yaml:"targets"`
	// GPU, GPUDriver and CPU name the hardware that the tree has to run on.
	GPU       List         `yaml:"gpu"`
	GPUDriver string       `yaml:"gpu_driver"`
	CPU       string       `yaml:"cpu"`
	Strict    bool         `yaml:"strict"`
	Accept    []Acceptance `yaml:"accept"`

	// Portable ships glibc, for hosts that have an older one or none.
	Portable    bool        `yaml:"portable"`
	Environment Environment `yaml:"environment"`

	// Tests are commands that have to pass in a sandbox, each within TestTimeout.
	Tests       List    `yaml:"tests"`
	TestTimeout Timeout `yaml:"test_timeout"`

	Formats     Formats `yaml:"formats"`
	Output      string  `yaml:"output"`
	Prefix      string  `yaml:"prefix"`
	Compression string  `yaml:"compression"`
	SBOM        bool    `yaml:"sbom"`

	Release     string `yaml:"release"`
	Epoch       string `yaml:"epoch"`
	Maintainer  string `yaml:"maintainer"`
	Description string `yaml:"description"`
	License     string `yaml:"license"`
	Homepage    string `yaml:"homepage"`
	Section     string `yaml:"section"`
	Priority    string `yaml:"priority"`
	Packaging   `yaml:",inline"`
	Overrides   Overrides   `yaml:"overrides"`
	Deb         DebSettings `yaml:"deb"`
	RPM         RPMSettings `yaml:"rpm"`
	// Packages lists the parts that are split off the main package.
	Packages Parts `yaml:"packages"`
	Image    Image `yaml:"image"`
}

// List is a list of strings. In YAML a single one needs no brackets.
type List []string

// Layout says how a directory among the inputs is treated.
type Layout string

// The layouts. Without one, bundle judges each directory by what it holds.
const (
	Keep    Layout = "keep"    // an installed tree: every file stays where it is
	Collect Layout = "collect" // a build tree: programs and libraries are picked out
)

// Format is a kind of artifact.
type Format string

// The formats.
const (
	TarGz  Format = "tar.gz"
	TarZst Format = "tar.zst"
	Zip    Format = "zip"
	Deb    Format = "deb"
	RPM    Format = "rpm"
	Dir    Format = "dir"

	APK       Format = "apk"
	ArchLinux Format = "archlinux"
	OCI       Format = "oci"
)

// Formats is a list of formats. In YAML it may be one comma-separated string.
type Formats []Format

// IsPackage reports whether a package manager installs the format.
func (f Format) IsPackage() bool { return slices.Contains(packageFormats, f) }

// HasPrefix reports whether the format fixes where its files go, as a package or an image does.
func (f Format) HasPrefix() bool { return f.IsPackage() || f == OCI }

// Packaging is the part of a manifest that can differ between package formats.
// Relations may be written in the syntax of deb or rpm.
type Packaging struct {
	Depends    List      `yaml:"depends"`
	Recommends List      `yaml:"recommends"`
	Suggests   List      `yaml:"suggests"`
	Conflicts  List      `yaml:"conflicts"`
	Replaces   List      `yaml:"replaces"`
	Provides   List      `yaml:"provides"`
	Scripts    Scripts   `yaml:"scripts"`
	Contents   []Content `yaml:"contents"`
}

// Overrides replaces fields of [Packaging] for one format. Its contents are
// added, as one tree serves every format.
type Overrides struct {
	Deb       Packaging `yaml:"deb"`
	RPM       Packaging `yaml:"rpm"`
	APK       Packaging `yaml:"apk"`
	ArchLinux Packaging `yaml:"archlinux"`
}

// All yields the overrides of each package format.
func (o *Overrides) All() iter.Seq2[Format, Packaging] {
	return func(yield func(Format, Packaging) bool) {
		for i, packaging := range []Packaging{o.Deb, o.RPM, o.APK, o.ArchLinux} {
			if !yield(packageFormats[i], packaging) {
				return
			}
		}
	}
}

// Scripts names the files that the package manager runs.
type Scripts struct {
	PreInstall  string `yaml:"preinstall"`
	PostInstall string `yaml:"postinstall"`
	PreRemove   string `yaml:"preremove"`
	PostRemove  string `yaml:"postremove"`
}

// DebSettings are the fields that only a deb has.
type DebSettings struct {
	Breaks     List      `yaml:"breaks"`
	Predepends List      `yaml:"predepends"`
	Signature  Signature `yaml:"signature"`
}

// RPMSettings are the fields that only an rpm has.
type RPMSettings struct {
	Summary   string    `yaml:"summary"`
	Group     string    `yaml:"group"`
	Vendor    string    `yaml:"vendor"`
	Packager  string    `yaml:"packager"`
	Signature Signature `yaml:"signature"`
}

// Signature names the OpenPGP key that signs a package. Its passphrase comes
// from $BUNDLE_PASSPHRASE.
type Signature struct {
	KeyFile string `yaml:"key_file"`
	// KeyID picks one of the file's keys or subkeys, by its ID or fingerprint.
	KeyID string `yaml:"key_id"`
}

// Content is an extra file, directory or link. A relative Dst lies in the tree,
// and so in every format. An absolute one outside the prefix is in packages only.
type Content struct {
	// Src is a file, directory or glob; for a link, its target.
	Src      string      `yaml:"src"`
	Dst      string      `yaml:"dst"`
	Type     ContentType `yaml:"type"`
	Packager Format      `yaml:"packager"`
	FileInfo FileInfo    `yaml:"file_info"`
}

// ContentType is the kind of a [Content].
type ContentType string

// The content types. The empty one is TypeFile.
const (
	TypeFile            ContentType = "file"
	TypeTree            ContentType = "tree"
	TypeDir             ContentType = "dir"
	TypeSymlink         ContentType = "symlink"
	TypeConfig          ContentType = "config"
	TypeConfigNoReplace ContentType = "config|noreplace"
	TypeConfigMissingOK ContentType = "config|missingok"
)

// FileInfo overrides the mode and owner of a [Content].
type FileInfo struct {
	Mode  Mode   `yaml:"mode"`
	Owner string `yaml:"owner"`
	Group string `yaml:"group"`
}

// Mode is a file's permission and special bits. It is stored in octal, as chmod
// takes it.
type Mode fs.FileMode

// External declares libraries that the target has to supply.
type External struct {
	Name    string     `yaml:"name"` // a soname or a glob
	Version Constraint `yaml:"version"`
	// Optional marks a library whose absence only disables a plugin.
	Optional bool `yaml:"optional"`
	// The rest name the packages that hold the library.
	Deb       string `yaml:"deb"`
	RPM       string `yaml:"rpm"`
	APK       string `yaml:"apk"`
	ArchLinux string `yaml:"archlinux"`
}

// Externals is a list of declarations. In YAML each may be one string, as
// [ParseExternal] reads it.
type Externals []External

// Acceptance turns findings of one code into notes.
type Acceptance struct {
	Code string `yaml:"code" json:"code"`
	// File is a glob for a path in the tree, or for a file's name. All files of a
	// finding must be accepted. Without it, any are.
	File   string `yaml:"file" json:"file,omitempty"`
	Reason string `yaml:"reason" json:"reason"`
}

// Path returns where a path of the manifest leads from the working directory.
func (m *Manifest) Path(name string) string {
	if m.Dir == "" || m.Dir == "." || filepath.IsAbs(name) {
		return name
	}
	// Not filepath.Join: ".." must apply after the links in Dir.
	return m.Dir + string(filepath.Separator) + name
}

// For returns the packaging fields with a format's overrides applied.
func (m *Manifest) For(format Format) Packaging {
	p := m.Packaging
	o := maps.Collect(m.Overrides.All())[format]
	overrides := o.relations()
	for i, list := range p.relations() {
		if *overrides[i] != nil {
			*list = *overrides[i]
		}
	}
	scripts := o.Scripts.paths()
	for i, script := range p.Scripts.paths() {
		if *scripts[i] != "" {
			*script = *scripts[i]
		}
	}
	p.Contents = slices.Concat(p.Contents, o.Contents)
	return p
}

func (p *Packaging) relations() []*List {
	return []*List{&p.Depends, &p.Recommends, &p.Suggests, &p.Conflicts, &p.Replaces, &p.Provides}
}

func (s *Scripts) paths() []*string {
	return []*string{&s.PreInstall, &s.PostInstall, &s.PreRemove, &s.PostRemove}
}
