package dyld

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

const rdma = `
stub /usr/lib/librdma.dylib _ibv_alloc_pd; stub /usr/lib/libodd.dylib _odd
program strong 'int main() { ibv_alloc_pd(); }' -lrdma; program weak 'int main() { ibv_alloc_pd(); }' -weak-lrdma
program odd 'int main() { odd(); }' -lodd
`

func TestAssumedLibraries(t *testing.T) {
	m := newMac(t, machotest.Default, rdma)
	p := m.load("/strong")
	equal(t, "strong", faults(p), "missing librdma.dylib, unresolved _ibv_alloc_pd")
	equal(t, "places", places(p.Main(), 0), "its path /usr/lib/librdma.dylib (new in macOS 26.2)")
	equal(t, "too new", p.Main().Needs[0].Search.TooNew, KnownFor("_ibv_alloc_pd"))
	equal(t, "weak", faults(m.load("/weak", onRelease("26.1"))), "absent librdma.dylib, null _ibv_alloc_pd")
	equal(t, "unknown", places(m.load("/odd").Main(), 0), "its path /usr/lib/libodd.dylib (no well-known system library)")

	p = m.load("/strong", onRelease("26.2"))
	equal(t, "new enough", faults(p), "")
	equal(t, "assumed", []bool{p.Libraries[0].Assumed, len(p.Bind(p.Main()).Assumed) == len(p.Main().Imports)}, []bool{true, true})
}

func TestSDKDecides(t *testing.T) {
	m := newMac(t, machotest.Default, rdma+`echo '{"Version": "26.2"}' >sdk/SDKSettings.json`)
	p := m.load("/odd", m.withSDK)
	equal(t, "in the SDK", faults(p), "")
	equal(t, "nothing assumed", p.Bind(p.Main()).Assumed, nil)
	equal(t, "release", p.Release.String(), "26.2")
	equal(t, "on the SDK's release", faults(m.load("/strong", m.withSDK)), "")
	equal(t, "on an earlier one", faults(m.load("/weak", m.withSDK, onRelease("15"))), "absent librdma.dylib, null _ibv_alloc_pd")

	m.Sh(`stub /usr/lib/librdma.dylib _other; rm sdk/usr/lib/libodd.tbd`)
	equal(t, "symbol gone", faults(m.load("/strong", m.withSDK)), "unresolved _ibv_alloc_pd")
	equal(t, "stub gone", places(m.load("/odd", m.withSDK).Main(), 0), "its path /usr/lib/libodd.dylib (not in the SDK)")

	m.Write("sdk/usr/lib/libodd.tbd", "[")
	if _, err := m.tryLoad("/odd", m.withSDK); err == nil || !strings.Contains(err.Error(), "libodd.tbd") {
		t.Errorf("a malformed stub gives %v", err)
	}
	if _, err := OpenSDK(vfs.Dir(m.Dir)); !errors.Is(err, ErrNotSDK) {
		t.Errorf("another directory gives %v", err)
	}
}

func TestSystemLibraryThroughRPath(t *testing.T) {
	m := newMac(t, machotest.Default, `
		dylib lib/libswift_Concurrency.dylib 'int x;'
		MACOS=11.0 program prog 'int main() {}' lib/*.dylib -rpath /usr/lib/swift -rpath /lib`)
	equal(t, "before", m.load("/prog").Main().Needs[0].Search.Path, "/lib/libswift_Concurrency.dylib")
	equal(t, "after", m.load("/prog", onRelease("12")).Main().Needs[0].Library.Path, "/usr/lib/swift/libswift_Concurrency.dylib")
}

func TestGoProgramLoads(t *testing.T) {
	m := newMac(t, machotest.Default, "", "go")
	m.GoProgram("prog", "arm64")
	p := m.load("/prog")
	equal(t, "faults", faults(p), "")
	equal(t, "defects", p.Defects(p.Main()), nil)
}

func TestTableIsWellFormed(t *testing.T) {
	for _, known := range knownLibraries() {
		paths := slices.Concat(known.Libraries, known.Frameworks)
		if known.Reason == "" || known.Since < major(10) || len(paths) == 0 {
			t.Errorf("%+v is incomplete", known)
		}
		for i, name := range paths {
			if i >= len(known.Libraries) {
				name = "/System/Library/Frameworks/" + name + ".framework/Versions/A/" + name
			} else if !path.IsAbs(name) {
				name = "/usr/lib/" + name
			}
			equal(t, name, KnownAt(name), known)
		}
	}
	for _, name := range []string{"/Library/Frameworks/Metal.framework/Metal", "/System/Library/Frameworks/Metal.framework/Other", "/usr/local/lib/libz.1.dylib"} {
		equal(t, name, KnownAt(name), nil)
	}
}

