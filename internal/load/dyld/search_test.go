package dyld

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

func TestRPathStack(t *testing.T) {
	m := newMac(t, machotest.Default, `
		dylib app/lib/deep/libb.dylib 'int b;'; dylib app/lib/libc.dylib 'int c;'; cp app/lib/deep/libb.dylib app/lib
		dylib app/lib/liba.dylib 'int a;' app/lib/libb.dylib app/lib/libc.dylib -rpath @loader_path/deep/
		program app/bin/prog 'int main() {}' app/lib/liba.dylib -rpath /gone -rpath '$ORIGIN' -rpath lib -rpath @executable_path/../lib
		ln -s app/bin/prog link`)
	p := m.load("/link")
	equal(t, "images", loaded(p), "/app/bin/prog /app/lib/liba.dylib /app/lib/deep/libb.dylib /app/lib/libc.dylib")
	equal(t, "places", places(p.Images[1], 1), "LC_RPATH @loader_path/deep/; LC_RPATH of prog /gone; "+
		"LC_RPATH of prog $ORIGIN (dyld does not expand $ORIGIN here); LC_RPATH of prog lib (depends on the working directory); "+
		"LC_RPATH of prog @executable_path/../lib")
	equal(t, "parents", []*Loaded{p.Images[3].Parent, p.Images[1].Parent}, []*Loaded{p.Images[1], p.Images[0]})
	equal(t, "the dylib alone", faults(m.load("/app/lib/liba.dylib")), "missing libc.dylib")
	equal(t, "with a working directory", m.load("/link", func(s *System) { s.WorkDir = "/app" }).Images[1].Path, "/app/lib/liba.dylib")
}

func TestLoadOrderAndInheritance(t *testing.T) {
	// The program names b, but the descent reaches it through a, whose rpath it inherits.
	m := newMac(t, machotest.Default, `
		dylib private/libd.dylib 'int d;'; dylib libe.dylib 'int e;'
		dylib libb.dylib 'int b;' private/libd.dylib; dylib libc.dylib 'int c;' libe.dylib
		dylib liba.dylib 'int a;' libb.dylib -rpath /private
		program good 'int main() {}' liba.dylib libc.dylib libb.dylib -rpath /
		program bad 'int main() {}' libb.dylib liba.dylib -rpath /`)
	equal(t, "images", loaded(m.load("/good")), "/good /liba.dylib /libc.dylib /libb.dylib /private/libd.dylib /libe.dylib")
	equal(t, "the other order", faults(m.load("/bad")), "missing libd.dylib")
}

func TestLoaderPathFollowsLinks(t *testing.T) {
	m := newMac(t, machotest.Default, `
		dylib real/libb.dylib 'int b;' -install_name @loader_path/libb.dylib
		dylib real/libc.dylib 'int c;' -install_name @executable_path/real/libc.dylib
		dylib real/liba.dylib 'int a;' real/libb.dylib real/libc.dylib -install_name /liba.dylib; ln -s real/liba.dylib .
		program prog 'int main() {}' liba.dylib`)
	equal(t, "images", loaded(m.load("/prog")), "/prog /real/liba.dylib /real/libb.dylib /real/libc.dylib")
	equal(t, "without a program", places(m.load("/liba.dylib").Main(), 1),
		"its path @executable_path/real/libc.dylib (depends on the program that loads it)")
}

func TestLoadedImagesAreReused(t *testing.T) {
	m := newMac(t, machotest.Default, `
		dylib one/libx.dylib 'int x;'; dylib two/libx.dylib 'int x;'; dylib liby.dylib 'int y;' -install_name /hard.dylib
		dylib liba.dylib 'int a;' two/libx.dylib liby.dylib -rpath /two; ln one/libx.dylib hard.dylib
		program prog 'int main() {}' liba.dylib one/libx.dylib -rpath / -rpath /one`)
	p := m.load("/prog")
	equal(t, "images", loaded(p), "/prog /liba.dylib /one/libx.dylib")
	equal(t, "by install name", p.Images[1].Needs[0].Search.Via, ViaLoaded)
	equal(t, "by inode", p.Images[1].Needs[1].Provider, p.Images[2])
}

