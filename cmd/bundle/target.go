package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/target"
)

type targetListing struct {
	Schema  int               `json:"schema"`
	Targets []*target.Summary `json:"targets"`
}

func (a *app) targetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "target",
		Short:   "Capture, list and show the systems to check against",
		Example: "  bundle target list",
		Args:    takes(0, 0, "capture, list or show"),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	list := &cobra.Command{
		Use:     "list",
		Short:   "List the built-in targets",
		Example: "  bundle target list",
		Args:    takes(0, 0, "no arguments"),
		RunE:    func(*cobra.Command, []string) error { return a.printTargets(target.BuiltinSummaries()...) },
	}
	show := &cobra.Command{
		Use:     "show TARGET",
		Short:   "Show what is known of a target",
		Example: "  bundle target show rhel:9\n  bundle target show host",
		Args:    takes(1, 1, "one target"),
		RunE: func(cmd *cobra.Command, args []string) error {
			summary, err := target.Describe(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printTargets(summary)
		},
	}
	cmd.AddCommand(a.captureCommand(), list, show)
	return cmd
}

func (a *app) printTargets(summaries ...*target.Summary) error {
	if a.json {
		return writeJSON(a.stdout, targetListing{jsonSchema, summaries})
	}
	a.out.Targets(summaries)
	return nil
}

func (a *app) captureCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capture -o FILE",
		Short: "Write a profile of this host, to check against from elsewhere",
		Long: `Write a profile of this host or of a root directory: its loader, search path,
libraries, versions and symbols, but no code. The processor level, the GPUs with
their driver, and LD_LIBRARY_PATH are part of a host's profile.`,
		Example: `  bundle target capture -o node.profile
  bundle verify dist/*.tar.gz --target node.profile`,
		Args: takes(0, 0, "no arguments"),
	}
	var options target.CaptureOptions
	output := cmd.Flags().StringP("output", "o", "", "write the profile to `FILE`")
	root := cmd.Flags().String("root", target.HostName, "capture a root `DIR`, or an image, in place of this host")
	cmd.Flags().StringArrayVar(&options.Dirs, "library-path", nil, "also capture the libraries in `DIR`")
	cmd.Flags().BoolVar(&options.PlatformOnly, "platform-only", false, "capture only glibc, libstdc++ and libgcc_s")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *output == "" {
			return errors.New("capture needs -o FILE")
		}
		profile, err := a.capture(cmd.Context(), *root, options)
		if err != nil {
			return err
		}
		if err := publish.File(*output, 0o644, func(file *os.File) error { return profile.Write(file) }); err != nil {
			return err
		}
		if a.json {
			return a.printTargets(profile.Summary(*output, target.Captured))
		}
		if !a.quiet {
			a.out.Line("wrote %s (%s)", *output, text.Count(len(profile.Libraries), "library"))
		}
		return nil
	}
	return cmd
}

func (a *app) capture(ctx context.Context, name string, options target.CaptureOptions) (*target.Profile, error) {
	defer a.progress("capturing", 0).Stop()
	opened, err := target.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	profile, err := opened.Capture(ctx, options)
	return profile, errors.Join(err, opened.Close())
}
