package elffile

import (
	"debug/elf"
	"errors"
	"io"
)

// Key is a symbol name with its GNU hash, computed once for all look-ups.
type Key struct {
	Name string
	hash uint32
}

// NewKey prepares a name for look-ups.
func NewKey(name string) Key {
	hash := uint32(5381)
	for i := range len(name) {
		hash = hash*33 + uint32(name[i])
	}
	return Key{name, hash}
}

// SysVHash is the hash of DT_HASH and of version records.
func SysVHash(name string) uint32 {
	var hash uint32
	for i := range len(name) {
		hash = hash<<4 + uint32(name[i])
		hash ^= hash >> 24 & 0xf0
	}
	return hash & 0x0fffffff
}

// A hashTable leads from a name to the symbols that may bear it. Its size is
// also the only record of how many dynamic symbols there are.
type hashTable interface {
	candidates(dst []uint32, key Key) []uint32
	symbolCount() uint64
}

type noHash struct{}

func (noHash) candidates(dst []uint32, _ Key) []uint32 { return dst }
func (noHash) symbolCount() uint64                     { return 0 }

func (f *File) readHashTable(r io.ReaderAt) (hashTable, error) {
	if addr, ok := f.Value(elf.DT_GNU_HASH); ok {
		return f.readGNUHash(r, addr)
	}
	if addr, ok := f.Value(elf.DT_HASH); ok {
		return f.readSysVHash(r, addr)
	}
	return noHash{}, nil
}

type gnuHash struct {
	h                      *Header
	firstSymbol, shift     uint32
	bloom, buckets, chains []byte
}

func (f *File) readGNUHash(r io.ReaderAt, addr uint64) (hashTable, error) {
	const what = "the GNU hash table"
	head, err := f.readMapped(r, addr, 16, what)
	if err != nil {
		return nil, err
	}
	t := &gnuHash{h: &f.Header, firstSymbol: f.u32(head[4:]), shift: f.u32(head[12:])}
	bloomWords := uint64(f.u32(head[8:]))
	bloomSize, bucketsSize := bloomWords*f.WordSize(), uint64(f.u32(head))*4
	if bucketsSize == 0 {
		return noHash{}, nil
	}
	if bloomWords == 0 || bloomWords&(bloomWords-1) != 0 {
		return nil, errors.New("the GNU hash table's filter size is not a power of two")
	}
	body, err := f.readMapped(r, addr+16, bloomSize+bucketsSize, what)
	if err != nil {
		return nil, err
	}
	t.bloom, t.buckets = body[:bloomSize], body[bloomSize:]

	var lastChain uint32
	for b := t.buckets; len(b) > 0; b = b[4:] {
		lastChain = max(lastChain, f.u32(b))
	}
	if lastChain == 0 || lastChain < t.firstSymbol {
		return t, nil
	}
	chainsAddr := addr + 16 + bloomSize + bucketsSize
	w := window{f: f, r: r, what: what}
	for size := uint64(lastChain-t.firstSymbol) * 4; ; size += 4 {
		entry, err := w.at(chainsAddr+size, 4)
		if err != nil {
			return nil, err
		}
		if f.u32(entry)&1 != 0 {
			t.chains, err = f.readMapped(r, chainsAddr, size+4, what)
			return t, err
		}
	}
}

func (t *gnuHash) symbolCount() uint64 { return uint64(t.firstSymbol) + uint64(len(t.chains)/4) }

func (t *gnuHash) candidates(dst []uint32, key Key) []uint32 {
	wordLog := uint32(2)
	if t.h.Is64() {
		wordLog = 3
	}
	bitMask := uint32(8)<<wordLog - 1
	word := t.h.Word(t.bloom[key.hash>>(wordLog+3)<<wordLog&uint32(len(t.bloom)-1):])
	if word>>(key.hash&bitMask)&(word>>(key.hash>>t.shift&bitMask))&1 == 0 {
		return dst
	}
	index := t.h.u32(t.buckets[key.hash%uint32(len(t.buckets)/4)*4:])
	if index == 0 || index < t.firstSymbol {
		return dst
	}
	for chain := t.chains[uint64(index-t.firstSymbol)*4:]; ; chain, index = chain[4:], index+1 {
		entry := t.h.u32(chain)
		if entry|1 == key.hash|1 {
			dst = append(dst, index)
		}
		if entry&1 != 0 {
			return dst
		}
	}
}

type sysvHash struct{ buckets, chains []uint32 }

func (f *File) readSysVHash(r io.ReaderAt, addr uint64) (hashTable, error) {
	const what = "the hash table"
	size, decode := uint64(4), f.u32
	if f.Is64() && (f.Machine == elf.EM_S390 || f.Machine == elf.EM_ALPHA) {
		size, decode = 8, func(b []byte) uint32 { return uint32(f.Word(b)) }
	}
	head, err := f.readMapped(r, addr, 2*size, what)
	if err != nil {
		return nil, err
	}
	buckets, chains := uint64(decode(head)), uint64(decode(head[size:]))
	body, err := f.readMapped(r, addr+2*size, (buckets+chains)*size, what)
	if err != nil {
		return nil, err
	}
	entries := make([]uint32, buckets+chains)
	for i := range entries {
		entries[i] = decode(body[uint64(i)*size:])
	}
	return &sysvHash{entries[:buckets], entries[buckets:]}, nil
}

func (t *sysvHash) symbolCount() uint64 { return uint64(len(t.chains)) }

func (t *sysvHash) candidates(dst []uint32, key Key) []uint32 {
	if len(t.buckets) == 0 {
		return dst
	}
	index := t.buckets[SysVHash(key.Name)%uint32(len(t.buckets))]
	// The step count ends a chain that loops.
	for steps := 0; index != 0 && uint64(index) < t.symbolCount() && steps < len(t.chains); steps++ {
		dst = append(dst, index)
		index = t.chains[index]
	}
	return dst
}
