package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/deliver/install"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/ui/render"
	"github.com/bundle/bundle/verify"
)

// The exit statuses.
const (
	statusOK      = 0
	statusFailed  = 1 // the binaries would not load, a constraint is broken, or a test fails
	statusNotDone = 2 // usage, malformed input, I/O
)

const jsonSchema = 1

// errFailed is returned by a command that has printed why its check failed.
var errFailed = errors.New("the check failed")

// version is set when a release is linked.
var version string

// An app is one run of the program.
type app struct {
	stdout, stderr       io.Writer
	json, quiet, verbose bool
	jobs                 uint
	ci                   ciReport
	// out is for results, and log for progress and what goes wrong on the way.
	out, log *render.Printer
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr, out: render.NewPrinter(stdout, render.Normal), log: render.NewPrinter(stderr, render.Normal)}
	root := a.rootCommand(filepath.Base(args[0]))
	root.SetArgs(joinPairs(args[1:]))
	err := errors.Join(root.ExecuteContext(ctx), a.out.Err)
	switch {
	case err == nil:
		return statusOK
	case errors.Is(err, errFailed):
		return statusFailed
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	for line := range strings.Lines(err.Error()) {
		a.log.Line("%s: %s", root.Name(), strings.TrimSuffix(line, "\n"))
	}
	if a.json || slices.Contains(args, "--json") { // the flags may not have been parsed
		report := verify.NewReport(false)
		report.Add(verify.Finding{Code: code.NotDone, Severity: verify.Error, Message: err.Error()})
		if conflict, ok := errors.AsType[*install.ConflictError](err); ok {
			report.Add(conflict.Findings...)
		}
		_ = writeJSON(stdout, report) // the status already says that something failed
	}
	return statusNotDone
}

func (a *app) rootCommand(name string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   strings.ReplaceAll(name, " ", "-"),
		Short: "Pack a build so that it can be moved, and prove that it still loads",
		Long: `Pack a build so that it can be moved, and prove that it still loads.

Exit status: 0 fine, warnings allowed; 1 the binaries would not load, a
constraint is broken or a test fails; 2 the job could not be done.`,
		Example: `  bundle pack build --format tar.gz,deb,rpm
  bundle verify dist/*.tar.gz --target debian:13`,
		Version:       releaseVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRun: func(*cobra.Command, []string) {
			if a.jobs > 0 {
				runtime.GOMAXPROCS(min(int(a.jobs), runtime.GOMAXPROCS(0)))
			}
			if a.quiet {
				a.out.Verbosity, a.log.Verbosity = render.Quiet, render.Quiet
			} else if a.verbose {
				a.out.Verbosity, a.log.Verbosity = render.Verbose, render.Verbose
			}
		},
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print one JSON document")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print only what makes the command fail")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "print every file and symbol")
	flags.UintVarP(&a.jobs, "jobs", "j", 0, "use at most `N` cores (default: all)")
	root.AddCommand(
		a.packCommand(), a.planCommand(), a.verifyCommand(), a.testCommand(), a.treeCommand(), a.diffCommand(),
		a.installCommand(), a.listCommand(), a.rollbackCommand(), a.uninstallCommand(),
		a.targetCommand(), a.patchCommand(), a.initCommand(), a.explainCommand(), a.manCommand())
	finishHelp(root)
	return root
}

func releaseVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// takes checks the number of arguments. most < 0 means any number.
func takes(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("%s takes %s; see `%s --help`", cmd.Name(), what, cmd.CommandPath())
		}
		return nil
	}
}

func writeJSON[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// verdict turns a check's outcome into a command's.
func verdict(ok bool, err error) error {
	if err == nil && !ok {
		return errFailed
	}
	return err
}
