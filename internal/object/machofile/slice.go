package machofile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/blacktop/go-macho/types"
)

// CommandLimit is the most load commands that a slice may have.
const CommandLimit = 1 << 14

const (
	commandBytesLimit = 16 << 20

	// A dylib command with this timestamp and name offset has a word of flags.
	dylibUseMarker, dylibUseSize = 0x1a741800, 28
)

// Slice is a thin file, or one architecture of a fat one. Offsets in it count
// from its own start.
type Slice struct {
	Part
	Kind   Kind
	Builds []Build // two for a library that serves macOS and Mac Catalyst

	ID Dylib // the install name and versions of a Library
	// Dylibs lists what the slice links to. Library ordinals count from 1.
	Dylibs []Dylib
	RPaths []string
	// Environment lists DYLD_* settings that a program carries, as NAME=VALUE.
	Environment []string
	// LinkerOptions lists what an Object asks the linker for, such as "-lz".
	LinkerOptions []string

	Flags    types.HeaderFlag
	Order    binary.ByteOrder
	Wide     bool // 64-bit
	Commands []Command
	// ContentStart is where the room for load commands ends.
	ContentStart   uint64
	Text, LinkEdit Range // of those segments in the file
	// Data lists the sections of constants and variables. They may lie past the end.
	Data []Range
	// Restricted is set by a __RESTRICT segment, which asks dyld to treat a program as it does a setuid one.
	Restricted bool
	// WritableDataConst is set if __DATA_CONST lacks the flag that has dyld protect it.
	WritableDataConst bool
	// HasDWARF is set if the debug information is in the slice itself, where Go's linker puts it.
	HasDWARF bool
	// SignatureRange is empty if the slice is not signed.
	SignatureRange Range

	symtab                        struct{ offset, count uint64 }
	strings                       Range
	binds, weakBinds, lazyBinds   Range
	chainedFixups, exportTrie     Range
	hasBindOpcodes, hasExportTrie bool
}

// Command is a load command.
type Command struct {
	Type types.LoadCmd
	Raw  []byte // with its type and size
}

// Range is a run of bytes in a slice.
type Range struct{ Offset, Size uint64 }

// End is the offset after the range.
func (r Range) End() uint64 { return r.Offset + r.Size }

// HeaderSize is the offset of the first load command.
func (s *Slice) HeaderSize() uint64 {
	if s.Wide {
		return 32
	}
	return 28
}

// Has reports whether the slice has a load command of a type.
func (s *Slice) Has(command types.LoadCmd) bool {
	for _, c := range s.Commands {
		if c.Type == command {
			return true
		}
	}
	return false
}

// HasLocalSymbols reports whether there is anything to strip. Apple's strip leaves one, as a mark.
func (s *Slice) HasLocalSymbols() bool {
	const localCountField = 12
	return slices.ContainsFunc(s.Commands, func(c Command) bool {
		return c.Type == types.LC_DYSYMTAB && s.cursor(c.Raw).from(localCountField).uint32() > 1
	})
}

// MacOS returns what the slice asks of macOS, or false if it was built for other
// platforms only. A slice that names no platform is older than all the others.
func (s *Slice) MacOS() (Build, bool) {
	for _, build := range s.Builds {
		if build.Platform == types.Platform_macOS {
			return build, true
		}
	}
	return Build{Platform: types.Platform_macOS}, len(s.Builds) == 0
}

func (s *Slice) cursor(data []byte) *cursor { return &cursor{data: data, order: s.Order, wide: s.Wide} }

