package main

import (
	"crypto/sha256"
	"regexp"
	"testing"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/macbundle"
	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

func (m mac) expectSealed(dirs ...string) {
	m.t.Helper()
	for _, dir := range dirs {
		if err := machotest.CheckSeal(m.Path(dir)); err != nil {
			m.t.Fatal(err)
		}
	}
}

func (m mac) expectCommands(file string, patterns ...string) {
	m.t.Helper()
	commands := m.commands(file)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(commands) {
			m.t.Fatalf("%s: no match for %q in:\n%s", file, pattern, commands)
		}
	}
}

// The app takes a dylib and a framework from outside, and has a helper, a plug-in,
// a script and a directory with a dot among its code.
const buildApp = `LDFLAGS="-headerpad 1000"
dylib deps/libz.1.2.dylib 'int z;' -install_name $PWD/deps/libz.1.dylib; ln -s libz.1.2.dylib deps/libz.1.dylib
framework deps/Kit.framework 'extern int z; int kit(void) { return z; }' deps/libz.1.dylib
C=build/X.app/Contents
dylib $C/Frameworks/libown.dylib 'int own;'
app build/X.app 'extern int own, kit(void); int main(void) { return own + kit(); }' $C/Frameworks/libown.dylib deps/Kit.framework/Kit -rpath @executable_path/../Frameworks
app $C/Helpers/H.app 'extern int z; int main(void) { return z; }' deps/libz.1.dylib
bundle $C/PlugIns/p.so 'extern int own; int p(void) { return own; }' $C/Frameworks/libown.dylib
mkdir $C/Frameworks/data-1.0; echo data >$C/Frameworks/data-1.0/table; echo '#!/bin/sh' >$C/MacOS/run; ln -s words.txt $C/Resources/link
`

const packedApp = "dist/X-0.0.0/X.app"

func TestAppTakesInWhatItNeeds(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(buildApp)
	m.expect(0, "pack build/X.app --format dir,zip,tar.gz", `note\[new-seal\]`)
	m.expectSealed(packedApp)
	m.Sh("for f in Frameworks/libown.dylib PlugIns/p.so; do cmp build/X.app/Contents/$f " + packedApp + "/Contents/$f; done")
	m.Sh(`test "$(ls dist/X-0.0.0 | xargs)" = "X.app share"`)
	m.expectCommands(packedApp+"/Contents/Helpers/H.app/Contents/MacOS/H", `@rpath/libz.1.dylib`, `@loader_path/(\.\./){4}Frameworks `)

	m.expect(0, "pack build --name X --format dir -o collected")
	m.Sh("diff -r " + packedApp + " collected/X-0.0.0/X.app; rm -r build deps; mkdir z t; unzip -q dist/*.zip -d z; tar -xf dist/*.tar.gz -C t")
	m.expectSealed("z/X-0.0.0/X.app", "t/X-0.0.0/X.app")
	m.Sh("mv z/X-0.0.0/X.app Moved.app")
	m.expect(0, "verify Moved.app dist/*.zip --strict --target macos:14")
	for _, input := range []string{packedApp, "dist/X-0.0.0"} {
		m.Sh("rm -rf again")
		m.expect(0, "pack "+input+" --format dir -o again --strict")
		m.Sh("diff -r " + packedApp + " again/X-0.0.0/X.app")
	}
	m.expect(0, "plan Moved.app/Contents/MacOS/X", "is taken out of Moved.app")
}

func TestAnyChangeBreaksASeal(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(buildApp)
	m.expect(0, "verify build/X.app", "has a signed program and no seal")
	m.expect(0, "pack build/X.app --format dir")
	for change, want := range map[string]string{
		"echo >>Resources/words.txt":                        "words.txt has changed",
		"rm Resources/words.txt":                            "words.txt is missing",
		"touch Resources/new":                               "new was added",
		"ln -sf . Resources/link":                           "link is no longer a link to words.txt",
		"echo >>Info.plist":                                 "Info.plist has changed",
		"rm Info.plist":                                     "Info.plist cannot be read",
		"echo >>_CodeSignature/*":                           "CodeResources has changed",
		"rm -r _CodeSignature":                              "CodeResources cannot be read",
		"echo >>MacOS/run":                                  "run has changed",
		"echo >>Frameworks/data-1.0/table":                  "table has changed",
		"echo >>Helpers/H.app/Contents/Resources/words.txt": "H.app does not match its seal",
		"command bundle patch --add-rpath /x Frameworks/libown.dylib":      "libown.dylib has changed",
		"command bundle patch --add-rpath /x Frameworks/Kit.framework/Kit": "Kit.framework has changed",
		"cp ../../build/X.app/Contents/MacOS/X MacOS/X":                    "CodeResources is not covered",
	} {
		m.Sh("rm -rf X.app; cp -a " + packedApp + " .; cd X.app/Contents; " + change)
		m.expect(1, "verify X.app", `error\[bad-seal\]: .*`+want)
	}
	m.Sh("rm -rf X.app; cp -a " + packedApp + " .; touch X.app/Contents/Resources/.DS_Store")
	m.expect(0, "verify X.app --strict")
	m.expect(0, "pack X.app --exclude link --format dir -o less", `note\[new-seal\]`)
	m.Sh("rm less/*/X.app/Contents/Resources/.DS_Store; echo >>X.app/Contents/Resources/words.txt")
	m.expectSealed("less/X-0.0.0/X.app")
	m.expect(1, "pack X.app", "did not match its seal before packing")
}

