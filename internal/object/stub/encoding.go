package stub

// The configuration is a header and then strings, each ending in a NUL:
//
//	interpreter, glibc's directory, its loader, its default directories
//	"L", soname, directory, versions            for each library
//	"V" mode condition, name, source, value     for each variable
//	""
//
// The items of a list are joined by colons. src/stub.h has the same layout.

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"
)

// version is that of the layout.
const version = 1

type header struct {
	Version, Size                  uint32
	Address, Entry                 uint64
	Displaced                      elf.Prog64
	DisplacedIndex, Depth, Release uint32
	BorrowedTags                   [2]uint32
}

const (
	libraryRecord  = "L"
	variableRecord = "V"
)

func (s *Stub) encodeConfig() []byte {
	var glibc Glibc
	if s.Glibc != nil {
		glibc = *s.Glibc
	}
	fields := []string{s.Interpreter, glibc.Dir, glibc.Loader, strings.Join(glibc.DefaultDirs, ":")}
	for _, l := range s.Libraries {
		fields = append(fields, libraryRecord, l.Soname, l.Dir, strings.Join(l.Versions, ":"))
	}
	for _, v := range s.Variables {
		fields = append(fields, variableRecord+string([]byte{byte(v.Mode), byte(v.When)}), v.Name, v.Source, v.Value)
	}
	text := strings.Join(fields, "\x00") + "\x00\x00"

	p := s.Displaced
	h := header{
		Version: version, Size: uint32(binary.Size(header{}) + len(text)), Address: s.Address, Entry: s.Entry,
		Displaced: elf.Prog64{
			Type: uint32(p.Type), Flags: uint32(p.Flags), Off: p.Off, Vaddr: p.Vaddr, Paddr: p.Paddr, Filesz: p.Filesz, Memsz: p.Memsz, Align: p.Align,
		},
		DisplacedIndex: uint32(s.DisplacedIndex), Depth: uint32(s.Depth), Release: uint32(glibc.Release),
		BorrowedTags: [2]uint32{uint32(s.BorrowedTags[0]), uint32(s.BorrowedTags[1])},
	}
	encoded, _ := binary.Append(nil, binary.LittleEndian, h) // it fails only for a type without a fixed size
	return append(encoded, text...)
}

func decodeConfig(data []byte) (*Stub, error) {
	if len(data) >= 4 && binary.LittleEndian.Uint32(data) > version {
		return nil, fmt.Errorf("its stub has version %d, and this release reads up to %d; upgrade bundle", binary.LittleEndian.Uint32(data), version)
	}
	var h header
	headerSize, err := binary.Decode(data, binary.LittleEndian, &h)
	if err != nil || h.Version != version || int64(h.Size) < int64(headerSize) || int64(h.Size) > int64(len(data)) {
		return nil, errDamaged
	}
	// The first strings, and each record, are four.
	const group = 4
	text, ended := strings.CutSuffix(string(data[headerSize:h.Size]), "\x00\x00")
	fields := strings.Split(text, "\x00")
	if !ended || len(fields)%group != 0 {
		return nil, errDamaged
	}

	s := &Stub{Config{Depth: int(h.Depth)}, h.program(fields[0])}
	if h.Release != 0 {
		s.Glibc = &Glibc{Release: int(h.Release), Dir: fields[1], Loader: fields[2], DefaultDirs: splitList(fields[3])}
	}
	for record := fields[group:]; len(record) > 0; record = record[group:] {
		switch kind := record[0]; {
		case kind == libraryRecord && len(s.Variables) == 0:
			s.Libraries = append(s.Libraries, Library{Soname: record[1], Dir: record[2], Versions: splitList(record[3])})
		case len(kind) == 3 && strings.HasPrefix(kind, variableRecord):
			s.Variables = append(s.Variables, Variable{Name: record[1], Source: record[2], Value: record[3], Mode: Mode(kind[1]), When: Condition(kind[2])})
		default:
			return nil, errDamaged
		}
	}
	return s, nil
}

func (h *header) program(interpreter string) Program {
	p := h.Displaced
	return Program{
		Address: h.Address, Entry: h.Entry, Interpreter: interpreter,
		Displaced: elf.ProgHeader{
			Type: elf.ProgType(p.Type), Flags: elf.ProgFlag(p.Flags), Off: p.Off, Vaddr: p.Vaddr, Paddr: p.Paddr, Filesz: p.Filesz, Memsz: p.Memsz, Align: p.Align,
		},
		DisplacedIndex: int(h.DisplacedIndex),
		BorrowedTags:   [2]elf.DynTag{elf.DynTag(h.BorrowedTags[0]), elf.DynTag(h.BorrowedTags[1])},
	}
}

func splitList(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, ":")
}
