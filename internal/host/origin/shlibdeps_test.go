package origin

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/relation"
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

// relationsOf feeds DebDepends from debug/elf.
func relationsOf(t *testing.T, d *Database, program, libDir string) (relations []string) {
	file, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, _ := file.ImportedSymbols()
	sonames, _ := file.ImportedLibraries()
	var imports []string
	for _, symbol := range symbols {
		imports = append(imports, strings.TrimSuffix(symbol.Name+"@"+symbol.Version, "@"))
	}
	for _, soname := range sonames {
		relations = append(relations, d.DebDepends(owner(d, libDir+"/"+soname), soname, imports)...)
	}
	return relation.MergeDeb(relations)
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
		for name in libfine1 libplain0 libcoarse; do deb $name 5; done`)
	d := openRoot(w)

	for i, c := range []struct{ uses, sonames, want string }{
		{"", "libfine.so.1", "fine-data, libfine1 (>= 1.2)"},
		{"first unlisted", "libfine.so.1", "fine-data, libfine1 (>= 1.2)"},
		{"middle newer first", "libfine.so.1", "fine-data, libfine1 (>= 1.10~rc1)"},
		{"private", "libfine.so.1", "fine-data, libfine1 (>> 1.9), libfine1 (<< 2.0)"},
		{"either", "libfine.so.1", "fine-data, libfine-a (>= 1:0.5) | libfine-b, libfine1 (>= 1.2)"},
		{"plain", "libplain.so.0", "libplain0"},
		{"plain shared", "libplain.so.0", "libplain0 (>= 0.8)"},
		{"coarse", "libcoarse.so.3 libdash-1.5.so libfree.so.1", "extra | other, libcoarse (>= 3.1), libdash"},
	} {
		program := fmt.Sprint("program", i)
		w.Sh(`{ for f in ` + c.uses + `; do echo "void $f(void); void use_$f(void) { $f(); }"; done; } >main.c
			gcc -shared -fPIC -nostdlib main.c -o ` + program + ` -Wl,--no-as-needed -Lroot/lib $(printf -- '-l:%s ' ` + c.sonames + `)`)
		got := relationsOf(t, d, w.Path(program), lib)
		printed := w.Sh(`DPKG_ADMINDIR=$PWD/root/var/lib/dpkg dpkg-shlibdeps --admindir=$PWD/root/var/lib/dpkg -l$PWD/root/lib -O ` + program + ` 2>/dev/null`)
		real := relation.MergeDeb([]string{strings.TrimPrefix(printed, "shlibs:Depends=")})
		if strings.Join(got, ", ") != c.want || !slices.Equal(got, real) {
			t.Errorf("%+v: got %q; dpkg-shlibdeps says %q", c, got, real)
		}
	}
	if got := d.DebDepends(owner(d, lib+"/libsilent.so.1"), "libsilent.so.1", nil); got != nil {
		t.Errorf("got %q for a library that dpkg has nothing for", got)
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
		pkg := cmp.Or(owner(d, "/lib/libfine.so.1"), &Package{controlName: "a"})
		for _, relation := range d.DebDepends(pkg, "libfine.so.1", []string{"newer@V2", "either@V1"}) {
			if relation == "" || strings.Contains(relation, ",") {
				t.Errorf("%q is not one relation", relation)
			}
		}
		FileVersion(status, list)
	})
}
