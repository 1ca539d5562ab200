package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bundle/bundle/internal/deliver/patchfile"
)

// pairSeparator joins the two values of a flag. No argument can hold it.
const pairSeparator = "\x00"

var pairFlags = []string{"--replace-needed", "--change-rpath"}

type patchListing struct {
	Schema int                `json:"schema"`
	Files  []patchfile.Result `json:"files"`
}

// joinPairs turns patchelf's "--replace-needed OLD NEW" into a flag with one
// value, which is all that the flag parser knows.
func joinPairs(args []string) (joined []string) {
	for i := 0; i < len(args); i++ {
		joined = append(joined, args[i])
		if slices.Contains(pairFlags, args[i]) && i+2 < len(args) && !strings.Contains(args[i+1], "=") && !strings.HasPrefix(args[i+2], "-") {
			joined, i = append(joined, args[i+1]+pairSeparator+args[i+2]), i+2
		}
	}
	return joined
}

func splitPairs(flag string, values []string) (pairs [][2]string, _ error) {
	for _, value := range values {
		old, replacement, ok := strings.Cut(value, pairSeparator)
		if !ok {
			old, replacement, _ = strings.Cut(value, "=")
		}
		if old == "" || replacement == "" {
			return nil, fmt.Errorf("%s takes two values, the old and the new", flag)
		}
		pairs = append(pairs, [2]string{old, replacement})
	}
	return pairs, nil
}

// optional returns a flag's value, or nil if it was not given.
func optional(flags *pflag.FlagSet, name string) *string {
	if !flags.Changed(name) {
		return nil
	}
	return new(flags.Lookup(name).Value.String())
}

func (a *app) patchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "patch FILE...",
		Short: "Show or change a file's search path, needed libraries, soname or interpreter",
		Long: `Edit ELF and Mach-O files under patchelf's flag names. Without -o each file is
replaced by rename, and none is if any cannot be. A changed Mach-O file is signed
ad hoc. The --print flags show the result.`,
		Example: `  bundle patch --print-rpath --print-needed build/bin/app
  bundle patch --set-rpath '$ORIGIN/../lib' build/bin/app -o app`,
		Args: takes(1, -1, "at least one file"),
	}
	var edits patchfile.Edits
	flags := cmd.Flags()
	flags.SortFlags = false
	output := flags.StringP("output", "o", "", "write to `FILE`, and leave the input as it is")
	flags.String("set-rpath", "", "set the search `PATH`")
	flags.StringArrayVar(&edits.AddRPath, "add-rpath", nil, "append `PATH` to the search path")
	flags.BoolVar(&edits.RemoveRPath, "remove-rpath", false, "remove the search path")
	flags.StringArrayVar(&edits.DeleteRPath, "delete-rpath", nil, "remove one `ENTRY` of it")
	changes := flags.StringArray("change-rpath", nil, "change one entry of it: `OLD NEW`")
	flags.BoolVar(&edits.ForceRPath, "force-rpath", false, "store it as RPATH, not RUNPATH")
	replacements := flags.StringArray("replace-needed", nil, "rename a needed library: `OLD NEW`")
	flags.StringArrayVar(&edits.AddNeeded, "add-needed", nil, "make it need the `LIBRARY` too")
	flags.StringArrayVar(&edits.RemoveNeeded, "remove-needed", nil, "make it no longer need the `LIBRARY`")
	flags.String("thin", "", "keep only the slice for `ARCH` of a fat Mach-O file, such as arm64 or x86_64")
	flags.String("set-soname", "", "set a library's `SONAME`, or install name")
	flags.String("set-interpreter", "", "set a program's loader to `PATH`")
	for _, what := range printable {
		flags.Bool("print-"+what.name, false, "print the "+what.usage)
	}
	cmd.RunE = func(cmd *cobra.Command, files []string) (err error) {
		edits.SetRPath, edits.Soname, edits.Interpreter = optional(flags, "set-rpath"), optional(flags, "set-soname"), optional(flags, "set-interpreter")
		edits.Thin = optional(flags, "thin")
		if edits.ReplaceNeeded, err = splitPairs("--replace-needed", *replacements); err != nil {
			return err
		}
		if edits.ChangeRPath, err = splitPairs("--change-rpath", *changes); err != nil {
			return err
		}
		switch {
		case *output != "" && len(files) > 1:
			return errors.New("-o takes one input file")
		case *output == "" && flags.Changed("output"):
			return errors.New("-o needs a file name")
		case flags.NFlag() == 0:
			return errors.New("nothing to do; see `bundle patch --help`")
		}
		results, err := patchfile.Apply(cmd.Context(), files, *output, edits)
		if err != nil {
			return err
		}
		return a.printPatched(flags, results)
	}
	return cmd
}

var printable = []struct {
	name, usage string
	lines       func(patchfile.Result) []string
}{
	{"interpreter", "loader", func(r patchfile.Result) []string { return []string{r.Interpreter} }},
	{"soname", "soname", func(r patchfile.Result) []string {
		return slices.DeleteFunc([]string{r.Soname}, func(s string) bool { return s == "" })
	}},
	{"rpath", "search path", func(r patchfile.Result) []string { return []string{r.RPath} }},
	{"needed", "needed libraries", func(r patchfile.Result) []string { return r.Needed }},
}

func (a *app) printPatched(flags *pflag.FlagSet, results []patchfile.Result) error {
	if a.json {
		return writeJSON(a.stdout, patchListing{jsonSchema, results})
	}
	for _, result := range results {
		for _, warning := range result.Warnings {
			a.log.Line("warning: %s: %s", result.File, warning)
		}
		if flags.Changed("print-interpreter") && result.Interpreter == "" {
			return fmt.Errorf("%s: it has no interpreter", result.File)
		}
		for _, what := range printable {
			for _, line := range what.lines(result) {
				if flags.Changed("print-" + what.name) {
					a.out.Line("%s", line)
				}
			}
		}
	}
	return nil
}
