package elffile_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/elffile"
)

var compilers = []string{
	"gcc -fuse-ld=bfd",
	"gcc -fuse-ld=bfd -Wl,--hash-style=sysv,--disable-new-dtags",
	"gcc -fuse-ld=gold",
	"gcc -fuse-ld=lld",
	"gcc -fuse-ld=mold",
	"musl-gcc",
	"aarch64-linux-gnu-gcc",
	"i686-linux-gnu-gcc",
	"s390x-linux-gnu-gcc",
	"s390x-linux-gnu-gcc -Wl,--hash-style=sysv", // its entries are eight bytes wide
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// link builds lib.so, which has symbol versions, and prog, which uses it.
func link(t testing.TB, cc string) *testkit.Workspace {
	w := testkit.New(t, strings.Fields(cc)[0])
	if _, linker, ok := strings.Cut(strings.Fields(cc + " -")[1], "-fuse-ld="); ok {
		testkit.Need(t, "ld."+linker)
	}
	w.Write("lib.c", `int puts(const char *);
		int table[5] = {1};
		__thread int counter;
		int old_call(void) { return 1; }
		int new_call(void) { return puts(""); }
		__asm__(".symver old_call, call@V1; .symver new_call, call@@V2");`)
	w.Write("lib.map", "V1 { global: table; counter; call; local: *; }; V2 { global: call; } V1;")
	w.Write("prog.c", `extern int table[], call(void), maybe(void) __attribute__((weak));
		int (*volatile hook)(void) = maybe;
		int main(void) { return call() + table[0]; }`)
	w.Sh(cc + " -shared -fPIC lib.c -Wl,-soname,lib.so.1,--version-script,lib.map,-rpath,/a::/b -o lib.so\n" +
		cc + " prog.c lib.so -Wl,-rpath,'$ORIGIN' -o prog")
	return w
}

func read(t testing.TB, data []byte) (*elffile.File, *elffile.Symbols) {
	t.Helper()
	f, err := elffile.Read(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	symbols, err := f.ReadSymbols(bytes.NewReader(data))
	must(t, err)
	return f, symbols
}

func TestReaderAgreesWithOtherReaders(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "readelf", "llvm-strip")
	for _, cc := range compilers {
		t.Run(cc, func(t *testing.T) {
			t.Parallel()
			w := link(t, cc)
			for _, name := range []string{"prog", "lib.so"} {
				theirs, err := elf.NewFile(bytes.NewReader(w.Read(name)))
				must(t, err)
				ours, symbols := read(t, w.Read(name))
				compareHeaders(t, w.Read(name), ours, theirs)
				compareSymbols(t, ours, symbols, theirs)
				compareWithReadelf(t, w, name, ours, symbols)

				w.Sh("llvm-strip --strip-sections " + name + " -o bare")
				bare, symbols := read(t, w.Read("bare"))
				same(t, "linkage without sections", bare.Linkage, ours.Linkage)
				same(t, "kind without sections", bare.Kind, ours.Kind)
				compareSymbols(t, bare, symbols, theirs)
			}
		})
	}
}

func compareHeaders(t *testing.T, data []byte, ours *elffile.File, theirs *elf.File) {
	same(t, "header", fmt.Sprint(ours.Class, ours.Data, ours.Type, ours.Machine, ours.Entry),
		fmt.Sprint(theirs.Class, theirs.Data, theirs.Type, theirs.Machine, theirs.Entry))
	same(t, "table sizes", []int{len(ours.Progs), len(ours.Sections)}, []int{len(theirs.Progs), len(theirs.Sections)})
	for i, p := range theirs.Progs {
		same(t, "segment", ours.Progs[i], p.ProgHeader)
	}
	for i, s := range theirs.Sections {
		same(t, s.Name, ours.Sections[i], elffile.Section{
			Name: ours.Sections[i].Name, Type: s.Type, Flags: uint64(s.Flags), Addr: s.Addr, Offset: s.Offset,
			Size: s.FileSize, Link: s.Link, Info: s.Info, Addralign: s.Addralign, Entsize: s.Entsize,
		})
	}
	for tag, got := range map[elf.DynTag]string{
		elf.DT_NEEDED: strings.Join(ours.Needed, ":"), elf.DT_SONAME: ours.Soname,
		elf.DT_RPATH: strings.Join(ours.RPath, ":"), elf.DT_RUNPATH: strings.Join(ours.RunPath, ":"),
	} {
		want, err := theirs.DynString(tag)
		must(t, err)
		same(t, tag.String(), got, strings.Join(want, ":"))
	}
	for offset, encoded := range map[uint64][]byte{
		elf.EI_NIDENT: ours.Encode(), ours.Phoff: ours.EncodeProgs(ours.Progs), ours.Shoff: ours.EncodeSections(ours.Sections),
		ours.Prog(elf.PT_DYNAMIC).Off: ours.EncodeDynamic(ours.Dynamic),
	} {
		same(t, "a table encoded again", encoded, data[offset:][:len(encoded)])
	}
}

func compareSymbols(t *testing.T, f *elffile.File, ours *elffile.Symbols, theirs *elf.File) {
	symbols, err := theirs.DynamicSymbols()
	must(t, err)
	if ours.Count() != len(symbols)+1 {
		t.Fatalf("%d symbols, want %d", ours.Count(), len(symbols)+1)
	}
	var want, got []string
	for i, s := range symbols {
		sym := ours.At(i + 1)
		name, err := f.String(uint64(sym.Name))
		must(t, err)
		if elf.ST_TYPE(s.Info) != elf.STT_SECTION {
			same(t, "symbol", fmt.Sprint(name, sym.Info, sym.Other, sym.Shndx, sym.Value, sym.Size),
				fmt.Sprint(s.Name, s.Info, s.Other, s.Section, s.Value, s.Size))
		}
		if s.Section != elf.SHN_UNDEF && elf.ST_BIND(s.Info) != elf.STB_LOCAL {
			want = append(want, fmt.Sprint(s.Name, "@", s.Version, " ", s.VersionIndex.IsHidden()))
		}
	}
	for name, def := range ours.Exports() {
		if !def.AddressOnly {
			got = append(got, fmt.Sprint(name, "@", def.Version, " ", def.Hidden))
		}
		if !slices.Contains(ours.Definitions(nil, elffile.NewKey(name)), def) {
			t.Errorf("the hash table does not lead to %s@%s", name, def.Version)
		}
	}
	same(t, "exports", got, want)
	same(t, "definitions of an unknown name", ours.Definitions(nil, elffile.NewKey("cal")), nil)
	for _, imported := range ours.Imports {
		s := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == imported.Name })]
		same(t, "import "+s.Name, fmt.Sprint(imported.Version, imported.VersionFile, imported.Weak),
			fmt.Sprint(s.Version, s.Library, elf.ST_BIND(s.Info) == elf.STB_WEAK))
	}
}

