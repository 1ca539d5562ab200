package machopatch

// Load commands lie between the header and the first section, and code cannot
// move, so they have only the padding that the linker left. That can be as
// little as 32 bytes.

import (
	"slices"

	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/object/machofile"
)

// Offsets and sizes in the header and in load commands.
const (
	commandCountField = 16
	commandBytesField = 20
	commandSizeField  = 4
	pathOffsetField   = 8
	rpathFixedSize    = 12
	dataSizeField     = 12 // of a command that points into __LINKEDIT
	dataCommandSize   = 16
	toolCountField    = 20 // of LC_BUILD_VERSION
	buildFixedSize    = 24
)

// A table is a slice's load commands while they are edited. Raw bytes are shared
// with the parsed file, so a command is replaced and never written to.
type table struct {
	slice    *machofile.Slice
	commands []machofile.Command
}

// relink returns the slice's commands with the paths of want. New rpaths take the
// places of old ones, and the rest go last.
func relink(s *machofile.Slice, want Linkage) *table {
	t := &table{slice: s}
	wanted := map[string]bool{}
	for _, path := range want.RPaths {
		wanted[path] = true
	}
	oldRPaths, dylibs, rpaths := s.RPaths, want.Dylibs, want.RPaths
	for _, command := range s.Commands {
		switch {
		case command.Type == types.LC_ID_DYLIB:
			command = t.withPath(command, want.InstallName)
		case command.IsDependency():
			command, dylibs = t.withPath(command, dylibs[0]), dylibs[1:]
		case command.Type == types.LC_RPATH:
			surplus := len(oldRPaths) > len(rpaths) && (len(rpaths) == 0 || !wanted[oldRPaths[0]])
			oldRPaths = oldRPaths[1:]
			if surplus {
				continue
			}
			command, rpaths = t.rpath(rpaths[0]), rpaths[1:]
		}
		t.commands = append(t.commands, command)
	}
	for _, path := range rpaths {
		t.commands = append(t.commands, t.rpath(path))
	}
	return t
}

func (t *table) blank(kind types.LoadCmd, size int) machofile.Command {
	raw := make([]byte, size)
	t.slice.Order.PutUint32(raw, uint32(kind))
	t.slice.Order.PutUint32(raw[commandSizeField:], uint32(size))
	return machofile.Command{Type: kind, Raw: raw}
}

func (t *table) rpath(path string) machofile.Command {
	command := t.blank(types.LC_RPATH, rpathFixedSize)
	t.slice.Order.PutUint32(command.Raw[pathOffsetField:], rpathFixedSize)
	return t.withPath(command, path)
}

// withPath keeps the fields before a command's path, however many there are, and
// leaves no slack after it.
func (t *table) withPath(old machofile.Command, path string) machofile.Command {
	offset, alignment := uint64(t.slice.Order.Uint32(old.Raw[pathOffsetField:])), uint64(4)
	if t.slice.Wide {
		alignment = 8
	}
	command := t.blank(old.Type, int(alignUp(offset+uint64(len(path))+1, alignment)))
	copy(command.Raw[pathOffsetField:], old.Raw[pathOffsetField:offset])
	copy(command.Raw[offset:], path)
	return command
}

func alignUp(n, alignment uint64) uint64 { return (n + alignment - 1) &^ (alignment - 1) }

// end is the offset after the last command.
func (t *table) end() uint64 {
	end := t.slice.HeaderSize()
	for _, command := range t.commands {
		end += uint64(len(command.Raw))
	}
	return end
}

// fit gives up as few commands as it must to stay within the padding. A command
// with data in __LINKEDIT always stays: Apple's tools refuse a file with a gap there.
func (t *table) fit() error {
	missing := int(t.end()) - int(t.slice.ContentStart)
	for _, reduce := range []func(machofile.Command) []byte{t.dropIfEmpty, t.dropToolVersions, dropSourceVersion} {
		for i := 0; i < len(t.commands) && missing > 0; i++ {
			smaller := reduce(t.commands[i])
			missing -= len(t.commands[i].Raw) - len(smaller)
			t.commands[i].Raw = smaller
		}
		t.commands = slices.DeleteFunc(t.commands, func(c machofile.Command) bool { return c.Raw == nil })
	}
	if missing > 0 {
		return &PaddingError{missing}
	}
	return nil
}

func (t *table) dropIfEmpty(c machofile.Command) []byte {
	switch c.Type {
	case types.LC_DATA_IN_CODE, types.LC_FUNCTION_STARTS, types.LC_DYLIB_CODE_SIGN_DRS:
		if len(c.Raw) == dataCommandSize && t.slice.Order.Uint32(c.Raw[dataSizeField:]) == 0 {
			return nil
		}
	}
	return c.Raw
}

func (t *table) dropToolVersions(c machofile.Command) []byte {
	if c.Type != types.LC_BUILD_VERSION {
		return c.Raw
	}
	raw := t.blank(c.Type, buildFixedSize).Raw
	copy(raw[8:toolCountField], c.Raw[8:])
	return raw
}

func dropSourceVersion(c machofile.Command) []byte {
	if c.Type == types.LC_SOURCE_VERSION {
		return nil
	}
	return c.Raw
}

// encode returns the header's counts and the commands, with zeros over what is
// left of the old ones.
func (t *table) encode() []write {
	s := t.slice
	counts := make([]byte, 8)
	s.Order.PutUint32(counts, uint32(len(t.commands)))
	s.Order.PutUint32(counts[commandBytesField-commandCountField:], uint32(t.end()-s.HeaderSize()))

	old := table{s, s.Commands}
	data := make([]byte, 0, max(t.end(), old.end())-s.HeaderSize())
	for _, command := range t.commands {
		data = append(data, command.Raw...)
	}
	return []write{{commandCountField, counts}, {s.HeaderSize(), data[:cap(data)]}}
}
