package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/verify"
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify PATH...",
		Short: "Will it load here, or on --target?",
		Long: `Check that programs and libraries find every library, version and symbol that
they need. Nothing is run. A PATH is a file, directory, tarball, zip, deb, rpm or
static archive, made by bundle or not.

A TARGET is host (the default, with this environment), a root directory, a rootfs
or image tarball, an OCI layout, a captured profile, a built-in name such as
debian:12 or macos:13, or a macOS SDK.`,
		Example: `  bundle verify build/bin/app
  bundle verify dist/*.tar.gz --target debian:13 --target ubuntu:24.04`,
		Args: takes(1, -1, "at least one file, directory or archive"),
	}
	var options verify.Options
	flags := cmd.Flags()
	flags.SortFlags = false
	targets := flags.StringArray("target", nil, "check against `TARGET`, in place of this host")
	flags.StringVar(&options.Prefix, "prefix", "", "check a tree as if it were installed in `DIR`")
	declarations := flags.StringArray("external", nil, "hold libraries to a version: '`GLOB` CONSTRAINT'")
	flags.BoolVar(&options.AssumeDriver, "assume-driver", false, "make an absent driver a note, on a machine without the hardware")
	addHardwareFlags(flags, &options.GPUs, &options.GPUDriver, &options.CPU)
	flags.StringArrayVar(&options.Plugins, "plugin", nil, "check files that match `GLOB` as plugins, loaded by dlopen")
	flags.StringVar(&options.PluginHost, "plugin-host", "", "the `PROGRAM` whose symbols plugins may use")
	flags.StringArrayVar(&options.AllowUndefined, "allow-undefined", nil, "vouch for symbols that match `GLOB`")
	flags.StringArrayVar(&options.Link, "link", nil, "a library `NAME` that a static archive's users link too")
	flags.BoolVar(&options.Strict, "strict", false, "fail on warnings too")
	a.addReportFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		if options.External, err = parseExternals(*declarations); err != nil {
			return err
		}
		report, err := a.verify(cmd.Context(), paths, *targets, options)
		if err == nil {
			err = a.reportToCI(report)
		}
		if err != nil {
			return err
		}
		if a.json {
			return verdict(report.OK, writeJSON(a.stdout, report))
		}
		a.out.Findings(report)
		a.out.Verdict(report)
		return verdict(report.OK, nil)
	}
	return cmd
}

func (a *app) verify(ctx context.Context, paths, targets []string, options verify.Options) (_ *verify.Report, err error) {
	defer a.progress("checking", 0).Stop()
	for _, name := range targets {
		target, openErr := verify.OpenTarget(ctx, name)
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, target.Close()) }()
		options.Targets = append(options.Targets, target)
	}
	return verify.CheckPaths(ctx, paths, options)
}
