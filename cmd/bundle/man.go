package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/ui/manpage"
)

func (a *app) manCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man DIR",
		Short:   "Write the man pages into a directory",
		Example: "  bundle man share/man/man1",
		Args:    takes(1, 1, "one directory"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			for name, page := range manpage.Pages(cmd.Root()) {
				err := writeText(filepath.Join(args[0], name), page)
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
}
