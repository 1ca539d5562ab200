package cpucode

import (
	"fmt"
	"io"
	"sync"
)

const (
	chunkSize = 128 << 10
	// lookAhead is how far a decoder may read past the start of an instruction.
	lookAhead = 32
	// margin is how many bytes of plausible code an instruction needs on each side.
	margin = 64
)

var chunks = sync.Pool{New: func() any { return new([chunkSize + lookAhead]byte) }}

// A stepper decodes the instructions that start in code[:size], which lies at an
// address, and returns where the last one ends. code has lookAhead more bytes.
type stepper func(t *tally, code []byte, size int, address uint64) int

// sweep decodes each span from its start to its end.
func sweep(r io.ReaderAt, spans []span, step stepper) (*tally, error) {
	chunk := chunks.Get().(*[chunkSize + lookAhead]byte)
	defer chunks.Put(chunk)
	t := new(tally)
	for _, s := range spans {
		for done := uint64(0); done < s.size; {
			held := int(min(s.size-done, uint64(len(chunk))))
			if n, err := r.ReadAt(chunk[:held], int64(s.offset+done)); n < held {
				return nil, fmt.Errorf("reading code at offset %d: %w", s.offset+done, err)
			}
			clear(chunk[held:min(held+lookAhead, len(chunk))])
			done += uint64(step(t, chunk[:], min(held, chunkSize), s.address+done))
		}
		t.endSpan()
	}
	return t, nil
}

// A tally is what a sweep has found.
type tally struct {
	// asks is set by an instruction that asks the processor what it has.
	asks  bool
	count [extensionCount]int
	first [extensionCount]uint64
	// oldSSE counts instructions that a compiler would have encoded as AVX if it could.
	oldSSE int
	// avxPages counts the pages of code that have an AVX instruction.
	avxPages    int
	lastAVXPage uint64

	// pending holds the instructions that are not yet followed by a margin of code.
	pending []instruction
	// trustFrom is where a margin has passed since the last bytes that are not code.
	trustFrom uint64
}

type instruction struct {
	extension Extension
	address   uint64
}

func (t *tally) add(extension Extension, address uint64) {
	if address >= t.trustFrom {
		t.confirmBefore(address)
		t.pending = append(t.pending, instruction{extension, address})
	}
}

// notCode notes bytes that no compiler would emit.
func (t *tally) notCode(address uint64) {
	t.confirmBefore(address)
	t.pending, t.trustFrom = t.pending[:0], address+margin
}

func (t *tally) endSpan() {
	for _, in := range t.pending {
		t.confirm(in)
	}
	t.pending, t.trustFrom = t.pending[:0], 0
}

func (t *tally) confirmBefore(address uint64) {
	n := 0
	for ; n < len(t.pending) && t.pending[n].address+margin <= address; n++ {
		t.confirm(t.pending[n])
	}
	t.pending = t.pending[:copy(t.pending, t.pending[n:])]
}

func (t *tally) confirm(in instruction) {
	const pageSize = 4096
	if t.count[in.extension] == 0 {
		t.first[in.extension] = in.address
	}
	t.count[in.extension]++
	if page := in.address / pageSize; in.extension == avx && page != t.lastAVXPage {
		t.avxPages++
		t.lastAVXPage = page
	}
}

// highest returns the last extension that was found.
func (t *tally) highest() Extension {
	extension := extensionCount - 1
	for extension > none && t.count[extension] == 0 {
		extension--
	}
	return extension
}

// usesAVXThroughout reports whether a large file was compiled for AVX as a
// whole. Whatever it asks the processor, it has nothing to fall back on.
func (t *tally) usesAVXThroughout() bool {
	const fewestPages, avxPerOldSSE = 16, 100
	return t.avxPages >= fewestPages && t.count[avx] > avxPerOldSSE*t.oldSSE
}
