package ldso

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/arch"
)

// MarshalCache returns an ld.so.cache in the new format that leads from each
// soname to its path. The format is described in cache.go.
func MarshalCache(paths map[string]string, a *arch.Arch) []byte {
	const headerSize, entrySize = 48, 24
	// The loader searches by halves, and expects the greatest name first.
	names := slices.SortedFunc(maps.Keys(paths), func(a, b string) int { return cmp.Or(compareCacheNames(b, a), strings.Compare(a, b)) })
	order := byteOrder(a.Data)
	data := make([]byte, headerSize+entrySize*len(names))
	tableEnd := len(data)
	for i, name := range names {
		entry := headerSize + entrySize*i
		order.PutUint32(data[entry:], a.CacheFlags)
		order.PutUint32(data[entry+4:], uint32(len(data)))
		data = append(data, name+"\x00"...)
		order.PutUint32(data[entry+8:], uint32(len(data)))
		data = append(data, paths[name]+"\x00"...)
	}
	copy(data, newCacheMagic)
	order.PutUint32(data[20:], uint32(len(names)))
	order.PutUint32(data[24:], uint32(len(data)-tableEnd))
	data[28] = byte(a.Data) + 1
	return data
}

// compareCacheNames orders runs of digits by their value, and after any other character.
func compareCacheNames(a, b string) int {
	a, b = cacheKey(a), cacheKey(b)
	digits := func(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
	for a != "" && b != "" {
		length := max(digits(a), 1)
		if order := cmp.Compare(digits(a), digits(b)); order != 0 {
			return order
		}
		if order := strings.Compare(a[:length], b[:length]); order != 0 {
			return order
		}
		a, b = a[length:], b[length:]
	}
	return cmp.Compare(len(a), len(b))
}
