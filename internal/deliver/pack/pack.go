// Package pack runs plan, verify and emit in turn.
package pack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/emit"
	"github.com/bundle/bundle/internal/deliver/sbom"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
	"github.com/bundle/bundle/verify"
)

// Plan is a verified tree, and the artifacts that are to be made of it.
type Plan struct {
	*relocate.Tree
	Packages map[manifest.Format]emit.Package
}

// New plans a manifest. Whether it may be written is for its Report to say.
func New(ctx context.Context, m *manifest.Manifest) (*Plan, error) {
	if err := emit.Check(m); err != nil {
		return nil, err
	}
	tree, err := relocate.Plan(ctx, m)
	if err != nil {
		return nil, err
	}
	p := &Plan{tree, map[manifest.Format]emit.Package{}}
	if err := p.describePackages(); err != nil {
		return nil, errors.Join(err, tree.Close())
	}
	return p, nil
}

func (p *Plan) describePackages() (err error) {
	if p.Record == nil {
		return nil
	}
	for _, format := range p.Manifest.Formats {
		if _, done := p.Packages[format]; format.IsPackage() && !done {
			if p.Packages[format], err = p.describePackage(format); err != nil {
				return err
			}
		}
	}
	p.checkPathOwners()
	return p.noteOutsideFiles()
}

// noteOutsideFiles says what an archive cannot hold, rather than lose it silently.
func (p *Plan) noteOutsideFiles() error {
	if !slices.ContainsFunc(p.Manifest.Formats, func(f manifest.Format) bool { return !f.IsPackage() }) {
		return nil
	}
	root, err := p.Installed("")
	if err != nil {
		return err
	}
	var outside []string
	for name, node := range vfs.TreeOf(root).All() {
		if !node.Mode.IsDir() && !vfs.Contains(p.Manifest.Prefix, "/"+name) {
			outside = append(outside, "/"+name)
		}
	}
	f := verify.Finding{
		Code: code.LeftOut, Severity: verify.Note, Files: outside, Fix: "a relative dst puts a file into every format",
		Message: fmt.Sprintf("only a deb or rpm can hold the %s outside %s", text.Count(len(outside), "file"), p.Manifest.Prefix),
	}
	if len(p.Packages) == 0 {
		f.Severity = verify.Warning
	}
	if len(outside) > 0 {
		p.Report.Add(f)
	}
	return nil
}

// Names lists the files that Write creates.
func (p *Plan) Names() []string {
	names := emit.Names(p.Manifest, p.Record.OS, p.Record.Arch)
	if p.Manifest.SBOM {
		names = append(names, p.sbomName())
	}
	return names
}

func (p *Plan) sbomName() string {
	return fmt.Sprintf("%s_%s_%s_%s.cdx.json", p.Record.Name, p.Record.Version, p.Record.OS, p.Record.Arch)
}

// Work is how many bytes Write will report to its progress function.
func (p *Plan) Work() (bytes int64) {
	for _, file := range p.Record.Files {
		bytes += file.Size
	}
	return bytes * int64(len(p.Manifest.Formats))
}

// Write stores the artifacts: all of them, or none. progress may be nil.
func (p *Plan) Write(ctx context.Context, progress func(bytes int64)) ([]emit.Artifact, error) {
	if !p.Report.OK {
		return nil, relocate.ErrUnverified
	}
	job := &emit.Job{
		Manifest: p.Manifest, OS: p.Record.OS, Arch: p.Record.Arch,
		Tree: vfs.TreeOf(p.Tree), Packages: p.Packages, Progress: progress,
	}
	if p.Debug != nil {
		job.Debug = vfs.TreeOf(p.Debug)
	}
	if p.Manifest.SBOM {
		when, err := emit.Time()
		if err != nil {
			return nil, err
		}
		document, err := sbom.CycloneDX(p.Record, when)
		if err != nil {
			return nil, err
		}
		job.Extras = map[string][]byte{p.sbomName(): document}
	}
	return emit.Write(ctx, job)
}
