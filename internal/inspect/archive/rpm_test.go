package archive

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/rpmheader"
	"github.com/bundle/bundle/internal/base/testkit"
)

const sampleSpec = `Name: sample
Epoch: 3
Version: 1.2
Release: 4
Summary: a sample
License: MIT
BuildArch: noarch
AutoReqProv: no
Requires: libc.so.6(GLIBC_2.34)(64bit), newer >= 1:2-3, older < 5, exact = 6, (one or other)
%description
%install
cp -a %{workspace}/src/. %{buildroot}
mkdir %{buildroot}/run; touch %{buildroot}/run/ghost
%files
/lib
/usr
/var
%ghost /run/ghost
%caps(cap_net_raw=ep) /ping
`

func buildRPM(w *testkit.Workspace, payload string) {
	w.Write("spec", sampleSpec)
	w.Write("src/ping", "text")
	w.Sh(`rpmbuild -bb --quiet -D "_topdir $PWD/top" -D "_tmppath $PWD" -D "workspace $PWD" -D "__os_install_post %nil" \
		-D "_binary_payload ` + payload + `" spec; mv top/RPMS/noarch/*.rpm rpm`)
}

func TestRPMAgreesWithRPM(t *testing.T) {
	w := sample(t, "rpmbuild", "rpm", "rpm2archive", "tar")
	w.Sh("ln src/usr/lib/empty src/usr/lib/empty-too")
	for payload, compression := range map[string]Compression{
		"w.ufdio": Uncompressed, "w6.gzdio": Gzip, "w3.zstdio": Zstd, "w1.xzdio": XZ, "w1.bzdio": Bzip2, "w1.lzdio": LZMA,
	} {
		t.Run(payload, func(t *testing.T) {
			buildRPM(w, payload)
			w.Sh("rm -rf out; mkdir out; rpm2archive - < rpm | tar -xzpf - -C out")
			rpm := open(t, w.Path("rpm"), "")
			expectTree(t, rpm, RPM, w.Path("out"))
			expectHardLink(t, rpm.Tree)
			if rpm.Tree.Get("ping").Capabilities == "" || rpm.Tree.Get("usr/bin/tool").Capabilities != "" || rpm.Tree.Get("run/ghost") != nil {
				t.Error("the capabilities or the ghost are wrong")
			}
			pkg := rpm.Package
			got := fmt.Sprintln(pkg.Name, pkg.Version, pkg.Arch) + strings.Join(pkg.Depends, "\n") + "\n"
			want := w.Sh(`rpm --dbpath "$PWD/db" -qp --qf '%{NAME} %{EVR} %{ARCH}\n[%{REQUIRENEVRS}\n]' ./rpm`)
			if got != want || !slices.Equal(rpm.Compressions, []Compression{compression}) {
				t.Errorf("got %q and\n%swant\n%s", rpm.Compressions, got, want)
			}
		})
	}
}

func TestDamagedRPMIsRefused(t *testing.T) {
	w := testkit.New(t, "rpmbuild")
	w.Write("src/usr/file", noise(100))
	w.Sh("mkdir src/var; ln -s usr src/lib")
	buildRPM(w, "w.ufdio") // only the digests guard this payload
	data := w.Read("rpm")
	expectDamageNoticed(t, data)

	// Without its SHA-256 digests, a package is like one from an old rpm.
	for _, tag := range []rpmheader.Tag{rpmheader.HeaderSHA256, rpmheader.PayloadDigest} {
		record := binary.BigEndian.AppendUint32(nil, uint32(tag))
		data = bytes.Replace(data, append(record, 0, 0, 0), append(make([]byte, 4), 0, 0, 0), 1)
	}
	headerAt := bytes.LastIndex(data, []byte(rpmHeaderMagic))
	stale, sum := md5.Sum(w.Read("rpm")[headerAt:]), md5.Sum(data[headerAt:])
	expectRefusal(t, saved(t, data), "the payload: its digest is wrong")
	expectDamageNoticed(t, bytes.Replace(data, stale[:], sum[:], 1))
}

// rpmTags holds []string or []uint32 values.
type rpmTags map[rpmheader.Tag]any

