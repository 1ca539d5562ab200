package elfpatch_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/elffile"
)

var everyStripper = []string{"strip", "llvm-strip", "eu-strip"}

// patched returns the bytes of an edited file.
func patched(t testing.TB, data []byte, change edit) ([]byte, error) {
	t.Helper()
	file := open(t, data)
	want := file.Linkage()
	change(&want)
	patch, err := file.Patch(want)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(patch.Apply(bytes.NewReader(data)))
}

func patchInPlace(t testing.TB, w *testkit.Workspace, name string, change edit) {
	t.Helper()
	must(t, patchFile(w.Path(name), w.Path(name), change))
}

// segments lists the segments of a type as debug/elf sees them.
func segments(t testing.TB, data []byte, kind elf.ProgType) []*elf.Prog {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(data))
	must(t, err)
	return slices.DeleteFunc(f.Progs, func(p *elf.Prog) bool { return p.Type != kind })
}

func TestRepeatedGrowthNeedsOneSegmentAndSurvivesStripping(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"gold-pie", "lld", "i686-pie"} {
		r := fixtureNamed(name).build(t).trial(t)
		before := len(segments(t, r.Read(library), elf.PT_LOAD))
		for n := 10; n < 250; n += 10 {
			r.patch(program, together(setRunPath(n), setInterpreter(n)))
			r.patch(library, setRunPath(n))
		}
		if after := len(segments(t, r.Read(library), elf.PT_LOAD)); after != before+1 {
			t.Errorf("%s: %d loadable segments became %d", name, before, after)
		}
		r.checkWithEveryStripper()
	}
}

// The second run of patchelf leaves the string table alone in a segment.
func TestFileGrownByPatchelfSurvivesPatchingAndStripping(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "patchelf")
	b := fixtureNamed("bfd-pie").build(t)
	for _, withOtherData := range []bool{false, true} {
		r := b.trial(t)
		r.Sh("patchelf --set-rpath /a " + library + "; patchelf --set-rpath /a/longer/path " + library)
		if withOtherData { // as where later versions of patchelf put the section headers
			data := r.Read(library)
			f, err := elffile.Read(bytes.NewReader(data), int64(len(data)))
			must(t, err)
			last := f.Prog(elf.PT_LOAD)
			data = append(data[:last.Off+last.Filesz], "whatever"...)
			last.Filesz, last.Memsz = last.Filesz+8, last.Memsz+8
			copy(data[f.Phoff:], f.EncodeProgs(f.Progs))
			r.Write(library, string(data))
		}
		r.patch(program, setRunPath(100))
		r.patch(library, setRunPath(100))
		loads := segments(t, r.Read(library), elf.PT_LOAD)
		previous, err := io.ReadAll(loads[len(loads)-2].Open())
		must(t, err)
		if mapped := bytes.HasSuffix(previous, []byte("whatever")); mapped != withOtherData {
			t.Errorf("other data: %v, but mapped: %v", withOtherData, mapped)
		}
		r.Sh("strip " + library)
		if _, command := r.install(); r.Sh(command) != greeting {
			t.Error("the program no longer prints its greeting")
		}
	}
}

func TestSegmentHoldingOnlyTheDynamicTableSurvivesStripping(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, append(everyStripper, "gcc", "ld.lld")...)
	w.Write("data.c", `const char text[] = "data";`)
	w.Write("main.c", `int puts(const char *); extern const char text[]; int main(void) { puts(text); }`)
	w.Sh(`gcc -fuse-ld=lld -nostdlib -shared data.c -o libdata.so; gcc main.c ./libdata.so -o prog`)
	patchInPlace(t, w, "libdata.so", setRunPath(9))
	for _, tool := range everyStripper {
		if got := w.Sh("cp libdata.so kept; " + tool + " libdata.so; ./prog; mv kept libdata.so"); got != "data\n" {
			t.Errorf("after %s: %q", tool, got)
		}
	}
}

