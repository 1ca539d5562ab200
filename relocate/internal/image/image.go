// Package image is the pass that finds what a container image holds beneath the
// bundle, and checks that the bundle loads on that.
package image

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// Find sets the bundle's Image, if an image is to be written.
func Find(ctx context.Context, build *source.Build, bundle *plan.Bundle) (err error) {
	r := bundle.Request
	switch {
	case !slices.Contains(r.Formats, manifest.OCI):
		return nil
	case bundle.OS != "linux":
		return fmt.Errorf("images are for Linux, and this build is for %s/%s; use tar.gz, tar.zst, zip or dir", bundle.OS, bundle.Arch)
	case r.Image.Base == "":
		bundle.Image, err = copySystem(build, bundle)
		return err
	}
	name := r.Path(r.Image.Base)
	base, err := archive.Open(ctx, name, bundle.Arch)
	if err != nil {
		return fmt.Errorf("base image %w; --base takes a file or directory, such as `skopeo copy docker://IMAGE oci-archive:base.tar` writes", err)
	}
	build.Scratch.CloseLater(base)
	if base.Image == nil {
		return fmt.Errorf("base image %s: it is a %s, which has no layers or configuration; give an OCI layout, or what `docker save` writes", name, base.Kind)
	}
	bundle.Image = &plan.Image{Base: base}
	return checkOnBase(ctx, bundle, name)
}

// checkOnBase verifies the tree as on a system where nothing more will be
// installed. Only drivers come later, from the container's runtime.
func checkOnBase(ctx context.Context, bundle *plan.Bundle, name string) error {
	base, err := verify.OpenTarget(ctx, name)
	if err != nil {
		return err
	}
	r := bundle.Request
	report, err := verify.Check(ctx, bundle.Tree.Tree, verify.Options{
		Targets: []*verify.Target{base}, Prefix: r.Prefix, Strict: r.Strict, Accept: r.Accept, AssumeDriver: true,
	})
	if err := errors.Join(err, base.Close()); err != nil {
		return err
	}
	bundle.Report.Targets = append(bundle.Report.Targets, verify.Verdict{Target: name, Basis: report.Targets[0].Basis, OK: bundle.Report.OK})
	for _, f := range report.Findings {
		if !bundle.HasFinding(f) {
			bundle.Report.Add(f)
		}
	}
	return nil
}
