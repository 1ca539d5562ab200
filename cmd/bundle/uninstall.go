package main

import (
	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/deliver/install"
)

func (a *app) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall NAME",
		Short: "Remove what install put into a prefix",
		Long: `Remove a bundle's files, and the directories that were created for them. A file
that has changed since is kept and listed, and one that another bundle shares stays.
Every kept version goes, and so does the modulefile.`,
		Example: `  bundle uninstall app --prefix ~/.local --dry-run
  bundle uninstall app --prefix ~/.local`,
		Args: takes(1, 1, "the name of one bundle"),
	}
	place := addPrefixFlags(cmd)
	var options install.Options
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "list the changes, and make none")
	cmd.Flags().BoolVar(&options.Force, "force", false, "remove a library even if another bundle needs it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		prefix, err := a.prefix(place, "")
		if err != nil {
			return err
		}
		result, err := prefix.Uninstall(cmd.Context(), args[0], options)
		switch {
		case err != nil:
			return a.refusal(err)
		case a.json:
			return writeJSON(a.stdout, resultDocumentOf(args[0], prefix, result, options.DryRun))
		case !a.quiet:
			a.log.Findings(result.Report)
			a.printChanges("uninstall", args[0]+" "+result.Previous+" from "+prefix.Place(), result.Changes, options.DryRun)
		}
		return nil
	}
	return cmd
}
