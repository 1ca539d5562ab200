package elfpatch_test

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/testkit"
)

func TestUnchangedLinkageGivesAnEmptyPatch(t *testing.T) {
	t.Parallel()
	data := fixtureNamed("bfd").build(t).Read(program)
	file := open(t, data)
	patch, err := file.Patch(file.Linkage())
	if err != nil || !patch.Empty() || patch.Size() != int64(len(data)) {
		t.Errorf("got %+v, %v", patch, err)
	}
}

func TestOneFileGivesTheSamePatchEveryTime(t *testing.T) {
	t.Parallel()
	data := fixtureNamed("lld").build(t).Read(program)
	file := open(t, data)
	var results [2][]byte
	for i := range results {
		want := file.Linkage()
		together(setBothPaths(30), renameLibraries(30), setInterpreter(50))(&want)
		patch, err := file.Patch(want)
		must(t, err)
		results[i], err = io.ReadAll(patch.Apply(bytes.NewReader(data)))
		must(t, err)
	}
	if !bytes.Equal(results[0], results[1]) || bytes.Equal(results[0], data) {
		t.Error("the two patches differ, or change nothing")
	}
}

func TestImpossibleRequestsAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	b := fixtureNamed("bfd").build(t)
	loader, err := os.ReadFile(b.loader)
	must(t, err)
	b.Write("code-first.ld", "SECTIONS { . = SIZEOF_HEADERS; .text : { *(.text) } }")
	b.Sh("gcc -shared -fPIC -nostdlib base.c -Wl,-T,code-first.ld,--build-id=none -o code-first.so")
	b.Sh("gcc -shared -fPIC base.c -Wl,-soname,crowded,--spare-dynamic-tags=20000 -o crowded.so")
	crowded := b.Read("crowded.so")
	table := segments(t, crowded, elf.PT_DYNAMIC)[0]
	for entry := crowded[table.Off : table.Off+table.Filesz-16]; len(entry) > 0; entry = entry[16:] {
		entry[0] = cmp.Or(entry[0], byte(elf.DT_DEBUG))
	}
	for reason, c := range map[string]struct {
		data   []byte
		change edit
	}{
		"not added or removed":     {b.Read(program), func(l *elfpatch.Linkage) { l.Needed = l.Needed[1:] }},
		"can be renamed":           {b.Read(program), func(l *elfpatch.Linkage) { l.Needed[0] = "" }},
		"cannot be removed":        {b.Read(program), func(l *elfpatch.Linkage) { l.Interpreter = "" }},
		"NUL byte":                 {b.Read(program), func(l *elfpatch.Linkage) { l.RPath = []string{"a\x00b"} }},
		"kernel accepts":           {b.Read(program), setInterpreter(4096)},
		"has no interpreter":       {b.Read(library), func(l *elfpatch.Linkage) { l.Interpreter = "/ld.so" }},
		"the limit is 16384":       {crowded, setRunPath(1)},
		"is the dynamic loader":    {loader, setRunPath(1)},
		"section .text follows it": {b.Read("code-first.so"), setRunPath(1)},
	} {
		if _, err := patched(t, c.data, c.change); !strings.Contains(fmt.Sprint(err), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	t.Parallel()
	data := fixtureNamed("lld-pie").build(t).Read(program)
	for size := range data {
		_, err := elfpatch.NewFile(bytes.NewReader(data[:size]), int64(size))
		if size < len(elf.ELFMAG) && !errors.Is(err, elfpatch.ErrNotELF) || size >= len(elf.ELFMAG) && !strings.Contains(fmt.Sprint(err), "truncated") {
			t.Fatalf("cut to %d of %d bytes: got %v", size, len(data), err)
		}
	}
}

// A meteredReader fails every read after the first few, and counts the bytes.
type meteredReader struct {
	io.ReaderAt
	readsLeft, bytes int
}

var errDisk = errors.New("disk failure")

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.readsLeft--; m.readsLeft < 0 {
		return 0, errDisk
	}
	m.bytes += len(p)
	return m.ReaderAt.ReadAt(p, offset)
}

func growRunPath(r io.ReaderAt, size int64) (*elfpatch.Patch, error) {
	file, err := elfpatch.NewFile(r, size)
	if err != nil {
		return nil, err
	}
	want := file.Linkage()
	want.RunPath = searchPath(150)
	return file.Patch(want)
}

func TestEveryReadErrorIsReported(t *testing.T) {
	t.Parallel()
	data := fixtureNamed("lld").build(t).Read(program)
	for reads := 0; ; reads++ {
		r := &meteredReader{ReaderAt: bytes.NewReader(data), readsLeft: reads}
		_, err := growRunPath(r, int64(len(data)))
		if r.readsLeft >= 0 {
			must(t, err)
			return
		}
		if !errors.Is(err, errDisk) {
			t.Fatalf("read %d failed, but the error is %v", reads, err)
		}
	}
}

// largeLibrary links a library with that many MiB of constants.
func largeLibrary(t testing.TB, mebibytes int) (*os.File, int64) {
	w := testkit.New(t, "gcc")
	w.Write("large.c", fmt.Sprintf("const char large[%d << 20] = {1};", mebibytes))
	w.Sh("gcc -shared -fPIC large.c -o large.so")
	file, err := os.Open(w.Path("large.so"))
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	info, err := file.Stat()
	must(t, err)
	return file, info.Size()
}

func TestComputingAPatchReadsNoCodeOrData(t *testing.T) {
	t.Parallel()
	file, size := largeLibrary(t, 8)
	r := &meteredReader{ReaderAt: file, readsLeft: 1000}
	if _, err := growRunPath(r, size); err != nil || r.bytes > 64<<10 {
		t.Errorf("read %d of %d bytes: %v", r.bytes, size, err)
	}
}

// BenchmarkPatch shows that memory per file does not depend on the file's size.
func BenchmarkPatch(b *testing.B) {
	for _, mebibytes := range []int{1, 32, 750} {
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) {
			file, size := largeLibrary(b, mebibytes)
			b.SetBytes(size)
			b.ReportAllocs()
			for b.Loop() {
				patch, err := growRunPath(file, size)
				must(b, err)
				_, err = io.Copy(io.Discard, patch.Apply(file))
				must(b, err)
			}
		})
	}
}