func TestEachAppGetsItsOwnCopy(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(buildApp + `main='int kit(void); int main(void) { return kit(); }'
		app build/Y.app "$main" deps/Kit.framework/Kit; program build/tool "$main" deps/Kit.framework/Kit`)
	m.expect(0, "pack build --name both --format dir")
	m.expectSealed("dist/both-0.0.0/X.app", "dist/both-0.0.0/Y.app")
	m.Sh("rm -r build deps; mv dist/both-0.0.0/*.app .")
	m.expect(0, "verify X.app Y.app dist/both-0.0.0/bin/tool")
}

func TestIntelAppIsSignedOnlyIfItWas(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`ARCH=x86_64 LDFLAGS="-headerpad 1000"; dylib libz.dylib 'int z;' -install_name $PWD/libz.dylib
		main='extern int z; int main(void) { return z; }'; app X.app "$main" libz.dylib; app Y.app "$main" libz.dylib -adhoc_codesign`)
	m.expect(0, "pack X.app Y.app --format dir")
	m.Sh("test ! -e " + packedApp + "/Contents/_CodeSignature")
	m.expectSealed("dist/X-0.0.0/Y.app")
	if _, err := machotest.CheckSignature(m.Read("dist/X-0.0.0/Y.app/Contents/Frameworks/libz.dylib")); err != nil {
		t.Error(err)
	}
}

func TestQtGoesIntoAnApp(t *testing.T) {
	for name, build := range map[string]string{
		"dylibs":     `gui=qt/lib/libQt6Gui.6.dylib plugins=qt/lib/qt6/plugins; dylib $gui 'int gui;'`,
		"frameworks": `gui=qt/lib/QtGui.framework/QtGui plugins=qt/plugins; framework qt/lib/QtGui.framework 'int gui;'`,
	} {
		t.Run(name, func(t *testing.T) {
			m := newMac(t, machotest.Default)
			m.Sh(`LDFLAGS="-headerpad 1000"; ` + build + `
				dylib qt/lib/libjpeg.dylib 'int jpeg;'
				dylib $plugins/platforms/libqcocoa.dylib 'extern int gui; int f(void) { return gui; }' $gui -rpath $PWD/qt/lib
				dylib $plugins/imageformats/libqjpeg.dylib 'extern int jpeg; int f(void) { return jpeg; }' qt/lib/libjpeg.dylib -rpath $PWD/qt/lib
				main='extern int gui; int main(void) { return gui; }'
				for a in X Y; do app $a.app "$main" $gui -rpath $PWD/qt/lib; done; program tool "$main" $gui -rpath $PWD/qt/lib`)
			m.expect(0, "pack X.app Y.app tool --format dir")
			m.expectSealed(packedApp, "dist/X-0.0.0/Y.app")
			m.Sh(`rm -r qt X.app Y.app; mv dist/X-0.0.0/*.app .
				for c in {X,Y}.app/Contents; do
					grep -x 'Plugins = PlugIns' $c/Resources/qt.conf
					test -f $c/PlugIns/platforms/libqcocoa.dylib -a -f $c/PlugIns/imageformats/libqjpeg.dylib -a -f $c/Frameworks/libjpeg.dylib
				done
				cd dist/X-0.0.0/lib/X; grep -x 'Plugins = qt6/plugins' qt6.conf; test -f qt6/plugins/platforms/libqcocoa.dylib`)
			m.expect(0, "verify X.app Y.app --strict --target macos:14")
			m.expect(0, "pack X.app --format dir -o again --strict")
			m.Sh("diff -r X.app again/X-0.0.0/X.app")
		})
	}
}

