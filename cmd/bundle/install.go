package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/install"
	"github.com/bundle/bundle/relocate"
	"github.com/bundle/bundle/verify"
)

const defaultInstallPrefix = "/usr/local"

// prefixFlags say where bundles are installed.
type prefixFlags struct{ prefix, destDir string }

func addPrefixFlags(cmd *cobra.Command) *prefixFlags {
	f := new(prefixFlags)
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&f.prefix, "prefix", "", "the `DIR` that holds bin and lib (default $PREFIX, or "+defaultInstallPrefix+")")
	cmd.Flags().StringVar(&f.destDir, "destdir", "", "put `DIR` before the prefix, to stage the files (default $DESTDIR)")
	return f
}

// prefix falls back on what the thing to be installed asks for, which may be empty.
func (a *app) prefix(f *prefixFlags, asked string) (*install.Prefix, error) {
	p := &install.Prefix{Dir: cmp.Or(f.prefix, os.Getenv("PREFIX"), asked, defaultInstallPrefix), DestDir: cmp.Or(f.destDir, os.Getenv("DESTDIR"))}
	for _, dir := range []*string{&p.Dir, &p.DestDir} {
		if *dir == "" {
			continue
		}
		expanded, err := vfs.ExpandHome(*dir) // the shell leaves the tilde of --prefix=~/.local alone
		if err == nil {
			*dir, err = filepath.Abs(expanded)
		}
		if err != nil {
			return nil, err
		}
	}
	if !a.quiet {
		p.Tell = func(message string) { a.log.Line("%s", message) }
	}
	return p, nil
}

// An installation is one run of install.
type installation struct {
	*app
	install.Options
	place *prefixFlags
	tree  *manifestFlags
	// treeFlag is a flag that was given, and that only planning can honour.
	treeFlag string
}

func (a *app) installCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [PATH...]",
		Short: "Install a build or an artifact, verified and reversibly",
		Long: `Install what pack takes, or one of its artifacts, in place of any other version.
The result is verified for this host first, and needs no ldconfig and no
LD_LIBRARY_PATH. A failed install changes nothing, and uninstall undoes one.

No build tool is run without --from-install.`,
		Example: `  bundle install build --prefix ~/.local
  bundle install build --from-install --strip --prefix /opt/app --destdir stage
  bundle install dist/app_1.0_*.tar.gz --prefix ~/.local --dry-run`,
	}
	in := &installation{app: a, place: addPrefixFlags(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&in.DryRun, "dry-run", false, "list the changes, and make none")
	flags.BoolVar(&in.Force, "force", false, "replace files that are another bundle's, or nobody's")
	flags.BoolVar(&in.AssumeDriver, "assume-driver", false, "make an absent driver a note, on a machine without the hardware")
	forArtifacts := map[string]bool{"strict": true}
	flags.VisitAll(func(f *pflag.Flag) { forArtifacts[f.Name] = true })
	in.tree = addTreeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags.Visit(func(f *pflag.Flag) {
			if !forArtifacts[f.Name] && cmd.InheritedFlags().Lookup(f.Name) == nil {
				in.treeFlag = f.Name
			}
		})
		in.Strict, _ = flags.GetBool("strict")
		return in.run(cmd.Context(), args)
	}
	return cmd
}

func (in *installation) run(ctx context.Context, paths []string) error {
	for _, name := range paths {
		// A directory can be planned anew, whoever wrote it.
		if info, err := os.Stat(name); err == nil && info.IsDir() && (in.treeFlag != "" || len(paths) > 1) {
			continue
		}
		progress := in.progress("reading", 0)
		bundle, err := install.OpenArtifact(ctx, name)
		progress.Stop()
		if err == nil {
			return errors.Join(in.installArtifact(ctx, bundle, name, len(paths)), bundle.Close())
		} else if !errors.Is(err, install.ErrNotArtifact) {
			return err
		}
	}
	m, err := in.tree.load(paths, in.warn)
	if err != nil {
		return err
	}
	prefix, err := in.prefix(in.place, m.Prefix)
	if err != nil {
		return err
	}
	m.Prefix, in.Strict = prefix.Dir, m.Strict
	progress := in.progress("planning", 0)
	tree, err := relocate.PlanInstall(ctx, m)
	progress.Stop()
	if err != nil {
		return err
	}
	return errors.Join(in.installTree(ctx, prefix, tree), tree.Close())
}

