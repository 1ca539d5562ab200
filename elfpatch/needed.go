package elfpatch

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/splice"
)

// PatchNeeded computes the edits that make the file need more libraries, or fewer.
// New ones go first, as with patchelf, and one that is there already is not added
// again. A library whose symbol versions the file asks for cannot be removed.
func (f *File) PatchNeeded(add, remove []string) (*Patch, error) {
	edits, want := splice.Over(int64(f.parsed.Size)), f.Linkage()
	isRemoved := func(name string) bool { return slices.Contains(remove, name) && !slices.Contains(add, name) }
	added := lists.Filter(lists.AppendNew(nil, add...), func(name string) bool { return !slices.Contains(want.Needed, name) })
	if len(added) == 0 && !slices.ContainsFunc(want.Needed, isRemoved) {
		return &Patch{edits: edits}, nil
	}
	if err := f.checkRequest(want); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(added, func(name string) bool { return name == "" || strings.Contains(name, "\x00") }) {
		return nil, errors.New("a name is empty, or holds a NUL byte")
	}
	symbols, err := f.parsed.ReadSymbols(f.source)
	if err != nil {
		return nil, err
	}
	for _, need := range symbols.Needs {
		if isRemoved(need.File) {
			return nil, fmt.Errorf("it asks for symbol versions of %s, and the loader would abort without it; rename that library instead, or link again without it", need.File)
		}
	}
	want.Needed = slices.Concat(added, slices.DeleteFunc(want.Needed, isRemoved))
	e := newEditor(f, symbols, edits)
	e.relist(len(added), isRemoved)
	if err := e.apply(want); err != nil {
		return nil, err
	}
	if err := e.checkResult(want); err != nil {
		return nil, fmt.Errorf("patching would damage the file: %w", err)
	}
	return &Patch{edits: edits}, nil
}

// relist drops entries from the dynamic table, and starts it with blank ones to be named.
func (e *editor) relist(added int, isRemoved func(string) bool) {
	kept := slices.DeleteFunc(e.dynamic, func(d elffile.Dyn) bool {
		name, _ := e.old.String(d.Val)
		return d.Tag == elf.DT_NEEDED && isRemoved(name)
	})
	e.dynamic, e.relisted = append(slices.Repeat([]elffile.Dyn{{Tag: elf.DT_NEEDED}}, added), kept...), true
}
