package main

import (
	"slices"
	"testing"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/machofile/machotest"
	"github.com/bundle/bundle/verify"
)

func TestSwiftKeepsItsRuntime(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`MACOS=11.0 LDFLAGS="-headerpad 1000"
		dylib link/libswiftCore.dylib 'int core;'; dylib link/libswiftAppKit.dylib 'int kit;'; dylib toolchain/libswift_Concurrency.dylib 'int task;'
		main='extern int core, kit, task; int main(void) { return core + kit + task; }'
		flags="link/libswift*.dylib -weak_library toolchain/libswift_Concurrency.dylib -rpath /usr/lib/swift"
		program plain "$main" $flags; program carries "$main" $flags -rpath $PWD/toolchain
		ARCH=x86_64 MACOS=10.13; dylib link/libswiftCore.dylib 'int core;'; dylib link/libmine.dylib 'int core;'
		for l in swiftCore mine; do program $l 'extern int core; int main(void) { return core; }' link/lib$l.dylib -rpath /usr/lib/swift; done`)
	m.expect(0, "pack plain --format dir --strict", "assumed for their directory alone: libswiftAppKit.dylib")
	m.Sh("cmp plain dist/plain-0.0.0/bin/plain")
	m.expect(0, "pack carries --format dir")
	m.expectCommands("dist/carries-0.0.0/bin/carries", `@rpath/libswift_Concurrency`, `(?s)path /usr/lib/swift .*path @loader_path/../lib/carries `)
	m.expect(0, "pack swiftCore --strict")
	m.expect(1, "verify swiftCore --target macos:10.13", "it came with 10.14.4")
	m.expect(1, "verify mine", `error\[missing-library\]`)
	m.expect(1, "pack mine --target macos:14", `error\[missing-library\]`)
}

func TestWeakLibraryIsNotLostInPacking(t *testing.T) {
	m := newMac(t, machotest.Default)
	// The library is found through the rpaths of two programs, of which one names the build.
	m.Sh(`C=X.app/Contents; dylib $C/Frameworks/libw.dylib 'int w;'
		dylib $C/MacOS/libuser.dylib 'extern int w; int user(void) { return w; }' -weak_library $C/Frameworks/libw.dylib -install_name @loader_path/libuser.dylib -headerpad 1000
		main='int user(void); int main(void) { return user(); }'
		program $C/MacOS/helper "$main" $C/MacOS/libuser.dylib -rpath @loader_path/../Frameworks
		app X.app "$main" $C/MacOS/libuser.dylib -rpath $PWD/$C/Frameworks`)
	m.expect(0, "pack X.app --format dir")
	m.expectCommands(packedApp+"/Contents/MacOS/libuser.dylib", "path @loader_path/../Frameworks")

	// Had packing lost it, the check before shipping would fail.
	m.Sh("cd " + packedApp + "/Contents/MacOS; command bundle patch --remove-rpath libuser.dylib X")
	report, err := verify.Check(t.Context(), vfs.Dir(m.Path("dist/X-0.0.0")), verify.Options{StandIns: map[string]string{}})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(report.Findings, func(f verify.Finding) bool { return f.Severity == verify.Error && f.Library == "@rpath/libw.dylib" }) {
		t.Errorf("the loss is no error: %v", report.Findings)
	}
}

func TestTargetsSayWhatMacOSHas(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`stub /usr/lib/libnovel.dylib _f; stub /usr/lib/librdma.dylib _f; stub /System/Library/Frameworks/Odd.framework/Odd _f
		main='int f(void); int main(void) { return f(); }'; dylib link/libnovel.dylib 'int f(void) { return 0; }'
		program novel "$main" -lnovel; program rdma "$main" -lrdma; program odd "$main" -framework Odd
		program searches "$main" link/libnovel.dylib -rpath /usr/lib; rm -r sdk/System`)
	m.expect(1, "plan novel", "libnovel.dylib is not a known library")
	m.expect(1, "plan novel --target macos:14", "libnovel.dylib is not a known library")
	m.expect(0, "plan novel searches --target sdk --strict")
	m.expect(1, "plan rdma --target macos:26.1", "it came with 26.2")
	m.expect(0, "plan rdma --target macos:26.2 --strict")
	m.expect(0, "plan odd --strict", "assumed for their directory alone: Odd")
	m.expect(1, "plan odd --target sdk", "is not a library of the SDK")
}

func TestSymbolsBehindAnAbsentLibrary(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`LDFLAGS="-headerpad 1000"; dylib libinner.dylib 'int inner;' -install_name $PWD/libinner.dylib
		dylib libouter.dylib 'int outer;' -install_name $PWD/libouter.dylib -reexport_library libinner.dylib
		program p 'extern int inner; int main(void) { return inner; }' libouter.dylib; rm libinner.dylib
		command bundle verify p >said || true; test $(grep -c '^error' said) = 1`)
	m.expect(1, "verify p", `symbols +_inner\n`)
	m.expect(0, "plan p --external libinner.dylib --external-path /opt/x/lib")
}

func TestArchitecturesOfARelease(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`main='int main(void) { return 0; }'; MACOS=11.0 program arm "$main"; ARCH=x86_64 MACOS=10.13 program intel "$main"
		llvm-lipo-14 -create arm intel -output both`)
	m.expect(1, "verify arm --target macos:10.15", "runs that architecture only from 11.0 on")
	m.expect(0, "verify both --target macos:10.15 --strict")
}

