package main

import (
	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/deliver/diff"
	"github.com/bundle/bundle/internal/ui/render"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "What changed between two releases, and would it break anyone?",
		Long: `Compare two programs, libraries, trees, archives, packages or images: their files,
libraries, floors, hardware and package relations.

It fails if something that worked with OLD would not work with NEW: a higher floor,
a lost GPU, a new required library, or a public symbol that is gone under the same
soname. The manifest's accept list can allow each. Symbols are compared, not types.`,
		Example: `  bundle pack build --version 1.1 -o old && bundle pack build --version 1.2 -o new
  bundle diff old/*.tar.gz new/*.tar.gz`,
		Args: takes(2, 2, "an old and a new release"),
	}
	var options diff.Options
	flags := &manifestFlags{set: cmd.Flags()}
	flags.set.StringVarP(&flags.file, "file", "f", "", "take the accept list from the manifest `FILE` (default bundle.yaml, if there is one)")
	flags.set.BoolVar(&options.Strict, "strict", false, "fail on warnings too, such as a program that is gone")
	a.addReportFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := flags.load(nil, a.warn)
		if err != nil {
			return err
		}
		options.Accept = m.Accept
		progress := a.progress("comparing", 0)
		result, err := diff.Compare(cmd.Context(), args[0], args[1], options)
		progress.Stop()
		if err == nil {
			err = a.reportToCI(result.Report, func(summary *render.Printer) { summary.ChangesTable(result) })
		}
		if err != nil {
			return err
		}
		if a.json {
			return verdict(result.OK, writeJSON(a.stdout, result))
		}
		a.out.Comparison(result)
		return verdict(result.OK, nil)
	}
	return cmd
}