func TestNewSegmentIsAlignedForTheLargestPages(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fixture
		page uint64
	}{
		{fixtureNamed("aarch64-pie"), 64 << 10},
		{fixture{name: "aarch64 linked for 4K", cross: "aarch64", compiler: "aarch64-linux-gnu-gcc -Wl,-z,max-page-size=4096"}, 64 << 10},
		{fixtureNamed("s390x"), 64 << 10},
		{fixtureNamed("huge-pages"), 2 << 20},
	} {
		original := c.build(t).Read(library)
		data, err := patched(t, original, setRunPath(99))
		must(t, err)
		loads := segments(t, data, elf.PT_LOAD)
		previous, last := loads[len(loads)-2], loads[len(loads)-1]
		if last.Align != c.page || (last.Vaddr-last.Off)%c.page != 0 || last.Vaddr/c.page <= (previous.Vaddr+previous.Memsz-1)/c.page {
			t.Errorf("%s: %+v cannot follow %+v with pages of %d bytes", c.name, last.ProgHeader, previous.ProgHeader, c.page)
		}
		if growth := len(data) - len(original); growth > 8<<10 {
			t.Errorf("%s: the file grew by %d bytes", c.name, growth)
		}
	}
}

func TestLargeBSSCostsNoFileSpace(t *testing.T) {
	t.Parallel()
	original := fixtureNamed("large-bss").build(t).Read(program)
	data, err := patched(t, original, setRunPath(99))
	must(t, err)
	if growth := len(data) - len(original); growth > 8<<10 {
		t.Errorf("the file grew by %d bytes", growth)
	}
}

func TestMovedDynamicTableOfGoProgramStaysWritable(t *testing.T) {
	t.Parallel()
	r := fixtureNamed("go-internal").build(t).trial(t)
	before := segments(t, r.Read(program), elf.PT_DYNAMIC)[0]
	r.patch(program, setBothPaths(9))
	after, loads := segments(t, r.Read(program), elf.PT_DYNAMIC)[0], segments(t, r.Read(program), elf.PT_LOAD)
	if home := loads[len(loads)-1]; after.Vaddr == before.Vaddr || after.Vaddr < home.Vaddr || home.Flags&elf.PF_W == 0 {
		t.Errorf("the table moved from %#x to %#x, and the last segment is %+v", before.Vaddr, after.Vaddr, home.ProgHeader)
	}
	r.check("")
}

func TestSymbolSharingThePathsTailKeepsItsName(t *testing.T) {
	t.Parallel()
	const oldPath = "/old/build/tree/lib"
	for name, source := range map[string]string{
		"exported": ".data; .globl lib; lib: .long 1",
		// With no export and no relocation, only its section says that it exists.
		"undefined and unused": ".globl lib",
	} {
		w := testkit.New(t, "gcc", "nm")
		w.Write("lib.s", source+"\n")
		w.Sh("gcc -shared -nostdlib lib.s -Wl,--hash-style=gnu,-rpath," + oldPath + " -o original.so")
		if original := w.Read("original.so"); !bytes.Contains(original, []byte("\x00"+oldPath+"\x00")) || !strings.Contains(w.Sh("nm -D original.so"), " lib\n") {
			t.Fatalf("%s: the linker did not write the symbol and the path", name)
		}
		for _, path := range [][]string{nil, {"$ORIGIN"}, {strings.Repeat("x", len(oldPath))}, searchPath(99)} {
			must(t, patchFile(w.Path("original.so"), w.Path("new.so"), func(l *elfpatch.Linkage) { l.RunPath = path }))
			if before, after := w.Sh("nm -D original.so"), w.Sh("nm -D new.so"); before != after {
				t.Errorf("%s, with path %q: the symbols were\n%sand are\n%s", name, path, before, after)
			}
			if bytes.Contains(w.Read("new.so"), []byte("/old/build")) {
				t.Errorf("%s, with path %q: the old path is still in the file", name, path)
			}
		}
	}
}

func TestPathThatIsTheTailOfASymbolIsNotOverwritten(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "gcc", "nm")
	w.Write("lib.c", "int zlib;")
	w.Sh("gcc -shared -fPIC lib.c -Wl,-rpath,lib -o lib.so")
	patchInPlace(t, w, "lib.so", func(l *elfpatch.Linkage) { l.RunPath = []string{"x"} })
	if symbols := w.Sh("nm -D lib.so"); !strings.Contains(symbols, " zlib\n") {
		t.Errorf("zlib is gone:\n%s", symbols)
	}
}

