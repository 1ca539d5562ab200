package main

import (
	"github.com/spf13/cobra"

	"github.com/bundle/bundle/verify"
)

func (a *app) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall NAME",
		Short: "Remove what install put into a prefix",
		Long: `Remove a bundle's files, and the directories that were created for them. A file
that has changed since is kept and listed, and one that another bundle shares stays.`,
		Example: `  bundle uninstall app --prefix ~/.local --dry-run
  bundle uninstall app --prefix ~/.local`,
		Args: takes(1, 1, "the name of one bundle"),
	}
	place := addPrefixFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "list the changes, and make none")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		prefix, err := a.prefix(place, "")
		if err != nil {
			return err
		}
		result, err := prefix.Uninstall(cmd.Context(), args[0], *dryRun)
		switch {
		case err != nil:
			return err
		case a.json:
			return writeJSON(a.stdout, struct {
				Schema   int              `json:"schema"`
				OK       bool             `json:"ok"`
				Findings []verify.Finding `json:"findings"`
				Name     string           `json:"name"`
				changeDocument
			}{jsonSchema, true, result.Report.Findings, args[0], changeDocumentOf(prefix, result, *dryRun)})
		case !a.quiet:
			a.log.Findings(result.Report)
			a.printChanges("uninstall", args[0]+" "+result.Previous+" from "+prefix.Place(), result.Changes, *dryRun)
		}
		return nil
	}
	return cmd
}
