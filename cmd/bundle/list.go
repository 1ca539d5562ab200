package main

import (
	"path"

	"github.com/spf13/cobra"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/deliver/install"
	"github.com/bundle/bundle/manifest"
)

type listDocument struct {
	Schema  int            `json:"schema"`
	OK      bool           `json:"ok"`
	Prefix  string         `json:"prefix"`
	DestDir string         `json:"destdir,omitempty"`
	Bundles []listedBundle `json:"bundles"`
}

type listedBundle struct {
	Name    string          `json:"name"`
	Version string          `json:"version"`
	Size    int64           `json:"size"`
	Files   []manifest.File `json:"files"`
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [NAME...]",
		Short: "Show what a prefix holds",
		Long: `Show the bundles that install has put into a prefix, or the files of those that
are named. A change that was interrupted is finished or undone first.`,
		Example: `  bundle list --prefix ~/.local
  bundle list app --prefix ~/.local`,
	}
	place := addPrefixFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		prefix, err := a.prefix(place, "")
		if err != nil {
			return err
		}
		receipts, err := prefix.List(cmd.Context(), names...)
		if err != nil {
			return err
		}
		document := listDocument{jsonSchema, true, prefix.Dir, prefix.DestDir, []listedBundle{}}
		for _, receipt := range receipts {
			listed := listedBundle{Name: receipt.Bundle, Version: receipt.Version, Files: receipt.Files}
			for _, file := range receipt.Files {
				listed.Size += file.Size
			}
			document.Bundles = append(document.Bundles, listed)
		}
		if a.json {
			return writeJSON(a.stdout, document)
		}
		a.printList(prefix, document.Bundles, len(names) > 0)
		return nil
	}
	return cmd
}

func (a *app) printList(prefix *install.Prefix, bundles []listedBundle, named bool) {
	var rows [][]string
	for _, b := range bundles {
		if !named {
			rows = append(rows, []string{b.Name, b.Version, text.Count(len(b.Files), "file"), text.Size(b.Size)})
		}
	}
	a.out.Table("", rows)
	for _, b := range bundles {
		for _, file := range b.Files {
			if named || a.verbose {
				a.out.Line("%s", path.Join(prefix.Place(), file.Path))
			}
		}
	}
	if len(bundles) == 0 && !a.quiet {
		a.log.Line("no bundle is installed in %s", prefix.Place())
	}
}