func readSlice(r io.ReaderAt, part Part) (*Slice, error) {
	head, err := part.read(r, 0, min(part.Size, 32), "the header")
	if err != nil {
		return nil, err
	}
	s := &Slice{Part: part, Order: thinOrder(head), ContentStart: part.Size}
	if s.Order == nil {
		return nil, ErrNotMachO
	}
	c := s.cursor(head)
	s.Wide = types.Magic(c.uint32()) == types.Magic64
	if err := s.check(0, s.HeaderSize(), "the header"); err != nil {
		return nil, err
	}
	s.Arch = archOf(types.CPU(c.uint32()), types.CPUSubtype(c.uint32()))
	s.Kind = kindOf(types.HeaderFileType(c.uint32()))
	count, size := c.uint32(), uint64(c.uint32())
	s.Flags = types.HeaderFlag(c.uint32())
	switch {
	case s.Kind == Inert:
		return s, nil // their commands may describe content that is not there
	case count > CommandLimit || size > commandBytesLimit:
		return nil, fmt.Errorf("it has %d load commands in %d bytes, and the limits are %d and %d", count, size, CommandLimit, commandBytesLimit)
	}
	table, err := s.read(r, s.HeaderSize(), size, "the table of load commands")
	if err != nil {
		return nil, err
	}
	if err := s.parseCommands(table, int(count)); err != nil {
		return nil, err
	}
	switch {
	case s.Kind == Program && !s.Has(types.LC_LOAD_DYLINKER):
		s.Kind = Static
	case s.Kind == Library && s.ID.Path == "":
		return nil, errors.New("it is a dylib without an install name")
	case s.Kind != Library && s.Has(types.LC_ID_DYLIB):
		return nil, errors.New("it has an install name, but is no dylib")
	}
	if s.HeaderSize()+size > s.ContentStart {
		return nil, fmt.Errorf("the load commands run over the content at byte %d", s.ContentStart)
	}
	return s, nil
}

func kindOf(fileType types.HeaderFileType) Kind {
	switch fileType {
	case types.MH_OBJECT:
		return Object
	case types.MH_EXECUTE:
		return Program
	case types.MH_DYLIB:
		return Library
	case types.MH_BUNDLE:
		return Bundle
	}
	return Inert
}

func (s *Slice) parseCommands(table []byte, count int) error {
	seen := map[types.LoadCmd]bool{}
	for i := range count {
		c := s.cursor(table)
		kind, size := types.LoadCmd(c.uint32()), uint64(c.uint32())
		if size < 8 || size%4 != 0 || size > uint64(len(table)) {
			return fmt.Errorf("load command %d has a size of %d, with %d bytes left for it", i, size, len(table))
		}
		if seen[kind] && isSingle(kind) {
			return fmt.Errorf("it has more than one %s", kind)
		}
		seen[kind] = true
		command := Command{kind, table[:size:size]}
		if err := s.parseCommand(command); err != nil {
			return fmt.Errorf("load command %d (%s): %w", i, kind, err)
		}
		s.Commands, table = append(s.Commands, command), table[size:]
	}
	return nil
}

func isSingle(kind types.LoadCmd) bool {
	switch kind {
	case types.LC_ID_DYLIB, types.LC_CODE_SIGNATURE, types.LC_SYMTAB, types.LC_DYLD_INFO, types.LC_DYLD_INFO_ONLY,
		types.LC_DYLD_CHAINED_FIXUPS, types.LC_DYLD_EXPORTS_TRIE:
		return true
	}
	return false
}

// IsDependency reports whether the command is one of [Slice.Dylibs].
func (c Command) IsDependency() bool {
	switch c.Type {
	case types.LC_LOAD_DYLIB, types.LC_LOAD_WEAK_DYLIB, types.LC_REEXPORT_DYLIB, types.LC_LOAD_UPWARD_DYLIB:
		return true
	}
	return false
}

var minimumCommands = map[types.LoadCmd]types.Platform{
	types.LC_VERSION_MIN_MACOSX: types.Platform_macOS, types.LC_VERSION_MIN_IPHONEOS: types.Platform_iOS,
	types.LC_VERSION_MIN_TVOS: types.Platform_tvOS, types.LC_VERSION_MIN_WATCHOS: types.Platform_watchOS,
}

