package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

var classes = []manifest.Class{manifest.Own, manifest.Vendored, manifest.Declared, manifest.Platform}

var layoutWords = map[manifest.Layout]string{
	"":               "a file, with what it needs",
	manifest.Keep:    "layout keep: every file stays where it is",
	manifest.Collect: "layout collect: programs and libraries are picked out",
}

// Decisions prints the inputs, and why each library is or is not shipped.
func (p *Printer) Decisions(tree *relocate.Tree) {
	var rows [][]string
	for _, input := range tree.Inputs {
		rows = append(rows, []string{"input", input.Path, layoutWords[input.Layout]})
	}
	p.Table("", rows)
	rows = [][]string{{"LIBRARY", "CLASS", "SIZE", "SOURCE", "REASON"}}
	for _, class := range classes {
		for _, d := range tree.Libraries {
			// A recipe's modules can be hundreds, and it has a table of its own.
			if size := text.Size(d.Size); d.Class == class && (d.Recipe == "" || d.Class == manifest.Own || p.Verbosity == Verbose) {
				if d.Source == "" {
					size = "-"
				}
				rows = append(rows, []string{declaration(d), string(class), size, cmp.Or(d.Source, "not on the build host"), d.Reason})
			}
		}
	}
	if len(rows) > 1 {
		p.Line("")
		p.Table("", rows)
	}
	p.Line("")
	p.recipes(tree.Recipes)
}

func declaration(d relocate.Decision) string {
	return strings.TrimSpace(d.Soname + " " + d.Constraint.String())
}

// Files lists a bundle.
func (p *Printer) Files(record *manifest.Record) {
	var rows [][]string
	for _, file := range record.Files {
		if file.Link != "" {
			rows = append(rows, []string{file.Path, "-> " + file.Link})
		} else {
			rows = append(rows, []string{file.Path, text.Size(file.Size)})
		}
	}
	p.Table("", rows)
	p.Line("")
}

// Summary prints what a bundle holds by class, and what it leaves to the target.
func (p *Printer) Summary(tree *relocate.Tree) {
	record := tree.Record
	p.Line("%s %s for %s/%s: %s", record.Name, record.Version, record.OS, record.Arch, Binaries(tree.Report))
	sizes, total := map[string]int64{}, int64(0)
	var recipeSize int64
	for _, file := range record.Files {
		total += file.Size
		if isFromRecipe(record, file.Path) {
			recipeSize += file.Size
		} else {
			sizes[file.Path] = file.Size
		}
	}
	var vendored, platform []string
	var declared [][]string
	var vendoredSize int64
	for _, d := range tree.Libraries {
		switch d.Class {
		case manifest.Vendored:
			if !isFromRecipe(record, d.Path) {
				vendored = append(vendored, d.Soname)
			}
			vendoredSize += sizes[d.Path]
			delete(sizes, d.Path) // a file with two sonames counts once
		case manifest.Declared:
			declared = append(declared, []string{"declared", "", declaration(d) + ": " + d.Reason})
		case manifest.Platform:
			platform = append(platform, d.Soname)
		}
	}
	vendoredSize += glibcDataSize(record, sizes)
	rows := [][]string{{"own", text.Size(total - vendoredSize - recipeSize)}}
	if len(vendored) > 0 {
		rows = append(rows, []string{"vendored", text.Size(vendoredSize), text.Some(vendored, 4)})
	}
	const mostDeclared = 12
	if len(declared) > mostDeclared+1 && p.Verbosity != Verbose {
		declared = append(declared[:mostDeclared], []string{"declared", "", text.Count(len(declared)-mostDeclared, "more library") + "; -v lists all"})
	}
	rows = append(rows, declared...)
	if len(platform) > 0 {
		rows = append(rows, []string{"platform", "", strings.Join(platform, ", ")})
	}
	if names := pluginNames(record); len(names) > 0 {
		rows = append(rows, []string{"plugins", "", text.Some(names, 4)})
	}
	p.Table("  ", slices.Concat(rows, namedPluginRows(tree.Libraries), recipeRows(tree.Recipes), launchRows(record)))
	p.suggestExternal(tree.Libraries, total)
	if len(tree.Report.Targets) == 0 || p.Verbosity == Verbose {
		p.Floor(tree.Report)
	}
	p.Hardware(tree.Report.Hardware)
	p.Matrix(tree.Report)
}

func pluginNames(record *manifest.Record) (names []string) {
	for _, plugin := range record.Plugins {
		if !isFromRecipe(record, plugin.Path) {
			names = append(names, rules.Stem(plugin.Path))
		}
	}
	slices.Sort(names)
	return names
}