// rpmOf writes a package without digests, so that any part can be changed.
func rpmOf(t testing.TB, changes rpmTags, payload ...string) []byte {
	tags := rpmTags{
		rpmheader.Name: []string{"sample"}, rpmheader.DirNames: []string{"/usr/"},
		rpmheader.BaseNames: []string{"a", "b", "c", "link"}, rpmheader.DirIndexes: []uint32{0, 0, 0, 0},
		rpmheader.FileModes: []uint32{0o100644, 0o100644, 0o100644, 0o120777}, rpmheader.FileInodes: []uint32{1, 2, 1, 3},
		rpmheader.LongFileSizes: []uint32{5, 3, 5, 1}, rpmheader.FileLinkTos: []string{"", "", "", "a"},
	}
	maps.Copy(tags, changes)
	var index []uint32
	var data []byte
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		switch values := tags[tag].(type) {
		case []string:
			index = append(index, uint32(tag), 8, uint32(len(data)), uint32(len(values)))
			data = append(data, strings.Join(values, "\x00")+"\x00"...)
		case []uint32:
			index = append(index, uint32(tag), 4, uint32(len(data)), uint32(len(values)))
			for _, value := range values {
				data = binary.BigEndian.AppendUint32(data, value)
			}
		}
	}
	start := slices.Concat([]byte(rpmMagic), make([]byte, rpmLeadSize-4), []byte(rpmHeaderMagic), make([]byte, 8), []byte(rpmHeaderMagic))
	start, err := binary.Append(start, binary.BigEndian, append([]uint32{uint32(len(tags)), uint32(len(data))}, index...))
	must(t, err)
	return slices.Concat(start, data, []byte(strings.Join(payload, "")))
}

func padded(text string) string { return text + string(padding(int64(len(text)))) }

func newcEntry(name, data string) string {
	return padded(fmt.Sprintf("%s%048x%08x%032x%08x%08x%s\x00", cpioNewc, 0, len(data), 0, len(name)+1, 0, name)) + padded(data)
}

func indexedEntry(index int, data string) string {
	return padded(fmt.Sprintf("%s%08x", cpioIndexed, index)) + padded(data)
}

var (
	newcPayload    = []string{newcEntry("./usr/b", "two"), newcEntry("./usr/a", ""), newcEntry("./usr/c", "three"), newcEntry(cpioTrailer, "")}
	indexedPayload = []string{indexedEntry(1, "two"), indexedEntry(3, "a"), indexedEntry(0, ""), indexedEntry(2, "three"), newcEntry(cpioTrailer, "")}
)

// rpmbuild writes an indexed payload only for a file of 4 GiB.
func TestRPMPayloadFormats(t *testing.T) {
	for _, payload := range [][]string{newcPayload, indexedPayload} {
		data := rpmOf(t, nil, payload...)
		expectEntries(t, open(t, saved(t, data), "").Tree, "usr/a = three", "usr/b = two", "usr/c = three", "usr/link -> a")
		for size := range len(data) - 3 {
			if openBytes(t, data[:size], func(*Archive) {}) == nil {
				t.Fatalf("the first %d of %d bytes were accepted", size, len(data))
			}
		}
	}
}

func TestInconsistentRPMIsRefused(t *testing.T) {
	huge := rpmOf(t, nil)
	huge[rpmLeadSize+12] = 0xff
	for want, data := range map[string][]byte{
		`"/usr/b": the payload lacks it`:      rpmOf(t, nil, newcPayload[1:]...),
		`"./x": the header does not list it`:  rpmOf(t, nil, newcEntry("./x", "")),
		"has 4 bytes, but the header says 3":  rpmOf(t, nil, newcEntry("./usr/b", "four")),
		"a cpio header is damaged":            rpmOf(t, nil, indexedEntry(4, "")),
		"more entries than the header lists":  rpmOf(t, nil, slices.Repeat(newcPayload[:1], 9)...),
		`"/../a": the name leads out`:         rpmOf(t, rpmTags{rpmheader.DirNames: []string{"/../"}}, indexedPayload...),
		"its directory is not in the header":  rpmOf(t, rpmTags{rpmheader.DirIndexes: []uint32{0, 0, 0, 1}}),
		"the lists of files differ in length": rpmOf(t, rpmTags{rpmheader.FileModes: []uint32{0}}),
		"tag 1118 of the rpm's header":        rpmOf(t, rpmTags{rpmheader.DirNames: []uint32{0}}),
		"header exceeds the limit of 128 MiB": huge,
	} {
		expectRefusal(t, saved(t, data), want)
	}
}
