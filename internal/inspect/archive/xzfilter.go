package archive

// Before it compresses code, xz can rewrite the targets of calls from relative to
// absolute, so that calls of one function look alike. This is its BCJ filter. The
// delta filter stores differences between bytes. No Go library has the one for arm64.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// An xzFilter restores data in place, and returns how much of it is final. The
// rest, at most a few bytes, is offered again with what follows it.
type xzFilter func(data []byte, position uint32) (done int)

// newXZFilter returns a reader that undoes a filter.
func newXZFilter(id uint64, properties []byte, in io.Reader) (io.Reader, error) {
	const delta, x86, arm, thumb, arm64 = 3, 4, 7, 8, 10
	r := &filterReader{in: in, buffer: make([]byte, 0, 4<<10)}
	r.filter = map[uint64]xzFilter{x86: newX86Filter(), arm: restoreARM, thumb: restoreThumb, arm64: restoreARM64}[id]
	switch {
	case id == delta && len(properties) == 1:
		r.filter = newDeltaFilter(properties[0] + 1)
	case r.filter == nil || len(properties) != 0 && len(properties) != 4:
		return nil, fmt.Errorf("xz: filter %d is not supported; unpack the file with xz first", id)
	case len(properties) == 4:
		r.position = binary.LittleEndian.Uint32(properties)
	}
	return r, nil
}

type filterReader struct {
	in       io.Reader
	filter   xzFilter
	position uint32

	buffer         []byte
	ready, waiting []byte // parts of buffer
	err            error
}

func (r *filterReader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		data := append(r.buffer, r.waiting...)
		var n int
		n, r.err = r.in.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		done := r.filter(data, r.position)
		if errors.Is(r.err, io.EOF) {
			done = len(data) // too few bytes are left for an instruction
		}
		r.ready, r.waiting = data[:done], data[done:]
		r.position += uint32(done)
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

// newDeltaFilter takes a distance of 0 for 256.
func newDeltaFilter(distance byte) xzFilter {
	var history [256]byte
	return func(data []byte, position uint32) int {
		for i := range data {
			at := byte(position) + byte(i)
			data[i] += history[at-distance]
			history[at] = data[i]
		}
		return len(data)
	}
}

// newX86Filter restores call and jmp. Instructions have no fixed length, so any
// E8 or E9 byte is taken for one if its operand looks like a near address.
func newX86Filter() xzFilter {
	isNear := func(top byte) bool { return top == 0 || top == 0xff }
	// Bit n of passed marks such a byte, n places back, that was left alone. Bit n
	// of near marks those of them whose operand did look near.
	var passed, near uint32
	return func(data []byte, position uint32) (i int) {
		for i+5 <= len(data) {
			isOpcode := data[i]&0xfe == 0xe8
			if !isOpcode || !isNear(data[i+4]) || near != 0 || passed&(passed-1) != 0 {
				if isOpcode {
					passed |= 1
				}
				if isOpcode && isNear(data[i+4]) {
					near |= 1
				}
				passed, near = passed<<1&0xe, near<<1&0xe
				i++
				continue
			}
			next := position + uint32(i) + 5
			target := binary.LittleEndian.Uint32(data[i+1:]) - next
			// The operand of the earlier byte ends inside this one, and must not come to look near.
			if shift := [...]int{2: 16, 4: 8, 8: 0}[passed]; passed != 0 && isNear(byte(target>>shift)) {
				target = target ^ (1<<(shift+8) - 1) - next
			}
			binary.LittleEndian.PutUint32(data[i+1:], uint32(int32(target<<7)>>7))
			passed = 0
			i += 5
		}
		return i
	}
}

// restoreARM restores bl.
func restoreARM(data []byte, position uint32) (i int) {
	for ; i+4 <= len(data); i += 4 {
		if word := binary.LittleEndian.Uint32(data[i:]); word>>24 == 0xeb {
			target := word - (position+uint32(i)+8)>>2
			binary.LittleEndian.PutUint32(data[i:], 0xeb<<24|target&0xffffff)
		}
	}
	return i
}

// restoreThumb restores bl, which is two halves with 11 bits of the target each.
func restoreThumb(data []byte, position uint32) (i int) {
	for ; i+4 <= len(data); i += 2 {
		if word := binary.LittleEndian.Uint32(data[i:]); word&0xf800f800 == 0xf800f000 {
			target := (word&0x7ff<<11 | word>>16&0x7ff) - (position+uint32(i)+4)>>1
			binary.LittleEndian.PutUint32(data[i:], 0xf800f000|target>>11&0x7ff|target&0x7ff<<16)
			i += 2
		}
	}
	return i
}

// restoreARM64 restores bl, and adrp where it reaches no further than 512 MiB.
func restoreARM64(data []byte, position uint32) (i int) {
	for ; i+4 <= len(data); i += 4 {
		word, at := binary.LittleEndian.Uint32(data[i:]), position+uint32(i)
		page := word>>29&3 | word>>3&0x1ffffc
		switch {
		case word>>26 == 0x25:
			word = 0x25<<26 | (word-at>>2)&0x3ffffff
		case word&0x9f000000 == 0x90000000 && (page+0x20000)&0x1c0000 == 0:
			page = uint32(int32((page-at>>12)<<14) >> 14)
			word = word&0x9000001f | page&3<<29 | page&0x1ffffc<<3
		}
		binary.LittleEndian.PutUint32(data[i:], word)
	}
	return i
}