func compareWithReadelf(t *testing.T, w *testkit.Workspace, name string, f *elffile.File, symbols *elffile.Symbols) {
	matches := func(flags, pattern string) (found []string) {
		// readelf warns of the notes that mold packs with mixed alignment.
		output, _ := w.Try("readelf -W " + flags + " " + name)
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(output, -1) {
			found = append(found, match[1])
		}
		return found
	}
	same(t, "interpreter", f.Interp, strings.Join(matches("-l", `interpreter: (.*)]`), ""))

	var versions []string
	for _, def := range symbols.Defs {
		versions = append(versions, def.Name)
	}
	for _, need := range symbols.Needs {
		versions = append(versions, need.File)
		for _, version := range need.Versions {
			versions = append(versions, version.Name)
		}
	}
	same(t, "versions", slices.Sorted(slices.Values(versions)), slices.Sorted(slices.Values(matches("-V", `(?:Name|File): (\S+)`))))

	var copied, imported []string
	for _, i := range symbols.Imports {
		if imported = append(imported, i.Name); i.Copy {
			copied = append(copied, i.Name)
		}
	}
	same(t, "copied variables", copied, matches("-r", `_COPY +\w+ +(\w+)`))
	relocated, undefined := matches("-r", ` R_\w+ +\w+ +(\w+)`), matches("--dyn-syms", ` UND (\w+)`)
	want := append(slices.DeleteFunc(undefined, func(name string) bool { return !slices.Contains(relocated, name) }), copied...)
	same(t, "imports", slices.Sorted(slices.Values(imported)), slices.Sorted(slices.Values(want)))
}

func TestKinds(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "gcc", "objcopy")
	w.Write("main.c", "int main(void) {}")
	w.Write("interp.c", `const char interp[] __attribute__((section(".interp"))) = "/ld.so";`)
	for command, want := range map[string]elffile.Kind{
		"gcc main.c -pie":                            elffile.Program,
		"gcc main.c -no-pie":                         elffile.Program,
		"gcc main.c -static":                         elffile.Static,
		"gcc main.c -static-pie":                     elffile.Static,
		"gcc main.c -shared":                         elffile.Library,
		"gcc main.c -c":                              elffile.Inert,
		"gcc interp.c -shared -Wl,-soname,libc.so.6": elffile.Library,
		"f() { gcc -g main.c $@; objcopy --only-keep-debug out; }; f": elffile.Inert,
	} {
		w.Sh(command + " -o out")
		f, _ := read(t, w.Read("out"))
		same(t, command, f.Kind, want)
	}
}

func TestNotes(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "gcc")
	w.Write("main.c", "int main(void) {}")
	for flag, level := range map[string]int{"x86-64-v2": 2, "x86-64-v4": 4} {
		w.Sh("gcc main.c -Wl,--build-id=0x0102030405060708,-z," + flag + " -o prog")
		f, _ := read(t, w.Read("prog"))
		notes, err := f.ReadNotes(bytes.NewReader(w.Read("prog")))
		must(t, err)
		same(t, flag, f.ISALevel(notes), level)
		if buildID := (elffile.Note{Owner: "GNU", Type: 3, Desc: "\x01\x02\x03\x04\x05\x06\x07\x08"}); !slices.Contains(notes, buildID) {
			t.Errorf("no build id among %+v", notes)
		}
	}
}
