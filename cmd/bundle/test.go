package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/testrun"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

func (a *app) testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test PATH -- CMD [ARG...]",
		Short: "Does it work away from this machine?",
		Long: `Run a command in a sandbox, with a tree, tarball, zip, deb or rpm at a new place
and its programs first on PATH. This machine is out of sight, but for the working
directory, which is read-only. /tmp is empty and writable. There is no network.

A TARGET is a root directory, a rootfs or image tarball, or an OCI layout. Without
one, the root holds only the platform and the declared libraries.

A failure shows the files that were missed, and the manifest lines that ship them.`,
		Example: `  bundle pack build --format dir,deb -o tried
  bundle test tried/app-1.0 -- app
  bundle test tried/app_1.0-1_amd64.deb -- app`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return fmt.Errorf("test takes one tree or artifact, then -- and a command; see `%s --help`", cmd.CommandPath())
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	targets := flags.StringArray("target", nil, "run on `TARGET`, in place of a bare root")
	timeout := addTimeoutFlag(flags)
	a.addReportFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options := testrun.Options{Commands: [][]string{args[1:]}, TimeLimit: time.Duration(*timeout)}
		report, err := a.test(cmd.Context(), args[0], *targets, options)
		if err == nil {
			err = a.reportToCI(report)
		}
		if err != nil {
			return err
		}
		if a.json {
			return verdict(report.OK, writeJSON(a.stdout, report))
		}
		a.out.TestOutput(report)
		a.out.Findings(report)
		a.out.TestVerdict(report)
		return verdict(report.OK, nil)
	}
	return cmd
}

func (a *app) test(ctx context.Context, path string, targets []string, options testrun.Options) (_ *verify.Report, err error) {
	defer a.progress("testing", 0).Stop()
	subject, set, err := testrun.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, set.Close()) }()
	for _, name := range targets {
		opened, openErr := target.Open(ctx, name)
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, opened.Close()) }()
		root, isRoot, openErr := testrun.RootOf(ctx, opened, subject.Arch)
		if openErr != nil {
			return nil, openErr
		}
		if !isRoot && subject.Arch != nil {
			return nil, fmt.Errorf("target %s: a test needs the files of another system; name a root directory or an image", name)
		}
		options.Roots = append(options.Roots, root)
	}
	report := verify.NewReport(false)
	return report, testrun.Run(ctx, subject, options, report)
}

func addTimeoutFlag(flags *pflag.FlagSet) *manifest.Timeout {
	timeout := new(manifest.Timeout)
	flags.Func("test-timeout", "stop a test after `TIME`, such as 90s (default 2m)", func(value string) error {
		return timeout.UnmarshalText([]byte(value))
	})
	return timeout
}

// addTestFlags adds the flags that have a tree tried out before it is written.
func (f *manifestFlags) addTestFlags() {
	f.list("test", "run '`CMD` ARGS' in a sandbox, and write nothing unless it passes", func(m *manifest.Manifest) *manifest.List { return &m.Tests }, verbatim)
	timeout := addTimeoutFlag(f.set)
	f.edit("test-timeout", func(m *manifest.Manifest) error {
		m.TestTimeout = *timeout
		return nil
	})
}
