package rewrite

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// Checksums ships the files in which binaries keep checksums of themselves, and
// warns where an edit has made one wrong. It comes after every edit to a binary.
func Checksums(_ context.Context, build *source.Build, bundle *plan.Bundle) error {
	outdated := map[verify.Severity][]string{}
	listings := map[string][]fs.DirEntry{}
	for _, b := range bundle.Placed() {
		dir := path.Dir(b.Source)
		if listings[dir] == nil {
			listings[dir] = build.Root.ReadDir(dir)
		}
		for _, name := range checksumsOf(b, listings[dir]) {
			entry, err := build.Root.Resolve(dir + "/" + name)
			if err != nil || !entry.Info.Mode().IsRegular() || build.Exclude.Skips(dir, dir+"/"+name) {
				continue
			}
			if place := path.Join(path.Dir(b.Path), name); bundle.Tree.Get(place) == nil {
				if err := bundle.Tree.Add(place, source.FileNode(entry), entry.Path); err != nil {
					return err
				}
			}
			if bundle.Tree.Get(b.Path).Content.HostPath() != b.Source {
				severity := severityOfOutdated(b)
				outdated[severity] = lists.AppendNew(outdated[severity], b.Path)
			}
		}
	}
	for _, severity := range []verify.Severity{verify.Warning, verify.Note} {
		bundle.SayOfFiles(severity, code.StaleChecksum, outdated[severity], "edited, so the checksum file beside it no longer matches, and a FIPS self-test will fail",
			"leave it to the target with --external, or link it with the search path that `bundle plan -v` shows and make the checksum anew")
	}
	return nil
}

// severityOfOutdated is lower for a module that a recipe brought. Distributions give
// those a checksum whoever uses them, so it does not show that the program needs FIPS mode.
func severityOfOutdated(b *plan.Binary) verify.Severity {
	if b.Recipe != "" && !b.Kept {
		return verify.Note
	}
	return verify.Warning
}

// checksumsOf picks a binary's checksum files from the sorted listing of its directory.
func checksumsOf(b *plan.Binary, listing []fs.DirEntry) (names []string) {
	for _, name := range append([]string{path.Base(b.Source), cmp.Or(b.Soname(), path.Base(b.Source))}, b.Aliases...) {
		for _, checksum := range rules.ChecksumFiles(name) {
			if _, found := slices.BinarySearchFunc(listing, checksum, func(e fs.DirEntry, name string) int { return cmp.Compare(e.Name(), name) }); found {
				names = lists.AppendNew(names, checksum)
			}
		}
	}
	return names
}
