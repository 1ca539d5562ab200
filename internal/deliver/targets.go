package deliver

import (
	"context"
	"errors"
	"slices"

	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/inspect/installable"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// openTargets opens the systems that the packages have to install on.
func (r *Release) openTargets(ctx context.Context) error {
	request, machine := r.job.Request, arch.Named(r.job.Arch)
	if r.job.OS != "linux" || machine == nil || !slices.ContainsFunc(request.Formats, manifest.Format.IsPackage) {
		return nil
	}
	for i, name := range request.Targets {
		if slices.Contains(request.Targets[:i], name) {
			continue
		}
		t, err := target.Open(ctx, target.Locate(name, &request.Manifest))
		if err != nil {
			return err
		}
		if t.MacOS != nil {
			continue
		}
		view, err := t.View(ctx, machine)
		r.job.Targets = append(r.job.Targets, format.Target{Target: t, View: view})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Release) closeTargets() (err error) {
	for _, t := range r.job.Targets {
		err = errors.Join(err, t.Close())
	}
	r.job.Targets = nil
	return err
}

// checkInstalls judges each package on each target, together with the others of its format.
func (r *Release) checkInstalls(ctx context.Context) error {
	for _, t := range r.job.Targets {
		system := installable.System{Name: t.Where(), View: t.View}
		for _, f := range r.job.Report.Findings {
			if f.Severity == verify.Error && (f.Target == "" || f.Target == t.Name) {
				system.Reported = append(system.Reported, installable.Reported{Code: string(f.Code), Library: f.Library})
			}
		}
		for i, it := range r.items {
			if it.Candidate == nil {
				continue
			}
			problems, judged := system.Check(ctx, it.Candidate, r.companionsOf(it.Candidate))
			r.items[i].judged = r.items[i].judged || judged
			for _, p := range problems {
				r.Findings = append(r.Findings, verify.Finding{
					Code: verify.Code(p.Code), Severity: verify.Severity(p.Severity), Target: t.Name, File: it.Name, Files: p.Files, Message: p.Message, Fix: p.Fix,
				})
			}
		}
	}
	return context.Cause(ctx)
}

func (r *Release) companionsOf(c *installable.Candidate) (companions []*installable.Candidate) {
	for _, it := range r.items {
		if it.Candidate != nil && it.Candidate != c && it.Candidate.Format == c.Format {
			companions = append(companions, it.Candidate)
		}
	}
	return companions
}
