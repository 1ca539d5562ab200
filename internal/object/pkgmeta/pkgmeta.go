// Package pkgmeta holds what a deb or rpm says about itself, whether it is a
// file or installed on a system.
package pkgmeta

import (
	"iter"
	"strings"

	"github.com/bundle/bundle/internal/base/rpmheader"
	"github.com/bundle/bundle/internal/base/stanza"
)

// Format is a package format.
type Format string

// The formats.
const (
	Deb Format = "deb"
	RPM Format = "rpm"
)

// Package is a package's identity and relations. Each relation is in the syntax
// of its format: "a (>= 1) | b", "libc.so.6()(64bit)", "c >= 2".
type Package struct {
	Name      string `json:"name"`
	Version   string `json:"version,omitempty"` // with epoch and release, as in 1:2.3-4
	Arch      string `json:"arch,omitempty"`    // in the package manager's spelling
	MultiArch string `json:"multi_arch,omitempty"`

	Depends   []string `json:"depends,omitempty"` // with Pre-Depends; an rpm's Requires
	Provides  []string `json:"provides,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
	Breaks    []string `json:"breaks,omitempty"`
	Replaces  []string `json:"replaces,omitempty"` // an rpm's Obsoletes

	// RunsLdconfig is set if installing the package does.
	RunsLdconfig bool `json:"-"`
	// PreInstall is a deb's script, which may divert the files of other packages.
	PreInstall string `json:"-"`
}

// IsForAnyArch reports whether the package installs on every architecture.
func (p *Package) IsForAnyArch() bool { return p.Arch == "all" || p.Arch == "noarch" }

// FromControl reads a deb's control file, or its stanza in dpkg's database.
func FromControl(fields stanza.Stanza) Package {
	list := func(name string) []string { return stanza.List(fields.Field(name)) }
	return Package{
		Name: fields.Field("Package"), Version: fields.Field("Version"), Arch: fields.Field("Architecture"), MultiArch: fields.Field("Multi-Arch"),
		Depends:  append(list("Depends"), list("Pre-Depends")...),
		Provides: list("Provides"), Conflicts: list("Conflicts"), Breaks: list("Breaks"), Replaces: list("Replaces"),
	}
}

// FromRPM reads an rpm's header.
func FromRPM(h *rpmheader.Header) Package {
	pkg := Package{
		Name: h.Text(rpmheader.Name), Version: h.FullVersion(), Arch: h.Text(rpmheader.Arch),
		Depends:   rpmRelations(h, rpmheader.RequireName, rpmheader.RequireFlags, rpmheader.RequireVersion),
		Provides:  rpmRelations(h, rpmheader.ProvideName, rpmheader.ProvideFlags, rpmheader.ProvideVersion),
		Conflicts: rpmRelations(h, rpmheader.ConflictName, rpmheader.ConflictFlags, rpmheader.ConflictVersion),
		Replaces:  rpmRelations(h, rpmheader.ObsoleteName, rpmheader.ObsoleteFlags, rpmheader.ObsoleteVersion),
	}
	for _, tag := range []rpmheader.Tag{rpmheader.PostIn, rpmheader.PostInProg, rpmheader.PostTrans, rpmheader.PostTransProg} {
		pkg.RunsLdconfig = pkg.RunsLdconfig || CallsLdconfig(h.Text(tag))
	}
	return pkg
}

func rpmRelations(h *rpmheader.Header, nameTag, flagsTag, versionTag rpmheader.Tag) []string {
	operators := [8]string{1: "<", 2: ">", 3: "<>", 4: "=", 5: "<=", 6: ">=", 7: "<>="}
	relations, flags, versions := h.Strings(nameTag), h.Integers(flagsTag), h.Strings(versionTag)
	for i := range relations {
		operator, version := operators[rpmheader.At(flags, i)>>1&7], rpmheader.At(versions, i)
		if operator != "" && version != "" {
			relations[i] += " " + operator + " " + version
		}
	}
	return relations
}

// CallsLdconfig reports whether a script, or a deb's list of triggers, names
// ldconfig outside its comments.
func CallsLdconfig(script string) bool {
	for line := range strings.Lines(script) {
		code, _, _ := strings.Cut(" "+line, " #")
		if strings.Contains(code, "ldconfig") && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			return true
		}
	}
	return false
}

// Installed is a package on a system.
type Installed struct {
	Package
	Essential bool `json:"essential,omitempty"`
	// Unconfigured marks a deb whose installation did not finish. It meets no dependency.
	Unconfigured bool `json:"unconfigured,omitempty"`
	// Files holds its paths, one per line, unless ReadFiles is set to fetch them.
	Files     string        `json:"files,omitempty"`
	ReadFiles func() string `json:"-"`
}

// Paths yields the paths that the package owns, as it spells them.
func (i *Installed) Paths() iter.Seq[string] {
	files := i.Files
	if i.ReadFiles != nil {
		files = i.ReadFiles()
	}
	return strings.FieldsFuncSeq(files, func(r rune) bool { return r == '\n' })
}

// Database is what one package manager has installed on a system.
type Database struct {
	// Arches are those whose packages it accepts, its own first.
	Arches   []string     `json:"arches,omitempty"`
	Packages []*Installed `json:"packages"`
	// Diverted maps a path to the one package whose file dpkg leaves there.
	Diverted map[string]string `json:"diverted,omitempty"`
	// LdconfigDirs are where any new file makes rpm run ldconfig.
	LdconfigDirs []string `json:"ldconfig_dirs,omitempty"`
	// Generic marks the base of a distribution's release, as opposed to one
	// installation. There may be more packages, and later revisions of these.
	Generic bool `json:"-"`
}

// Named returns the package of a name, or nil. The database may be nil.
func (d *Database) Named(name string) *Installed {
	if d == nil {
		return nil
	}
	for _, pkg := range d.Packages {
		if pkg.Name == name {
			return pkg
		}
	}
	return nil
}
