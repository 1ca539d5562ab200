package machopatch_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
	"github.com/bundle/bundle/machopatch"
)

type linkage = machopatch.Linkage

func rename(from, to string) edit {
	return func(l *linkage) { l.Dylibs[slices.Index(l.Dylibs, from)] = to }
}

const sample = `
for n in a b c; do dylib lib$n.dylib "int $n() {}" -install_name /build/lib$n.dylib; done
flags='liba.dylib -weak_library libb.dylib -rpath /build/one -rpath /build/two -rpath /build/three -headerpad 0x200'
code='int a(), b(); int main() { return a() + b(); }'
program prog "$code" $flags; bundle plug "$code" $flags; dylib lib "$code" $flags
`

func TestEditsEqualInstallNameTools(t *testing.T) {
	long := "@rpath/" + strings.Repeat("long/", 20) + "liba.dylib"
	machotest.Each(t, func(t *testing.T, c machotest.Toolchain) {
		w := machotest.New(t, c, "llvm-install-name-tool-14", "llvm-otool-14")
		w.Sh(sample)
		for _, test := range []struct {
			file, flags string
			change      edit
		}{
			{"prog", "-add_rpath @loader_path/../lib", addRPath("@loader_path/../lib")},
			{"prog", "-delete_rpath /build/two", func(l *linkage) { l.RPaths = slices.Delete(l.RPaths, 1, 2) }},
			{"prog", "-delete_all_rpaths", func(l *linkage) { l.RPaths = nil }},
			{"prog", "-prepend_rpath /first", func(l *linkage) { l.RPaths = slices.Insert(l.RPaths, 0, "/first") }},
			{"plug", "-rpath /build/one @loader_path", func(l *linkage) { l.RPaths[0] = "@loader_path" }},
			{"plug", "-change /build/liba.dylib " + long, rename("/build/liba.dylib", long)},
			{"lib", "-change /build/libb.dylib b", rename("/build/libb.dylib", "b")},
			{"lib", "-id /opt/some/where/libx.1.dylib", func(l *linkage) { l.InstallName = "/opt/some/where/libx.1.dylib" }},
		} {
			patch(t, w, test.file, test.change)
			w.Sh("cp " + test.file + " judge; llvm-install-name-tool-14 " + test.flags + " judge")
			got, want := linkCommands(w, "out"), linkCommands(w, "judge")
			// Only the order within each kind matters.
			for _, commands := range [][]string{got, want} {
				slices.SortStableFunc(commands, func(a, b string) int { return strings.Count(a, "LC_RPATH") - strings.Count(b, "LC_RPATH") })
			}
			if equal(t, test.flags, got, want); len(want) < 3 {
				t.Errorf("otool lists only %v", want)
			}
			checkIntact(t, w, test.file, "out")
		}
	})
}

func TestOrdinalsStay(t *testing.T) {
	w := machotest.New(t, machotest.Default, "llvm-objdump-14", "llvm-otool-14")
	w.Sh(sample + `dylib lib "$code" -reexport_library libc.dylib $flags`)
	patch(t, w, "lib", func(l *linkage) {
		for i, path := range l.Dylibs {
			l.Dylibs[i] = strings.Replace(path, "/build", "@rpath/deeper", 1)
		}
		l.RPaths = nil
	})
	const list = "llvm-objdump-14 --macho --bind --lazy-bind --exports-trie %s | tail -n +2"
	equal(t, "symbols", w.Sh(fmt.Sprintf(list, "out")), w.Sh(fmt.Sprintf(list, "lib")))
	if commands := strings.Join(linkCommands(w, "out"), "\n"); strings.Contains(commands, "/build") || bytes.Contains(w.Read("out"), []byte("/build")) {
		t.Errorf("a build path is left in\n%s", commands)
	}
}

