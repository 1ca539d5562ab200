package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/inspect/deptree"
	"github.com/bundle/bundle/internal/inspect/target"
)

type treeListing struct {
	Schema int             `json:"schema"`
	OK     bool            `json:"ok"`
	Roots  []*deptree.Node `json:"roots"`
}

func (a *app) treeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree PATH",
		Short: "Show the dependency tree, with why each library was found there",
		Long: `Show what a file, directory or archive loads. A library's own needs are listed
where it is first loaded. The exit status is 1 if one is missing; symbols are
left to verify.`,
		Example: `  bundle tree build/bin/app
  bundle tree build/bin/app --why libz.so.1
  bundle tree build/bin/app --format dot`,
		Args: takes(1, 1, "one file, directory or archive"),
	}
	on := cmd.Flags().String("target", target.HostName, "resolve on `TARGET`")
	why := cmd.Flags().String("why", "", "show only the branches that lead to `SONAME`")
	format := cmd.Flags().String("format", "text", "print `text` or dot")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *format != "text" && *format != "dot" {
			return fmt.Errorf("unknown format %q; there are text and dot", *format)
		}
		roots, err := deptree.Build(cmd.Context(), args[0], *on)
		if err != nil {
			return err
		}
		complete := deptree.Complete(roots)
		if *why != "" {
			roots = deptree.Why(roots, *why)
		}
		switch {
		case a.json:
			err = writeJSON(a.stdout, treeListing{jsonSchema, complete, append([]*deptree.Node{}, roots...)})
		case *format == "dot":
			a.out.Dot(roots)
		case len(roots) == 0:
			a.out.Line("nothing in %s needs %s", args[0], *why)
		default:
			a.out.Tree(roots)
		}
		return verdict(complete, err)
	}
	return cmd
}
