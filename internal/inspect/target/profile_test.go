package target

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/load/ldso"
)

const sampleProfile = "../../../testdata/formats/profile-v1.json"

// must is for calls whose failure is not what the test is about.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// noteFields records, for each field below a value, whether it is ever set.
func noteFields(value reflect.Value, isSet map[string]bool) {
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Slice, reflect.Map:
		for _, item := range value.Seq2() {
			noteFields(item, isSet)
		}
	case reflect.Struct:
		for field, inner := range value.Fields() {
			name := value.Type().Name() + "." + field.Name
			isSet[name] = isSet[name] || !inner.IsZero() || field.Tag.Get("json") == "-"
			noteFields(inner, isSet)
		}
	}
}

// A field that is added comes with a sample of its own.
func TestSampleProfilesAreReadWhole(t *testing.T) {
	isSet := map[string]bool{}
	for _, sample := range must(filepath.Glob("../../../testdata/formats/profile-v1*.json")) {
		profile := must(ReadProfile(t.Context(), sample))
		noteFields(reflect.ValueOf(profile), isSet)
		var compact, stored bytes.Buffer
		if err := json.Compact(&compact, must(os.ReadFile(sample))); err != nil || compact.String() != string(must(json.Marshal(profile))) {
			t.Errorf("%s is written back as\n%s", sample, must(json.Marshal(profile)))
		}
		if err := profile.Write(&stored); err != nil || !reflect.DeepEqual(must(decodeProfile(t.Context(), &stored)), profile) {
			t.Errorf("%s changes when it is stored: %v", sample, err)
		}
	}
	for name, set := range isSet {
		if !set {
			t.Errorf("no sample sets %s", name)
		}
	}
}

// loadEach loads and binds each library of a view.
func loadEach(view *View) map[string]*ldso.Process {
	system, processes := view.System(view.FS, new(ldso.Store)), map[string]*ldso.Process{}
	for name := range view.Profile.Libraries {
		if entry, err := system.Root.Resolve(name); err == nil && view.Known[entry.ID()] != nil {
			p := system.Load(name, must(system.Object(entry)), false)
			p.Bind(p.Main())
			processes[name] = p
		}
	}
	return processes
}

func TestSampleProfileLoads(t *testing.T) {
	p := loadEach(must(must(ReadProfile(t.Context(), sampleProfile)).view(Captured)))["/usr/lib64/libfoo.so.1.2.3"]
	var got []string
	for _, l := range p.Scope[1:] {
		got = append(got, l.Path)
	}
	slices.Sort(got)
	if want := []string{"/lib64/ld-linux-x86-64.so.2", "/lib64/libc.so.6", "/opt/driver/libcuda.so.1"}; !slices.Equal(got, want) {
		t.Errorf("it loads %q, want %q", got, want)
	}
	if binding := p.Bind(p.Main()); p.Version != "2.28" || !reflect.DeepEqual(binding, ldso.Binding{}) {
		t.Errorf("under glibc %s it binds with %+v", p.Version, binding)
	}
}

func TestDamagedProfilesAreRefused(t *testing.T) {
	sample := string(must(os.ReadFile(sampleProfile)))
	with := func(old, replacement string) string { return strings.Replace(sample, old, replacement, 1) }
	bomb := must(zstd.NewWriter(nil)).EncodeAll([]byte("{"+strings.Repeat(" ", 8<<20)), nil)
	for _, c := range []struct{ text, want string }{
		{with(`"schema": 1`, `"schema": 2`), "upgrade bundle"},
		{with(`bundle-profile`, `other`), "not a target profile"},
		{sample[:500], "damaged"},
		{with(`"/lib64":`, `"/../lib64":`), "not a clean absolute path"},
		{with(`"/lib64":`, `"`+strings.Repeat("/x", 3000)+`":`), "not a clean absolute path"},
		{with(`"amd64"`, `"vax"`), "no known architecture"},
		{with(`"glibc"`, `"other"`), "neither musl nor a glibc"},
		{with(`["/lib64", "/usr/lib64"]`, `[]`), "neither musl nor a glibc"},
		{with(`"haswell"`, `"a b c d e f g h i j k l m n o p"`), "no such machine"},
		{with(`"page_size": 4096`, `"page_size": 5000`), "no such machine"},
		{string(bomb), "50 times its size"},
	} {
		if _, err := decodeProfile(t.Context(), strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func captureSmallRoot(t testing.TB) *Profile {
	w := testkit.New(t, "gcc", "musl-gcc")
	w.Sh(`mkdir lib; echo 'V1 { global: *; };' >map; echo text >lib/libtext.so
		gcc -shared -fPIC -xc - -Wl,-soname,liba.so.1,--version-script=map -o lib/liba.so.1.0 <<<'int puts(); int a(void) { return puts("a"); }'
		ln -s liba.so.1.0 lib/liba.so.1; cp lib/liba.so.1.0 lib/$(basename /lib/ld-musl-*.so.1)`)
	return must(must(Open(t.Context(), w.Dir)).Capture(t.Context(), CaptureOptions{}))
}

func TestCaptureIsReproducible(t *testing.T) {
	var first, second bytes.Buffer
	if captureSmallRoot(t).Write(&first) != nil || captureSmallRoot(t).Write(&second) != nil || !bytes.Equal(first.Bytes(), second.Bytes()) {
		t.Error("two captures of equal roots differ")
	}
}

func FuzzProfile(f *testing.F) {
	profile := captureSmallRoot(f)
	var stored bytes.Buffer
	if err := profile.Write(&stored); err != nil {
		f.Fatal(err)
	}
	f.Add(stored.Bytes())
	f.Add(must(json.Marshal(profile)))
	f.Add(must(json.Marshal(must(ReadProfile(f.Context(), sampleProfile)))))
	f.Fuzz(func(t *testing.T, data []byte) {
		profile, err := decodeProfile(t.Context(), bytes.NewReader(data))
		if err != nil {
			return
		}
		if view, err := profile.view(Captured); err == nil {
			for name, p := range loadEach(view) {
				if p.Main().Path != name {
					t.Errorf("%s loads as %s", name, p.Main().Path)
				}
			}
		}
	})
}
