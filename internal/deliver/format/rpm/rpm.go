// Package rpm writes RPM packages.
package rpm

import (
	"fmt"

	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/manifest"
)

// Format is an rpm.
type Format struct{}

// Traits names the parts as distributions do.
func (Format) Traits() format.Traits { return format.Traits{DevPart: "devel", DebugPart: "debuginfo"} }

func dialect(m *manifest.Manifest) packaging.Dialect {
	return packaging.Dialect{Format: manifest.RPM, Syntax: Syntax{}, Compression: compress.Zstd, Signature: m.RPM.Signature}
}

// An rpm is a package that is being prepared or written.
type rpm struct {
	*packaging.Package
	name string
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
	r := &rpm{p, packaging.Name(job.Request.Name, `[^A-Za-z0-9_.+-]`)}
	if err := r.checkFiles(); err != nil {
		return nil, err
	}
	if err := r.computeRelations(); err != nil {
		return nil, err
	}
	fileName := fmt.Sprintf("%s-%s-%s.%s.rpm", r.name, r.Version, r.Release, r.Machine.RPM)
	candidate := r.Candidate(fileName, pkgmeta.Package{
		Name: r.name, Arch: r.Machine.RPM, Depends: r.requirements(),
		Provides: r.Relations[relation.Provides], Replaces: r.Relations[relation.Replaces], Conflicts: r.Relations[relation.Conflicts],
	})
	return &format.Artifact{Name: fileName, Package: r.name, Version: candidate.Version, Candidate: candidate, Files: r.Root, Findings: r.Findings, Compression: r.Compression, Write: r.write}, nil
}
