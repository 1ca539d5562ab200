package main

import (
	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/deliver/install"
)

func (a *app) rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback NAME",
		Short: "Switch a versioned install back to an earlier version",
		Long: `Switch a bundle that was installed with --versioned to the version before the
current one. That version is verified for this host first. Programs that are
running stay in their own version.`,
		Example: `  bundle rollback app --prefix /opt/tools
  bundle rollback app --to 1.2 --prefix /opt/tools`,
		Args: takes(1, 1, "the name of one bundle"),
	}
	var options install.Options
	place, flags := addPrefixFlags(cmd), cmd.Flags()
	to := flags.String("to", "", "switch to the kept `VERSION`, which may be a newer one")
	addInstallFlags(cmd, &options)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		prefix, err := a.prefix(place, "")
		if err != nil {
			return err
		}
		result, err := prefix.Rollback(cmd.Context(), args[0], *to, options)
		switch {
		case err != nil:
			return a.refusal(err)
		case a.json:
			return verdict(result.Report.OK, writeJSON(a.stdout, resultDocumentOf(args[0], prefix, result, options.DryRun)))
		}
		a.log.Findings(result.Report)
		switch {
		case a.quiet:
		case !result.Report.OK:
			a.log.Line("nothing was changed")
		default:
			a.printChanges("switch", args[0]+" from "+result.Previous+" to "+result.Version+" in "+prefix.Place(), result.Changes, options.DryRun)
		}
		return verdict(result.Report.OK, nil)
	}
	return cmd
}
