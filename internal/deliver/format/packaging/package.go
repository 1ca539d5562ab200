package packaging

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/inspect/installable"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/verify"
)

// Package is one package that is being prepared. Its format adds to it.
type Package struct {
	format.Job
	Settings
	Root    *vfs.Tree // from "/"
	Machine *arch.Arch
	// Version is the bundle's, in the form that package managers sort rightly.
	Version, Release string
	Description      string
	// Public lists the libraries that other software may link to.
	Public   []plan.Decision
	Findings []verify.Finding

	dialect Dialect
}

// New starts a package.
func (d Dialect) New(job format.Job) (p *Package, err error) {
	m := &job.Request.Manifest
	p = &Package{Job: job, Machine: arch.Named(job.Arch), Version: relation.PackageVersion(m.Version), Release: cmp.Or(m.Release, "1"), dialect: d}
	if job.OS != "linux" || p.Machine == nil {
		return nil, fmt.Errorf("%s packages are for Linux, and this build is for %s/%s; use tar.gz, tar.zst, zip or dir", d.Format, job.OS, job.Arch)
	}
	p.Description = strings.TrimSpace(strings.ReplaceAll(m.Description, "\r\n", "\n"))
	p.Description = cmp.Or(p.Description, fmt.Sprintf("files of %s\nNo description was given.", m.Name))
	for _, library := range job.Libraries {
		if library.Public {
			p.Public = append(p.Public, library)
		}
	}
	if p.Settings, err = d.Load(m); err != nil {
		return nil, err
	}
	if p.Root, err = job.Installed(d.Format); err != nil {
		return nil, err
	}
	p.leaveOutIndexes()
	p.checkSystemDirs()
	return p, nil
}

// Name returns the nearest name to name that has no forbidden characters.
func Name(name string, forbidden string) string {
	name = regexp.MustCompile(forbidden+"+").ReplaceAllString(name, "-")
	// apt reads a trailing dash as a request to remove the package.
	return cmp.Or(strings.TrimRight(strings.TrimLeft(name, ".+-"), "-"), "package")
}

// Require adds the relations that bring each library which is not shipped.
func (p *Package) Require(relationsFor func(plan.Decision) []string) {
	for _, library := range p.Libraries {
		field := relation.Depends
		switch {
		case library.Class.IsShipped(), library.InMainPackage:
			continue
		case rules.For(library.Soname).Kind == rules.Driver:
			field = relation.Suggests // containers get a driver without any package
		case library.Optional:
			field = relation.Recommends
		}
		p.Relations[field] = append(p.Relations[field], relationsFor(library)...)
	}
}

// Constrain returns relations on a package that carry the library's constraint
// if the package's version follows the library's, and says so if they do not.
func (p *Package) Constrain(name string, library plan.Decision, follows bool) []string {
	if library.Constraint.IsZero() {
		return []string{name}
	}
	epoch, agreed := p.epochOf(name)
	relations, exact := relation.FromConstraint(name, epoch, library.Constraint, p.dialect.Syntax)
	if exact && follows && agreed {
		return relations
	}
	p.Findings = append(p.Findings, verify.Finding{
		Code: code.LooseDependency, Severity: verify.Note, Library: library.Soname,
		Message: fmt.Sprintf("the %s depends on %s, whose version cannot stand for %s %s; only `bundle verify` enforces that", p.dialect.Format, name, library.Soname, library.Constraint),
		Fix:     fmt.Sprintf("if a package has the library's version, name it with %s: in the manifest's external entry", p.dialect.Format),
	})
	return []string{name}
}

// Candidate describes the package to the check of whether it installs.
func (p *Package) Candidate(fileName string, metadata pkgmeta.Package) *installable.Candidate {
	metadata.Version = p.Version + "-" + p.Release
	if p.Request.Epoch != "" {
		metadata.Version = p.Request.Epoch + ":" + metadata.Version
	}
	return &installable.Candidate{
		Package: metadata, Format: pkgmeta.Format(p.dialect.Format), Label: fileName, Files: p.Root,
		Compressions: []archive.Compression{archive.Compression(p.Compression.Method)},
	}
}
