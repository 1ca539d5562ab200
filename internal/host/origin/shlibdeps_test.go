package origin

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

const fineSymbols = `libother.so.9 libother9 #MINVER#
 newer@V2 9.9
libfine.so.1 libfine1 #MINVER#, fine-data
| libfine1 (>> 1.9), libfine1 (<<2.0)
| libfine-a #MINVER# | libfine-b
* Build-Depends-Package: libfine-dev
# a comment
 first@V1 1.2
 newer@V2 1.10~rc1
 newer@V1 1.3
 middle@V1 1.9
 private@V1 0 1
 either@V1 1:0.5 2
 shared@Base 1.7
`

// relationsOf feeds DebDependsOf from debug/elf.
func relationsOf(t *testing.T, d *Database, program, libDir string) map[string][]string {
	file, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols()
	sonames, _ := file.ImportedLibraries()
	var imports []Use
	for _, symbol := range symbols {
		if symbol.Section == elf.SHN_UNDEF {
			imports = append(imports, Use{symbol.Name, symbol.Version})
		}
	}
	var libraries []Library
	for _, soname := range sonames {
		libraries = append(libraries, Library{soname, libDir + "/" + soname})
	}
	return d.DebDependsOf(imports, libraries)
}

func TestDebDependsEqualDpkgShlibdeps(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "gcc", "dpkg", "dpkg-deb", "dpkg-shlibdeps")
	w.Write("debian/control", "Source: test\n")
	w.Write("fine.map", "V1 { first; middle; private; either; unlisted; }; V2 { newer; };")
	w.Write("libfine1/DEBIAN/symbols", fineSymbols)
	w.Write("libfine1/DEBIAN/shlibs", "libfine 1 libfine1 (>= 99)\n")
	w.Write("libplain0/DEBIAN/symbols", "libplain.so.0 libplain0 #MINVER#\n plain@Base 0\n shared@Base 0.8\n")
	w.Write("libcoarse/DEBIAN/shlibs", "# note\nudeb: libcoarse 3 small\nlibcoarse 2 wrong\nlibcoarse 3 libcoarse (>= 3.1), extra|other\nlibdash 1.5 libdash\nlibfree 1\n")
	// dpkg-shlibdeps looks up real paths, so the packages list those.
	lib := w.Path("root/lib")
	w.Sh(dpkgScript + `
		lib() {
			mkdir -p root/lib $1$PWD/root/lib; for f in $3; do echo "void $f(void) {}"; done >lib.c
			gcc -shared -fPIC -nostdlib lib.c -Wl,-soname,$2 $4 -o root/lib/$2; cp root/lib/$2 $1$PWD/root/lib
		}
		lib libfine1 libfine.so.1 'first newer middle private either unlisted shared' -Wl,--version-script=fine.map
		lib libplain0 libplain.so.0 'plain shared'
		for soname in libcoarse.so.3 libdash-1.5.so libfree.so.1 libsilent.so.1; do lib libcoarse $soname coarse; done
		lib nobody libnobody.so.1 nobody
		for name in libfine1 libplain0 libcoarse; do deb $name 5; done`)
	d := openRoot(w)

	for i, c := range []struct{ uses, sonames, want string }{
		{"", "libfine.so.1", "fine-data, libfine1 (>= 1.2)"},
		{"first unlisted", "libfine.so.1", "fine-data, libfine1 (>= 1.2)"},
		{"middle newer first", "libfine.so.1", "fine-data, libfine1 (>= 1.10~rc1)"},
		{"private", "libfine.so.1", "fine-data, libfine1 (<< 2.0), libfine1 (>= 1.2), libfine1 (>> 1.9)"},
		{"either", "libfine.so.1", "fine-data, libfine-a (>= 1:0.5) | libfine-b, libfine1 (>= 1.2)"},
		{"plain shared", "libfine.so.1 libplain.so.0", "fine-data, libfine1 (>= 1.7), libplain0"},
		{"plain shared", "libplain.so.0 libfine.so.1", "fine-data, libfine1 (>= 1.2), libplain0 (>= 0.8)"},
		{"coarse", "libcoarse.so.3 libdash-1.5.so libfree.so.1", "extra | other, libcoarse (>= 3.1), libdash"},
	} {
		program := fmt.Sprint("program", i)
		w.Sh(`{ for f in ` + c.uses + `; do echo "void $f(void); void use_$f(void) { $f(); }"; done; } >main.c
			gcc -shared -fPIC -nostdlib main.c -o ` + program + ` -Wl,--no-as-needed -Lroot/lib $(printf -- '-l:%s ' ` + c.sonames + `)`)
		bySoname := relationsOf(t, d, w.Path(program), lib)
		got := strings.Join(SimplifyDebRelations(slices.Concat(slices.Collect(maps.Values(bySoname))...)), ", ")
		printed := w.Sh(`DPKG_ADMINDIR=$PWD/root/var/lib/dpkg dpkg-shlibdeps --admindir=$PWD/root/var/lib/dpkg -l$PWD/root/lib -O ` + program + ` 2>/dev/null`)
		real := strings.Split(strings.TrimSpace(strings.TrimPrefix(printed, "shlibs:Depends=")), ", ")
		if slices.Sort(real); got != c.want || got != strings.Join(real, ", ") || len(bySoname) != len(strings.Fields(c.sonames)) {
			t.Errorf("%+v: got %q; dpkg-shlibdeps says %q", c, bySoname, real)
		}
	}

	unknown := []Library{{"libsilent.so.1", lib + "/libsilent.so.1"}, {"libnobody.so.1", lib + "/libnobody.so.1"}, {"libabsent.so.1", ""}}
	if got := d.DebDependsOf(nil, unknown); len(got) != 0 {
		t.Errorf("got %q for libraries that dpkg has nothing for", got)
	}
}

func TestSimplifyDebRelations(t *testing.T) {
	got := SimplifyDebRelations([]string{"c (>= 2.9)", "c(>=2.34), c", "c (>= 2.4)", "c (<< 3)", "b", "b", "a|b (=1)", "", ")", "d", "d (>= 1:0)"})
	if want := []string{"a | b (= 1)", "b", "c (<< 3)", "c (>= 2.34)", "d (>= 1:0)"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzDpkgDatabase(f *testing.F) {
	f.Add("Package: a\nStatus: install ok installed\nVersion: 1:2+ds-3\n\nPackage: b", "/lib\n/lib/libfine.so.1\n", "/a\n/b\n:\n", fineSymbols)
	f.Add("Package: a\nStatus: install ok installed", "/x\n", "/x\n/lib/libfine.so.1\nb\n", "libfine 1 a (>= 1), b|c")
	f.Fuzz(func(t *testing.T, status, list, diversions, control string) {
		files := fstest.MapFS{}
		for name, text := range map[string]string{
			"status": status, "diversions": diversions, "info/a.list": list, "info/a.symbols": control, "info/a.shlibs": control,
		} {
			files[dpkgDir+"/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
		d := Open(vfs.NewRoot(files), "")
		bySoname := d.DebDependsOf([]Use{{"newer", "V2"}, {"either", "V1"}}, []Library{{"libfine.so.1", "/lib/libfine.so.1"}})
		for _, relation := range bySoname["libfine.so.1"] {
			if relation == "" || strings.ContainsAny(relation, ",\n") {
				t.Errorf("%q is not one relation", relation)
			}
		}
		FileVersion(status, list)
	})
}
