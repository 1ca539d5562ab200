package relocate

import (
	"io/fs"

	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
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
	// Recipes lists those that added or changed anything.
	Recipes []Recipe
	// Record is nil, and the tree empty, if a library was not found.
	Record *manifest.Record
	Report *verify.Report

	// Debug holds the debug files that were split off, under .build-id. It may be nil.
	Debug fs.FS

	bundle  *plan.Bundle
	scratch *source.Scratch
}

// Input is a file or directory that was packed.
type Input = plan.Input

// Decision is a library's entry in the record, and what the record leaves out.
type Decision = plan.Decision

// Recipe says what a recipe adds to the tree.
type Recipe = plan.Recipe

// RecipePart is a directory that a recipe ships, or leaves out.
type RecipePart = plan.RecipePart

func newTree(b *plan.Bundle, scratch *source.Scratch) *Tree {
	t := &Tree{Manifest: &b.Request.Manifest, Inputs: b.Inputs, Libraries: b.Libraries, Record: b.Record, Report: b.Report, bundle: b, scratch: scratch}
	t.Recipes = b.Recipes
	if b.Debug != nil {
		t.Debug = b.Debug
	}
	return t
}

// Change is one way in which a tree differs from its inputs: a file's Path and
// Source, the Kind of change, what it was changed From and To, and the Reason.
type Change = plan.Change

// Changes lists every difference between the inputs and the tree, apart from times.
func (t *Tree) Changes() []Change { return t.bundle.Changes }

// Bundle returns the plan in the form that this module's own commands use. Its
// type is internal, and may change in any release.
func (t *Tree) Bundle() *plan.Bundle { return t.bundle }

// Close removes the temporary files that stripping or an install step needed.
func (t *Tree) Close() error { return t.scratch.Remove() }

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