func TestRenamingALibraryRenamesItsVersionRecords(t *testing.T) {
	t.Parallel()
	r := fixtureNamed("bfd-pie").build(t).trial(t)
	for _, n := range []int{1, 40} {
		r.patch(program, renameLibraries(n))
		r.patch(library, renameLibraries(n))
		name := "libg" + strings.Repeat("n", n)
		versions := r.Sh("readelf -VW prog " + library)
		if !strings.Contains(versions, "File: "+name+" ") || !strings.Contains(versions, "Name: "+name+"\n") || strings.Contains(versions, "Name: "+library) {
			t.Errorf("the version records do not name %s:\n%s", name, versions)
		}
		r.check("")
	}
}

func TestCodeStillFindsAValidTableAtItsOldAddress(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, append(everyStripper, "gcc", "ld.lld")...)
	w.Write("prog.c", `#include <link.h>
		#include <stdio.h>
		int main(void) {
			const char *strings = 0;
			for (ElfW(Dyn) *d = _DYNAMIC; d->d_tag; d++) if (d->d_tag == DT_STRTAB) strings = (char *)d->d_un.d_ptr;
			for (ElfW(Dyn) *d = _DYNAMIC; d->d_tag; d++) if (d->d_tag == DT_NEEDED) puts(strings + d->d_un.d_val);
		}`)
	w.Sh("gcc -fuse-ld=lld -no-pie prog.c -o prog")
	before := segments(t, w.Read(program), elf.PT_DYNAMIC)[0].Vaddr
	for _, n := range []int{9, 99} {
		patchInPlace(t, w, program, setRunPath(n))
		if segments(t, w.Read(program), elf.PT_DYNAMIC)[0].Vaddr == before {
			t.Fatal("the table did not have to move")
		}
		for _, tool := range append(everyStripper, "true") {
			if got := w.Sh("cp prog copy; " + tool + " copy; ./copy"); got != "libc.so.6\n" {
				t.Errorf("after %s, with a path of %d bytes: %q", tool, n, got)
			}
		}
	}
}

func TestTrailingPayloadKeepsItsPlaceOrIsRefused(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "gcc", "llvm-strip")
	w.Write("prog.c", `#include <stdio.h>
		int main(void) {
			char tail[9];
			FILE *self = fopen("/proc/self/exe", "r");
			fseek(self, -8, SEEK_END);
			fputs(fgets(tail, sizeof tail, self), stdout);
		}`)
	w.Sh(`gcc prog.c -Wl,-rpath,/a/long/enough/build/path -o prog; llvm-strip --strip-sections prog -o bare
		echo payload | tee -a prog >>bare`)
	for _, name := range []string{"prog", "bare"} {
		size := len(w.Read(name))
		if _, err := patched(t, w.Read(name), setRunPath(99)); !errors.Is(err, elfpatch.ErrTrailingData) {
			t.Errorf("growing %s: got %v", name, err)
		}
		patchInPlace(t, w, name, setRunPath(1))
		if got := w.Sh("./" + name); got != "payload\n" || len(w.Read(name)) != size {
			t.Errorf("%s prints %q, and went from %d bytes to %d", name, got, size, len(w.Read(name)))
		}
	}
}

func TestFilesThatNoLoaderReadsPassThroughUntouched(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "gcc", "objcopy", "eu-strip", "s390x-linux-gnu-gcc")
	w.Write("main.c", "int main(void) {}")
	w.Sh(`gcc -static main.c -o static; gcc -static-pie main.c -o static-pie; gcc -c main.c -o object
		gcc -g main.c -o prog; objcopy --only-keep-debug prog debug; eu-strip prog -f eu-debug
		s390x-linux-gnu-gcc -m31 -nostdlib -static -e main main.c -o firmware`)
	for name, reason := range map[string]string{
		"static": "statically linked", "static-pie": "statically linked", "firmware": "statically linked",
		"object": "no dynamic table", "debug": "no dynamic table", "eu-debug": "no dynamic table",
	} {
		if data, err := patched(t, w.Read(name), removePaths); err != nil || !bytes.Equal(data, w.Read(name)) {
			t.Errorf("%s was not left as it is: %v", name, err)
		}
		if _, err := patched(t, w.Read(name), setRunPath(1)); !strings.Contains(fmt.Sprint(err), reason) {
			t.Errorf("giving %s a path: got %v, want %q", name, err, reason)
		}
	}
}
