package elfpatch_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/testkit"
)

func withStub(data []byte, want *elfpatch.Stub) ([]byte, error) {
	file, err := elfpatch.NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	patch, err := file.PatchStub(want)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(patch.Apply(bytes.NewReader(data)))
}

func setStub(t testing.TB, w *testkit.Workspace, want *elfpatch.Stub) {
	t.Helper()
	data, err := withStub(w.Read(program), want)
	must(t, err)
	if got := open(t, data).Stub(); !reflect.DeepEqual(got, want) {
		t.Fatalf("the stub reads back as %+v, not %+v", got, want)
	}
	must(t, saveProgram(w.Path(program), bytes.NewReader(data)))
}

func setting(name, value string) *elfpatch.Stub {
	return &elfpatch.Stub{Variables: []elfpatch.StubVariable{{Name: name, Source: name, Value: value, Mode: elfpatch.Override, When: elfpatch.Always}}}
}

// stubFor returns a stub without which the fixture's program cannot run: only it
// says where the libraries are. With glibc it also brings a loader.
func stubFor(b *build, w *testkit.Workspace) *elfpatch.Stub {
	w.Sh(fmt.Sprintf("mkdir -p libs; cp %s %s libs; rm %s", b.Path(library), b.Path(base), library))
	want := setting("LD_LIBRARY_PATH", "{root}/libs")
	if !strings.Contains(b.name, "musl") {
		w.Sh(fmt.Sprintf("mkdir glibc; loader=$(realpath %s); cp $loader ${loader%%/*}/libc.so.6 glibc", b.loader))
		want.Glibc = &elfpatch.StubGlibc{Release: 999, Dir: "glibc", Loader: path.Base(b.loader)}
	}
	return want
}

func TestProgramsWithAStubRunAfterStripping(t *testing.T) {
	t.Parallel()
	// The kernel takes it for a static program, and so does eu-elflint.
	const expected = "0: static executable cannot have dynamic sections\n"
	for _, name := range []string{
		"bfd", "bfd-pie", "gold", "gold-pie", "lld", "lld-pie", "mold", "mold-pie", "musl-pie", "aarch64", "aarch64-pie",
		"no-sections-pie", "go-internal", "huge-pages", "large-bss",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := fixtureNamed(name).build(t)
			r := b.trial(t)
			want, emulator := stubFor(b, r.Workspace), strings.Join(b.emulator(), " ")
			run := func(when, command string) {
				t.Helper()
				if output, ok := r.Try(command); !ok || output != greeting {
					t.Errorf("%s, the program prints %q (success: %v)", when, output, ok)
				}
			}
			for _, tool := range append(b.strippers(), "") {
				r.Sh("cp " + b.Path(program) + " .")
				if tool == "" || tool == "llvm-strip" {
					r.patch(program, setRunPath(150))
				}
				setStub(t, r.Workspace, want)
				if faults := added(append(b.faults[tool], expected), stripAndLint(r.Workspace, tool, program)); len(faults) > 0 {
					t.Errorf("after %q, eu-elflint newly says %q", tool, faults)
				}
				run("after "+tool, emulator+" ./prog")

				r.patch(program, setRunPath(300))
				run("after "+tool+" and a patch", emulator+" ./prog")
				setStub(t, r.Workspace, want)
				run("after "+tool+" and a new stub", emulator+" ./prog")
				setStub(t, r.Workspace, nil)
				run("after "+tool+" and removing the stub", "export LD_LIBRARY_PATH=libs; "+emulator+" ./prog")
			}
		})
	}
}

func TestReplacingAStubLeavesNothingOfIt(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bfd-pie", "lld", "no-sections"} {
		original := fixtureNamed(name).build(t).Read(program)
		apply := func(stubs ...*elfpatch.Stub) []byte {
			data := original
			for _, want := range stubs {
				var err error
				data, err = withStub(data, want)
				must(t, err)
			}
			return data
		}
		long, short := setting("LONG", strings.Repeat("x", 9000)), setting("SHORT", "y")
		if !bytes.Equal(apply(long, short), apply(short)) {
			t.Errorf("%s: a replaced stub differs from a first one", name)
		}
		if name != "lld" && !bytes.Equal(apply(long, nil), original) { // lld's section names move
			t.Errorf("%s: removing the stub does not restore the file", name)
		}
	}
}