func (in *installation) installArtifact(ctx context.Context, bundle *install.Bundle, name string, paths int) error {
	switch {
	case paths > 1:
		return fmt.Errorf("%s: an artifact is installed on its own; run install once for each", name)
	case in.treeFlag != "":
		return fmt.Errorf("%s: an artifact is installed as it is; give --%s to pack, or install from the build", name, in.treeFlag)
	}
	prefix, err := in.prefix(in.place, bundle.Record.Prefix)
	if err != nil {
		return err
	}
	document := treeDocument{Name: bundle.Record.Name, Version: bundle.Record.Version, Inputs: []relocate.Input{{Path: name}}, Decisions: []relocate.Decision{}}
	for _, library := range bundle.Record.Libraries {
		document.Decisions = append(document.Decisions, relocate.Decision{Library: library})
	}
	return in.install(ctx, prefix, bundle, document)
}

func (in *installation) installTree(ctx context.Context, prefix *install.Prefix, tree *relocate.Tree) error {
	if in.verbose && !in.json {
		in.out.Decisions(tree)
		in.out.Changes(tree.Changes())
	}
	if !tree.Report.OK {
		return in.report(prefix, documentOf(tree), &install.Result{Report: tree.Report})
	}
	bundle, err := install.FromPlan(tree.Bundle())
	if err != nil {
		return err
	}
	return in.install(ctx, prefix, bundle, documentOf(tree))
}

func (in *installation) install(ctx context.Context, prefix *install.Prefix, bundle *install.Bundle, document treeDocument) error {
	result, err := prefix.Install(ctx, bundle, in.Options)
	if conflict, ok := errors.AsType[*install.ConflictError](err); ok && !in.json {
		in.log.Findings(&verify.Report{Findings: conflict.Findings})
		return errors.New("files are in the way; nothing was changed")
	}
	if err != nil {
		return err
	}
	return in.report(prefix, document, result)
}

func (in *installation) report(prefix *install.Prefix, tree treeDocument, result *install.Result) error {
	tree.Report = result.Report
	if in.json {
		return verdict(result.Report.OK, writeJSON(in.stdout, struct {
			treeDocument
			changeDocument
		}{tree, changeDocumentOf(prefix, result, in.DryRun)}))
	}
	in.log.Findings(result.Report)
	switch {
	case in.quiet:
	case !result.Report.OK:
		in.log.Line("nothing was installed")
	default:
		what := tree.Name + " " + tree.Version + " in " + prefix.Place()
		if result.Previous != "" && result.Previous != tree.Version {
			what += ", in place of " + result.Previous
		}
		in.printChanges("install", what, result.Changes, in.DryRun)
	}
	return verdict(result.Report.OK, nil)
}

// changeDocument is the JSON that install and uninstall have in common.
type changeDocument struct {
	Prefix   string           `json:"prefix"`
	DestDir  string           `json:"destdir,omitempty"`
	DryRun   bool             `json:"dry_run,omitempty"`
	Previous string           `json:"previous_version,omitempty"`
	Changes  []install.Change `json:"changes"`
}

func changeDocumentOf(prefix *install.Prefix, result *install.Result, dryRun bool) changeDocument {
	return changeDocument{prefix.Dir, prefix.DestDir, dryRun, result.Previous, append([]install.Change{}, result.Changes...)}
}

func (a *app) printChanges(verb, what string, changes []install.Change, dryRun bool) {
	var rows [][]string
	counts := map[install.Action]int{}
	for _, change := range changes {
		rows = append(rows, []string{string(change.Action), change.Path})
		counts[change.Action]++
	}
	if dryRun || a.verbose {
		a.out.Table("", rows)
	}
	var tally []string
	words := map[install.Action]string{install.Add: "added", install.Replace: "replaced", install.Remove: "removed", install.Keep: "kept"}
	for _, action := range []install.Action{install.Add, install.Replace, install.Remove, install.Keep} {
		if counts[action] > 0 {
			tally = append(tally, text.Count(counts[action], "file")+" "+words[action])
		}
	}
	if dryRun {
		verb = "would " + verb
	} else {
		verb += "ed"
	}
	a.out.Line("%s %s: %s", verb, what, cmp.Or(strings.Join(tally, ", "), "no file changed"))
}
