// Package rewrite holds the passes that change the bytes of files, so that they
// work at their new places. No input is written to: a changed file is a view of
// its source with some edits, or a copy in the scratch directory.
package rewrite

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/relocate/internal/source"
)

// Linkage gives each binary the search path and the names that lead to its
// libraries in the tree.
func Linkage(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	binaries := lists.Filter(bundle.Placed(), (*plan.Binary).IsDynamic)
	warnOfIneffectiveRPath(bundle, binaries)
	if bundle.OS == "darwin" {
		return relinkMachO(ctx, build, bundle, binaries)
	}
	byScripts := privilegedByScripts(bundle, binaries)
	routes, searchPaths := newRouter(build, bundle), map[*plan.Binary][]string{}
	for _, b := range binaries {
		noteAuditors(bundle, b)
		absolute := (isPrivileged(bundle, b) || byScripts[b]) && bundle.Request.FixedPrefix
		entries, err := routes.searchPath(b, absolute)
		if err != nil {
			return err
		}
		if absolute && len(entries) > 0 {
			bundle.TiedToPrefix = true
		}
		warnOfLostEntries(build, bundle, b, entries)
		if byScripts[b] && !absolute && len(entries) > 0 {
			warnOfMovable(bundle, b)
		}
		if bundle.Request.ForceRPath && !b.UsesRPath && len(entries) > 0 {
			b.UsesRPath = true
			bundle.Explain(b.Source, plan.ChangedContent, "force_rpath asks for an RPATH")
		}
		searchPaths[b] = entries
	}
	return parallel.Each(ctx, binaries, func(b *plan.Binary) error {
		if err := patchELF(b, bundle.Tree.Get(b.Path), searchPaths[b]); err != nil {
			return fmt.Errorf("%s: %w", b.Source, vfs.Cause(err))
		}
		return nil
	})
}

// warnOfIneffectiveRPath warns if an RPATH is asked for, and the loader would
// search the environment's directories first all the same. Only glibc does not.
func warnOfIneffectiveRPath(bundle *plan.Bundle, binaries []*plan.Binary) {
	usesMusl := func(b *plan.Binary) bool { return arch.UsesMusl(&b.ELF.Linkage) }
	switch {
	case !bundle.Request.ForceRPath:
	case bundle.OS == "darwin":
		bundle.Warn(code.UnusedPattern, "force_rpath has no effect on macOS, where DYLD_LIBRARY_PATH always comes first", "")
	case slices.ContainsFunc(binaries, usesMusl):
		bundle.Warn(code.UnusedPattern, "force_rpath has no effect with musl, where LD_LIBRARY_PATH always comes first", "")
	}
}

// noteAuditors warns of audit libraries, which the loader opens by a name that is left as it is.
func noteAuditors(bundle *plan.Bundle, b *plan.Binary) {
	for _, tag := range []elf.DynTag{elf.DT_AUDIT, elf.DT_DEPAUDIT} {
		if offset, ok := b.ELF.Value(tag); ok {
			name, _ := b.ELF.String(offset)
			bundle.Warn(code.UncheckedDlopen, fmt.Sprintf("%s names the audit library %s, which is neither shipped nor checked", b.Path, name), "")
		}
	}
}

func wantedLinkage(b *plan.Binary, want elfpatch.Linkage, searchPath []string) elfpatch.Linkage {
	want.RunPath, want.RPath = searchPath, nil
	if b.UsesRPath {
		want.RunPath, want.RPath = nil, searchPath
	}
	for _, n := range b.Needs {
		for i, written := range want.Needed {
			if written == n.Written {
				want.Needed[i] = n.Name
			}
		}
	}
	if b.ELF.Kind == elffile.Program && b.ELF.Interp != "" {
		want.Interpreter = arch.Of(&b.ELF.Header).StandardInterpreter(&b.ELF.Linkage)
	}
	return want
}

func patchELF(b *plan.Binary, node *vfs.Node, searchPath []string) (err error) {
	original, err := node.Content.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, original.Close()) }()
	file, err := elfpatch.NewFile(original, node.Size())
	if err != nil {
		return err
	}
	edits, err := file.Patch(wantedLinkage(b, file.Linkage(), searchPath))
	if err == nil && !edits.Empty() {
		node.Content = node.Content.Edited(edits.Size(), func(r io.ReaderAt) io.ReaderAt { return edits.Apply(r) })
	}
	return err
}
