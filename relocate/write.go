package relocate

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/deliver"
	"github.com/bundle/bundle/manifest"
)

// ErrUnverified is returned for an attempt to write a tree whose report is not OK.
var ErrUnverified = errors.New("the tree failed verification")

// WriteDir stores the tree in dir, which must not exist. It appears whole or
// not at all.
func (t *Tree) WriteDir(ctx context.Context, dir string) error {
	if !t.Report.OK {
		return ErrUnverified
	}
	dir = filepath.Clean(dir)
	if _, err := os.Lstat(dir); err == nil {
		return &fs.PathError{Op: "write", Path: dir, Err: fs.ErrExist}
	}
	var batch publish.Batch
	defer batch.Close()
	if err := batch.Add(dir, func(path string) error { return t.bundle.Tree.WriteDir(ctx, path, time.Time{}) }); err != nil {
		return err
	}
	return batch.Commit(ctx)
}

// Release is a tree, and the artifacts that its manifest asks for. Its Report
// holds the findings about those too.
type Release struct {
	*Tree
	// Paths lists the files and directories that Write creates.
	Paths []string

	prepared *deliver.Release
}

// Artifact is a file or directory that was written: its Path, Format, Size and SHA256.
type Artifact = deliver.Artifact

// PlanRelease is [Plan] for a tree that is to be written in the manifest's
// formats. It makes every refusal, and writes nothing. Close the release when
// done with it.
func PlanRelease(ctx context.Context, m *manifest.Manifest) (*Release, error) {
	if err := deliver.Check(m); err != nil {
		return nil, err
	}
	tree, err := Plan(ctx, m)
	if err != nil {
		return nil, err
	}
	if tree.Record == nil {
		return &Release{Tree: tree}, nil
	}
	prepared, err := deliver.Prepare(ctx, tree.bundle)
	if err != nil {
		return nil, errors.Join(err, tree.Close())
	}
	tree.Report.Add(prepared.Findings...)
	tree.bundle.AddChange(prepared.Changes...)
	return &Release{tree, prepared.Paths(), prepared}, nil
}

// Write stores the artifacts in the manifest's output directory: all of them, or
// none. progress, if not nil, is told of the files' bytes, once for each format.
func (r *Release) Write(ctx context.Context, progress func(bytes int64)) ([]Artifact, error) {
	if !r.Report.OK {
		return nil, ErrUnverified
	}
	if progress == nil {
		progress = func(int64) {}
	}
	return r.prepared.Write(ctx, progress)
}