// One framework, with an inlined library and a separate one, in each version.
var kitStubs = map[string]string{
	"v3": `--- !tapi-tbd-v3
archs: [ x86_64, arm64e ]
platform: macosx
install-name: /System/Library/Frameworks/Kit.framework/Kit
compatibility-version: 2.1
exports:
  - archs: [ x86_64, arm64e ]
    re-exports: [ /usr/lib/libinner.dylib, /usr/lib/libouter.dylib ]
    symbols: [ _both ]
    weak-def-symbols: [ _weak ]
    thread-local-symbols: [ _local ]
    objc-classes: [ View ]
    objc-eh-types: [ View ]
    objc-ivars: [ View.size ]
  - archs: [ x86_64 ]
    symbols: [ _intel ]
--- !tapi-tbd-v3
archs: [ x86_64, arm64e ]
platform: macosx
install-name: /usr/lib/libinner.dylib
exports:
  - archs: [ x86_64, arm64e ]
    symbols: [ _inner ]
...
`,
	"v4": `--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64e-macos, arm64e-maccatalyst ]
install-name: /System/Library/Frameworks/Kit.framework/Kit
compatibility-version: 2.1
reexported-libraries:
  - targets: [ x86_64-macos, arm64e-macos ]
    libraries: [ /usr/lib/libinner.dylib, /usr/lib/libouter.dylib ]
exports:
  - targets: [ x86_64-macos, arm64e-macos ]
    weak-symbols: [ _weak ]
    thread-local-symbols: [ _local ]
    objc-classes: [ View ]
    objc-eh-types: [ View ]
    objc-ivars: [ View.size ]
  - targets: [ x86_64-macos, arm64e-maccatalyst ]
    symbols: [ _intel ]
reexports:
  - targets: [ x86_64-macos, arm64e-macos ]
    symbols: [ _both ]
--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64e-macos ]
install-name: /usr/lib/libinner.dylib
exports:
  - targets: [ x86_64-macos, arm64e-macos ]
    symbols: [ _inner ]
...
`,
	"v5": `{"tapi_tbd_version": 5,
"main_library": {
	"target_info": [{"target": "x86_64-macos"}, {"target": "arm64e-macos"}],
	"install_names": [{"name": "/System/Library/Frameworks/Kit.framework/Kit"}],
	"compatibility_versions": [{"version": "2.1"}],
	"reexported_libraries": [{"names": ["/usr/lib/libinner.dylib", "/usr/lib/libouter.dylib"]}],
	"exported_symbols": [
		{"text": {"weak": ["_weak"]}, "data": {"thread_local": ["_local"], "objc_class": ["View"], "objc_eh_type": ["View"], "objc_ivar": ["View.size"]}},
		{"targets": ["x86_64-macos"], "text": {"global": ["_intel"]}}],
	"reexported_symbols": [{"data": {"global": ["_both"]}}]},
"libraries": [{
	"target_info": [{"target": "x86_64-macos"}, {"target": "arm64e-macos"}],
	"install_names": [{"name": "/usr/lib/libinner.dylib"}],
	"exported_symbols": [{"text": {"global": ["_inner"]}}]}]}`,
}

func TestStubVersions(t *testing.T) {
	const kit = "/System/Library/Frameworks/Kit.framework/Kit"
	common := strings.Fields("_both _weak _local _inner _outer _OBJC_CLASS_$_View _OBJC_METACLASS_$_View _OBJC_EHTYPE_$_View _OBJC_IVAR_$_View.size")
	for version, text := range kitStubs {
		m := newMac(t, machotest.Default, `stub /usr/lib/libouter.dylib _outer`)
		m.Write(path.Join("sdk", kit+".tbd"), text)
		s := &System{}
		m.withSDK(s)
		for arch, want := range map[machofile.Arch][]string{machofile.ARM64: common, machofile.X86_64: append(common, "_intel")} {
			library, err := s.Library(kit, &machofile.Slice{Part: machofile.Part{Arch: arch}})
			if err != nil {
				t.Fatal(version, err)
			}
			all := symbolSet{}
			for _, set := range library.exports {
				maps.Copy(all, set)
			}
			equal(t, version+" "+string(arch), slices.Sorted(maps.Keys(all)), slices.Sorted(slices.Values(want)))
			equal(t, "compatibility", library.compatibility.String(), "2.1")
		}
		if library, err := s.Library(kit, &machofile.Slice{Part: machofile.Part{Arch: "i386"}}); library != nil || err != nil {
			t.Errorf("%s serves i386: %v", version, err)
		}
	}
}

func TestMalformedStubs(t *testing.T) {
	const v4 = "--- !tapi-tbd\ntbd-version: 4\n"
	for text, want := range map[string]string{
		"":                                 "no library",
		"---\narchs: [ x86_64 ]\n":         "version 3, 4 or 5",
		`{"tapi_tbd_version": 6}`:          "version 6",
		v4:                                 "no install name",
		v4 + "targets: { a: b }\n":         "cannot unmarshal",
		v4 + "a: &a [ x ]\ntargets: *a\n":  "alias",
		v4 + strings.Repeat("k: v\n", 100): "64 keys",
		v4 + "a: [" + strings.Repeat("x,", stubItemLimit): "limit",
	} {
		if _, err := parseStubs([]byte(text), machofile.ARM64); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzStubs(f *testing.F) {
	for _, text := range kitStubs {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		stubs, _ := parseStubs(data, machofile.ARM64)
		if slices.ContainsFunc(stubs, func(s stub) bool { return s.installName == "" }) {
			t.Error("a stub has no install name")
		}
	})
}
