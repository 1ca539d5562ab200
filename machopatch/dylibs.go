package machopatch

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/object/machofile"
)

const (
	dylibFixedSize, timestampField = 24, 12
	// dylibLimit is the highest position that a chained import can name.
	dylibLimit = 0xf0
)

// PatchDylibs computes the edits that make each slice link to more dylibs, or to
// fewer. New ones go last, and one that is there already is not added again. A dylib
// that a symbol comes from cannot be removed. Slices are signed as by [File.Patch].
func (f *File) PatchDylibs(add, remove []string) (*Patch, error) {
	want := f.Linkage()
	for i := range want {
		kept := slices.DeleteFunc(want[i].Dylibs, func(path string) bool { return slices.Contains(remove, path) && !slices.Contains(add, path) })
		want[i].Dylibs = lists.AppendNew(kept, add...)
	}
	return f.change(want, func(c *change) (*Signing, error) { return c.relist(f.source, settle(c.Slice, want[c.entry])) })
}

// relist gives the slice the dylibs of want, which are some of its own and then new ones.
func (c *change) relist(file io.ReaderAt, want Linkage) (*Signing, error) {
	old := linkageOf(c.Slice)
	if want.equal(old) {
		return nil, nil
	}
	added := lists.Filter(want.Dylibs, func(path string) bool { return !slices.Contains(old.Dylibs, path) })
	switch {
	case !c.Kind.IsDynamic():
		return nil, errors.New("it is not a dynamically linked program, dylib or bundle")
	case len(want.Dylibs) == 0:
		return nil, errors.New("it would link to no dylib, which macOS refuses")
	case len(added) > 0 && len(want.Dylibs) > dylibLimit:
		return nil, fmt.Errorf("it would link to more than the limit of %d dylibs", dylibLimit)
	}
	if err := checkPaths(added); err != nil {
		return nil, err
	}
	if len(want.Dylibs)-len(added) < len(old.Dylibs) {
		if err := c.renumber(file, old.Dylibs, want.Dylibs); err != nil {
			return nil, err
		}
	}
	renamed := want
	renamed.Dylibs = old.Dylibs
	commands, remaining := relink(c.Slice, renamed), old.Dylibs
	commands.commands = slices.DeleteFunc(commands.commands, func(command machofile.Command) bool {
		if !command.IsDependency() {
			return false
		}
		path := remaining[0]
		remaining = remaining[1:]
		return !slices.Contains(want.Dylibs, path)
	})
	for _, path := range added {
		commands.commands = append(commands.commands, commands.dylib(path))
	}
	return c.store(file, commands, want)
}

// renumber edits the symbols, which name their dylibs by position.
func (c *change) renumber(file io.ReaderAt, old, want []string) error {
	var used string
	tables, err := c.Renumber(file, func(ordinal machofile.Ordinal) machofile.Ordinal {
		if int(ordinal) > len(old) {
			return ordinal
		}
		if !slices.Contains(want, old[ordinal-1]) {
			used = old[ordinal-1]
		}
		return machofile.Ordinal(len(lists.Filter(old[:ordinal], func(path string) bool { return slices.Contains(want, path) })))
	})
	if used != "" {
		return fmt.Errorf("it takes symbols from %s, and dyld looks for those nowhere else; rename that dylib instead, or link again without it", used)
	}
	for _, table := range tables {
		c.writes = append(c.writes, write{table.Offset, table.Data})
	}
	return err
}

// dylib returns a command that asks for any version of a library.
func (t *table) dylib(path string) machofile.Command {
	command := t.blank(types.LC_LOAD_DYLIB, dylibFixedSize)
	t.slice.Order.PutUint32(command.Raw[pathOffsetField:], dylibFixedSize)
	t.slice.Order.PutUint32(command.Raw[timestampField:], 2) // as linkers write it
	return t.withPath(command, path)
}