func TestRecipesOnAMac(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`LDFLAGS="-headerpad 1000"
		dylib p/lib/libcrypto.3.dylib "const char crypto[] = \"$PWD/p/lib/ossl-modules\";"; bundle p/lib/ossl-modules/legacy.dylib 'int legacy;'
		dylib p/lib/libpython3.12.dylib 'char python[] = "PYTHONHOME";'; mkdir p/lib/python3.12; touch p/lib/python3.12/os.py
		program host 'extern char crypto[], python[]; int main(void) { return *crypto + *python; }' p/lib/lib{crypto.3,python3.12}.dylib -rpath $PWD/p/lib`)
	m.expect(0, "pack host --format dir", `warning\[incomplete-recipe\]: the recipe python: .* start bin/host with PYTHONHOME=`)
	m.Sh("cd dist/host-0.0.0/lib/host; test -f ossl-modules/legacy.dylib; grep -aq '@loader_path/*ossl-modules' libcrypto.3.dylib")
	if _, err := machotest.CheckSignature(m.Read("dist/host-0.0.0/lib/host/libcrypto.3.dylib")); err != nil {
		t.Error(err)
	}
}

func TestNamedPluginGoesIntoItsApp(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`app X.app 'int value; int main(void) { return 0; }' -export_dynamic
		bundle mods/one.so 'extern int value; int plugin(void) { return value; }' -bundle_loader X.app/Contents/MacOS/X`)
	m.expect(0, "pack X.app --plugin mods/one.so --format dir")
	m.Sh("test -f " + packedApp + "/Contents/PlugIns/one.so")
	m.expectSealed(packedApp)
	for _, target := range []string{"host", "macos:14", "sdk"} {
		m.expect(0, "verify mods/one.so --plugin-host X.app/Contents/MacOS/X --strict --target "+target)
		m.expect(0, "verify mods --plugin-host X.app/Contents/MacOS/X --strict --target "+target)
	}
	m.Sh(`bundle flat.so 'extern int other; int plugin(void) { return other; }' -undefined dynamic_lookup
		command bundle verify flat.so --plugin-host X.app/Contents/MacOS/X >said 2>&1; grep -q _other said; ! grep -q plugin-host said`)
}

func TestTicketOfAnOldSignatureIsDropped(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(buildApp + "echo ticket >$C/CodeResources")
	m.expect(0, "plan -v build/X.app", "notarisation ticket of the old signature")
	m.expect(0, "pack build/X.app --format dir")
	m.Sh("test ! -e " + packedApp + "/Contents/CodeResources")
	m.expectSealed(packedApp)
}

func TestAppWhoseProgramIsAScript(t *testing.T) {
	m := newMac(t, machotest.Default)
	m.Sh(`app X.app 'int main(void) { return 0; }'; cd X.app/Contents; mv MacOS/X MacOS/tool; echo '#!/bin/sh' >MacOS/X; mkdir _CodeSignature`)
	seal, err := macbundle.At(vfs.NewRoot(vfs.Dir(m.Dir)), "/X.app").NewSeal()
	if err != nil {
		t.Fatal(err)
	}
	infoHash, sealHash := sha256.Sum256(m.Read("X.app/Contents/Info.plist")), sha256.Sum256(seal)
	signature := machotest.Signature{Identifier: "org.example.X", Flags: machotest.AdHoc,
		FileHashes: map[uint32]string{machotest.InfoPlist: string(infoHash[:]), machotest.Resources: string(sealHash[:])}}
	m.Write("X.app/Contents/_CodeSignature/CodeResources", string(seal))
	m.Write("X.app/Contents/_CodeSignature/CodeDirectory", string(signature.Detached(m.Read("X.app/Contents/MacOS/X"))))
	m.expect(0, "verify X.app --strict")
	m.expect(0, "pack X.app --format dir -o same --strict")
	m.Sh("diff -r X.app same/X-0.0.0/X.app")

	// Only a Mach-O program can be signed here, so a changed app loses its signature.
	m.expect(0, "pack X.app --exclude words.txt --format dir", `warning\[lost-signature\]: X.app has changed and is no longer signed`)
	m.Sh("test ! -e " + packedApp + "/Contents/_CodeSignature; echo >>X.app/Contents/MacOS/X")
	m.expect(1, "verify X.app", `error\[bad-seal\]`)
}
