package manifest

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

const (
	sampleManifest = "../testdata/formats/bundle-v1.yaml"
	sampleRecord   = "../testdata/formats/record-v1.json"
)

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// must is for calls whose failure is not what the test is about.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// checkEveryFieldIsSet keeps a sample from falling behind its format.
func checkEveryFieldIsSet(t *testing.T, sample reflect.Value) {
	isSet := map[string]bool{}
	var visit func(value reflect.Value)
	visit = func(value reflect.Value) {
		switch value = reflect.Indirect(value); value.Kind() {
		case reflect.Slice:
			for _, item := range value.Seq2() {
				visit(item)
			}
		case reflect.Struct:
			for field, inner := range value.Fields() {
				if name := value.Type().Name() + "." + field.Name; field.IsExported() && field.Tag.Get("yaml") != "-" {
					isSet[name] = isSet[name] || !inner.IsZero()
					visit(inner)
				}
			}
		}
	}
	visit(sample)
	for name, set := range isSet {
		if !set {
			t.Errorf("the sample in testdata/formats does not set %s", name)
		}
	}
}

func TestSampleManifest(t *testing.T) {
	got := must(Load(sampleManifest))
	want := &Manifest{
		Dir: "../testdata/formats", Schema: 1, Name: "demo", Version: "1.10",
		Inputs: List{"build/bin", "build/lib/*.so"}, Exclude: List{"*-test"}, Layout: Collect, PrivateLibs: true,
		Vendor: List{"libgomp.so.1"}, SelfContained: true,
		External: Externals{
			{Name: "libcudart.so.12", Version: must(ParseConstraint(">=12.4, <13"))},
			{Name: "libcublas.so.12", Version: must(ParseConstraint("^12.4")), Optional: true, Deb: "libcublas-12-4", RPM: "libcublas"},
		},
		ExternalPath: List{"/usr/local/cuda/lib64"}, LibraryPath: List{"deps/lib"}, Sysroot: "sysroot",
		Plugins: List{"libdemo-*.so"}, PluginHost: "demo", AllowUndefined: List{"hook_*"},
		Targets: List{"debian:12", "host"}, Strict: true, Accept: []Acceptance{{"unknown-license", "lib/demo/*", "our own code"}},
		FromInstall: true, Strip: true, SplitDebug: true,
		Formats: Formats{TarZst, Deb, RPM}, Output: "out", Prefix: "/opt/demo", Compression: "zstd", SBOM: true,
		Release: "2", Epoch: "1", Maintainer: "Démo maintainers <demo@example.org>",
		Description: "A demonstration.\nIt has a second line.", License: "MIT", Homepage: "https://example.org/demo",
		Section: "utils", Priority: "optional",
		Packaging: Packaging{
			Depends: List{"bash (>= 5)"}, Recommends: List{"less"}, Suggests: List{"gdb"},
			Conflicts: List{"demo-legacy"}, Replaces: List{"demo-old"}, Provides: List{"demo-tool"},
			Scripts: Scripts{"scripts/preinstall", "scripts/postinstall", "scripts/preremove", "scripts/postremove"},
			Contents: []Content{{
				Src: "demo.conf", Dst: "/etc/demo.conf", Type: TypeConfigNoReplace, Packager: Deb,
				FileInfo: FileInfo{Mode: 0o640, Owner: "root", Group: "adm"},
			}},
		},
		Overrides: Overrides{
			Deb: Packaging{Depends: List{"dash"}},
			RPM: Packaging{Recommends: List{}, Scripts: Scripts{PostInstall: "scripts/rpm-postinstall"}},
		},
		Deb: DebSettings{
			Breaks: List{"demo-data (<< 1.10)"}, Predepends: List{"dpkg"},
			Signature: Signature{KeyFile: "keys/deb.asc", KeyID: "0123456789ABCDEF"},
		},
		RPM: RPMSettings{
			Summary: "A demonstration", Group: "Applications", Vendor: "Example", Packager: "Example builds",
			Signature: Signature{KeyFile: "keys/rpm.asc"},
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	// The released sample stays as it is. Each later addition has one of its own.
	samples := []*Manifest{got}
	for _, name := range must(filepath.Glob("../testdata/formats/bundle-v1-*.yaml")) {
		samples = append(samples, must(Load(name)))
	}
	checkEveryFieldIsSet(t, reflect.ValueOf(samples))
}

func TestOverridesReplaceOnlyWhatTheySet(t *testing.T) {
	m := must(Load(sampleManifest))
	deb, rpm := m.Packaging, m.Packaging
	deb.Depends = List{"dash"}
	rpm.Recommends, rpm.Scripts.PostInstall = List{}, "scripts/rpm-postinstall"
	for format, want := range map[Format]Packaging{Deb: deb, RPM: rpm, Zip: m.Packaging} {
		if got := m.For(format); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", format, got, want)
		}
	}
}

func TestSampleRecord(t *testing.T) {
	var samples []*Record
	for _, name := range must(filepath.Glob("../testdata/formats/record-v1*.json")) {
		data := read(t, name)
		sample := must(ParseRecord(data))
		if again := must(sample.Marshal()); !bytes.Equal(again, data) {
			t.Errorf("written again, %s is:\n%s", name, again)
		}
		samples = append(samples, sample)
	}
	checkEveryFieldIsSet(t, reflect.ValueOf(samples))
	r := must(ParseRecord(read(t, sampleRecord)))
	cublas, zlib := r.Library("libcublas.so.12"), r.Library("libz.so.1")
	if cublas.Class.IsShipped() || !cublas.Constraint.Allows("12.4") || cublas.Constraint.Allows("12.0") || !zlib.Class.IsShipped() {
		t.Errorf("got %+v and %+v", cublas, zlib)
	}
	if r.Path() != "share/bundle/demo.json" || r.Library("libz.so") != nil || r.Files[0].Mode != Mode(fs.ModeSetuid|0o755) {
		t.Errorf("got %+v", r)
	}
}