func TestGoPrograms(t *testing.T) {
	for _, goarch := range []string{"arm64", "amd64"} {
		w := machotest.New(t, machotest.Default, "go", "llvm-otool-14")
		w.GoProgram("prog", goarch)
		patch(t, w, "prog", addRPath("@loader_path"))
		equal(t, "commands", linkCommands(w, "out"), append(linkCommands(w, "prog"), "cmd LC_RPATH cmdsize 32 path @loader_path (offset 12)"))
		checkIntact(t, w, "prog", "out")
	}
}

func TestFlagsOfNewerDylibCommandsStay(t *testing.T) {
	w := machotest.New(t, machotest.Default, "llvm-otool-14")
	w.Sh(`dylib liba.dylib 'int a;' -install_name 'FLAG/old'; program prog 'int main() {}' liba.dylib`)
	data := w.Read("prog")
	start := bytes.Index(data, []byte("FLAG/old")) - 16
	fields, _ := binary.Append(nil, binary.LittleEndian, []uint32{28, 0x1a741800, 3, 2, 9})
	copy(data[start:], fields)
	result, _, err := tryPatch(data, rename("/old", "@rpath/a/longer/name"))
	if want := append(fields, "@rpath/a/longer/name\x00"...); err != nil || !bytes.HasPrefix(result[start:], want) {
		t.Errorf("got %v, and the command lacks %q", err, want)
	}
}

func TestNoChange(t *testing.T) {
	w := machotest.New(t, machotest.Default)
	w.Sh(`program prog 'int main() {}' -rpath /a`)
	for _, change := range []edit{func(*linkage) {}, addRPath("/a")} {
		if p := patch(t, w, "prog", change); !p.Empty() || p.Signings() != nil || !bytes.Equal(w.Read("out"), w.Read("prog")) {
			t.Error("the patch is not empty")
		}
	}
}

func TestRPathsThatBecomeEqual(t *testing.T) {
	w := machotest.New(t, machotest.Default, "llvm-otool-14")
	w.Sh(`program prog 'int main() {}' -rpath /a -rpath /b -rpath /c; program judge 'int main() {}' -rpath /x -rpath /b`)
	patch(t, w, "prog", func(l *linkage) { l.RPaths = []string{"/x", "/b", "/x"} })
	equal(t, "commands", linkCommands(w, "out"), linkCommands(w, "judge"))
}

