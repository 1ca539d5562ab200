// Package deliver turns a plan into artifacts. The same plan gives the same
// bytes, and either all of its artifacts appear or none does.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/tarball"
	"github.com/bundle/bundle/internal/deliver/sbom"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Release is the artifacts of one plan, ready to be written.
type Release struct {
	// Findings are the formats' own. The plan's report does not hold them.
	Findings []verify.Finding
	// Changes lists what the formats cannot keep of the plan's files.
	Changes []plan.Change

	job      format.Job
	items    []item
	hasFiles bool // and so a checksums file
}

// An item is an artifact, and what [Artifact.Format] will call it.
type item struct {
	*format.Artifact
	kind string
	// judged is set for a package that was checked against a target's own.
	judged bool
}

// Check reports what [Prepare] would refuse in a manifest, before any work is done.
func Check(m *manifest.Manifest) error {
	if err := m.Validate(); err != nil {
		return err
	}
	if _, err := sourceDateEpoch(); err != nil {
		return err
	}
	if _, err := compress.Parse(m.Compression, compress.Gzip); err != nil {
		return err
	}
	var errs []error
	for _, name := range m.Formats {
		if checker, ok := formats[name].(format.Checker); ok {
			errs = append(errs, checker.Check(m))
		}
	}
	return errors.Join(errs...)
}

// Prepare makes every refusal that a plan can meet, and writes nothing.
func Prepare(ctx context.Context, b *plan.Bundle) (_ *Release, err error) {
	date, err := releaseTime(ctx, b)
	if err != nil {
		return nil, err
	}
	r := &Release{job: format.Job{Bundle: b, Time: date}}
	r.job.Lose = r.lose
	defer func() { err = errors.Join(err, r.closeTargets()) }()
	if err := r.openTargets(ctx); err != nil {
		return nil, err
	}
	checkInstalls := func() error { return r.checkInstalls(ctx) }
	for _, step := range []func() error{r.addFormats, checkInstalls, r.addDebugFiles, r.addSBOM, r.checkPaths, r.checkOutput} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Release) add(kind string, artifact *format.Artifact) error {
	r.items = append(r.items, item{Artifact: artifact, kind: kind})
	r.Findings = append(r.Findings, artifact.Findings...)
	if artifact.Write != nil {
		r.hasFiles = true
		artifact.CheckPlace = func() error { return publish.CheckFile(r.job.OutputPath(artifact.Name)) }
	}
	return nil
}

func (r *Release) addFormats() error {
	names := r.job.Request.Formats
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		if err := r.addFormat(name); err != nil {
			return err
		}
	}
	return nil
}

func (r *Release) addDebugFiles() error {
	if r.job.Debug == nil {
		return nil
	}
	archive := tarball.Format{Method: compress.Gzip}
	if slices.Contains(r.job.Request.Formats, manifest.TarZst) {
		archive.Method = compress.Zstd
	}
	return r.add("debug", archive.Artifact(r.job, "_debug", r.job.Debug.All()))
}

func (r *Release) addSBOM() error {
	if !r.job.Request.SBOM {
		return nil
	}
	document, err := sbom.CycloneDX(r.job.Record, r.job.Time)
	if err != nil {
		return err
	}
	write := func(ctx context.Context, out *format.Output) error { return vfs.Bytes(document).CopyTo(ctx, out) }
	return r.add("extra", &format.Artifact{Name: r.job.FileName(".cdx.json"), Write: write})
}

// checkOutput refuses an output directory that Write could not use, or in which
// it would replace what is not an earlier artifact.
func (r *Release) checkOutput() error {
	if err := publish.CheckDir(r.job.OutputDir()); err != nil {
		return fmt.Errorf("cannot write to the output directory %s: %w", r.job.OutputDir(), err)
	}
	for _, it := range r.items {
		if it.CheckPlace != nil {
			if err := it.CheckPlace(); err != nil {
				return err
			}
		}
	}
	if !r.hasFiles {
		return nil
	}
	return publish.CheckFile(r.job.OutputPath(r.checksumsName()))
}

// Paths lists what Write creates.
func (r *Release) Paths() (paths []string) {
	for _, it := range r.items {
		paths = append(paths, r.job.OutputPath(it.Name))
	}
	if r.hasFiles {
		paths = append(paths, r.job.OutputPath(r.checksumsName()))
	}
	return paths
}
