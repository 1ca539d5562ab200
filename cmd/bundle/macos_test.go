package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

// A mac is a workspace in which Mach-O files are built, and bundle is run.
type mac struct {
	*machotest.Workspace
	t *testing.T
}

func newMac(t *testing.T, toolchain machotest.Toolchain) mac {
	return mac{machotest.New(t, toolchain, "llvm-otool-14", "llvm-lipo-14"), t}
}

// expect runs bundle, and checks its exit status and output.
func (m mac) expect(status int, args string, patterns ...string) {
	m.t.Helper()
	output := m.Sh("command bundle " + args + " 2>&1 && echo status 0 || echo status $?")
	for _, pattern := range append(patterns, "status "+strconv.Itoa(status)+"\n$") {
		if !regexp.MustCompile(pattern).MatchString(output) {
			m.t.Fatalf("bundle %s: no match for %q in:\n%s", args, pattern, output)
		}
	}
}

func (m mac) commands(file string) string {
	return m.Sh("llvm-objdump-14 --macho --arch=all --private-headers " + file + " | grep -E '^ +(name|path) '")
}

// The program and one dylib have absolute install names and rpaths.
const buildWithAbsolutePaths = `
dylib $B/lib/libbase.1.dylib 'int base(void) { return 40; }' -install_name $PWD/$B/lib/libbase.1.dylib -current_version 1.2.3
dylib $B/lib/libmid.dylib 'int base(void); int mid(void) { return base() + 2; }' $B/lib/libbase.1.dylib
program $B/bin/app 'int mid(void); int main(void) { return mid(); }' $B/lib/libmid.dylib -rpath $PWD/$B/lib
touch $B/CMakeCache.txt
`

func TestMachOBuildMoves(t *testing.T) {
	machotest.Each(t, func(t *testing.T, toolchain machotest.Toolchain) {
		m := newMac(t, toolchain)
		m.Sh("B=build" + buildWithAbsolutePaths)
		m.expect(0, "pack build --name demo --format dir,tar.gz,zip --strict", `demo_0.0.0_darwin_(arm|amd)64.zip`)
		for before, after := range map[string]string{"bin/app": "bin/app", "lib/libmid.dylib": "lib/demo/libmid.dylib", "lib/libbase.1.dylib": "lib/demo/libbase.1.dylib"} {
			packed := "dist/demo-0.0.0/" + after
			if strings.Contains(m.commands(packed), m.Dir) {
				t.Errorf("%s still names the build:\n%s", after, m.commands(packed))
			}
			m.Sh("diff <(llvm-otool-14 -t build/" + before + " | tail -n +2) <(llvm-otool-14 -t " + packed + " | tail -n +2)")
			if _, err := machotest.CheckSignature(m.Read(packed)); err != nil && toolchain.Arch == "arm64" {
				t.Errorf("%s: %v", after, err)
			}
		}
		if commands := m.commands("dist/demo-0.0.0/bin/app"); !strings.Contains(commands, "path @loader_path/../lib/demo ") {
			t.Errorf("the program has no relative rpath:\n%s", commands)
		}
		m.Sh(`rm -r build; mv dist/demo-0.0.0 "new place"`)
		m.expect(0, `verify "new place" dist/*.zip dist/*.tar.gz --strict --target host --target macos:14 --target sdk`, "assumed")
		m.expect(1, `verify "new place" --target debian:12`, "does not run macOS binaries")
		m.expect(1, `verify "new place" --target macos:10.9`, `error\[minimum-os\]`)
		m.expect(0, `pack "new place" --name demo --format dir -o again`)
		m.Sh(`diff -r "new place/bin" again/demo-0.0.0/bin; diff -r "new place/lib" again/demo-0.0.0/lib`)
		m.expect(2, `pack "new place" --format deb`, "is a macOS binary, and the format deb is for Linux")
	})
}

