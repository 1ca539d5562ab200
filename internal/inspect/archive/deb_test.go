package archive

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

const sampleControl = `Package: sample
Version: 1:2.3-4
Architecture: arm64
Maintainer: none
pre-depends: dpkg (>= 1.19)
Depends: libc6 (>= 2.34),
 one | other:any
Description: a sample
 Depends: nothing
`

func TestDebAgreesWithDpkg(t *testing.T) {
	w := sample(t, "dpkg-deb")
	w.Write("src/DEBIAN/control", sampleControl)
	want := pkgmeta.Package{Name: "sample", Version: "1:2.3-4", Arch: "arm64", Depends: []string{"libc6 (>= 2.34)", "one | other:any", "dpkg (>= 1.19)"}}
	for options, compressions := range map[string][]Compression{
		"-Znone": {Uncompressed}, "-Zgzip": {Gzip}, "-Zxz": {XZ}, "-Zzstd": {Zstd}, "-Zxz --no-uniform-compression": {Gzip, XZ},
	} {
		t.Run(options, func(t *testing.T) {
			w.Sh("rm -rf out; chmod 755 src/DEBIAN; dpkg-deb " + options + " -b src deb; dpkg-deb -x deb out")
			deb := open(t, w.Path("deb"), "")
			expectTree(t, deb, Deb, w.Path("out"))
			expectHardLink(t, deb.Tree)
			if !reflect.DeepEqual(deb.Package, want) || !slices.Equal(deb.Compressions, compressions) {
				t.Errorf("got %+v and %q", deb.Package, deb.Compressions)
			}
		})
	}
}

// debParts returns a workspace with the members of a small deb.
func debParts(t testing.TB) *testkit.Workspace {
	w := testkit.New(t, "ar", "gzip", "bzip2", "xz", "zstd")
	w.Write("debian-binary", "2.0\n")
	w.Write("control.tar", string(tarOf(t, "./control = "+sampleControl)))
	w.Write("data.tar", string(tarOf(t, "./usr/", "./usr/file = text")))
	w.Sh("gzip -k control.tar data.tar; bzip2 -k data.tar; xz -k0 data.tar; lzma -k0 data.tar; zstd -q data.tar")
	return w
}

func TestOldDebs(t *testing.T) {
	w := debParts(t)
	for member, compression := range map[string]Compression{"data.tar.bz2": Bzip2, "data.tar.lzma": LZMA} {
		w.Sh("rm -f deb; touch _extra later; ar rc deb debian-binary _extra control.tar.gz " + member + " later")
		deb := open(t, w.Path("deb"), "")
		expectEntries(t, deb.Tree, "usr/file = text")
		if !slices.Equal(deb.Compressions, []Compression{Gzip, compression}) {
			t.Errorf("got %q", deb.Compressions)
		}
	}
}

func TestDamagedDebIsRefused(t *testing.T) {
	w := debParts(t)
	w.Sh("ar rc deb debian-binary control.tar.gz data.tar.xz")
	expectDamageNoticed(t, w.Read("deb"))
	for want, member := range map[string][2]string{
		`unknown format "3.0"`:                {"debian-binary", "3.0\n"},
		"should be data.tar.gz":               {"data.tar", string(w.Read("data.tar.gz"))},
		`"data.tar": the data ends too early`: {"data.tar", ""},
		`"../a": the name leads out`:          {"data.tar", string(tarOf(t, "../a"))},
		"control file: it is missing":         {"control.tar", string(tarOf(t, "control -> /etc/passwd"))},
		"it names no package":                 {"control.tar", string(tarOf(t, "control = Version: 1"))},
		"exceeds the limit of 4 MiB":          {"control.tar", string(tarOf(t, "control = "+strings.Repeat("x", maxDocumentSize+1)))},
	} {
		w.Write("other/"+member[0], member[1])
		w.Sh("rm deb; ar rc deb debian-binary control.tar data.tar; ar r deb other/" + member[0])
		expectRefusal(t, w.Path("deb"), want)
	}
}
