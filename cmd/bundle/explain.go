package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules/code"
)

type explanation struct {
	Schema  int          `json:"schema"`
	Entries []code.Entry `json:"entries"`
}

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain [CODE]",
		Short:   "Print the manual's entry for a finding, or list the codes",
		Example: "  bundle explain missing-library",
		Args:    takes(0, 1, "one code"),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return code.Names(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			entries, lines := code.Entries(), code.Names()
			if len(args) > 0 {
				i := slices.Index(lines, args[0])
				if closest := text.Closest(args[0], lines); i < 0 && closest != "" {
					return fmt.Errorf("unknown code %q; did you mean %s?", args[0], closest)
				} else if i < 0 {
					return fmt.Errorf("unknown code %q; `%s` lists them", args[0], cmd.CommandPath())
				}
				entries, lines = entries[i:i+1], strings.Split(entries[i].Text, "\n")
			}
			if a.json {
				return writeJSON(a.stdout, explanation{jsonSchema, entries})
			}
			for _, line := range lines {
				a.out.Line("%s", line)
			}
			return nil
		},
	}
}
