package launch

// Children inherit variables. One that leads a shipped Perl to its modules would
// lead the system's Perl there too, which then fails. So the shipped file is made
// to read another name. Only the first letter changes: the name keeps its length,
// and a string that the linker has merged into its tail is unharmed.

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/splice"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// A rename makes a file of the tree read a variable under its private name.
type rename struct{ file, variable string }

const (
	privateLetter = "_"
	// A shorter name may occur in code or data by chance.
	shortestRenamed = 5
)

func privateName(name string) string { return privateLetter + name[1:] }

func renameVariables(ctx context.Context, bundle *plan.Bundle, renames []rename) error {
	if len(renames) == 0 {
		return nil
	}
	var notice strings.Builder
	fmt.Fprintf(&notice, "These files were changed when %s was packed. The changes are to\nthe compiled files; each keeps its licence.\n\n", bundle.Request.Name)
	var files, variables []string
	for _, r := range renames {
		if err := r.apply(ctx, bundle.Tree.Get(r.file)); err != nil {
			return fmt.Errorf("%s: the variable %s cannot be made private: %w", r.file, r.variable, vfs.Cause(err))
		}
		change := fmt.Sprintf("it reads the variable %s in place of %s", privateName(r.variable), r.variable)
		for _, b := range bundle.Binaries {
			if b.Path == r.file {
				b.Changes = append(b.Changes, change)
			}
		}
		bundle.Explain(bundle.Tree.File(r.file).Source, plan.ChangedContent, change)
		fmt.Fprintf(&notice, "%s: %s.\n", r.file, change)
		files, variables = lists.AppendNew(files, r.file), lists.AppendNew(variables, r.variable)
	}
	name := bundle.Tree.Destination(path.Join("share/doc", bundle.Request.Name, "licenses", "CHANGED-FILES"))
	bundle.SayOfFiles(verify.Note, code.RenamedVariable, files,
		fmt.Sprintf("changed to read %s under a private name, as %s says", strings.Join(variables, " and "), name), "")
	bundle.Tree.Remove(name) // that of an earlier bundle
	return bundle.Tree.Add(name, &vfs.Node{Mode: 0o644, Content: vfs.Bytes([]byte(notice.String()))}, "")
}

func (r rename) apply(ctx context.Context, node *vfs.Node) (err error) {
	switch {
	case node == nil || node.Content == nil:
		return errors.New("the bundle has no such file")
	case len(r.variable) < shortestRenamed || strings.HasPrefix(r.variable, privateLetter):
		return fmt.Errorf("its name must have %d characters or more, and not start with %s", shortestRenamed, privateLetter)
	}
	file, err := node.Content.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	parsed, err := elffile.Read(file, node.Size())
	if err != nil {
		return err
	}
	offsets, err := findName(ctx, parsed, file, r.variable)
	if err != nil {
		return err
	}
	if len(offsets) == 0 {
		// It may have been packed before.
		if offsets, err = findName(ctx, parsed, file, privateName(r.variable)); len(offsets) > 0 || err != nil {
			return err
		}
		return errors.New("the file does not hold that name")
	}
	edits := splice.Over(node.Size())
	for _, offset := range offsets {
		edits.Write(offset, []byte(privateLetter))
	}
	node.Content = node.Content.Edited(edits.Size(), func(r io.ReaderAt) io.ReaderAt { return edits.Apply(r) })
	return nil
}

// findName returns where a name lies in what is loaded of a file, with no more of
// an identifier after it. It may be the tail of a longer string, as the linker
// and the programmer both share those. Names of symbols do not count.
func findName(ctx context.Context, f *elffile.File, r io.ReaderAt, name string) (offsets []uint64, _ error) {
	const chunkSize = 1 << 20
	address, _ := f.Value(elf.DT_STRTAB)
	symbolNames, _, _ := f.Locate(address)
	for i, p := range f.Progs {
		if p.Type != elf.PT_LOAD || f.Launch != nil && i == f.StubSegment() {
			continue
		}
		for start := p.Off; start < p.Off+p.Filesz && ctx.Err() == nil; start += chunkSize {
			chunk, err := f.ReadRange(r, start, min(chunkSize+uint64(len(name)), p.Off+p.Filesz-start), "a segment")
			if err != nil {
				return nil, err
			}
			for _, at := range occurrences(chunk, name) {
				if offset := start + uint64(at); offset-symbolNames >= uint64(len(f.Strings)) {
					offsets = append(offsets, offset)
				}
			}
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets), context.Cause(ctx)
}

// occurrences finds a name where a byte follows it that cannot be part of one.
func occurrences(data []byte, name string) (found []int) {
	for end := 0; ; {
		i := bytes.Index(data[end:], []byte(name))
		end += i + len(name)
		if i < 0 || end == len(data) {
			return found
		}
		next := data[end]
		if continues := next == '_' || '0' <= next && next <= '9' || 'a' <= next|0x20 && next|0x20 <= 'z'; !continues {
			found = append(found, end-len(name))
		}
	}
}
