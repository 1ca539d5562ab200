package elffile_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/object/elffile"
)

// readEverything uses all that the package can say about a file.
func readEverything(data []byte) error {
	r := bytes.NewReader(data)
	f, err := elffile.Read(r, r.Size())
	if err != nil {
		return err
	}
	notes, err := f.ReadNotes(r)
	if err != nil {
		return err
	}
	f.ISALevel(notes)
	symbols, err := f.ReadSymbols(r)
	if err != nil {
		return err
	}
	symbols.Definitions(nil, elffile.NewKey("call"))
	for name := range symbols.Exports() {
		symbols.Definitions(nil, elffile.NewKey(name))
	}
	for _, imported := range symbols.Imports {
		symbols.Definitions(nil, imported.Key)
	}
	return f.CheckComplete()
}

func TestDamageIsReportedWithItsCause(t *testing.T) {
	t.Parallel()
	original := link(t, "gcc -Wl,--hash-style=gnu").Read("lib.so")
	original = append(original, make([]byte, 1<<17)...) // room for too many program headers
	f, _ := read(t, original)
	table := func(tag elf.DynTag) uint64 {
		addr, _ := f.Value(tag)
		offset, _, _ := f.Locate(addr)
		return offset
	}
	entry := func(tag elf.DynTag) uint64 {
		index := slices.IndexFunc(f.Dynamic, func(d elffile.Dyn) bool { return d.Tag == tag })
		return f.Prog(elf.PT_DYNAMIC).Off + uint64(index)*f.DynSize() + f.WordSize()
	}
	words := func(values ...uint32) []byte {
		b, _ := binary.Append(nil, binary.LittleEndian, values)
		return b
	}
	const most = math.MaxUint32
	huge := words(most - 15)
	for _, c := range []struct {
		offset uint64
		bytes  []byte
		want   string
	}{
		{0, []byte("#!"), "not an ELF file"},
		{elf.EI_CLASS, []byte{9}, "unknown ELF class 9"},
		{elf.EI_DATA, []byte{9}, "unknown ELF byte order 9"},
		{32, huge, "truncated: the program header table"},
		{40, huge, "truncated: the section header table"},
		{54, []byte{7}, "program headers have 7 bytes each"},
		{56, []byte{1, 8}, "2049 program headers, and the limit is 2048"},
		{f.Phoff + 32, huge, "truncated: segment 0"},
		{f.Prog(elf.PT_DYNAMIC).Off, bytes.Repeat([]byte{1}, int(f.Prog(elf.PT_DYNAMIC).Filesz)), "no DT_NULL"},
		{entry(elf.DT_STRSZ), huge, "the dynamic string table"},
		{entry(elf.DT_SONAME), huge, "outside the dynamic string table"},
		{entry(elf.DT_VERNEED), huge, "a version record"},
		{entry(elf.DT_PLTRELSZ), huge, "a relocation table"},
		{table(elf.DT_VERDEF) + 16, huge, "a version record"},
		{table(elf.DT_JMPREL) + 12, huge, "past the end of the symbol table"},
		{table(elf.DT_GNU_HASH), huge, "the GNU hash table"},
		{table(elf.DT_GNU_HASH) + 8, words(3), "not a power of two"},
		// The one chain starts at the last index, so a 32-bit count would be zero.
		{table(elf.DT_GNU_HASH), words(1, most, 1, 0, most, most, most, 1), "counts 4294967296 symbols"},
	} {
		data := slices.Clone(original)
		copy(data[c.offset:], c.bytes)
		if err := readEverything(data); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	t.Parallel()
	data := link(t, "i686-linux-gnu-gcc -Wl,-z,noseparate-code,-z,norelro").Read("prog")
	must(t, readEverything(data))
	for size := range data {
		if readEverything(data[:size]) == nil {
			t.Fatalf("no error for %d of %d bytes", size, len(data))
		}
	}
}

// FuzzRead looks for panics, and for errors that are not one line.
func FuzzRead(f *testing.F) {
	for _, cc := range []string{
		"gcc -fuse-ld=lld -s",
		"i686-linux-gnu-gcc -s -Wl,-z,noseparate-code,-z,norelro",
		"s390x-linux-gnu-gcc -s -Wl,-z,norelro,--hash-style=sysv",
	} {
		w := link(f, cc)
		f.Add(w.Read("prog"))
		f.Add(w.Read("lib.so"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := readEverything(data); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q", err)
		}
	})
}
