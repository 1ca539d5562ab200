package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/base/publish"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/ui/starter"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

func (a *app) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [PATH...]",
		Short: "Write a bundle.yaml from what is found in a build",
		Long: `Write a short bundle.yaml into the working directory, with drivers and large
packaged libraries declared at the versions found. PATH is ./build if that
exists, and else the working directory.

If there is an nfpm.yaml, its settings and contents are taken over instead, and
PATH adds to them.`,
		Example: "  bundle init build",
	}
	var m manifest.Manifest
	force := cmd.Flags().Bool("force", false, "replace a bundle.yaml that exists")
	cmd.Flags().StringArrayVar((*[]string)(&m.LibraryPath), "library-path", nil, "also look for libraries in `DIR`")
	cmd.Flags().StringArrayVar((*[]string)(&m.Exclude), "exclude", nil, "leave out files that match `GLOB`")
	cmd.Flags().StringVar(&m.Sysroot, "sysroot", "", "the root `DIR` that a cross build was made against")
	cmd.RunE = func(cmd *cobra.Command, inputs []string) error {
		existing := filesAmong(manifestNames)
		if len(existing) > 0 && !*force {
			return fmt.Errorf("%s exists; add --force to replace it", existing[0])
		}
		name := append(existing, manifestNames[0])[0]
		if m.Sysroot == "" {
			m.LibraryPath = append(m.LibraryPath, environmentLibraryPath()...)
		}
		m.Inputs = inputs
		if found := filesAmong(starter.NFPMFiles); len(found) > 0 {
			return a.takeOverNFPM(found[0], name, m)
		}
		if len(inputs) == 0 {
			m.Inputs = manifest.List{"."}
			if info, err := os.Stat("build"); err == nil && info.IsDir() {
				m.Inputs = manifest.List{"build"}
			}
		}
		progress := a.progress("planning", 0)
		document, tree, err := starter.Write(cmd.Context(), m)
		progress.Stop()
		if err != nil {
			return err
		}
		err = writeText(name, document)
		switch {
		case err != nil:
		case a.json:
			err = writeJSON(a.stdout, documentOf(tree))
		case !tree.Report.OK:
			a.log.Findings(tree.Report)
			a.out.Line("wrote %s; mend the errors above, then run `%s pack`", name, cmd.Root().Name())
		case !a.quiet:
			a.out.Line("wrote %s; next, run `%s pack`", name, cmd.Root().Name())
		}
		return verdict(tree.Report.OK, err)
	}
	return cmd
}

// takeOverNFPM does not plan, as the files and variables of a release need not be there yet.
func (a *app) takeOverNFPM(from, name string, m manifest.Manifest) error {
	const maxSize = 1 << 20
	data, err := vfs.ReadHostFile(from, maxSize)
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	document, leftOut, err := starter.FromNFPM(data, m)
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	if err := writeText(name, document); err != nil {
		return err
	}
	report := verify.NewReport(false)
	for _, setting := range leftOut {
		report.Add(verify.Finding{Code: code.LeftOut, Severity: verify.Warning, Message: fmt.Sprintf("%s has %s, which %s does not take over", from, setting, name)})
	}
	if a.json {
		return writeJSON(a.stdout, report)
	}
	a.log.Findings(report)
	if !a.quiet {
		a.out.Line("wrote %s from %s; next, run `bundle plan`", name, from)
	}
	return nil
}

func writeText(name, text string) error {
	return publish.File(name, 0o644, func(file *os.File) error {
		_, err := file.WriteString(text)
		return err
	})
}
