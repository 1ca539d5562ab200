package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/ui/render"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
	"github.com/bundle/bundle/verify"
)

// treeDocument is the JSON that pack, plan and install have in common.
type treeDocument struct {
	*verify.Report
	Name      string              `json:"name"`
	Version   string              `json:"version"`
	Inputs    []relocate.Input    `json:"inputs"`
	Decisions []relocate.Decision `json:"decisions"`
	Files     []manifest.File     `json:"files,omitempty"`
	Artifacts []relocate.Artifact `json:"artifacts,omitempty"`
}

func documentOf(tree *relocate.Tree) treeDocument {
	decisions := append([]relocate.Decision{}, tree.Libraries...)
	for i := range decisions {
		if decisions[i].Class == manifest.Platform {
			decisions[i].Symbols = nil // thousands, and of no use to a reader
		}
	}
	return treeDocument{Report: tree.Report, Name: tree.Manifest.Name, Version: tree.Manifest.Version, Inputs: tree.Inputs, Decisions: decisions}
}

func (a *app) packCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pack [PATH...]",
		Short: "Relocate, verify, and write artifacts",
		Long: `Collect programs with the libraries that they need, give each a search path
relative to itself, verify the result, and write it. A failed check writes nothing.

A PATH is a program or library, a build tree, or an installed tree.`,
		Example: `  bundle pack build
  bundle pack build --format tar.gz,deb,rpm --version 1.2.3
  bundle pack build/bin/app --external 'libz.so.1 >=1.2' --target debian:13`,
	}
	flags := addTreeFlags(cmd)
	flags.addArtifactFlags()
	a.addReportFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan, err := a.plan(cmd.Context(), flags, args)
		if err != nil {
			return err
		}
		return errors.Join(a.pack(cmd.Context(), plan), plan.Close())
	}
	return cmd
}

func (a *app) plan(ctx context.Context, flags *manifestFlags, inputs []string) (*relocate.Release, error) {
	m, err := flags.load(inputs)
	if err != nil {
		return nil, err
	}
	progress := a.progress("planning", 0)
	plan, err := relocate.PlanRelease(ctx, m)
	progress.Stop()
	if err != nil {
		return nil, err
	}
	if err := a.reportToCI(plan.Report); err != nil {
		return nil, errors.Join(err, plan.Close())
	}
	return plan, nil
}

func (a *app) progress(verb string, total int64) *render.Progress {
	if a.quiet {
		return render.StartProgress(nil, verb, total)
	}
	return render.StartProgress(a.stderr, verb, total)
}

func (a *app) pack(ctx context.Context, plan *relocate.Release) (err error) {
	document := documentOf(plan.Tree)
	if !a.json {
		a.log.Findings(plan.Report)
	}
	if plan.Report.OK {
		var size int64
		for _, file := range plan.Record.Files {
			size += file.Size
		}
		progress := a.progress("writing", size*int64(len(plan.Manifest.Formats)))
		document.Artifacts, err = plan.Write(ctx, progress.Add)
		progress.Stop()
	}
	switch {
	case err != nil:
	case a.json:
		err = writeJSON(a.stdout, document)
	case a.quiet:
	case !plan.Report.OK:
		a.log.Matrix(plan.Report)
		a.log.Line("nothing was written")
	default:
		if a.verbose {
			a.out.Decisions(plan.Tree)
		}
		a.out.Summary(plan.Tree)
		for _, artifact := range document.Artifacts {
			a.out.Line("wrote %s (%s)", artifact.Path, text.Size(artifact.Size))
		}
	}
	return verdict(plan.Report.OK, err)
}