func TestStaticProgramsTakeAStub(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "gcc", "musl-gcc", "strip", "llvm-strip", "eu-strip")
	w.Write("prog.c", "#include <stdio.h>\n#include <stdlib.h>\nstatic __thread int zero; int main(void) { puts(getenv(\"WHERE\") ?: \"unset\"); return zero; }")
	w.Write("prog.go", "package main\nimport (\"cmp\"; \"os\")\nfunc main() { println(cmp.Or(os.Getenv(\"WHERE\"), \"unset\")) }")
	for _, link := range []string{
		"gcc -static prog.c -o linked", "gcc -static-pie prog.c -o linked", "musl-gcc -static -Wl,--build-id prog.c -o linked",
		"CGO_ENABLED=0 go build -ldflags=-w -o linked prog.go",
	} {
		w.Sh(link)
		for _, tool := range []string{"true", "strip", "llvm-strip", "eu-strip"} {
			if _, ok := w.Try("cp linked prog; " + tool + " prog"); !ok {
				continue // llvm-strip 14 refuses glibc's static programs
			}
			w.Sh("cp linked prog")
			setStub(t, w, setting("WHERE", "{root}"))
			if got := w.Sh(tool + " prog; ./prog"); got != w.Dir+"\n" {
				t.Errorf("%s, then %s: the program sees %q", link, tool, got)
			}
			setStub(t, w, nil)
			if got := w.Sh("./prog"); got != "unset\n" {
				t.Errorf("%s, then %s: without the stub the program sees %q", link, tool, got)
			}
		}
	}
}

func TestStubRefusals(t *testing.T) {
	t.Parallel()
	b := fixture{compiler: "gcc -fuse-ld=lld"}.build(t)
	portable := &elfpatch.Stub{Glibc: &elfpatch.StubGlibc{Release: 36, Dir: "glibc", Loader: "ld.so"}}
	b.Sh("gcc -fuse-ld=lld -Wl,-z,rodynamic,-rpath-link,. prog.c " + library + " -o read-only")
	for _, c := range []struct {
		data []byte
		want *elfpatch.Stub
		says string
	}{
		{b.Read(library), setting("A", "b"), "not a program"},
		{fixtureNamed("i686").build(t).Read(program), setting("A", "b"), "only for amd64 and arm64"},
		{fixtureNamed("musl").build(t).Read(program), portable, "linked with glibc"},
		{b.Read("read-only"), portable, "writable"},
		{b.Read(program), setting("A=", "b"), "not the name of a variable"},
		{b.Read(program), setting("A", strings.Repeat("b", 1<<18)), "the limit is"},
	} {
		if _, err := withStub(c.data, c.want); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("wanted an error that says %q, got %v", c.says, err)
		}
	}
	if _, err := withStub(append(b.Read(program), "payload"...), portable); !errors.Is(err, elfpatch.ErrTrailingData) {
		t.Errorf("with data appended: %v", err)
	}
	stubbed, err := withStub(b.Read(program), portable)
	must(t, err)
	if _, err := patched(t, stubbed, setInterpreter(3)); err == nil || !strings.Contains(err.Error(), "stub") {
		t.Errorf("changing the interpreter under a stub: %v", err)
	}
}

// stubSeeds returns a small program without a stub and with one.
func stubSeeds(t testing.TB) [][]byte {
	plain := fixture{compiler: "gcc -s -fuse-ld=lld"}.build(t).Read(program)
	stubbed, err := withStub(plain, setting("A", "b"))
	must(t, err)
	return [][]byte{plain, stubbed}
}

func FuzzPatchStub(f *testing.F) {
	for _, data := range stubSeeds(f) {
		f.Add(data)
	}
	f.Fuzz(refusesOrTakesStub)
}

func TestExtremeValueInAnyHeaderIsRefusedOrTakesAStub(t *testing.T) {
	t.Parallel()
	// The program headers are at the start. The configuration and the section headers are at the end.
	const head, tail = 700, 2600
	original := stubSeeds(t)[1]
	for offset := 0; offset+8 <= len(original); offset += 4 {
		isPadding := string(original[offset:offset+4]) == "\x00\x00\x00\x00"
		if isPadding || offset > head && offset < len(original)-tail {
			continue
		}
		for _, value := range []string{"\x00\x00\x00\x00", "\xf8\xff\xff\xff\xff\xff\xff\xff"} {
			data := slices.Clone(original)
			copy(data[offset:], value)
			refusesOrTakesStub(t, data)
		}
	}
}

func TestSecondInterpreterIsRefused(t *testing.T) {
	t.Parallel()
	data := stubSeeds(t)[0]
	// The first program header of a 64-bit file is PT_PHDR.
	const firstType = 64
	data[firstType] = byte(elf.PT_INTERP)
	if _, err := withStub(data, setting("A", "b")); err == nil || !strings.Contains(err.Error(), "more than one PT_INTERP") {
		t.Errorf("got %v", err)
	}
}

func refusesOrTakesStub(t *testing.T, data []byte) {
	for _, want := range []*elfpatch.Stub{nil, setting("B", "c")} {
		result, err := withStub(data, want)
		if err != nil {
			continue
		}
		if got := open(t, result).Stub(); !reflect.DeepEqual(got, want) || len(result) > 3*len(data)+64<<10 {
			t.Fatalf("%d bytes became %d, with the stub %+v", len(data), len(result), got)
		}
	}
}
