// Package prove is the last pass. Verification has shown that the bundle loads.
// This asks whether it also works: first from the paths that its files hold, and
// then by running the manifest's tests.
package prove

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/sandbox"
	"github.com/bundle/bundle/internal/inspect/embedded"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/testrun"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// A proof is one run of the pass.
type proof struct {
	build *source.Build
	*plan.Bundle
	files []embedded.File
	// arch is nil for macOS.
	arch *arch.Arch
	// targets are opened without being read, which for an image is slow.
	targets []*target.Target
}

// Runs adds to the bundle's report. An installed tree stays on the build host,
// and so misses nothing.
func Runs(ctx context.Context, build *source.Build, bundle *plan.Bundle) (err error) {
	if bundle.Request.Installing {
		return nil
	}
	p := &proof{build: build, Bundle: bundle, files: regularFiles(bundle)}
	if bundle.OS == "linux" {
		p.arch = arch.Named(bundle.Arch)
	}
	names := bundle.Request.Targets
	if bundle.Image != nil && bundle.Image.Base != nil {
		names = append(slices.Clip(names), bundle.Request.Path(bundle.Request.Image.Base))
	}
	for _, name := range names {
		opened, openErr := target.Open(ctx, target.Locate(name, &bundle.Request.Manifest))
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, opened.Close()) }()
		p.targets = append(p.targets, opened)
	}
	if err := p.reportPaths(ctx); err != nil {
		return err
	}
	// After a warning the tests still run, even under --strict: they say how to mend it.
	loads := !slices.ContainsFunc(bundle.Report.Findings, func(f verify.Finding) bool { return f.Severity == verify.Error })
	if len(bundle.Request.Tests) == 0 || !loads {
		return nil
	}
	return p.runTests(ctx)
}

func regularFiles(bundle *plan.Bundle) (files []embedded.File) {
	vendored := map[string]bool{}
	for _, b := range bundle.Binaries {
		vendored[b.Path] = b.Class == manifest.Vendored
	}
	for file, node := range bundle.Tree.Files() {
		if node.Content != nil {
			files = append(files, embedded.File{Name: file.Path, Source: file.Source, Content: node.Content, Vendored: vendored[file.Path]})
		}
	}
	return files
}

// onlyPackages reports whether every artifact is a package or an image.
func (p *proof) onlyPackages() bool {
	return !slices.ContainsFunc(p.Request.Formats, func(f manifest.Format) bool { return !f.HasPrefix() })
}

// installed returns the files of the first format from "/", if all formats are packages.
func (p *proof) installed() (*vfs.Tree, error) {
	if !p.onlyPackages() {
		return nil, nil
	}
	return p.Installed(p.Request.Formats[0])
}

func (p *proof) runTests(ctx context.Context) error {
	subject := &testrun.Subject{
		Files: p.files, Record: p.Record, Arch: p.arch, HostRoot: p.build.Root, Sysroot: p.build.Sysroot, StandIns: p.StandIns,
		Staged: map[string]string{},
	}
	for _, tree := range p.build.Installed {
		if prefix := cmp.Or(p.build.Staged[tree.Dir], tree.Prefix); prefix != "" {
			subject.Staged[prefix] = tree.Dir
		}
	}
	installed, err := p.installed()
	switch {
	case err != nil:
		return err
	case installed != nil:
		subject.Layer, subject.Top = sandbox.Layer{At: "/", Tree: installed}, p.Request.Prefix
	case p.Request.FixedPrefix:
		subject.Place(sandbox.Layer{Tree: p.Tree.Tree}, p.Request.Prefix)
	default:
		subject.Place(sandbox.Layer{Tree: p.Tree.Tree}, "")
	}
	options := testrun.Options{TimeLimit: time.Duration(p.Request.TestTimeout)}
	for _, command := range p.Request.Tests {
		words, err := text.SplitWords(command)
		if err != nil {
			return err
		}
		options.Commands = append(options.Commands, words)
	}
	for _, t := range p.targets {
		root, isRoot, err := testrun.RootOf(ctx, t, p.arch)
		if err != nil {
			return err
		}
		if isRoot {
			options.Roots = append(options.Roots, root)
		}
	}
	return testrun.Run(ctx, subject, options, p.Report)
}
