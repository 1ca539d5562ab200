package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/install"
	"github.com/bundle/bundle/internal/rules/code"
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

// chosen returns the prefix that somebody has named, or "".
func (f *prefixFlags) chosen(asked string) string {
	return cmp.Or(f.prefix, os.Getenv("PREFIX"), asked)
}

// prefix falls back on what the thing to be installed asks for, which may be empty.
func (a *app) prefix(f *prefixFlags, asked string) (*install.Prefix, error) {
	p := &install.Prefix{Dir: cmp.Or(f.chosen(asked), defaultInstallPrefix), DestDir: cmp.Or(f.destDir, os.Getenv("DESTDIR"))}
	if err := errors.Join(makeAbsolute(&p.Dir), makeAbsolute(&p.DestDir)); err != nil {
		return nil, err
	}
	if !a.quiet {
		p.Tell = func(message string) { a.log.Line("%s", message) }
	}
	return p, nil
}

// makeAbsolute leaves an empty path alone.
func makeAbsolute(name *string) error {
	if *name == "" {
		return nil
	}
	expanded, err := vfs.ExpandHome(*name) // the shell leaves the tilde of --prefix=~/.local alone
	if err == nil {
		*name, err = filepath.Abs(expanded)
	}
	return err
}

// addInstallFlags adds those that install and rollback have in common.
func addInstallFlags(cmd *cobra.Command, options *install.Options) {
	flags := cmd.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "list the changes, and make none")
	flags.BoolVar(&options.Force, "force", false, "replace files that are another bundle's or nobody's, even if another bundle then breaks")
	flags.BoolVar(&options.AssumeDriver, "assume-driver", false, "make an absent driver a note, on a machine without the hardware")
	flags.Func("keep", "remove all but `N` versions, counting the current one (default: keep all)", func(value string) (err error) {
		if options.Keep, err = strconv.Atoi(value); err != nil || options.Keep < 1 {
			return errors.New("it must be a number of at least 1")
		}
		return nil
	})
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
  bundle install dist/app_1.0_*.tar.gz --prefix ~/.local --dry-run
  bundle install build --prefix /opt/tools --versioned --modulefile /opt/modules/app
  bundle install build --prefix /opt/tools --version 1.2 --keep 3`,
	}
	in := &installation{app: a, place: addPrefixFlags(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&in.Versioned, "versioned", false, "keep each version in a directory of its own, and switch with one rename")
	flags.StringVar(&in.Modulefile, "modulefile", "", "write `FILE` for Environment Modules and Lmod")
	addInstallFlags(cmd, &in.Options)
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
		if err := makeAbsolute(&in.Modulefile); err != nil {
			return err
		}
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
	isDefault := in.place.chosen(m.Prefix) == ""
	m.Prefix, in.Strict = prefix.Dir, m.Strict
	progress := in.progress("planning", 0)
	tree, err := relocate.PlanInstall(ctx, m)
	progress.Stop()
	if err != nil {
		return err
	}
	var notes []verify.Finding
	if isDefault {
		notes = otherPrefixNotes(tree)
	}
	tree.Report.Add(notes...)
	err = in.installTree(ctx, prefix, tree)
	// An error comes without the report, and the wrong prefix may be its cause.
	if err != nil && !errors.Is(err, errFailed) {
		in.log.Findings(&verify.Report{Findings: notes})
	}
	return errors.Join(err, tree.Close())
}

// otherPrefixNotes is for a tree that goes to the default prefix.
func otherPrefixNotes(tree *relocate.Tree) (notes []verify.Finding) {
	for _, configured := range tree.Bundle().ConfiguredPrefixes {
		if configured != defaultInstallPrefix {
			notes = append(notes, verify.Finding{
				Code: code.OtherPrefix, Severity: verify.Note,
				Message: fmt.Sprintf("the build was configured for %s, but without --prefix it goes to %s", configured, defaultInstallPrefix),
				Fix:     "to install it where it was configured for, add --prefix " + text.ShellWord(configured),
			})
		}
	}
	return notes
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
	if err != nil {
		return in.refusal(err)
	}
	return in.report(prefix, document, result)
}

// refusal prints the findings of an error that has some, and returns what is left to say.
func (a *app) refusal(err error) error {
	if conflict, ok := errors.AsType[*install.ConflictError](err); ok && !a.json {
		a.log.Findings(&verify.Report{Findings: conflict.Findings})
		return errors.New(conflict.Summary + "; nothing was changed")
	}
	return err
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

// resultDocument is the JSON of rollback and uninstall.
type resultDocument struct {
	Schema   int              `json:"schema"`
	OK       bool             `json:"ok"`
	Findings []verify.Finding `json:"findings"`
	Name     string           `json:"name"`
	Version  string           `json:"version,omitempty"`
	changeDocument
}

func resultDocumentOf(name string, prefix *install.Prefix, result *install.Result, dryRun bool) resultDocument {
	return resultDocument{jsonSchema, result.Report.OK, result.Report.Findings, name, result.Version, changeDocumentOf(prefix, result, dryRun)}
}

// changeDocument is the JSON that every change to a prefix has.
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
