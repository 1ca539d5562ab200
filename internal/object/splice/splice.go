// Package splice describes a file as a list of edits over an unchanged source,
// so that patching costs memory for the edits only.
package splice

import "io"

// An edit replaces size bytes at offset with data, or, if data is nil, with the
// bytes at from as the earlier edits left them.
type edit struct {
	offset, size, from int64
	data               []byte
}

// Edits is a list of edits, applied in order. Bytes past the end of the source
// that no edit covers are zero.
type Edits struct {
	sourceSize, size int64
	list             []edit
}

// Over starts an empty list of edits over a source of the given size.
func Over(size int64) *Edits { return &Edits{sourceSize: size, size: size} }

// Size is the size of the result.
func (e *Edits) Size() int64 { return e.size }

// Empty reports whether there are no edits.
func (e *Edits) Empty() bool { return len(e.list) == 0 }

// Write puts data at offset.
func (e *Edits) Write(offset uint64, data []byte) {
	e.add(edit{offset: int64(offset), size: int64(len(data)), data: data})
}

// Copy puts at offset the size bytes that now lie at from.
func (e *Edits) Copy(offset, from, size uint64) {
	e.add(edit{offset: int64(offset), size: int64(size), from: int64(from)})
}

func (e *Edits) add(next edit) {
	if next.size > 0 {
		e.list = append(e.list, next)
		e.size = max(e.size, next.offset+next.size)
	}
}

// Apply returns the edited view of source.
func (e *Edits) Apply(source io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(view{e, source}, 0, e.size)
}

type view struct {
	*Edits
	source io.ReaderAt
}

// ReadAt relies on the SectionReader around it to keep reads within the size.
func (v view) ReadAt(p []byte, offset int64) (int, error) {
	if err := v.read(p, offset, v.list); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (v view) read(p []byte, offset int64, edits []edit) error {
	fromSource := min(max(v.sourceSize-offset, 0), int64(len(p)))
	if n, err := v.source.ReadAt(p[:fromSource], offset); int64(n) < fromSource {
		if err == io.EOF {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	clear(p[fromSource:])
	for i, e := range edits {
		start, end := max(e.offset, offset), min(e.offset+e.size, offset+int64(len(p)))
		if start >= end {
			continue
		}
		part := p[start-offset : end-offset]
		if e.data != nil {
			copy(part, e.data[start-e.offset:])
		} else if err := v.read(part, e.from+start-e.offset, edits[:i]); err != nil {
			return err
		}
	}
	return nil
}