func TestRestrictedProgramGetsAbsolutePaths(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`LDFLAGS="-headerpad 1000"; dylib libz.dylib 'int z;' -install_name $PWD/libz.dylib
		program p 'extern int z; int main(void) { return z; }' libz.dylib -sectcreate __RESTRICT __restrict /dev/null`)
	m.expect(1, "pack p", `error\[privileged-program\]: bin/p`)
	m.expect(0, "pack p --prefix /opt/p --format dir,tar.gz")
	m.expectCommands("dist/p-0.0.0/bin/p", "name /opt/p/lib/p/libz.dylib")
	m.expect(0, "verify dist/*.tar.gz --target macos:14")
}

func TestNamesOfAMacTree(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`dylib t/lib/libfile.dylib 'int x;' -install_name /usr/local/lib/libother.dylib; mkdir t/{Doc,doc}; touch t/Doc/a t/doc/b`)
	m.expect(0, "pack t --format dir")
	m.expectCommands("dist/t-0.0.0/lib/libfile.dylib", "name @rpath/libfile.dylib")
	m.Sh("touch t/Doc/B")
	m.expect(1, "pack t", `error\[case-collision\]: Doc/B and doc/b`)
}

func TestPatchAddsAndRemovesDylibs(t *testing.T) {
	machotest.Each(t, func(t *testing.T, toolchain machotest.Toolchain) {
		m := newMac(t, toolchain)
		m.Sh(`dylib libidle.dylib 'int idle;'; dylib libused.dylib 'int data; int call(void) { return 0; }'; dylib libnew.dylib 'int fresh;'
			program p 'extern int data; int call(void); int main(void) { return data + call(); }' libidle.dylib libused.dylib -rpath @loader_path -headerpad 1000; cp p before`)
		m.expect(0, "patch p --remove-needed @rpath/libidle.dylib --add-needed @rpath/libnew.dylib --print-needed", "^@rpath/libused.dylib\n/usr/lib/libSystem.B.dylib\n@rpath/libnew.dylib\n")
		m.Sh(`rm libidle.dylib; diff <(llvm-nm-14 -mu before) <(llvm-nm-14 -mu p)
			diff <(llvm-objdump-14 --macho --bind --lazy-bind before | tail -n +2) <(llvm-objdump-14 --macho --bind --lazy-bind p | tail -n +2)`)
		m.expect(0, "verify p --strict")
		m.expect(2, "patch p --remove-needed @rpath/libused.dylib", "it takes symbols from @rpath/libused.dylib")
		m.expect(0, "patch p --remove-needed nosuch", "it does not need nosuch")
	})
}

func TestPatchThinsAFatFile(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`for ARCH in arm64 x86_64; do program $ARCH 'int main(void) { return 0; }' -headerpad 1000; done; llvm-lipo-14 -create arm64 x86_64 -output both`)
	m.expect(2, "patch both --thin i386", "only for x86_64 and arm64")
	m.expect(0, "patch both --thin x86_64 -o thin")
	m.expect(0, "patch both --thin arm64 --add-rpath /x")
	m.expect(0, "patch arm64 --thin arm64 --add-rpath /x")
	m.Sh("cmp thin x86_64; cmp both arm64")
	m.expect(2, "patch /bin/true --thin arm64 -o none", "is for Mach-O")
}

func TestMacTargetIsDescribed(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.expect(0, "target show macos:14", "macOS 14")
	m.expect(0, "target show sdk", "macOS SDK")
}

func TestLowerCompatibilityVersionIsAWarning(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`dylib libx.dylib 'int x;' -compatibility_version 2; program p 'extern int x; int main(void) { return x; }' libx.dylib -rpath @loader_path`)
	m.expect(0, "verify p --strict")
	m.Sh(`dylib libx.dylib 'int x;' -compatibility_version 1`)
	m.expect(0, "verify p", `warning\[library-too-old\]: .*has compatibility version 1`)
}

func TestPatchSaysThatItDropsACertificate(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`program p 'int main(void) { return 0; }' -headerpad 1000`)
	m.Resign("p", machotest.Signature{Identifier: "p", Team: "TEAM", ExecFlags: 1, Blobs: map[uint32]string{machotest.CMS: "signer"}})
	m.expect(0, "patch p --add-rpath /x", "was signed with a certificate, and is now signed ad hoc")
}

func TestPatchRenumbersAReexportedSymbol(t *testing.T) {
	m := newMac(t, machotest.Oldest)
	m.Sh(`dylib libidle.dylib 'int idle;'; dylib libreal.dylib 'int real;'; echo _real >names
		dylib libfront.dylib 'int front;' libidle.dylib libreal.dylib -reexported_symbols_list names -rpath @loader_path
		program p 'extern int real; int main(void) { return real; }' libfront.dylib -rpath @loader_path`)
	m.expect(0, "patch libfront.dylib --remove-needed @rpath/libidle.dylib")
	m.Sh(`rm libidle.dylib; llvm-objdump-14 --macho --exports-trie libfront.dylib | grep -q '_real (from libreal)'`)
	m.expect(0, "verify p --strict")
}

func TestAbsolutePathThatOnlyALoadedDylibAnswersTo(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`dylib libx.dylib 'int x;' -install_name /gone/libx.dylib; dylib libuser.dylib 'extern int x; int *user = &x;' libx.dylib
		program p 'extern int x, user; int main(void) { return x + user; }' libx.dylib libuser.dylib -rpath @loader_path -headerpad 1000
		command bundle patch p --replace-needed /gone/libx.dylib @rpath/libx.dylib`)
	m.expect(0, "verify p", `load-order\]: .*libuser.dylib finds /gone/libx.dylib only because p has loaded it first`)
}
