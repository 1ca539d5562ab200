package relocate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// ErrUnverified is returned for an attempt to write a tree whose report is not OK.
var ErrUnverified = errors.New("the tree failed verification")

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

	scratch      *scratch
	files        *vfs.Tree
	outside      *vfs.Tree
	packageFiles map[manifest.Format]*vfs.Tree
}

// Input is a file or directory that was packed.
type Input struct {
	Path   string          `json:"path"`
	Layout manifest.Layout `json:"layout,omitempty"` // of a directory
}

// Decision is a library's entry in the record, and what the record leaves out.
// Symbols is filled in for platform libraries too.
type Decision struct {
	manifest.Library
	// Source is the build's copy, if there is one, and Size its size.
	Source string `json:"source,omitempty"`
	Size   int64  `json:"size,omitempty"`
	// Public is set for an own library that other software may link to.
	Public bool `json:"public,omitempty"`
	// Deb and RPM are the packages that the manifest names for a declared library.
	Deb string `json:"deb,omitempty"`
	RPM string `json:"rpm,omitempty"`
}

// newTree takes no pointer into the job, whose symbol tables can then be freed.
func (j *job) newTree(files *vfs.Tree, inputs *collection, c *closure, record *manifest.Record, report *verify.Report) *Tree {
	t := &Tree{
		Manifest: new(j.Manifest), Inputs: inputs.inputs, Libraries: c.decisions, Record: record, Report: report,
		scratch: j.scratch, files: files, outside: inputs.outside, packageFiles: inputs.packageFiles,
	}
	if j.staged.roots != nil {
		t.Inputs = j.staged.inputs
	}
	if j.debug != nil {
		t.Debug = j.debug
	}
	return t
}

// Close removes the temporary files that stripping or an install step needed.
func (t *Tree) Close() error { return t.scratch.remove() }

func (j *job) failedTree(inputs *collection, c *closure) *Tree {
	report := verify.NewReport(j.Strict)
	report.Add(j.findings...)
	c.decide(new(origins))
	return j.newTree(vfs.NewTree(), inputs, c, nil, report)
}

// Open implements fs.FS. Regular files implement io.ReaderAt.
func (t *Tree) Open(name string) (fs.File, error) { return t.files.Open(name) }

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) { return t.files.Lstat(name) }

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) { return t.files.ReadLink(name) }

// WriteDir stores the tree in dir, which must not exist. It appears whole or
// not at all.
func (t *Tree) WriteDir(ctx context.Context, dir string) error {
	if !t.Report.OK {
		return ErrUnverified
	}
	if _, err := os.Lstat(dir); err == nil {
		return &fs.PathError{Op: "write", Path: dir, Err: fs.ErrExist}
	}
	staging, err := os.MkdirTemp(filepath.Dir(filepath.Clean(dir)), ".bundle-")
	if err != nil {
		return err
	}
	if err = t.files.WriteDir(ctx, staging+"/tree", time.Time{}); err == nil {
		err = os.Rename(staging+"/tree", dir)
	}
	return errors.Join(err, os.RemoveAll(staging))
}

// Installed returns the files that a deb or rpm installs, from "/": the tree at
// its prefix, and the contents that only packages hold.
func (t *Tree) Installed(format manifest.Format) (fs.FS, error) {
	root := vfs.NewTree()
	for i, part := range slices.DeleteFunc([]*vfs.Tree{t.files, t.outside, t.packageFiles[format]}, func(t *vfs.Tree) bool { return t == nil }) {
		for name, node := range part.All() {
			if i == 0 {
				name = vfs.Name(path.Join(t.Manifest.Prefix, name))
			}
			switch earlier := root.Get(name); {
			case earlier != nil && (!earlier.Mode.IsDir() || !node.Mode.IsDir()):
				return nil, fmt.Errorf("two files of the %s want to be /%s", format, name)
			case earlier == nil || node.Listed:
				if err := root.Put(name, node); err != nil {
					return nil, err
				}
			}
		}
	}
	return root, nil
}
