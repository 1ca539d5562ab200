// Package patchfile applies the edits of `bundle patch` to files on disk.
package patchfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/binfmt"
)

// Edits is what to change. A nil field changes nothing.
type Edits struct {
	SetRPath    *string
	AddRPath    []string
	RemoveRPath bool
	// DeleteRPath and ChangeRPath act on single entries.
	DeleteRPath []string
	ChangeRPath [][2]string
	// ForceRPath writes DT_RPATH rather than DT_RUNPATH.
	ForceRPath    bool
	ReplaceNeeded [][2]string
	// AddNeeded and RemoveNeeded apply after ReplaceNeeded.
	AddNeeded, RemoveNeeded []string
	// Thin names the one architecture of a Mach-O file to keep.
	Thin        *string
	Soname      *string
	Interpreter *string
}

// Result describes one file as it is after the edits.
type Result struct {
	File        string   `json:"file"`
	Changed     bool     `json:"changed"`
	Interpreter string   `json:"interpreter,omitempty"`
	Soname      string   `json:"soname,omitempty"`
	Needed      []string `json:"needed"`
	RPath       string   `json:"rpath"`
	Warnings    []string `json:"warnings,omitempty"`
}

// An edited file is a size and a way to view the original.
type edited struct {
	size  int64
	apply func(io.ReaderAt) io.ReaderAt
}

// A step makes one kind of edit, and updates the description of the file. It
// returns no view if it changes nothing.
type step func(r io.ReaderAt, size int64, edits Edits, result *Result) (*edited, error)

// A patch is one of elfpatch or machopatch.
type patch interface {
	Empty() bool
	Size() int64
	Apply(io.ReaderAt) *io.SectionReader
}

func viewOf(p patch) *edited {
	if p.Empty() {
		return nil
	}
	return &edited{p.Size(), func(r io.ReaderAt) io.ReaderAt { return p.Apply(r) }}
}

// Apply edits each file in place, or the only one into output. No file changes
// unless all of them could be written.
func Apply(ctx context.Context, names []string, output string, edits Edits) (results []Result, err error) {
	var batch publish.Batch
	defer batch.Close()
	host := vfs.NewRoot(vfs.Host)
	for _, name := range names {
		real, err := vfs.RealPath(name)
		var source vfs.Entry
		if err == nil {
			source, err = host.Resolve(real)
		}
		var result Result
		var content *vfs.Content
		if err == nil {
			result, content, err = plan(source, edits)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, vfs.Cause(err))
		}
		result.File = name
		if result.Changed || output != "" {
			if err := stage(ctx, &batch, source, content, output, &result); err != nil {
				return nil, err
			}
		}
		results = append(results, result)
	}
	return results, batch.Commit(ctx)
}

func plan(source vfs.Entry, edits Edits) (result Result, content *vfs.Content, err error) {
	if !source.Info.Mode().IsRegular() {
		return result, nil, errors.New("not a regular file")
	}
	content = vfs.HostContent(source)
	file, err := content.Open()
	if err != nil {
		return result, nil, err
	}
	defer file.Close()
	format, err := binfmt.Of(file)
	if format == binfmt.Other {
		return result, nil, cmp.Or(err, errors.New("not an ELF or Mach-O file"))
	}
	steps := []step{editELF, relistELF}
	if format == binfmt.MachO {
		steps = []step{thinMachO, editMachO, relistMachO}
	}
	var current io.ReaderAt = file
	for _, edit := range steps {
		view, err := edit(current, content.Size, edits, &result)
		if err != nil {
			return result, nil, err
		}
		if view != nil {
			result.Changed, current, content = true, view.apply(current), content.Edited(view.size, view.apply)
		}
	}
	return result, content, nil
}

func stage(ctx context.Context, batch *publish.Batch, source vfs.Entry, content *vfs.Content, output string, result *Result) error {
	if output != "" {
		return batch.AddFile(output, source.Info.Mode().Perm(), func(file *os.File) error { return content.CopyTo(ctx, file) })
	}
	if vfs.ReadCapabilities(source.Path) != "" {
		result.Warnings = append(result.Warnings, "its file capabilities are gone; run setcap again")
	}
	return batch.AddFile(source.Path, source.Info.Mode(), func(file *os.File) error {
		// A setuid bit must not pass to another owner; for other files the owner is a courtesy.
		owner := source.Info.Sys().(*syscall.Stat_t)
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil && source.Info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
			return err
		}
		if err := content.CopyTo(ctx, file); err != nil {
			return err
		}
		return file.Sync() // it is about to be the only copy
	})
}
