package elfpatch_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/elfpatch"
)

// smallFiles links files of each class and byte order, plain and grown.
func smallFiles(t testing.TB) (files [][]byte) {
	for _, small := range []fixture{
		{compiler: "gcc -s -fuse-ld=lld", flags: "-no-pie"},
		{compiler: "gcc -s -fuse-ld=gold", bare: true},
		{compiler: "i686-linux-gnu-gcc -s -Wl,-z,noseparate-code,-z,norelro", cross: "i686"},
		{compiler: "s390x-linux-gnu-gcc -s -Wl,-z,norelro,--hash-style=sysv", cross: "s390x"},
	} {
		b := small.build(t)
		for _, name := range []string{program, library} {
			grown, err := patched(t, b.Read(name), setRunPath(9))
			must(t, err)
			files = append(files, b.Read(name), grown)
		}
	}
	return files
}

func FuzzPatch(f *testing.F) {
	for _, data := range smallFiles(f) {
		f.Add(data, "$ORIGIN/../lib", "")
		f.Add(data, strings.Repeat("/long", 20), strings.Repeat("name", 10))
	}
	f.Fuzz(refusesOrPatches)
}

func TestExtremeValueInAnyFieldIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	for _, original := range smallFiles(t) {
		for offset := 0; offset+8 <= len(original); offset += 4 {
			if string(original[offset:offset+8]) == "\x00\x00\x00\x00\x00\x00\x00\x00" {
				continue // mostly padding
			}
			for _, value := range []string{"\x00\x00\x00\x00", "\xff\xff\xff\xff", "\xf8\xff\xff\xff\xff\xff\xff\xff"} {
				data := slices.Clone(original)
				copy(data[offset:], value)
				refusesOrPatches(t, data, strings.Repeat("/long", 20), strings.Repeat("name", 10))
			}
		}
	}
}

// refusesOrPatches checks that no input causes a panic, or a patch that reads
// back wrongly.
func refusesOrPatches(t *testing.T, data []byte, path, name string) {
	file, err := elfpatch.NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return
	}
	want := file.Linkage()
	want.RunPath, want.Soname = strings.Split(path, ":"), name
	if name != "" && len(want.Needed) > 0 {
		want.Needed[0] = name
	}
	if name != "" && want.Interpreter != "" {
		want.Interpreter = name
	}
	patch, err := file.Patch(want)
	if err != nil {
		return
	}
	view := patch.Apply(bytes.NewReader(data))
	result, err := elfpatch.NewFile(view, patch.Size())
	must(t, err)
	if got := result.Linkage(); strings.Join(got.RunPath, ":") != path || got.Soname != name || got.Interpreter != want.Interpreter {
		t.Fatalf("wanted %q, got %q", want, got)
	}
	// Only the padding of a file without sections may be out of proportion.
	const paddingLimit = 4 << 30
	if limit := int64(paddingLimit + 8<<20 + 4*(len(data)+len(path)+len(name))); patch.Size() > limit {
		t.Fatalf("%d bytes became %d", len(data), patch.Size())
	}
	_, err = io.Copy(io.Discard, io.LimitReader(view, 1<<20))
	must(t, err)
}
