package main

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/relocate"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [PATH...]",
		Short: "Show what pack would do and why; write nothing",
		Long: `Show each library's class, source, size and reason, and the findings that pack
would have. It takes pack's flags, and exits as pack would.`,
		Example: `  bundle plan build
  bundle plan build --self-contained -v`,
	}
	flags := addTreeFlags(cmd)
	flags.addArtifactFlags()
	a.addReportFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan, err := a.plan(cmd.Context(), flags, args)
		if err != nil {
			return err
		}
		return verdict(plan.Report.OK, errors.Join(a.printPlan(plan), plan.Close()))
	}
	return cmd
}

func (a *app) printPlan(plan *relocate.Release) error {
	if a.json {
		document := documentOf(plan.Tree)
		if plan.Record != nil {
			document.Files = plan.Record.Files
		}
		return writeJSON(a.stdout, document)
	}
	if !a.quiet {
		a.out.Decisions(plan.Tree)
	}
	if a.verbose && plan.Record != nil {
		a.out.Files(plan.Record)
	}
	a.out.Findings(plan.Report)
	if plan.Report.OK && !a.quiet {
		a.out.Summary(plan.Tree)
		for _, path := range plan.Paths {
			a.out.Line("would write %s", filepath.Clean(path))
		}
	}
	return nil
}