func TestRefusals(t *testing.T) {
	w := machotest.New(t, machotest.Default)
	w.Sh(sample + `object x.o 'int f;'`)
	for _, test := range []struct {
		file, want string
		change     edit
	}{
		{"prog", "named twice", rename("/build/liba.dylib", "/build/libb.dylib")},
		{"prog", "not added or removed", func(l *linkage) { l.Dylibs = l.Dylibs[1:] }},
		{"prog", "only a dylib", func(l *linkage) { l.InstallName = "x" }},
		{"prog", "not arm64", func(l *linkage) { l.Arch = "x86_64" }},
		{"lib", "cannot be removed", func(l *linkage) { l.InstallName = "" }},
		{"prog", "empty", addRPath("")},
		{"prog", "NUL", addRPath("a\x00b")},
		{"prog", "accepts 1023", addRPath(strings.Repeat("a", 1024))},
		{"x.o", "not a dynamically linked", addRPath("/a")},
		{"sdk/usr/lib/libSystem.tbd", machopatch.ErrNotMachO.Error(), nil},
	} {
		if _, _, err := tryPatch(w.Read(test.file), test.change); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestShortPadding(t *testing.T) {
	for _, c := range []machotest.Toolchain{machotest.Default, machotest.Chained} {
		w := machotest.New(t, c, "llvm-otool-14")
		// Apple's linker pads the header to fill a page, so the code nearly fills one.
		w.Sh(`program prog 'int main() {} __asm__(".space 15000");'`)
		rpath := func(commandSize int) edit { return addRPath(strings.Repeat("r", commandSize-13)) }

		_, _, err := tryPatch(w.Read("prog"), rpath(1024))
		short, ok := errors.AsType[*machopatch.PaddingError](err)
		if !ok || !strings.Contains(err.Error(), fmt.Sprint(short.Missing, " more bytes")) || !strings.Contains(err.Error(), "-headerpad") {
			t.Fatalf("got %v", err)
		}
		largest := (1024 - short.Missing) &^ 7
		if _, _, err := tryPatch(w.Read("prog"), rpath(largest+8)); !errors.As(err, &short) || short.Missing > 8 {
			t.Errorf("just over the room gives %v", err)
		}
		patch(t, w, "prog", rpath(largest))
		checkIntact(t, w, "prog", "out")
		commands := w.Sh("llvm-otool-14 -l out")
		for text, kept := range map[string]bool{
			"LC_UUID": true, "LC_FUNCTION_STARTS": true, "minos 14.0": true, "ntools 0": true, "LC_DATA_IN_CODE": false, "LC_SOURCE_VERSION": false,
		} {
			equal(t, text, strings.Contains(commands, text), kept)
		}

		patch(t, w, "prog", rpath(16))
		equal(t, "nothing is dropped without need", w.Sh("llvm-otool-14 -l out | grep -c -e DATA_IN_CODE -e 'ntools 1'"), "2\n")
	}
}

func TestFatFiles(t *testing.T) {
	w := machotest.New(t, machotest.Default, "llvm-lipo-14", "llvm-otool-14")
	w.Sh(`ARCH=x86_64 dylib x86_64 'int f() {}' -rpath /intel -headerpad 0x100; dylib arm64 'int f() {}' -rpath /arm -headerpad 0x100
		llvm-lipo-14 -create x86_64 arm64 -output fat`)
	w.Fat("wide", true, "arm64", "x86_64")
	for _, name := range []string{"fat", "wide"} {
		p := patch(t, w, name, addRPath("/new"))
		equal(t, "signings", p.Signings(), []machopatch.Signing{{Arch: "arm64", Identifier: "arm64"}})
		for _, arch := range []string{"arm64", "x86_64"} {
			w.Sh("llvm-lipo-14 out -thin " + arch + " -output thin")
			want, _, err := tryPatch(w.Read(arch), addRPath("/new"))
			if err != nil || !bytes.Equal(w.Read("thin"), want) {
				t.Errorf("%s: the %s slice differs from the same edit of the thin file: %v", name, arch, err)
			}
		}

		p = patch(t, w, name, func(l *linkage) { l.RPaths[0] = strings.Replace(l.RPaths[0], "intel", "amd", 1) })
		w.Sh("llvm-lipo-14 out -thin arm64 -output thin; cmp thin arm64; llvm-otool-14 -arch x86_64 -l out | grep 'path /amd'")
		equal(t, "signings", p.Signings(), nil)
	}
}

func TestGrowingSlicePushesTheNext(t *testing.T) {
	w := machotest.New(t, machotest.Default, "llvm-lipo-14", "llvm-otool-14")
	// Signing 5 MB takes 39 kB, which no gap between slices can hold.
	w.Sh(`dylib arm64 'char big[5000000] = {1}; int f() {}' -no_adhoc_codesign -headerpad 0x100
		ARCH=x86_64 dylib x86_64 'int f() {}' -adhoc_codesign -headerpad 0x100`)
	for _, wide := range []bool{false, true} {
		w.Fat("fat", wide, "arm64", "x86_64")
		patch(t, w, "fat", addRPath("/new"))
		var offset, size, next, align int
		layout := w.Sh(`llvm-otool-14 -f out | awk '$1 ~ /^(offset|size|align)$/ { sub(/.*\^/, "", $2); printf "%s ", $2 }'`)
		if _, err := fmt.Sscan(layout, &offset, &size, &align, &next, new(int), &align); err != nil || align != machotest.FatAlign || next%(1<<align) != 0 || size < 5000000 {
			t.Fatalf("the layout is %s: %v", layout, err)
		}
		equal(t, "bytes in the gap", len(bytes.Trim(w.Read("out")[offset+size:next], "\x00")), 0)
		for _, arch := range []string{"arm64", "x86_64"} {
			w.Sh("llvm-lipo-14 out -thin " + arch + " -output thin")
			checkIntact(t, w, arch, "thin")
		}
	}
}
