// Package relocate turns a build's output into a tree that still runs after it
// is moved. Planning writes nothing and changes no input: the tree is a view of
// the inputs, and has been verified by the time it is returned.
package relocate

import (
	"context"
	"errors"
	"fmt"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// Plan works out the tree that a manifest describes. An error means that this
// could not be done. Binaries that would not load are no error: the tree's
// [Tree.Report] says so, and such a tree cannot be written. Close the tree
// when done with it.
func Plan(ctx context.Context, m *manifest.Manifest) (*Tree, error) {
	j, err := newJob(m)
	if err != nil {
		return nil, err
	}
	return j.plan(ctx)
}

// PlanInstall is [Plan] for a tree that is to be installed on this host, at the
// manifest's prefix. Libraries that the loader finds by itself are declared, as
// `make install` would leave them, and other declared ones are kept findable
// where the build found them.
func PlanInstall(ctx context.Context, m *manifest.Manifest) (*Tree, error) {
	j, err := newJob(m)
	if err != nil {
		return nil, err
	}
	j.installing, j.Formats, j.Targets = true, manifest.Formats{manifest.Dir}, nil
	return j.plan(ctx)
}

func (j *job) plan(ctx context.Context) (*Tree, error) {
	tree, err := j.runPasses(ctx)
	if err != nil {
		return nil, errors.Join(err, j.scratch.remove())
	}
	return tree, nil
}

func (j *job) runPasses(ctx context.Context) (*Tree, error) {
	if err := stageInstall(ctx, j); err != nil {
		return nil, err
	}
	inputs, err := collect(ctx, j)
	if err != nil {
		return nil, err
	}
	closure, err := resolve(ctx, j, inputs)
	if err != nil {
		return nil, err
	}
	if closure.incomplete {
		return j.failedTree(inputs, closure), nil
	}
	tree, err := layOut(j, inputs, closure)
	if err != nil {
		return nil, err
	}
	if err := strip(ctx, j, tree, closure); err != nil {
		return nil, err
	}
	if err := patch(ctx, j, tree, closure); err != nil {
		return nil, err
	}
	if err := freeFromPrefix(ctx, j, tree, inputs, closure); err != nil {
		return nil, err
	}
	record, report, err := recordAndVerify(ctx, j, tree, closure)
	if err != nil {
		return nil, err
	}
	return j.newTree(tree, inputs, closure, record, report), nil
}

// A job is what every pass may consult: the request, this machine, and a place
// to leave findings.
type job struct {
	// Manifest is a copy, in which collect fills in the defaults.
	manifest.Manifest
	root       *vfs.Root
	store      *ldso.Store
	machoStore dyld.Store
	sysroot    string
	// os and archName are as in the record.
	os, archName string
	// fixedPrefix is set if the tree will be used at Prefix and nowhere else.
	fixedPrefix bool
	installing  bool
	// inherited holds the declarations of earlier bundles among the inputs.
	inherited []manifest.External
	findings  []verify.Finding

	scratch *scratch
	staged  staging
	// debug holds what strip has split off, or is nil.
	debug *vfs.Tree
}

func newJob(m *manifest.Manifest) (j *job, err error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	if len(m.Inputs) == 0 && len(m.Contents) == 0 {
		return nil, errors.New("no inputs; name a build directory or a program, or list them under inputs in bundle.yaml")
	}
	j = &job{Manifest: *m, root: vfs.NewRoot(vfs.Host), store: new(ldso.Store), scratch: new(scratch)}
	if m.Sysroot != "" {
		if j.sysroot, err = realDir(m.Path(m.Sysroot)); err != nil {
			return nil, fmt.Errorf("sysroot %w", err)
		}
		if j.sysroot == "/" {
			j.sysroot = ""
		}
		j.root = vfs.NewRoot(vfs.HostWithSysroot(j.sysroot))
	}
	return j, nil
}

func realDir(name string) (string, error) {
	real, err := vfs.RealPath(name + "/.")
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return real, nil
}

func (j *job) say(severity verify.Severity, code verify.Code, message, fix string) {
	j.findings = append(j.findings, verify.Finding{Code: code, Severity: severity, Message: message, Fix: fix})
}

// privateDir holds the libraries that only this bundle is to see.
func (j *job) privateDir() string { return "lib/" + j.Name }

// verify judges the bytes that will be shipped, with the build out of sight.
func (j *job) verify(ctx context.Context, tree *layout, c *closure, record *manifest.Record) (report *verify.Report, err error) {
	options := verify.Options{Strict: j.Strict, Accept: j.Accept, StandIns: c.standIns, Prefix: record.Prefix}
	for _, name := range j.Targets {
		opened, openErr := verify.OpenTarget(ctx, j.targetPath(name))
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, opened.Close()) }()
		options.Targets = append(options.Targets, opened)
	}
	if report, err = verify.Check(ctx, tree.Tree, options); err == nil {
		report.Add(j.findings...)
	}
	return report, err
}

// targetPath anchors a target at the manifest's directory, if it is a path.
func (j *job) targetPath(name string) string {
	if _, err := vfs.RealPath(j.Path(name)); err != nil || name == target.HostName {
		return name
	}
	return j.Path(name)
}
