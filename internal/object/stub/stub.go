// Package stub holds the code that starts a program with a loader and an
// environment of the bundle's choice, and the configuration that tells it how.
//
// A stub is one executable segment in place of the program's PT_INTERP: a mark,
// the code, and then the configuration. The code is written in C, in src, where
// start.c explains it. Its compiled bytes are checked in, so that building this
// module needs no C compiler.
package stub

//go:generate src/build .

import (
	"bytes"
	"debug/elf"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

var (
	//go:embed amd64.bin
	amd64Code []byte
	//go:embed arm64.bin
	arm64Code []byte

	code = map[elf.Machine][]byte{elf.EM_X86_64: amd64Code, elf.EM_AARCH64: arm64Code}
)

const (
	// A stub starts with the mark, and the offset of its configuration in four bytes.
	mark = "bundle stub\x00"

	// EntryOffset is where in a stub the code is entered.
	EntryOffset = 16
	// Alignment is what a stub's address must be a multiple of: arm64 code
	// finds its constants by their 4 KiB page.
	Alignment = 4 << 10
	// SizeLimit bounds a stub with its configuration.
	SizeLimit = 256 << 10
)

// Supports reports whether there is a stub for an architecture.
func Supports(class elf.Class, data elf.Data, machine elf.Machine) bool {
	return class == elf.ELFCLASS64 && data == elf.ELFDATA2LSB && code[machine] != nil
}

// HasMark reports whether the first bytes of a segment are those of a stub.
func HasMark(segment []byte) bool { return bytes.HasPrefix(segment, []byte(mark)) }

// Encode returns the bytes of the stub's segment for a machine that is supported.
func (s *Stub) Encode(machine elf.Machine) ([]byte, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	segment := slices.Concat(code[machine], s.encodeConfig())
	if len(segment) > SizeLimit {
		return nil, fmt.Errorf("with its variables the stub would take %d bytes, and the limit is %d", len(segment), SizeLimit)
	}
	return segment, nil
}

// Decode reads a segment that has the mark.
func Decode(segment []byte) (*Stub, error) {
	if !HasMark(segment) || len(segment) < EntryOffset {
		return nil, errDamaged
	}
	offset := uint64(binary.LittleEndian.Uint32(segment[len(mark):]))
	if offset > uint64(len(segment)) {
		return nil, errDamaged
	}
	s, err := decodeConfig(segment[offset:])
	if err != nil {
		return nil, err
	}
	if err := s.validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return s, nil
}

var errDamaged = errors.New("its stub is damaged")
