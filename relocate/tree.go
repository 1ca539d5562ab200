package relocate

import (
	"io/fs"

	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Tree is a planned bundle. It implements fs.ReadLinkFS. Its files are read from
// the inputs on demand, and reading fails if one of those has changed.
type Tree struct {
	// Manifest is the request, with name, version, formats, output and prefix filled in.
	Manifest *manifest.Manifest
	Inputs   []Input
	// Libraries holds the decision about each soname, in order of name.
	Libraries []Decision
	// Record is nil, and the tree empty, if a library was not found.
	Record *manifest.Record
	Report *verify.Report

	// Debug holds the debug files that were split off, under .build-id. It may be nil.
	Debug fs.FS

	bundle  *plan.Bundle
	scratch *scratch
}

// Input is a file or directory that was packed.
type Input = plan.Input

// Decision is a library's entry in the record, and what the record leaves out.
type Decision = plan.Decision

// newTree takes no pointer into the job, whose symbol tables can then be freed.
func (j *job) newTree(files *layout, inputs *collection, c *closure, record *manifest.Record, report *verify.Report) *Tree {
	b := &plan.Bundle{
		Request: &plan.Request{Manifest: j.Manifest, Installing: j.installing, FixedPrefix: j.fixedPrefix},
		OS:      j.os, Arch: j.archName, Inputs: inputs.inputs,
		Tree: plan.NewTree(files.Tree, files.sources), Outside: inputs.outside, PackageFiles: inputs.packageFiles, Debug: j.debug,
		Libraries: c.decisions, Record: record, Report: report,
	}
	if j.staged.roots != nil {
		b.Inputs = j.staged.inputs
	}
	t := &Tree{Manifest: &b.Request.Manifest, Inputs: b.Inputs, Libraries: b.Libraries, Record: record, Report: report, bundle: b, scratch: j.scratch}
	if b.Debug != nil {
		t.Debug = b.Debug
	}
	return t
}

// Bundle returns the plan in the form that this module's own commands use. Its
// type is internal, and may change in any release.
func (t *Tree) Bundle() *plan.Bundle { return t.bundle }

// Close removes the temporary files that stripping or an install step needed.
func (t *Tree) Close() error { return t.scratch.remove() }

func (j *job) failedTree(inputs *collection, c *closure) *Tree {
	report := verify.NewReport(j.Strict)
	report.Add(j.findings...)
	c.decide(new(origins))
	return j.newTree(newLayout(), inputs, c, nil, report)
}

// Open implements fs.FS. Regular files implement io.ReaderAt.
func (t *Tree) Open(name string) (fs.File, error) { return t.bundle.Tree.Open(name) }

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) { return t.bundle.Tree.Lstat(name) }

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) { return t.bundle.Tree.ReadLink(name) }

// Installed returns the files that a deb or rpm installs, from "/": the tree at
// its prefix, and the contents that only packages hold.
func (t *Tree) Installed(format manifest.Format) (fs.FS, error) {
	root, err := t.bundle.Installed(format)
	if err != nil {
		return nil, err
	}
	return root, nil
}
