package main

import (
	"testing"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

func TestSignerRunsFromTheInsideOut(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(buildApp)
	m.Write("log.sh", `echo "$1 ${2#*/signed/}" >>"$(dirname "$0")/log"`)
	m.expect(0, `pack build/X.app --format dir --sign-with 'sh log.sh "two words"'`, "changed no file")
	want := ""
	for _, name := range []string{"/Contents/Frameworks/libown.dylib", "/Contents/Frameworks/libz.1.2.dylib", "/Contents/PlugIns/p.so", "/Contents/Frameworks/Kit.framework", "/Contents/Helpers/H.app", ""} {
		want += "two words X.app" + name + "\n"
	}
	if got := string(m.Read("log")); got != want {
		t.Errorf("the signer ran on:\n%swant:\n%s", got, want)
	}

	// This one changes each file, and does not renew the seal around it.
	m.Write("edit.sh", `#!/bin/sh`+"\n"+`[ -d "$1" ] || bundle patch --add-rpath /signed "$1"`)
	m.Sh(`chmod +x edit.sh; program tool 'extern int z; int main(void) { return z; }' deps/libz.1.dylib -headerpad 1000
		mkdir project; echo '{inputs: ../tool, formats: dir, output: ../loose, sign_with: ../edit.sh}' >project/bundle.yaml`)
	m.expect(1, "pack build/X.app -o none --sign-with ./edit.sh", `error\[bad-seal\]`)
	m.expect(0, "pack -f project/bundle.yaml")
	m.expectCommands("loose/tool-0.0.0/lib/tool/libz.1.2.dylib", "path /signed")
	m.expect(0, "verify loose/tool-0.0.0")
	m.Sh("grep -q $(sha256sum <deps/libz.1.2.dylib | cut -c-64) loose/tool-0.0.0/share/bundle/tool.json")

	m.Sh("printf x | dd bs=1 seek=9000 conv=notrunc of=deps/libz.1.2.dylib")
	m.expect(0, "plan tool --sign-with ./edit.sh", `warning\[bad-signature\]: .* did not match the old signature`)

	for signer, want := range map[string]string{
		"false": "signing bin/tool: `false ", "rm": "the signer removed", "nosuch": "cannot be run", "a | b": "no shell runs it",
		`sh -c "printf x | dd bs=1 seek=9000 conv=notrunc of=\$0"`: "after signing, bin/tool",
	} {
		m.expect(2, "pack tool -o none --sign-with '"+signer+"'", want)
	}
	m.expect(2, "pack /bin/true -o none --sign-with true", "signs macOS binaries")
	m.Sh("test ! -e none")
}

func TestRestrictedEntitlementNeedsAnIdentity(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`dylib libz.dylib 'int z;' -install_name $PWD/libz.dylib; program p 'extern int z; int main(void) { return z; }' libz.dylib -headerpad 1000`)
	m.Resign("p", machotest.Signature{Identifier: "p", Team: "TEAM", ExecFlags: 1,
		Blobs: map[uint32]string{machotest.CMS: "signer", machotest.Entitlements: "<key>com.apple.developer.icloud-services</key><array/>"}})
	m.expect(0, "verify p")
	m.expect(1, "pack p", "claims com.apple.developer.icloud-services", `warning\[lost-signature\]`)
}

func TestStaleSignatureIsToleratedOnlyOnIntel(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`ARCH=x86_64; dylib libz.dylib 'char z[] = "before";' -install_name $PWD/libz.dylib -adhoc_codesign
		program p 'extern char z[]; int main(void) { return *z; }' libz.dylib -adhoc_codesign -headerpad 1000; sed -i s/before/after./ libz.dylib`)
	m.expect(0, "verify p", `warning\[bad-signature\]`)
	m.expect(0, "pack p", `warning\[bad-signature\]`)
	m.Resign("p", machotest.Signature{Identifier: "p", ExecFlags: 1, Flags: machotest.AdHoc | machotest.Hardened})
	m.expect(1, "verify p", `error\[bad-signature\]: .*invalid signature`)
}

func TestMachOIsStripped(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`object p.o 'static int one, two; int hidden(void) { return one++ + two++; } int main(void) { return hidden(); }' -g
		$LD -arch arm64 -platform_version macos 14.0 14.0 -syslibroot sdk -lSystem -o p p.o`)
	const rights = "<key>com.apple.security.cs.allow-jit</key><true/>"
	m.Resign("p", machotest.Signature{Identifier: "org.example.p", ExecFlags: 1, Flags: machotest.AdHoc, Blobs: map[uint32]string{machotest.Entitlements: rights}})
	m.expect(0, "pack p --split-debug --format dir --strict")
	signature, err := machotest.CheckSignature(m.Read("dist/p-0.0.0/bin/p"))
	if err != nil || signature.Identifier != "org.example.p" || signature.Blobs[machotest.Entitlements] != rights {
		t.Errorf("the stripped file has the signature %+v: %v", signature, err)
	}
	m.Sh(`llvm-nm-14 -a p | grep -q _one; test -z "$(llvm-nm-14 -a dist/p-0.0.0/bin/p | grep -e _one -e OSO)"
		tar -xf dist/*_debug.tar.gz; mv $(find . -name p.dSYM) .; llvm-dwarfdump-14 --name hidden p.dSYM | grep -q DW_TAG_subprogram; rm p.o`)
	m.expect(0, "pack p --split-debug --format dir --strict -o again")
	m.Sh("diff <(tar -xOf dist/*_debug.tar.gz) <(tar -xOf again/*_debug.tar.gz); rm -r p.dSYM")
	m.expect(0, "plan p --split-debug", "may hold only its symbols")
	m.Sh(`ARCH=x86_64 program intel 'static int one, two; int main(void) { return one++ + two++; }'; llvm-lipo-14 -create p intel -output fat`)
	m.expect(0, "pack fat --split-debug --format dir -o both")
	m.Sh("tar -xf both/*_debug.tar.gz; llvm-lipo-14 $(find . -path '*/DWARF/fat') -verify_arch arm64 x86_64")
}
