package relocate

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// patch replaces each binary's content by an edited view of it.
func patch(ctx context.Context, j *job, tree *layout, c *closure) error {
	if j.os == "darwin" {
		return patchMachO(ctx, j, tree, c)
	}
	type edit struct {
		*binary
		searchPath []string
	}
	var edits []edit
	routes, seen := newRouter(j, tree, c), map[string]bool{}
	for _, b := range c.binaries {
		if !b.object.IsDynamic() || seen[b.dest] {
			continue
		}
		seen[b.dest] = true
		j.noteAuditor(b)
		absolute := j.notePrivilege(b, tree.Get(b.dest)) && j.fixedPrefix
		entries, err := routes.searchPath(b, absolute)
		if err != nil {
			return err
		}
		c.tiedToPrefix = c.tiedToPrefix || absolute && len(entries) > 0
		edits = append(edits, edit{b, entries})
	}
	return parallel.Each(ctx, edits, func(e edit) (err error) {
		node := tree.Get(e.dest)
		if node.Content, err = patchELF(e.binary, node.Content, e.searchPath); err != nil {
			return fmt.Errorf("%s: %w", e.source.Path, vfs.Cause(err))
		}
		return nil
	})
}

// noteAuditor warns of an audit library, which the loader opens by a name that is left as it is.
func (j *job) noteAuditor(b *binary) {
	for _, tag := range []elf.DynTag{elf.DT_AUDIT, elf.DT_DEPAUDIT} {
		if offset, ok := b.object.Value(tag); ok {
			name, _ := b.object.String(offset)
			j.say(verify.Warning, code.UncheckedDlopen, fmt.Sprintf("%s names the audit library %s, which is neither shipped nor checked", b.dest, name), "")
		}
	}
}

// notePrivilege reports whether the loader will ignore a program's $ORIGIN.
func (j *job) notePrivilege(b *binary, node *vfs.Node) bool {
	if !b.isProgram() {
		return false
	}
	if node.Capabilities = vfs.HasCapabilities(b.source.Path); node.Capabilities {
		j.say(verify.Warning, code.PrivilegedProgram, b.dest+" has file capabilities, which are not shipped", "run setcap after installing, such as in a postinstall script")
	}
	setID := node.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0
	if setID && node.Owner == "" && node.Group == "" {
		j.say(verify.Warning, code.PrivilegedProgram, b.dest+" is setuid or setgid, and in archives and packages it belongs to root",
			"if that is not meant, list it under contents with an owner and group")
	}
	return node.Capabilities || setID
}

func wantedLinkage(b *binary, want elfpatch.Linkage, searchPath []string) elfpatch.Linkage {
	old := b.object
	// A RUNPATH would cut its dlopen calls off from the RPATH that they inherit.
	keepsRPath := old.RunPath == nil && (old.RPath != nil || b.inheritsRPath && old.CallsDlopen())
	if want.RunPath, want.RPath = searchPath, nil; keepsRPath {
		want.RunPath, want.RPath = nil, searchPath
	}
	for _, n := range b.needs {
		for i, written := range want.Needed {
			if written == n.written {
				want.Needed[i] = n.name
			}
		}
	}
	if old.Kind == elffile.Program && old.Interp != "" {
		want.Interpreter = arch.Of(&old.Header).StandardInterpreter(&old.Linkage)
	}
	return want
}

func patchELF(b *binary, original *vfs.Content, searchPath []string) (_ *vfs.Content, err error) {
	source, err := original.Open()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	file, err := elfpatch.NewFile(source, original.Size)
	if err != nil {
		return nil, err
	}
	edits, err := file.Patch(wantedLinkage(b, file.Linkage(), searchPath))
	if err != nil || edits.Empty() {
		return original, err
	}
	return original.Edited(edits.Size(), func(r io.ReaderAt) io.ReaderAt { return edits.Apply(r) }), nil
}
