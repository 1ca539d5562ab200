package main

import (
	"strings"

	"github.com/spf13/cobra"
)

func init() { cobra.AddTemplateFunc("flagsHelp", flagsHelp) }

// usageTemplate is cobra's, except that it groups flags and ends in the examples.
const usageTemplate = `Usage:
  {{if .HasAvailableSubCommands}}{{.CommandPath}} COMMAND{{else}}{{.UseLine}}{{end}}
{{- if .HasAvailableSubCommands}}

Commands:{{range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}{{end}}
{{- if .HasAvailableLocalFlags}}

{{flagsHelp .LocalFlags}}{{end}}
{{- if .HasAvailableInheritedFlags}}

Global flags:
{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}{{end}}
{{- if .HasExample}}

Examples:
{{.Example}}{{end}}
`

// flagChoices lists the values that the shell completes for a flag.
var flagChoices = map[string][]string{
	"layout":      {"keep", "collect"},
	"compression": {"gzip", "zstd", "xz", "none"},
	"report":      {"github"},
}

// finishHelp adds completion, and makes the examples name the program as it is called.
func finishHelp(root *cobra.Command) {
	root.SetUsageTemplate(usageTemplate)
	root.InitDefaultCompletionCmd()
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Name() == "completion" {
			cmd.Example = "  bundle completion bash"
		} else if cmd.HasParent() && cmd.Parent().Name() == "completion" {
			cmd.Long, cmd.Example = "", "  bundle completion "+cmd.Name()
		}
		cmd.Example = strings.ReplaceAll(cmd.Example, "  bundle ", "  "+root.Name()+" ")
		for name, choices := range flagChoices {
			if cmd.Flags().Lookup(name) != nil {
				// It fails only for a flag that is absent or has a function already.
				_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(root)
}
