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
	Recipes   []relocate.Recipe   `json:"recipes,omitempty"`
	Files     []manifest.File     `json:"files,omitempty"`
	Artifacts []relocate.Artifact `json:"artifacts,omitempty"`

	InputChanges []relocate.Change `json:"input_changes,omitempty"`
}

func documentOf(tree *relocate.Tree) treeDocument {
	decisions := append([]relocate.Decision{}, tree.Libraries...)
	for i := range decisions {
		if decisions[i].Class == manifest.Platform {
			decisions[i].Symbols = nil // thousands, and of no use to a reader
		}
	}
	return treeDocument{
		Report: tree.Report, Name: tree.Manifest.Name, Version: tree.Manifest.Version, Inputs: tree.Inputs,
		Decisions: decisions, Recipes: tree.Recipes, InputChanges: tree.Changes(),
	}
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
	return a.withRelease(cmd, a.pack)
}

// withRelease gives a command pack's flags, and has it plan a release for use.
func (a *app) withRelease(cmd *cobra.Command, use func(context.Context, *relocate.Release) error) *cobra.Command {
	flags := addTreeFlags(cmd)
	flags.addArtifactFlags()
	a.addReportFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, inputs []string) error {
		m, err := flags.load(inputs, a.warn)
		if err != nil {
			return err
		}
		progress := a.progress("planning", 0)
		release, err := relocate.PlanRelease(cmd.Context(), m)
		progress.Stop()
		if err != nil {
			return err
		}
		if err = a.reportToCI(release.Report); err == nil {
			err = use(cmd.Context(), release)
		}
		return verdict(release.Report.OK, errors.Join(err, release.Close()))
	}
	return cmd
}

func (a *app) warn(message string) {
	if !a.quiet {
		a.log.Line("warning: %s", message)
	}
}

func (a *app) progress(verb string, total int64) *render.Progress {
	if a.quiet {
		return render.StartProgress(nil, verb, total)
	}
	return render.StartProgress(a.stderr, verb, total)
}

func (a *app) pack(ctx context.Context, release *relocate.Release) (err error) {
	document := documentOf(release.Tree)
	if !a.json {
		a.log.Findings(release.Report)
	}
	if release.Report.OK {
		var size int64
		for _, file := range release.Record.Files {
			size += file.Size
		}
		progress := a.progress("writing", size*int64(len(release.Manifest.Formats)))
		document.Artifacts, err = release.Write(ctx, progress.Add)
		progress.Stop()
	}
	switch {
	case err != nil:
	case a.json:
		err = writeJSON(a.stdout, document)
	case a.quiet:
	case !release.Report.OK:
		a.log.Matrix(release.Report)
		a.log.Line("nothing was written")
	default:
		if a.verbose {
			a.out.Decisions(release.Tree)
		}
		a.out.Summary(release.Tree)
		for _, artifact := range document.Artifacts {
			a.out.Line("wrote %s (%s)", artifact.Path, text.Size(artifact.Size))
		}
		a.out.Shown(release.Report)
	}
	return err
}
