// Package manpage turns the live help into man pages.
package manpage

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Pages returns a page for the command and for each below it, by file name.
func Pages(cmd *cobra.Command) map[string]string {
	pages := map[string]string{title(cmd) + ".1": page(cmd)}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			maps.Copy(pages, Pages(child))
		}
	}
	return pages
}

func title(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// escape keeps roff from reading text as requests or typesetting it.
func escape(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n\n", "\n.PP\n\\&", "\n", "\n\\&").Replace(text)
}

func page(cmd *cobra.Command) string {
	var out strings.Builder
	fmt.Fprintf(&out, ".TH %s 1\n.SH NAME\n%s \\- %s\n", strings.ToUpper(title(cmd)), title(cmd), cmd.Short)
	fmt.Fprintf(&out, ".SH SYNOPSIS\n%s\n.SH DESCRIPTION\n%s\n", escape(cmd.UseLine()), escape(cmp.Or(cmd.Long, cmd.Short)))
	if cmd.HasAvailableSubCommands() {
		out.WriteString(".SH COMMANDS\n")
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			fmt.Fprintf(&out, ".TP\n.BR %s (1)\n%s\n", title(child), escape(child.Short))
		}
	}
	out.WriteString(".SH OPTIONS\n")
	option := func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		fmt.Fprintf(&out, ".TP\n\\fB%s\\fR %s\n%s\n", escape(name), escape(value), escape(usage))
	}
	cmd.LocalFlags().VisitAll(option)
	cmd.InheritedFlags().VisitAll(option)
	fmt.Fprintf(&out, ".SH EXAMPLES\n.nf\n%s\n.fi\n", escape(cmd.Example))
	return out.String()
}
