package embedded

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
)

// A file is read in chunks, each with a margin of its neighbours for context.
const (
	chunkSize = 128 << 10
	margin    = 4 << 10
)

var buffers = sync.Pool{New: func() any { return new([margin + chunkSize + margin]byte) }}

// A window shows part of a file. Only what starts in data[from:to] is its own.
type window struct {
	data     []byte
	from, to int
	offset   int64 // of data, in the file
	isScript bool
}

// Span is a part of a file. It may lie past the end of a damaged one.
type Span struct{ Offset, Size uint64 }

// readStrings shows visit a script whole, and of a binary only the constants and
// variables: not its code, its search path or its debug information. It passes
// over any other file.
func readStrings(ctx context.Context, content *vfs.Content, visit func(window)) (err error) {
	file, err := content.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	buffer := buffers.Get().(*[margin + chunkSize + margin]byte)
	defer buffers.Put(buffer)

	spans, isScript := stringSpans(file, content.Size)
	budget := uint64(content.Size) // sections that overlap are no reason to read more
	for _, s := range spans {
		if s.Size > budget || s.Offset > uint64(content.Size)-s.Size {
			continue
		}
		budget -= s.Size
		section := io.NewSectionReader(file, int64(s.Offset), int64(s.Size))
		for at := int64(0); at < section.Size() && ctx.Err() == nil; at += chunkSize {
			lead := min(at, margin)
			n, err := section.ReadAt(buffer[:], at-lead)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			visit(window{buffer[:n], min(n, int(lead)), min(n, int(lead)+chunkSize), int64(s.Offset) + at - lead, isScript})
		}
	}
	return context.Cause(ctx)
}

func stringSpans(file io.ReaderAt, size int64) (spans []Span, isScript bool) {
	whole := []Span{{0, uint64(size)}}
	head := make([]byte, 8)
	n, _ := file.ReadAt(head, 0)
	switch head = head[:n]; {
	case bytes.HasPrefix(head, []byte("#!")):
		return whole, true
	case elffile.HasMagic(head):
		parsed, err := elffile.Read(file, size)
		if err != nil || parsed.Kind == elffile.Inert {
			return nil, false
		}
		if len(parsed.Sections) == 0 {
			return whole, false // the loader needs no sections
		}
		return ELFData(parsed, file), false
	case machofile.HasMagic(head):
		if parsed, err := machofile.Read(file, size); err == nil {
			return MachOData(parsed), false
		}
	}
	return nil, false
}

// ELFData lists where the constants and variables of an ELF file are.
func ELFData(parsed *elffile.File, file io.ReaderAt) (spans []Span) {
	sections, _ := parsed.ReadSectionNames(file)
	for _, s := range sections {
		if s.Type == elf.SHT_PROGBITS && (strings.HasPrefix(s.Name, ".rodata") || s.Name == ".data") {
			spans = append(spans, Span{s.Offset, s.Size})
		}
	}
	return spans
}

// MachOData is ELFData for a Mach-O file.
func MachOData(parsed *machofile.File) (spans []Span) {
	for _, slice := range parsed.Slices {
		for _, data := range slice.Data {
			spans = append(spans, Span{slice.Offset + data.Offset, data.Size})
		}
	}
	return spans
}