func TestUniversalBuildMoves(t *testing.T) {
	for _, toolchain := range []machotest.Toolchain{machotest.Default, machotest.Chained} {
		t.Run(toolchain.Linker, func(t *testing.T) { testUniversalBuildMoves(t, newMac(t, toolchain)) })
	}
}

func testUniversalBuildMoves(t *testing.T, m mac) {
	m.Sh(`for ARCH in arm64 x86_64; do B=build` + buildWithAbsolutePaths + `mv build $ARCH; done
		mkdir -p build/{bin,lib}
		for f in bin/app lib/libmid.dylib lib/libbase.1.dylib; do llvm-lipo-14 -create {arm64,x86_64}/$f -output build/$f; done`)
	m.expect(0, "pack build/bin/app --format dir,tar.gz", "darwin_universal")
	if commands := m.commands("dist/app-0.0.0/lib/app/libmid.dylib"); strings.Count(commands, "@rpath/libbase.1.dylib") != 2 {
		t.Errorf("not every slice was relinked:\n%s", commands)
	}
	m.expect(2, "pack arm64/bin/app x86_64/bin/app", "mixed architectures")
	m.Sh("cp arm64/lib/libbase.1.dylib build/lib")
	m.expect(1, "pack build/bin/app", "libbase.1.dylib cannot serve for x86_64")
	m.Sh("rm -r build")
	m.expect(0, "verify dist/app-0.0.0")
}

func TestGoProgramForMacIsPacked(t *testing.T) {
	m := newMac(t, machotest.Default)
	for _, goarch := range []string{"arm64", "amd64"} {
		m.GoProgram(goarch, goarch)
		m.expect(0, "patch --add-rpath $PWD/build "+goarch)
		m.expect(0, "pack "+goarch+" --format dir")
		if commands := m.commands("dist/" + goarch + "-0.0.0/bin/" + goarch); strings.Contains(commands, m.Dir) {
			t.Errorf("the build is still named:\n%s", commands)
		}
	}
	m.Sh("llvm-lipo-14 -create arm64 amd64 -output both")
	m.expect(0, "pack both --format dir", "darwin/universal")
	if commands := m.commands("dist/both-0.0.0/bin/both"); strings.Contains(commands, m.Dir) {
		t.Errorf("the build is still named:\n%s", commands)
	}
}

func TestMachOFaultsAreNamed(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh("B=build" + buildWithAbsolutePaths)
	base := "build/lib/libbase.1.dylib"
	m.expect(0, "verify build")
	m.expect(1, "pack build --external 'libbase.1.dylib >=2'", "is version 1.2.3, and must be >=2")

	m.Sh("cp " + base + " good; printf x | dd of=" + base + " bs=1 seek=9000 conv=notrunc")
	m.expect(1, "verify build", `error\[bad-signature\]: lib/libbase.1.dylib`)
	m.expect(1, "pack build", "does not match its signature")

	m.Sh("dylib " + base + " 'int other;' -install_name $PWD/" + base)
	m.expect(1, "verify build", `symbols +_base\n`, "lib/libbase.1.dylib is loaded, but lacks them")
	m.expect(1, "pack build", `error\[undefined-symbol\]`)
	m.expect(0, "verify build --allow-undefined base")

	m.Sh("head -c 500 good >" + base)
	m.expect(2, "verify build/bin/app", "libbase.1.dylib: ")
	m.expect(2, "pack build/bin/app", "libbase.1.dylib: ")

	m.Sh("rm " + base)
	m.expect(1, "verify build", `error\[missing-library\]: .*libbase.1.dylib is not found`, "bin/app -> libmid.dylib")
	m.expect(1, "pack build", "was not found on the build host")
	m.expect(1, "tree build/bin/app", "libbase.1.dylib not found")
}