func TestUnusableCandidatesAreSkipped(t *testing.T) {
	m := newMac(t, machotest.Default, `
		ARCH=x86_64 dylib 1/libx.dylib 'int x;'; PLATFORM=ios dylib 2/libx.dylib 'int x;'; bundle 3/libx.dylib 'int x;'
		program 4/libx.dylib 'int main() {}'; mkdir 5; echo text >5/libx.dylib; dylib 6/libx.dylib 'int x;'
		program prog 'int main() {}' 6/libx.dylib $(printf -- '-rpath /%s ' 1 2 3 4 5 6)`)
	search := m.load("/prog").Main().Needs[0].Search
	var reasons []string
	for _, skipped := range search.Skipped {
		reasons = append(reasons, skipped.Reason)
	}
	equal(t, "found", search.Path, "/6/libx.dylib")
	equal(t, "reasons", reasons, []string{
		"it is for x86_64, not arm64", "it is built for iOS, not macOS", "it is a bundle, which only dlopen can load",
		"it is a program, not a library", "not a Mach-O file",
	})
}

func TestEachSliceOnItsOwn(t *testing.T) {
	m := newMac(t, machotest.Default, `
		for ARCH in x86_64 arm64; do
			dylib $ARCH/liba.dylib 'int a, b;'; dylib $ARCH/libthin.dylib 'int t;'
			program $ARCH/prog 'extern int a, b; int main() { return a + b; }' $ARCH/liba.dylib $ARCH/libthin.dylib -rpath /
		done
		dylib arm64/liba.dylib 'int a;'; cp arm64/libthin.dylib .
		for f in prog liba.dylib; do llvm-lipo-14 -create */$f -output $f; done`, "llvm-lipo-14")
	processes, err := m.tryLoad("/prog")
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, p := range processes {
		got[string(p.Arch)] = faults(p)
	}
	equal(t, "faults", got, map[string]string{"x86_64": "missing libthin.dylib", "arm64": "unresolved _b"})
}

func TestEnvironmentAndFallbacks(t *testing.T) {
	const framework = "Kit.framework/Versions/A/Kit"
	m := newMac(t, machotest.Default, `
		dylib usr/local/lib/libx.dylib 'int x;' -install_name /gone/libx.dylib
		dylib Library/Frameworks/`+framework+` 'int k;' -install_name /gone/`+framework+`
		mkdir env; cp -r usr/local/lib/* Library/Frameworks/* env
		for MACOS in 13.3 14.0; do program prog$MACOS 'int main() {}' env/libx.dylib env/`+framework+`; done`)
	inEnv := "/env/libx.dylib /env/" + framework
	equal(t, "old SDK", loaded(m.load("/prog13.3")), "/prog13.3 /usr/local/lib/libx.dylib /Library/Frameworks/"+framework)
	equal(t, "new SDK", faults(m.load("/prog14.0")), "missing Kit, missing libx.dylib")
	equal(t, "fallback variables", loaded(m.load("/prog14.0", func(s *System) {
		s.FallbackLibraryPath, s.FallbackFrameworkPath = []string{"/env"}, []string{"/env"}
	})), "/prog14.0 "+inEnv)

	override := func(s *System) { s.LibraryPath, s.FrameworkPath = []string{"/env"}, []string{"/env"} }
	p := m.load("/prog13.3", override)
	equal(t, "override variables", loaded(p), "/prog13.3 "+inEnv)
	equal(t, "without them", p.WithoutLibraryPath().Find(p.Main(), "/gone/libx.dylib").Path, "/usr/local/lib/libx.dylib")
	equal(t, "with them still", p.Find(p.Main(), "/gone/libx.dylib").Path, "/env/libx.dylib")
	m.Resign("prog13.3", machotest.Signature{Flags: machotest.AdHoc | machotest.Hardened})
	equal(t, "hardened", loaded(m.load("/prog13.3", override)), "/prog13.3")
}

func TestRedirect(t *testing.T) {
	m := newMac(t, machotest.Default, `
		for n in a b; do dylib lib$n.dylib 'int x;'; done; mkdir other; cp liba.dylib other
		program prog 'int main() {}' liba.dylib libb.dylib -rpath @loader_path`)
	p := m.load("/prog", func(s *System) {
		s.Redirect = func(_ *Loaded, name, found string) string {
			return map[string]string{"@rpath/liba.dylib": "/other/liba.dylib", libSystem: found}[name]
		}
	})
	equal(t, "images", loaded(p), "/prog /other/liba.dylib")
	equal(t, "via", p.Main().Needs[0].Search.Via, ViaRedirect)
	equal(t, "faults", faults(p), "missing libb.dylib")
}

