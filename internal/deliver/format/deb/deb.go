// Package deb writes Debian packages.
package deb

import (
	"fmt"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/manifest"
)

// Format is a deb.
type Format struct{}

// Traits names the parts as distributions do.
func (Format) Traits() format.Traits { return format.Traits{DebugPart: "dbgsym"} }

// The relations that only a deb has.
const (
	predepends relation.Field = "predepends"
	breaks     relation.Field = "breaks"
)

func dialect(m *manifest.Manifest) packaging.Dialect {
	return packaging.Dialect{
		Format: manifest.Deb, Syntax: Syntax{}, Compression: compress.Gzip, Signature: m.Deb.Signature,
		Relations: map[relation.Field][]string{predepends: m.Deb.Predepends, breaks: m.Deb.Breaks},
	}
}

// A deb is a package that is being prepared or written.
type deb struct {
	*packaging.Package
	name string
	// fullVersion has the epoch, if there is one, and no release.
	fullVersion string
}

// Check implements format.Checker.
func (Format) Check(m *manifest.Manifest) error {
	_, err := dialect(m).Load(m)
	return err
}

// Prepare implements format.Format.
func (Format) Prepare(job format.Job) (*format.Artifact, error) {
	p, err := dialect(&job.Request.Manifest).New(job)
	if err != nil {
		return nil, err
	}
	d := &deb{Package: p, name: packageName(job.Request.Name), fullVersion: p.Version}
	if job.Request.Epoch != "" {
		d.fullVersion = job.Request.Epoch + ":" + p.Version
	}
	if err := d.checkNames(); err != nil {
		return nil, err
	}
	d.fitAttributes()
	d.finishLinks()
	d.Require(newProviders(p).relationsFor)
	fileName := fmt.Sprintf("%s_%s-%s_%s.deb", d.name, d.Version, d.Release, d.Machine.Deb)
	candidate := d.Candidate(fileName, pkgmeta.Package{
		Name: d.name, Arch: d.Machine.Deb, Depends: append(d.relations(relation.Depends), d.relations(predepends)...),
		Provides: d.relations(relation.Provides), Replaces: d.relations(relation.Replaces),
		Conflicts: d.relations(relation.Conflicts), Breaks: d.relations(breaks), PreInstall: d.Scripts[packaging.PreInstall],
	})
	return &format.Artifact{
		Name: fileName, Package: d.name, Version: candidate.Version, Candidate: candidate,
		Files: d.Root, Findings: d.Findings, Compression: d.Compression, Write: d.write,
	}, nil
}

func packageName(name string) string {
	name = packaging.Name(strings.ToLower(name), `[^a-z0-9.+-]`)
	if len(name) < 2 {
		return name + "-pkg"
	}
	return name
}

func (d *deb) checkNames() error {
	for name, node := range d.Root.All() {
		if strings.Contains(name, "\n") {
			return fmt.Errorf("/%s has a line break in its name, which dpkg refuses; rename or exclude it", text.Printable(name))
		}
		if node.Config != vfs.NotConfig && strings.TrimRight(name, " \t\r\v\f") != name {
			return fmt.Errorf("/%s is a configuration file whose name ends in white space, which dpkg drops; rename it", text.Printable(name))
		}
	}
	return nil
}
