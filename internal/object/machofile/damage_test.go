package machofile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

func words(values ...uint32) (data []byte) {
	for _, value := range values {
		data = binary.LittleEndian.AppendUint32(data, value)
	}
	return data
}

func command(kind types.LoadCmd, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(words(uint32(kind), uint32(8+len(body))), body...)
}

const contentOffset = 256

// bundleOf returns a file with some commands, and content at contentOffset.
func bundleOf(content []byte, commands ...[]byte) []byte {
	table := slices.Concat(commands...)
	data := make([]byte, contentOffset)
	copy(data, append(words(uint32(types.Magic64), uint32(types.CPUArm64), 0, uint32(types.MH_BUNDLE), uint32(len(commands)), uint32(len(table)), 0, 0), table...))
	return append(data, content...)
}

func withTable(kind types.LoadCmd, content []byte) []byte {
	return bundleOf(content, command(kind, words(contentOffset, uint32(len(content)))))
}

func withBinds(opcodes string) []byte {
	return bundleOf([]byte(opcodes), command(types.LC_DYLD_INFO_ONLY, words(0, 0, contentOffset, uint32(len(opcodes)), 0, 0, 0, 0, 0, 0)))
}

func fatOf(entries ...uint32) []byte {
	data, _ := binary.Append(nil, binary.BigEndian, append([]uint32{uint32(types.MagicFat), uint32(len(entries) / 5)}, entries...))
	return slices.Concat(data, make([]byte, contentOffset-len(data)), bundleOf(nil))
}

// readAll does all that a caller can do with a file.
func readAll(data []byte) error {
	r := bytes.NewReader(data)
	f, err := Read(r, r.Size())
	if err != nil {
		return err
	}
	for _, s := range f.Slices {
		symbols, err := s.ReadSymbols(r)
		if err != nil {
			return err
		}
		for name := range symbols.Exports() {
			symbols.Export(name)
		}
		if _, err := s.ReadSignature(r); err != nil {
			return err
		}
	}
	return nil
}

