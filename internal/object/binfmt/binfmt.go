// Package binfmt tells the kinds of binary apart by their first bytes.
package binfmt

import (
	"io"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
)

// Format is a kind of binary.
type Format int

// The formats.
const (
	Other Format = iota
	ELF
	MachO
)

// Of returns the format of an open file.
func Of(r io.ReaderAt) (Format, error) {
	var head [8]byte
	n, err := r.ReadAt(head[:], 0)
	switch {
	case err != nil && err != io.EOF:
		return Other, err
	case elffile.HasMagic(head[:n]):
		return ELF, nil
	case machofile.HasMagic(head[:n]):
		return MachO, nil
	}
	return Other, nil
}

// Sniff returns the format of a resolved entry.
func Sniff(root *vfs.Root, entry vfs.Entry) (Format, error) {
	file, err := root.Open(entry)
	if err != nil {
		return Other, err
	}
	defer file.Close()
	return Of(file)
}