func TestSystemLibraryOfALaterMacOS(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`stub /usr/lib/librdma.dylib _ibv_alloc_pd
		call='int ibv_alloc_pd(void); int main(void) { return ibv_alloc_pd(); }'
		program strong "$call" -lrdma
		program weak "$call" -weak_library sdk/usr/lib/librdma.tbd
		object rpc.o 'int ibv_alloc_pd(void), puts(const char *); int rpc(void) { return ibv_alloc_pd() + puts(""); }'
		llvm-ar-14 --format=darwin rcs librpc.a rpc.o`)
	m.expect(0, "verify weak --target macos:14 --strict", `note\[absent-library\]: /usr/lib/librdma.dylib`)
	m.expect(1, "verify strong --target macos:14", `error\[missing-library\]: /usr/lib/librdma.dylib is not a library of macOS 14`)
	m.expect(0, "verify strong --target sdk")
	m.expect(0, "pack weak --strict")
	m.expect(1, "pack strong", "librdma")
	m.expect(1, "verify librpc.a", `symbols +_ibv_alloc_pd\n`, "-weak-lrdma")
	m.expect(0, "verify librpc.a --link rdma --strict")
	m.Write("pkgconfig/rpc.pc", "Libs: -lrpc\nLibs.private: -weak-lrdma\n")
	m.expect(0, "verify librpc.a --strict")
}

func TestShortPaddingGetsShorterForms(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`dylib b/libx.dylib 'int x;' -install_name /b/a/fairly/long/path/libx.dylib
		program b/app 'extern int x; int main(void) { return x; }' b/libx.dylib -headerpad 0`)
	m.expect(0, "pack b --name n --format dir")
	m.expect(2, "pack b --name "+strings.Repeat("n", 99), `\d+ more bytes`, "-headerpad")
}

func TestFrameworkKeepsItsStructure(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`f=deps/Kit.framework
		dylib $f/Versions/A/Kit 'int kit;' -install_name $PWD/$f/Versions/A/Kit
		mkdir $f/Versions/A/Resources; echo plist >$f/Versions/A/Resources/Info.plist
		ln -s A $f/Versions/Current; ln -s Versions/Current/{Kit,Resources} $f
		program app 'extern int kit; int main(void) { return kit; }' $f/Kit`)
	m.expect(0, "pack app --format dir")
	m.Sh("rm -r deps; cd dist/app-0.0.0/lib/app/Kit.framework; test -L Kit -a -f Kit -a -f Resources/Info.plist")
	if commands := m.commands("dist/app-0.0.0/bin/app"); !strings.Contains(commands, "@rpath/Kit.framework/Versions/A/Kit") {
		t.Errorf("the framework is not found by rpath:\n%s", commands)
	}
	m.expect(0, "verify dist/app-0.0.0")
}

func TestMachOPluginIsCheckedInItsHost(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`program b/host 'int value = 1; int main(void) { return 0; }' -export_dynamic
		bundle b/mods/one.so 'extern int value; int plugin(void) { return value; }' -bundle_loader b/host`)
	m.expect(0, "pack b/host --plugin b/mods/one.so --format dir -q")
	m.Sh("test -f dist/host-0.0.0/lib/host/mods/one.so -a -L dist/host-0.0.0/bin/host")
	m.expect(0, "verify dist/host-0.0.0 --strict")
	m.expect(0, "verify b/mods/one.so", `warning\[unchecked-symbols\]`)
	m.Sh("program b/host 'int main(void) { return 0; }'")
	m.expect(1, "verify b", `symbols +_value\n`)
}

func TestPatchEditsMachO(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`dylib liba.dylib 'int a;'; dylib libb.dylib 'extern int a; int b(void) { return a; }' liba.dylib -rpath /one -rpath /two -headerpad 1000`)
	m.expect(0, "patch libb.dylib --set-soname /x/libb.dylib --replace-needed @rpath/liba.dylib /x/liba.dylib --delete-rpath /one --change-rpath /two /three --add-rpath /three:/four")
	want := regexp.MustCompile(`(?s)/x/libb.dylib.*/x/liba.dylib`)
	if commands := m.commands("libb.dylib"); !want.MatchString(commands) || strings.Count(commands, "path ") != 2 {
		t.Errorf("unexpected load commands:\n%s", commands)
	}
	m.expect(0, "patch libb.dylib --print-rpath", "^/three:/four\n")
	m.expect(2, "patch libb.dylib --delete-rpath /one", "has no entry /one")
}

