package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/relocate"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [PATH...]",
		Short: "Show what pack would do and why; write nothing",
		Long: `Show each library's class, source, size and reason, and the findings that pack
would have. It takes pack's flags, and exits as pack would. With -v it also lists
the files, and every way in which they differ from the inputs.`,
		Example: `  bundle plan build
  bundle plan build --self-contained -v`,
	}
	return a.withRelease(cmd, a.printPlan)
}

func (a *app) printPlan(_ context.Context, release *relocate.Release) error {
	if a.json {
		document := documentOf(release.Tree)
		if release.Record != nil {
			document.Files = release.Record.Files
		}
		return writeJSON(a.stdout, document)
	}
	if !a.quiet {
		a.out.Decisions(release.Tree)
	}
	if a.verbose && release.Record != nil {
		a.out.Files(release.Record)
		a.out.Changes(release.Changes())
	}
	a.out.Findings(release.Report)
	if release.Report.OK && !a.quiet {
		a.out.Summary(release.Tree)
		for _, path := range release.Paths {
			a.out.Line("would write %s", filepath.Clean(path))
		}
	}
	return nil
}
