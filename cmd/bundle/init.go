package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/ui/starter"
	"github.com/bundle/bundle/manifest"
)

func (a *app) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [PATH...]",
		Short: "Write a bundle.yaml from what is found in a build",
		Long: `Write a short bundle.yaml into the working directory, with drivers and large
packaged libraries declared at the versions found. PATH is ./build if that
exists, and else the working directory.`,
		Example: "  bundle init build",
	}
	var m manifest.Manifest
	force := cmd.Flags().Bool("force", false, "replace a bundle.yaml that exists")
	cmd.Flags().StringArrayVar((*[]string)(&m.LibraryPath), "library-path", nil, "also look for libraries in `DIR`")
	cmd.Flags().StringArrayVar((*[]string)(&m.Exclude), "exclude", nil, "leave out files that match `GLOB`")
	cmd.Flags().StringVar(&m.Sysroot, "sysroot", "", "the root `DIR` that a cross build was made against")
	cmd.RunE = func(cmd *cobra.Command, inputs []string) error {
		if _, err := os.Lstat(defaultManifest); err == nil && !*force {
			return fmt.Errorf("%s exists; add --force to replace it", defaultManifest)
		}
		m.Inputs = inputs
		if len(inputs) == 0 {
			m.Inputs = manifest.List{"."}
			if info, err := os.Stat("build"); err == nil && info.IsDir() {
				m.Inputs = manifest.List{"build"}
			}
		}
		if m.Sysroot == "" {
			m.LibraryPath = append(m.LibraryPath, environmentLibraryPath()...)
		}
		progress := a.progress("planning", 0)
		document, tree, err := starter.Write(cmd.Context(), m)
		progress.Stop()
		if err != nil {
			return err
		}
		err = publish.File(defaultManifest, 0o644, func(file *os.File) error { _, err := file.WriteString(document); return err })
		switch {
		case err != nil:
		case a.json:
			err = writeJSON(a.stdout, documentOf(tree))
		case !tree.Report.OK:
			a.log.Findings(tree.Report)
			a.out.Line("wrote %s; mend the errors above, then run `%s pack`", defaultManifest, cmd.Root().Name())
		case !a.quiet:
			a.out.Line("wrote %s; next, run `%s pack`", defaultManifest, cmd.Root().Name())
		}
		return verdict(tree.Report.OK, err)
	}
	return cmd
}
