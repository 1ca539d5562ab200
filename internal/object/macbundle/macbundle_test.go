package macbundle

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"howett.net/plist"

	"github.com/bundle/bundle/internal/base/vfs"
)

func rootWith(t testing.TB, files map[string]string) *vfs.Root {
	tree := vfs.NewTree()
	for name, data := range files {
		if err := tree.Put(name, &vfs.Node{Mode: 0o644, Content: vfs.Bytes([]byte(data))}); err != nil {
			t.Fatal(err)
		}
	}
	return vfs.NewRoot(tree)
}

const infoPlist = "<plist><dict><key>CFBundleExecutable</key><string>main</string></dict></plist>"

func sampleApp(t testing.TB) *Unit {
	return At(rootWith(t, map[string]string{
		"X.app/Contents/Info.plist": infoPlist, "X.app/Contents/MacOS/main": "", "X.app/Contents/PkgInfo": "",
		"X.app/Contents/Resources/a": "a", "X.app/Contents/Resources/de.lproj/b": "b",
	}), "/X.app")
}

func TestAppOf(t *testing.T) {
	for name, want := range map[string]string{
		"X.app/Contents/MacOS/X": "X.app", "a/X.app/Contents/Helpers/H.app/Contents/MacOS/H": "a/X.app",
		"lib/K.framework/H.app/Contents/MacOS/H": "", "p.dSYM/Contents/Info.plist": "", "share/Contents/x": "", "X.app": "",
	} {
		if got := AppOf(name); got != want {
			t.Errorf("AppOf(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestRulesOmitSomeFilesAndMakeOthersOptional(t *testing.T) {
	data, err := sampleApp(t).NewSeal()
	if err != nil {
		t.Fatal(err)
	}
	bare := At(rootWith(t, map[string]string{"X.app/Contents/Info.plist": infoPlist, "X.app/Contents/PkgInfo": "other"}), "/X.app")
	got, err := bare.checkFiles(data)
	if want := []Mismatch{{Name: "Contents/Resources/a", Reason: "is missing"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestSealOfTheFirstVersion(t *testing.T) {
	const old = `<plist><dict><key>files</key><dict><key>Resources/a</key><data>hvfkN/qlp/zhXR3cuerq6jd2Z7g=</data></dict>
		<key>rules</key><dict><key>^Resources/</key><true/><key>lproj</key><dict><key>omit</key><true/><key>weight</key><integer>9</integer></dict></dict></dict></plist>`
	for data, want := range map[string]int{old: 0, strings.Replace(old, "hvfk", "AAAA", 1): 1} {
		if got, err := sampleApp(t).checkFiles([]byte(data)); err != nil || len(got) != want {
			t.Errorf("got %v, %v; want %d mismatches", got, err, want)
		}
	}
}

func TestPropertyListLimits(t *testing.T) {
	manyRules := "<plist><dict><key>rules2</key><dict>"
	for i := range ruleLimit + 1 {
		manyRules += fmt.Sprintf("<key>%d</key><true/>", i)
	}
	for _, data := range []string{
		"<plist>" + strings.Repeat("<array>", plistDepthLimit), strings.Repeat("(", binaryObjectLimit+1), "<a>" + strings.Repeat("(", binaryObjectLimit+1),
		"bplist00" + strings.Repeat("\x01", 32), manyRules + "</dict></dict></plist>",
	} {
		if _, err := sampleApp(t).checkFiles([]byte(data)); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%.20q: got %v, want a limit", data, err)
		}
	}
}

func FuzzUnit(f *testing.F) {
	seal, err := sampleApp(f).NewSeal()
	if err != nil {
		f.Fatal(err)
	}
	binary, err := plist.Marshal(map[string]string{"CFBundleExecutable": "main"}, plist.BinaryFormat)
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{string(seal), string(binary), infoPlist, "{CFBundleExecutable = main;}", "\xfa\xde\x0c\x02"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		unit := At(rootWith(t, map[string]string{
			"X.app/Contents/Info.plist": data, "X.app/Contents/_CodeSignature/CodeResources": data, "X.app/Contents/_CodeSignature/CodeDirectory": data,
		}), "/X.app")
		_, _ = unit.checkFiles([]byte(data))
		// No file can hold its own hash.
		if state, mismatches := unit.Check(); state != Sealed || len(mismatches) == 0 {
			t.Errorf("accepted in state %d", state)
		}
	})
}
