package machofile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

func parse(t *testing.T, data []byte) *File {
	t.Helper()
	f, err := Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func symbolsOf(t *testing.T, data []byte) (*Slice, *Symbols) {
	t.Helper()
	s := parse(t, data).Slices[0]
	symbols, err := s.ReadSymbols(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return s, symbols
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// sample uses every kind of import, and has more libraries than an opcode's
// operand can count.
const sample = `
dylib libweak.dylib 'int w() { return 1; } int wd;'
dylib libdata.dylib 'char table[64]; int shared; int f() { return 1; }' -compatibility_version 2.1 -current_version 3.4.5
for i in $(seq 15); do stub /usr/lib/libfill$i.dylib _fill$i; fill="$fill -lfill$i"; done
dylib libmain.dylib '
	extern char table[]; extern int shared, wd; int f(), w(), flat(), puts();
	char *far = table + 0x12345678, *near = table + 8;
	__thread int local; int common;
	__attribute__((weak)) int mine() { return 2; }
	int run() { return puts("") + f() + w() + wd + shared + flat() + mine(); }
	int run_more() { return local; }' \
	$fill libdata.dylib -weak_library libweak.dylib -undefined dynamic_lookup -rpath /one -rpath @loader_path/two
`

func TestHeaders(t *testing.T) {
	machotest.Each(t, func(t *testing.T, c machotest.Toolchain) {
		w := machotest.New(t, c)
		w.Sh(sample + `program prog 'int main() {}'; bundle plug 'int f;'; object x.o 'int f;'`)
		s := parse(t, w.Read("libmain.dylib")).Slices[0]
		release, _ := ParseVersion(c.MacOS)
		equal(t, "arch", s.Arch, Arch(c.Arch))
		equal(t, "builds", s.Builds, []Build{{types.Platform_macOS, release, release}})
		equal(t, "install name", s.ID.Path, "@rpath/libmain.dylib")
		equal(t, "rpaths", s.RPaths, []string{"/one", "@loader_path/two"})
		equal(t, "dylibs", s.Dylibs[15:17], []Dylib{
			{Path: "@rpath/libdata.dylib", Current: 0x30405, Compatibility: 0x20100}, {Path: "@rpath/libweak.dylib", Weak: true},
		})
		for name, kind := range map[string]Kind{"libmain.dylib": Library, "prog": Program, "plug": Bundle, "x.o": Object} {
			equal(t, name, parse(t, w.Read(name)).Slices[0].Kind, kind)
		}
	})
}

var (
	bindRow   = regexp.MustCompile(`(?m)^__\S+ +__\S+ +0x\S+ +(?:pointer +\S+ +|\S+ +bind +\S+ +)?(?:(\S+) +)?([_d]\S+)(?: \(weak.import\))?$`)
	exportRow = regexp.MustCompile(`(?m)^(?:0x\S+|\[re-export\]) +(\S+)( \[weak_def\])?`)
)

// compareWithObjdump checks names, libraries, laziness and weakness.
func compareWithObjdump(t *testing.T, w *machotest.Workspace, name string) {
	s, symbols := symbolsOf(t, w.Read(name))
	tool, tables := "llvm-objdump-14", []string{"--lazy-bind", "--bind", "--weak-bind"}
	if s.chainedFixups.Size > 0 {
		tool, tables = "llvm-objdump-19", []string{"--dyld-info"}
		testkit.Need(t, tool)
	}
	want, got := map[string]Import{}, map[string]Import{}
	for _, table := range tables {
		for _, row := range bindRow.FindAllStringSubmatch(w.Sh(tool+" --macho "+table+" "+name), -1) {
			library := cmp.Or(row[1], "weak")
			want[library+" "+row[2]] = Import{Lazy: table == "--lazy-bind", Weak: strings.HasSuffix(row[0], ")") || table == "--weak-bind"}
		}
	}
	for _, imp := range symbols.Imports {
		library := map[Ordinal]string{Flat: "flat-namespace", Coalesced: "weak"}[imp.Ordinal]
		if imp.Ordinal > 0 {
			library, _, _ = strings.Cut(path.Base(s.Dylibs[imp.Ordinal-1].Path), ".")
		}
		// objdump does not say which lazy binds are weak.
		got[library+" "+imp.Name] = Import{Lazy: imp.Lazy, Weak: imp.Weak && !imp.Lazy}
	}
	equal(t, "imports", got, want)

	exports := map[string]Export{}
	for _, row := range exportRow.FindAllStringSubmatch(w.Sh(tool+" --macho --exports-trie "+name), -1) {
		exports[row[1]] = Export{Weak: row[2] != ""}
		if export, ok := symbols.Export(row[1]); !ok || export != exports[row[1]] {
			t.Errorf("looking up %s gives %v, %v", row[1], export, ok)
		}
	}
	equal(t, "exports", maps.Collect(symbols.Exports()), exports)
	if len(want) < 5 {
		t.Errorf("objdump lists only %v", want)
	}
}

func TestSymbolsEqualObjdumps(t *testing.T) {
	machotest.Each(t, func(t *testing.T, c machotest.Toolchain) {
		w := machotest.New(t, c, "llvm-objdump-14")
		w.Sh(sample)
		compareWithObjdump(t, w, "libmain.dylib")
		s, symbols := symbolsOf(t, w.Read("libmain.dylib"))
		equal(t, "chained", s.chainedFixups.Size > 0, c == machotest.Chained)
		if !slices.Contains(symbols.Imports, Import{"_w", 17, true, c != machotest.Chained}) {
			t.Errorf("no weak _w in %v", symbols.Imports)
		}
		for _, name := range []string{"", "_ru", "_run_", "_run_more_"} {
			if _, ok := symbols.Export(name); ok {
				t.Errorf("%q is exported", name)
			}
		}
	})
}

func TestGoSymbolsEqualObjdumps(t *testing.T) {
	for _, goarch := range []string{"arm64", "amd64"} {
		w := machotest.New(t, machotest.Default, "go", "llvm-objdump-14")
		w.GoProgram("prog", goarch)
		compareWithObjdump(t, w, "prog")
	}
}

func TestChainedImportFormats(t *testing.T) {
	w := machotest.New(t, machotest.Chained)
	w.Sh(`dylib libt.dylib 'char t[1], a, b, c;'`)
	for format, addend := range map[byte]string{chainedImport: "0", chainedImportAddend: "0x1000", chainedImportAddend64: "0x100000000"} {
		w.Sh(`dylib libu.dylib 'extern char t[], a, b, flat; extern char c __attribute__((weak_import));
			char *p[] = {t + ` + addend + `, &a, &b, &c, &flat};' libt.dylib -undefined dynamic_lookup`)
		data := w.Read("libu.dylib")
		s, symbols := symbolsOf(t, data)
		equal(t, "format", data[s.chainedFixups.Offset+20], format)
		slices.SortFunc(symbols.Imports, func(a, b Import) int { return cmp.Compare(a.Name, b.Name) })
		// llvm-objdump 19 misreads the last format, so it is no judge here.
		equal(t, "imports", symbols.Imports, []Import{
			{Name: "_a", Ordinal: 1}, {Name: "_b", Ordinal: 1}, {Name: "_c", Ordinal: 1, Weak: true}, {Name: "_flat", Ordinal: Flat}, {Name: "_t", Ordinal: 1},
		})
	}
}

func TestFilesFromBeforeBindOpcodes(t *testing.T) {
	for _, arch := range []string{"x86_64", "i386"} {
		w := machotest.New(t, machotest.Toolchain{Linker: machotest.Apple, Arch: arch, MacOS: "10.5"})
		w.Sh(`sed -i 's/arm64-ios/i386-macos/' sdk/usr/lib/*.tbd
			dylib libold.dylib 'extern int environ, flat; int f() { return environ + flat; }' -undefined dynamic_lookup`)
		s, symbols := symbolsOf(t, w.Read("libold.dylib"))
		equal(t, "classic", []bool{s.hasBindOpcodes, s.Wide}, []bool{false, arch != "i386"})
		equal(t, "imports", symbols.Imports, []Import{{Name: "_environ", Ordinal: 1}, {Name: "_flat", Ordinal: Flat}})
		equal(t, "exports", maps.Collect(symbols.Exports()), map[string]Export{"_f": {}})
	}
}

func TestObjectSymbols(t *testing.T) {
	w := machotest.New(t, machotest.Default)
	w.Sh(`object x.o 'int ibv_alloc_pd(), maybe() __attribute__((weak_import)); int common; static int local;
		__asm__(".linker_option \"-framework\", \"Metal\"");
		__attribute__((visibility("hidden"))) int hidden() { return ibv_alloc_pd() + maybe() + local; }
		__attribute__((weak)) int spare() {}' -fcommon -g`)
	s, symbols := symbolsOf(t, w.Read("x.o"))
	equal(t, "undefined", symbols.Imports, []Import{{Name: "_ibv_alloc_pd", Ordinal: Flat}, {Name: "_maybe", Ordinal: Flat, Weak: true}})
	equal(t, "defined", maps.Collect(symbols.Exports()), map[string]Export{"_common": {}, "_hidden": {}, "_spare": {Weak: true}})
	equal(t, "options", s.LinkerOptions, []string{"-framework Metal"})
}

func TestDylibKinds(t *testing.T) {
	w := machotest.New(t, machotest.Chained)
	w.Sh(`for n in a b c; do dylib lib$n.dylib "int $n;"; done
		dylib libx.dylib 'int x;' -reexport_library liba.dylib -upward_library libb.dylib libc.dylib -alias _c _renamed`)
	s, symbols := symbolsOf(t, w.Read("libx.dylib"))
	equal(t, "dylibs", s.Dylibs[:2], []Dylib{{Path: "@rpath/liba.dylib", Reexport: true}, {Path: "@rpath/libb.dylib", Upward: true}})
	export, _ := symbols.Export("_renamed")
	equal(t, "re-export", export, Export{From: 3, Original: "_c"})

	for flags, want := range map[uint32]Dylib{
		1: {Weak: true}, 2: {Reexport: true}, 3: {Reexport: true}, 4: {Upward: true}, 9: {Weak: true, Delayed: true},
	} {
		use := command(types.LC_LOAD_DYLIB, words(dylibUseSize, dylibUseMarker, 0, 0, flags), []byte("/a\x00\x00"))
		want.Path = "/a"
		equal(t, fmt.Sprint("flags ", flags), parse(t, bundleOf(nil, use)).Slices[0].Dylibs, []Dylib{want})
	}
}

func TestFatFiles(t *testing.T) {
	w := machotest.New(t, machotest.Default, "llvm-lipo-14", "llvm-ar-14")
	w.Sh(`for ARCH in x86_64 arm64; do
			dylib $ARCH 'int f;' -rpath /$ARCH; object $ARCH.o 'int f;'; llvm-ar-14 --format=darwin rc $ARCH.a $ARCH.o
		done
		llvm-lipo-14 -create x86_64 arm64 -output fat; llvm-lipo-14 -create *.a -output archive`)
	w.Fat("wide", true, "arm64", "x86_64")
	for _, name := range []string{"fat", "wide"} {
		data := w.Read(name)
		f := parse(t, data)
		for _, arch := range []Arch{ARM64, X86_64} {
			s := f.Slice(arch)
			equal(t, "rpaths", s.RPaths, []string{"/" + string(arch)})
			equal(t, "bytes", data[s.Offset:][:s.Size], w.Read(string(arch)))
			if signature, err := s.ReadSignature(bytes.NewReader(data)); err != nil || (signature != nil) != (arch == ARM64) {
				t.Errorf("%s: signature %v, %v", arch, signature, err)
			}
		}
		equal(t, "fallbacks", []*Slice{f.Slice(X86_64H), f.Slice(ARM64E)}, []*Slice{f.Slice(X86_64), nil})
	}

	archive := bytes.NewReader(w.Read("archive"))
	if _, err := Read(archive, archive.Size()); !errors.Is(err, ErrFatArchive) {
		t.Errorf("a fat archive gives %v", err)
	}
	parts, err := Parts(archive, archive.Size())
	if err != nil || len(parts) != 2 {
		t.Fatal(parts, err)
	}
	for _, part := range parts {
		equal(t, "archive", w.Read("archive")[part.Offset:][:part.Size], w.Read(string(part.Arch)+".a"))
	}
}

func TestOtherFormats(t *testing.T) {
	for _, head := range []string{"", "\xca\xfe", "\x7fELF\x02\x01\x01\x00", "\xca\xfe\xba\xbe\x00\x00\x00\x2d", "\xca\xfe\xba\xbe\xff\xff\x00\x41"} {
		if _, err := Read(strings.NewReader(head), int64(len(head))); !errors.Is(err, ErrNotMachO) || HasMagic([]byte(head)) {
			t.Errorf("%q gives %v", head, err)
		}
	}
}

func TestVersions(t *testing.T) {
	for text, want := range map[string]string{"13": "13.0", "10.15": "10.15", "1.2.11": "1.2.11", "": "", "1.256": "", "1.2.3.4": "", "-1": ""} {
		if v, err := ParseVersion(text); (err != nil) != (want == "") || err == nil && v.String() != want {
			t.Errorf("%q gives %v, %v", text, v, err)
		}
	}
}