func (s *Slice) parseCommand(command Command) (err error) {
	c := s.cursor(command.Raw[8:])
	// table reads the offset and size of something in __LINKEDIT.
	table := func(what string) Range {
		r := Range{uint64(c.uint32()), uint64(c.uint32())}
		if err == nil {
			err = s.claim(r, what)
		}
		return r
	}
	switch kind := command.Type; kind {
	case types.LC_SEGMENT, types.LC_SEGMENT_64:
		c.wide = kind == types.LC_SEGMENT_64
		err = s.parseSegment(c)
	case types.LC_ID_DYLIB:
		s.ID = s.parseDylib(command, c)
	case types.LC_RPATH:
		s.RPaths = append(s.RPaths, s.commandText(command, c, c.uint32(), 12))
	case types.LC_DYLD_ENVIRONMENT:
		s.Environment = append(s.Environment, s.commandText(command, c, c.uint32(), 12))
	case types.LC_LINKER_OPTION:
		words := bytes.TrimRight(c.from(4).data, "\x00")
		s.LinkerOptions = append(s.LinkerOptions, string(bytes.ReplaceAll(words, []byte{0}, []byte{' '})))
	case types.LC_BUILD_VERSION:
		s.Builds = append(s.Builds, Build{types.Platform(c.uint32()), Version(c.uint32()), Version(c.uint32())})
		c.uint32() // the number of tools
	case types.LC_SYMTAB:
		s.symtab.offset, s.symtab.count = uint64(c.uint32()), uint64(c.uint32())
		err = s.claim(Range{s.symtab.offset, s.symtab.count * s.symbolSize()}, "the symbol table")
		s.strings = table("the string table")
	case types.LC_DYLD_INFO, types.LC_DYLD_INFO_ONLY:
		table("the rebase table")
		s.binds, s.weakBinds, s.lazyBinds = table("the bind table"), table("the weak bind table"), table("the lazy bind table")
		s.exportTrie, s.hasBindOpcodes, s.hasExportTrie = table("the export trie"), true, true
	case types.LC_DYLD_CHAINED_FIXUPS:
		s.chainedFixups = table("the table of chained fixups")
	case types.LC_DYLD_EXPORTS_TRIE:
		s.exportTrie, s.hasExportTrie = table("the export trie"), true
	case types.LC_CODE_SIGNATURE:
		s.SignatureRange = table("the signature")
	default:
		if command.IsDependency() {
			s.Dylibs = append(s.Dylibs, s.parseDylib(command, c))
		} else if platform, ok := minimumCommands[kind]; ok {
			s.Builds = append(s.Builds, Build{platform, Version(c.uint32()), Version(c.uint32())})
		}
	}
	if c.failed {
		return errors.New("it is too short for its content")
	}
	return err
}

// claim checks a range of content, and keeps the load commands from it.
func (s *Slice) claim(r Range, what string) error {
	if r.Size == 0 {
		return nil
	}
	s.ContentStart = min(s.ContentStart, r.Offset)
	return s.check(r.Offset, r.Size, what)
}

// commandText returns the string that follows a command's fixed fields.
func (s *Slice) commandText(command Command, fields *cursor, offset, fixedSize uint32) string {
	c := s.cursor(command.Raw).from(uint64(offset))
	text := c.text()
	if c.failed || offset < fixedSize {
		fields.fail()
	}
	return text
}

func (s *Slice) parseDylib(command Command, c *cursor) Dylib {
	offset, timestamp := c.uint32(), c.uint32()
	d := Dylib{Current: Version(c.uint32()), Compatibility: Version(c.uint32())}
	if timestamp == dylibUseMarker && offset == dylibUseSize {
		flags := types.DylibUseFlags(c.uint32())
		d.Weak, d.Reexport = flags&types.DYLIB_USE_WEAK_LINK != 0, flags&types.DYLIB_USE_REEXPORT != 0
		d.Upward, d.Delayed = flags&types.DYLIB_USE_UPWARD != 0, flags&types.DYLIB_USE_DELAYED_INIT != 0
		d.Weak = d.Weak && !d.Reexport // dyld lets no re-exported library be absent
	} else {
		d.Weak, d.Reexport = command.Type == types.LC_LOAD_WEAK_DYLIB, command.Type == types.LC_REEXPORT_DYLIB
		d.Upward = command.Type == types.LC_LOAD_UPWARD_DYLIB
	}
	d.Path = s.commandText(command, c, offset, 24)
	return d
}
