package main

import (
	"path"
	"slices"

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
	// Versions lists those that a versioned install keeps, the newest first.
	Versions   []listedVersion `json:"versions,omitempty"`
	Modulefile string          `json:"modulefile,omitempty"`
}

type listedVersion struct {
	install.KeptVersion
	Dir     string `json:"dir"`
	Size    int64  `json:"size"`
	Current bool   `json:"current"`
}

func listedBundleOf(r *install.Receipt) listedBundle {
	listed := listedBundle{Name: r.Bundle, Version: r.Version, Size: totalSize(r.Files), Files: r.UsualFiles(), Modulefile: r.Modulefile.Path}
	for _, version := range slices.Backward(r.Versions) {
		dir, files := r.VersionDir(version)
		listed.Versions = append(listed.Versions, listedVersion{version, dir, totalSize(files), version.ID == r.Current})
	}
	return listed
}

func totalSize(files []manifest.File) (size int64) {
	for _, file := range files {
		size += file.Size
	}
	return size
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [NAME...]",
		Short: "Show what a prefix holds",
		Long: `Show the bundles that install has put into a prefix with the versions that are
kept, or the files of those that are named. A change that was interrupted is
finished or undone first.`,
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
			document.Bundles = append(document.Bundles, listedBundleOf(receipt))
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
		if named {
			continue
		}
		rows = append(rows, []string{b.Name, b.Version, text.Count(len(b.Files), "file"), text.Size(b.Size)})
		for _, v := range b.Versions {
			state := "kept"
			if v.Current {
				state = "current"
			}
			rows = append(rows, []string{"", v.Version, state, text.Size(v.Size), v.Dir})
		}
	}
	a.out.Table("", rows)
	for _, b := range bundles {
		for _, v := range b.Versions {
			if named {
				a.out.Line("%s", path.Join(prefix.Place(), v.Dir))
			}
		}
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