func TestMalformedFiles(t *testing.T) {
	const trie, arm, intel = types.LC_DYLD_EXPORTS_TRIE, uint32(types.CPUArm64), uint32(types.CPUAmd64)
	longName := strings.Repeat("n", 1<<16) + "\x00"
	// Each level has two edges to the next: few bytes, and 2^30 names.
	var diamonds []byte
	for level := range byte(30) {
		next := binary.AppendUvarint(nil, 256+10*uint64(level))
		diamonds = slices.Concat(diamonds, []byte("\x00\x02a\x00"), next, []byte("b\x00"), next)
	}
	diamonds = slices.Concat(diamonds[:10], make([]byte, 246), diamonds[10:], []byte("\x02\x00\x00\x00"))

	for _, test := range []struct {
		want string
		data []byte
	}{
		{"truncated: the header", bundleOf(nil)[:20]},
		{"truncated: the table of load commands", bundleOf(nil, command(types.LC_UUID, make([]byte, 16)))[:40]},
		{"has a size of 0", bundleOf(nil, words(uint32(types.LC_UUID), 0))},
		{"too short", bundleOf(nil, command(types.LC_RPATH, words(12), []byte("none")))},
		{"too short", bundleOf(nil, command(types.LC_RPATH, words(4), []byte("in\x00\x00")))},
		{"too short", bundleOf(nil, command(types.LC_SEGMENT_64, make([]byte, 40), words(200, 0, 0, 0, 1<<31, 0)))},
		{"truncated: the symbol table", bundleOf(nil, command(types.LC_SYMTAB, words(contentOffset, 1<<31, 0, 0)))},
		{"truncated: the signature", bundleOf(nil, command(types.LC_CODE_SIGNATURE, words(contentOffset, 1<<31)))},
		{"run over the content", bundleOf(nil, command(trie, words(40, 8)))},
		{"more than one", bundleOf(nil, command(trie, words(0, 0)), command(trie, words(0, 0)))},
		{"a cycle", withTable(trie, []byte("\x00\x01a\x00\x00"))},
		{"a cycle", withTable(trie, diamonds)},
		{"leads nowhere", withTable(trie, []byte("\x00\x01a\x00\x7f"))},
		{"leads nowhere", withTable(trie, []byte("\x00\x01\x00\x04\x00\x01\x00\x08\x00\x00"))},
		{"cut off", withTable(trie, []byte("\x7f\x00"))},
		{"re-exported from library 1 of 0", withTable(trie, []byte("\x03\x08\x01\x00\x00"))},
		{"library 1 of 0", withBinds("\x11\x40a\x00\x90")},
		{"ends inside", withBinds("\x40a")},
		{"unknown opcode", withBinds("\xf0")},
		{"repeat long names", withBinds("\x40" + longName + strings.Repeat("\x3e\x90", 1000))},
		{"too short for", withTable(types.LC_DYLD_CHAINED_FIXUPS, words(0, 0, 28, 0, 1<<31, 1, 0))},
		{"repeat long names", withTable(types.LC_DYLD_CHAINED_FIXUPS, slices.Concat(words(0, 0, 28, 4028, 1000, 1, 0), make([]byte, 4000), []byte(longName)))},
		{"header is malformed", withTable(types.LC_CODE_SIGNATURE, []byte("\xfa\xde\x0c\xc0\xff\xff\xff\xff\x00\x00\x00\x01"))},
		{"limit for this file", withTable(types.LC_CODE_SIGNATURE, make([]byte, 5<<20))},
		{"0 slices", fatOf()},
		{"truncated: the arm64 slice", fatOf(arm, 0, contentOffset, 1<<31, 0)},
		{"two arm64 slices", fatOf(arm, 0, contentOffset, 32, 0, arm, 0, 300, 32, 0)},
		{"overlaps", fatOf(arm, 0, contentOffset, 64, 0, intel, 3, 300, 32, 0)},
		{"alignment", fatOf(arm, 0, contentOffset, 32, 63)},
		{"says that it is for arm64", fatOf(intel, 3, contentOffset, 32, 0)},
		{"no Mach-O magic", fatOf(arm, 0, 100, 32, 0)},
	} {
		if err := readAll(test.data); err == nil || !strings.Contains(err.Error(), test.want) || errors.Is(err, ErrNotMachO) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestEmptyEdges(t *testing.T) {
	// "_a" leads on by "b" and then by "", which ends "_a" and leads on by "c".
	const trie = "\x00\x01_a\x00\x06" + "\x00\x02b\x00\x0d\x00\x11" + "\x02\x00\x00\x00" + "\x02\x00\x00\x01c\x00\x18" + "\x02\x00\x00\x00"
	_, symbols := symbolsOf(t, withTable(types.LC_DYLD_EXPORTS_TRIE, []byte(trie)))
	equal(t, "exports", slices.Sorted(maps.Keys(maps.Collect(symbols.Exports()))), []string{"_a", "_ab", "_ac"})
	for name, want := range map[string]bool{"_a": true, "_ab": true, "_ac": true, "_": false, "_ad": false} {
		_, got := symbols.Export(name)
		equal(t, name, got, want)
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	w := machotest.New(t, machotest.Default)
	w.Sh(`program prog 'int main() { puts(""); }'`)
	data := w.Read("prog")
	for size := range data {
		if readAll(data[:size]) == nil {
			t.Fatalf("%d of %d bytes are accepted", size, len(data))
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range machotest.All {
		w := machotest.New(f, c, "llvm-lipo-14")
		w.Sh(`dylib lib 'int flat(); int f() { puts(""); flat(); } int fg;' -undefined dynamic_lookup -rpath /a
			object x.o 'int f() { puts(""); }'; llvm-lipo-14 -create x.o -output fat`)
		data := w.Read("lib")
		f.Add(data)
		f.Add(w.Read("fat"))
		// The tables on their own are small enough to be mutated thoroughly.
		parsed, err := Read(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			f.Fatal(err)
		}
		s := parsed.Slices[0]
		f.Add(withTable(types.LC_DYLD_EXPORTS_TRIE, data[s.exportTrie.Offset:s.exportTrie.End()]))
		f.Add(withTable(types.LC_DYLD_CHAINED_FIXUPS, data[s.chainedFixups.Offset:s.chainedFixups.End()]))
		f.Add(withTable(types.LC_CODE_SIGNATURE, data[s.SignatureRange.Offset:s.SignatureRange.End()]))
		f.Add(withBinds(string(data[s.lazyBinds.Offset:s.lazyBinds.End()])))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := readAll(data); errors.Is(err, ErrNotMachO) == HasMagic(data) {
			t.Errorf("HasMagic is %v, and reading gives %v", HasMagic(data), err)
		}
	})
}