func TestStrayELFDoesNotMakeAMacTreeLinux(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh("B=p" + buildWithAbsolutePaths + "rm p/CMakeCache.txt; mkdir p/share; cp /bin/true p/share")
	m.expect(0, "pack p", "for darwin/arm64", `share/true is for \w+, and is shipped as data`)
}

func TestDylibsOfOneNameStayApart(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`LDFLAGS="-headerpad 1000"
		for d in x y; do dylib p/lib/$d/libu.dylib "int $d;" -install_name $PWD/p/lib/$d/libu.dylib; done
		dylib p/lib/libm1.dylib 'extern int y; int m(void) { return y; }' p/lib/y/libu.dylib
		program p/bin/app 'extern int x, m(void); int main(void) { return x + m(); }' p/lib/x/libu.dylib p/lib/libm1.dylib -rpath $PWD/p/lib`)
	m.expect(0, "pack p --format dir --strict")
	m.expect(0, "tree dist/p-0.0.0", "=> lib/x/libu.dylib", "=> lib/y/libu.dylib")
}

func TestRPathsThatServeDlopenSurvive(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`stub /usr/lib/libz.1.dylib _dlopen
		dylib p/lib/libd.dylib 'int d;'; bundle p/lib/plugins/deep/m.bundle 'int m;'
		program p/bin/app 'int dlopen(void); int main(void) { return dlopen(); }' sdk/usr/lib/libz.1.tbd -headerpad 1000 \
			-rpath $PWD/p/lib -rpath @loader_path/../lib/plugins -rpath /gone`)
	m.expect(0, "pack p --format dir")
	m.expect(0, "patch --print-rpath dist/p-0.0.0/bin/app", `^@loader_path/\.\./lib/plugins:@loader_path/\.\./lib\n`)
}

func TestMachOPluginsAndTheirHosts(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`LDFLAGS="-headerpad 1000"; dylib e/libb.dylib 'int b;'
		program b/app 'int main(void) { return 0; }' -rpath $PWD/e
		dylib b/libp.dylib 'extern int b; int p(void) { return b; }' e/libb.dylib
		ARCH=x86_64 dylib other/libq.dylib 'int q;'`)
	m.expect(0, "verify b")
	m.expect(0, "verify b/libp.dylib --plugin-host b/app")
	m.expect(2, "verify b --plugin-host nosuch", "the plugin host nosuch")
	m.expect(0, "pack b/app --plugin b/libp.dylib", "libb.dylib")
	m.expect(1, "pack b/app --plugin other/libq.dylib", "has no slice for arm64")
}

func TestMachOThatLoadsByChanceIsReported(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`LDFLAGS="-headerpad 1000"; dylib b/libx.dylib 'int x;' -install_name libx.dylib; dylib libw.dylib 'int x;' -install_name $PWD/libw.dylib
		program b/app 'extern int x; int main(void) { return x; }' b/libx.dylib
		program abs 'extern int x; int main(void) { return x; }' libw.dylib; cp b/libx.dylib .
		object e.o 'int epoll_create1(void), __mine(void), puts(const char *); int f(void) { return epoll_create1() + __mine() + puts(""); }'
		llvm-ar-14 --format=darwin rcs libe.a e.o`)
	m.expect(0, "verify b/app", `warning\[working-directory\]`)
	m.expect(0, "pack b/app --format dir")
	m.expect(0, "pack abs --external libw.dylib", `warning\[build-path\]`)
	m.Sh("chmod -x abs")
	m.expect(1, "verify abs --strict", "not-executable")
	m.expect(1, "verify libe.a --strict", `symbols +___mine, _epoll_create1\n`)
	m.expect(2, "verify libe.a --link nosuch")
}
