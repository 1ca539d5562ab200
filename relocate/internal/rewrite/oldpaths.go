package rewrite

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// keepsRelativeEntry reports whether an entry of a binary's old search path is still
// of use although it leads to no shipped library. offset is what follows $ORIGIN or
// @loader_path in it.
//
// Outside the tree, that is so if the build found a declared library there, as in a
// product that is installed beside this one. Inside, users may add files later.
func keepsRelativeEntry(build *source.Build, b *plan.Binary, offset string) bool {
	if hasMoved(b) || holdsStubs(offset) {
		return false
	}
	isDeclared := func(n *plan.Need) bool { return n.Class == manifest.Declared }
	if !leavesTree(path.Dir(b.Path), offset) {
		return b.Kept && (b.CallsDlopen() || slices.ContainsFunc(b.Needs, isDeclared))
	}
	there := lists.Filter(b.Needs, func(n *plan.Need) bool { return ledTo(build, b, offset, n) })
	mayHoldPlugins := b.Kept && b.CallsDlopen() && len(there) == 0 && build.Root.Real(path.Dir(b.Source)+offset) != ""
	return mayHoldPlugins || slices.ContainsFunc(there, isDeclared)
}

// hasMoved reports whether a binary's relative entries now mean other directories.
func hasMoved(b *plan.Binary) bool { return !strings.HasSuffix(b.Source, "/"+b.Path) }

// holdsStubs reports whether a directory is for link-time stubs, which must never be loaded.
func holdsStubs(dir string) bool { return rules.IsStub(dir + "/library") }

// ledTo reports whether an offset from a binary's old directory led to the library of a need.
func ledTo(build *source.Build, b *plan.Binary, offset string, n *plan.Need) bool {
	return n.Source.Info != nil && build.Root.Real(path.Dir(b.Source)+offset+"/"+n.Name) == n.Source.Path
}

// leavesTree reports whether an offset from a directory of the tree leads out of it.
func leavesTree(dir, offset string) bool { return strings.HasPrefix(path.Join(dir, offset)+"/", "../") }

// externalPath returns the entries of external_path for a file in dir. The user
// writes $ORIGIN as for a program in bin, and token takes its place.
func externalPath(request *plan.Request, dir, token string) (entries []string) {
	for _, entry := range request.ExternalPath {
		if offset, relative := ldso.CutOrigin(entry); relative {
			// The top is given depth, as a relative path cannot lead above its base.
			top := strings.Repeat("/top", strings.Count(offset, "..")+1)
			entry = strings.TrimSuffix(token+"/"+vfs.Relative(path.Join(top, dir), path.Join(top, "bin", offset)), "/.")
		}
		entries = append(entries, entry)
	}
	return entries
}

// warnOfLostEntries warns if an ELF file that has moved found a declared library
// by a relative entry. kept lists its new entries.
func warnOfLostEntries(build *source.Build, bundle *plan.Bundle, b *plan.Binary, kept []string) {
	if !hasMoved(b) || len(bundle.Request.ExternalPath) > 0 || bundle.Request.Installing {
		return
	}
	for _, entry := range b.ELF.SearchPath() {
		offset, relative := ldso.CutOrigin(entry)
		if !relative || slices.Contains(kept, entry) || !leavesTree(path.Dir(b.Path), offset) || holdsStubs(offset) {
			continue
		}
		for _, n := range b.Needs {
			if n.Class == manifest.Declared && ledTo(build, b, offset, n) {
				bundle.Warn(code.ChangedFile, fmt.Sprintf("%s found %s through %s, which leads elsewhere from its new place, and is removed", b.Path, n.Name, entry),
					"say where the library is at the target with --external-path, which may start with $ORIGIN")
			}
		}
	}
}