func TestTooManyCombinations(t *testing.T) {
	const count = 2000
	order := binary.LittleEndian
	var commands []byte
	for i := range count {
		commands, _ = binary.Append(commands, order, []uint32{0x8000001c, 24, 12})
		commands = fmt.Appendf(commands, "/%010d\x00", i)
		commands, _ = binary.Append(commands, order, []uint32{0xc, 40, 24, 0, 0, 0})
		commands = fmt.Appendf(commands, "@rpath/%08d\x00", i)
	}
	header, _ := binary.Append(nil, order, []uint32{0xfeedfacf, 0x100000c, 0, 8, 2 * count, uint32(len(commands)), 0, 0})
	m := newMac(t, machotest.Default, "")
	m.Write("plug", string(header)+string(commands))
	if _, err := m.tryLoad("/plug"); !errors.Is(err, errSearchLimit) {
		t.Errorf("got %v", err)
	}
}

func TestDefects(t *testing.T) {
	m := newMac(t, machotest.Chained, `
		main='char *s = "genuine"; int main() {}'
		program good "$main"; program unsigned "$main" -no_adhoc_codesign; ARCH=x86_64 program intel "$main"
		sed s/genuine/altered/ good >altered; PLATFORM=ios ARCH=arm64 program phone "$main" -adhoc_codesign
		dylib nameless 'int x;' -no_uuid; program environment "$main" -dyld_env DYLD_LIBRARY_PATH=/x
		ARCH=x86_64; dylib libone.dylib 'int a;'; dylib libtwo.dylib 'int b;'
		MACOS=26.0 program repeats "$main" libone.dylib libtwo.dylib -rpath /one -rpath /two; sed -i s/two/one/g repeats`)
	for name, want := range map[string]string{
		"good": "", "intel": "",
		"unsigned":    "fatal: it is not signed, and arm64 code must be",
		"altered":     "fatal: invalid signature: the page at byte 12288 has changed since it was signed",
		"phone":       "fatal: it is built for iOS, not macOS",
		"nameless":    "it has no LC_UUID, which macOS 15.4 refuses in a file of its SDK",
		"environment": "it sets DYLD_LIBRARY_PATH=/x for itself, which was not applied",
		"repeats": "it is built for macOS 26.0, which is later than 14.0; it has the LC_RPATH /one more than once, which macOS 26.0 refuses in a file of its SDK; " +
			"it links to @rpath/libone.dylib more than once, which macOS 26.0 refuses in a file of its SDK",
	} {
		p := m.load("/"+name, onRelease("14"))
		var got []string
		for _, defect := range p.Defects(p.Main()) {
			got = append(got, map[bool]string{true: "fatal: "}[defect.Fatal]+defect.Detail)
		}
		equal(t, name, strings.Join(got, "; "), want)
	}
}

func TestLibraryNewerThanItsProgram(t *testing.T) {
	m := newMac(t, machotest.Default, `
		dylib libx.dylib 'int x;' -compatibility_version 3; MACOS=12.0 program prog 'int main() {}' libx.dylib -rpath /
		dylib libx.dylib 'int x;' -compatibility_version 2`)
	p := m.load("/prog")
	equal(t, "defects", p.Defects(p.Images[1]), []Defect{{NewerOS, false, "it is built for macOS 14.0, which is later than 12.0"}})
	has, outdated := p.Main().Needs[0].Outdated()
	equal(t, "compatibility", fmt.Sprint(has, outdated), "2.0 true")
	p = m.load("/prog", onRelease("14"))
	equal(t, "on a later release", p.Defects(p.Images[1]), nil)
}

func TestLibraryValidation(t *testing.T) {
	m := newMac(t, machotest.Default, `dylib libx.dylib 'int x;'; program prog 'int main() {}' libx.dylib -rpath /`)
	byTeam := func(team string, flags uint32) machotest.Signature {
		return machotest.Signature{Team: team, Flags: flags, Blobs: map[uint32]string{machotest.CMS: "certificates"}}
	}
	adHoc, hardened := machotest.Signature{Flags: machotest.AdHoc}, machotest.Signature{Flags: machotest.AdHoc | machotest.Hardened}
	exempt := hardened
	exempt.Blobs = map[uint32]string{machotest.Entitlements: "<key>com.apple.security.cs.disable-library-validation</key><true/>"}
	for i, test := range []struct {
		program, library machotest.Signature
		refused          bool
	}{
		{adHoc, adHoc, false}, {hardened, adHoc, true}, {exempt, adHoc, false},
		{byTeam("A", machotest.Hardened), byTeam("A", 0), false}, {byTeam("A", machotest.Hardened), byTeam("B", 0), true},
	} {
		m.Resign("prog", test.program)
		m.Resign("libx.dylib", test.library)
		p := m.load("/prog")
		defects := p.Defects(p.Images[1])
		equal(t, fmt.Sprint("case ", i, defects), len(defects) == 1 && defects[0].Kind == Untrusted, test.refused)
	}
}
