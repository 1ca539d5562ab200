package archive

import (
	"encoding/binary"
	"strings"
)

func readWord(data []byte, word int, order binary.ByteOrder) uint64 {
	if word == 4 {
		return uint64(order.Uint32(data))
	}
	return order.Uint64(data)
}

// cutCounted splits off a count, and then that many items of a size.
func cutCounted(data []byte, word, itemSize int, order binary.ByteOrder) (items, rest []byte, ok bool) {
	if len(data) < word {
		return nil, nil, false
	}
	count, data := readWord(data, word, order), data[word:]
	if count > uint64(len(data)/itemSize) {
		return nil, nil, false
	}
	return data[:int(count)*itemSize], data[int(count)*itemSize:], true
}

// gnuSymbols reads a count, that many member offsets, and as many names.
func gnuSymbols(table []byte, word int) ([]string, error) {
	offsets, rest, ok := cutCounted(table, word, word, binary.BigEndian)
	if !ok {
		return nil, errArIndex
	}
	count := len(offsets) / word
	names := strings.SplitN(string(rest), "\x00", count+1)
	if len(names) <= count {
		return nil, errArIndex
	}
	return names[:count], nil
}

// bsdSymbols reads pairs of a name's offset and a member's, and then the names.
// Each part is preceded by its size.
func bsdSymbols(table []byte, word int, order binary.ByteOrder) ([]string, error) {
	pairs, rest, hasPairs := cutCounted(table, word, 1, order)
	pool, _, hasPool := cutCounted(rest, word, 1, order)
	if !hasPairs || !hasPool || len(pairs)%(2*word) != 0 {
		return nil, errArIndex
	}
	text, names := string(pool), make([]string, len(pairs)/(2*word))
	var total int64
	for i := range names {
		start := readWord(pairs[i*2*word:], word, order)
		if start >= uint64(len(text)) {
			return nil, errArIndex
		}
		names[i], _, _ = strings.Cut(text[start:], "\x00")
		if err := spend(&total, int64(len(names[i])), maxNameBytes, "the size of all names"); err != nil {
			return nil, err
		}
	}
	return names, nil
}
