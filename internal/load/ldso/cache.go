package ldso

// ld.so.cache is ldconfig's index from soname to path. The new format is a
// 48-byte header and 24-byte entries {flags, name, path, unused, hwcap}, with
// string offsets counted from the header. The old one has a 16-byte header and
// 12-byte entries, with offsets counted from their end. Before glibc 2.32 the
// file held both, one after the other.

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
)

const (
	oldCacheMagic = "ld.so-1.7.0"
	newCacheMagic = "glibc-ld.so.cache1.1"

	byteOrderOffset = 28
)

type cacheEntry struct {
	name, path string
	needsHwcap bool
}

// parseCache returns the entries for an architecture. Like the loader, it
// treats a damaged cache as an empty one.
func parseCache(data []byte, a *arch.Arch) []cacheEntry {
	order, size := byteOrder(a.Data), uint64(len(data))
	if size >= 16 && bytes.HasPrefix(data, []byte(oldCacheMagic)) {
		end := 16 + 12*uint64(order.Uint32(data[12:]))
		if end > size {
			return nil
		}
		for _, start := range []uint64{end, elffile.RoundUp(end, 8)} {
			if start <= size && bytes.HasPrefix(data[start:], []byte(newCacheMagic)) {
				return parseCache(data[start:], a)
			}
		}
		return cacheEntries(data[16:end], 12, string(data[end:]), order, a)
	}
	if size < 48 || !bytes.HasPrefix(data, []byte(newCacheMagic)) {
		return nil
	}
	// The byte order is 2 for little and 3 for big, or 0 if it was not recorded.
	isForeign := data[byteOrderOffset] != 0 && data[byteOrderOffset]&3 != byte(a.Data)+1
	end := 48 + 24*uint64(order.Uint32(data[20:]))
	if end > size || isForeign {
		return nil
	}
	return cacheEntries(data[48:end], 24, string(data), order, a)
}

// forgetByteOrder clears the mark of a cache's byte order, which old loaders do not read.
func forgetByteOrder(data []byte) {
	if len(data) > byteOrderOffset && bytes.HasPrefix(data, []byte(newCacheMagic)) {
		data[byteOrderOffset] = 0
	}
}

func cacheEntries(table []byte, entrySize int, text string, order binary.ByteOrder, a *arch.Arch) []cacheEntry {
	const longestName, longestPath = 256, 4096
	stringAt := func(field []byte, longest int) string {
		tail := text[min(uint64(order.Uint32(field)), uint64(len(text))):]
		s, _, _ := strings.Cut(tail[:min(len(tail), longest)], "\x00")
		return s
	}
	var entries []cacheEntry
	for ; len(table) > 0; table = table[entrySize:] {
		const plainELF = 1 // a library that ldconfig could not tie to a libc
		if flags := order.Uint32(table); flags == a.CacheFlags || flags == plainELF && a.Machine == elf.EM_386 {
			needsHwcap := entrySize == 24 && order.Uint64(table[16:]) != 0
			entries = append(entries, cacheEntry{stringAt(table[4:], longestName), stringAt(table[8:], longestPath), needsHwcap})
		}
	}
	return entries
}

// indexCache picks the one candidate that the cache offers for each name: the
// best that this CPU supports, or else the first plain one. An entry's
// capabilities are those of the subdirectory that it lies in.
func (s *Setup) indexCache(entries []cacheEntry) map[string]string {
	chosen, ranks := make(map[string]string, len(entries)), map[string]int{}
	for _, entry := range entries {
		rank := 0
		if entry.needsHwcap {
			dir, _ := path.Split(entry.path)
			rank = s.rankSubdir(dir)
			if rank == 0 {
				continue
			}
		}
		key := cacheKey(entry.name)
		if _, taken := chosen[key]; !taken || rank > ranks[key] {
			chosen[key] = entry.path
			if rank > 0 {
				ranks[key] = rank
			}
		}
	}
	return chosen
}

func (s *Setup) rankSubdir(dir string) int {
	for i, subdir := range s.subdirs {
		if strings.HasSuffix(dir, "/"+subdir+"/") {
			return len(s.subdirs) - i
		}
	}
	return 0
}

// cacheKey drops leading zeros from numbers, as the cache compares runs of
// digits by their value.
func cacheKey(name string) string {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	key := make([]byte, 0, len(name))
	for i := range len(name) {
		leads := len(key) == 0 || !isDigit(key[len(key)-1])
		if name[i] != '0' || !leads || i+1 == len(name) || !isDigit(name[i+1]) {
			key = append(key, name[i])
		}
	}
	return string(key)
}
