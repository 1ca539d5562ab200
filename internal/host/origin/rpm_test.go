package origin

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bundle/bundle/internal/base/rpmheader"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

const demoSpec = `Name: demo
Epoch: 2
Version: 1.4~rc1
Release: 3.el9
License: MIT AND Zlib
Summary: test
BuildArch: noarch
AutoReqProv: no
%description
%{lua: for i = 1, 30 do print("%package p" .. i .. "\nSummary: test\n%description p" .. i .. "\n") end}
%install
cd %{buildroot}; mkdir -p usr/lib64/many usr/share/licenses/demo/sub usr/share/doc/p2
echo > usr/lib64/libdemo.so.1
for i in $(seq 400); do echo > usr/lib64/many/$i; done
for i in $(seq 30); do echo > usr/lib64/libp$i.so; done
echo terms > usr/share/licenses/demo/TERMS; echo more > usr/share/licenses/demo/sub/TERMS
echo old > usr/share/doc/p2/COPYING; echo news > usr/share/doc/p2/NEWS
%files
/usr/lib64/libdemo.so.1
/usr/lib64/many
%license /usr/share/licenses/demo
%{lua: for i = 1, 30 do
	print("%files p" .. i .. "\n/usr/lib64/libp" .. i .. ".so\n" .. (i == 2 and "%doc /usr/share/doc/p2/*\n" or ""))
end}
`

const rpmScript = `
db=$PWD/root/var/lib/rpm
in_db="rpm --dbpath $db"
# to_berkeley [OPTION...] copies the headers into the store of older releases.
to_berkeley() {
	{ printf 'VERSION=3\nformat=bytevalue\ntype=hash\nHEADER=END\n 00000000\n 20000000\n'
	  sqlite3 $db/rpmdb.sqlite "select printf(' %02x000000', hnum) || char(10) || ' ' || lower(hex(blob)) from Packages"
	  echo DATA=END; } | db5.3_load "$@" $db/Packages
}
`

// rpmSystem only registers the packages, and takes their files from the build, as
// installing below a root needs privileges.
func rpmSystem(t testing.TB) *testkit.Workspace {
	w := testkit.New(t, "rpm", "rpmbuild", "sqlite3", "db5.3_load")
	w.Write("demo.spec", demoSpec)
	w.Sh(rpmScript + `
		rpmbuild --quiet -bb --noclean --buildroot $PWD/built -D "_topdir $PWD" -D '__os_install_post %nil' demo.spec
		cp -a built root; mkdir -p $db; ln -s usr/lib64 root/lib64
		$in_db --justdb --nodeps -i RPMS/noarch/*.rpm; $in_db --justdb -e demo-p7`)
	return w
}

func TestRPMStores(t *testing.T) {
	t.Parallel()
	original := rpmSystem(t)
	const move = `mkdir -p root/usr/lib/sysimage; mv $db root/usr/lib/sysimage; db=$PWD/root/usr/lib/sysimage/rpm`
	resize := func(size int) string {
		return fmt.Sprintf(`sqlite3 $db/rpmdb.sqlite 'pragma journal_mode=delete; pragma page_size=%d; vacuum'`, size)
	}
	for name, script := range map[string]string{
		"sqlite":             "true",
		"sqlite in /usr":     move,
		"sqlite small pages": resize(512),
		"sqlite large pages": resize(65536),
		"sqlite with a log": `sqlite3 $db/rpmdb.sqlite 'pragma journal_mode=wal' 'create table kept as select * from Packages; delete from Packages' \
			'pragma wal_checkpoint(truncate)' 'insert into Packages select * from kept' \
			'pragma cache_size=1; begin; delete from Packages' ".system cp -a $db copy" rollback
			rm -r $db; mv copy $db; test -s $db/rpmdb.sqlite-wal`,
		"berkeley":             `to_berkeley; rm $db/rpmdb.sqlite*`,
		"berkeley big-endian":  `to_berkeley -c db_lorder=4321 -c db_pagesize=512; rm $db/rpmdb.sqlite*`,
		"berkeley large pages": `to_berkeley -c db_pagesize=32768; rm $db/rpmdb.sqlite*`,
	} {
		t.Run(name, func(t *testing.T) {
			w := testkit.New(t)
			// rpm reads a copy, as it would fold the log into the file.
			listing := w.Sh("cp -a '" + original.Path("root") + "' root\n" + rpmScript + script + `
				cp -a $db judged; echo LISTING
				rpm --dbpath $PWD/judged -qa --qf '[%{FILENAMES}\trpm %{=NAME} %{=EVR} %{=VERSION} %{=ARCH}\n]' 2>/dev/null`)
			_, listing, _ = strings.Cut(listing, "LISTING\n")
			want := map[string]string{"/usr/lib64/libp7.so": "unowned", "/lib64/libdemo.so.1": "rpm demo 2:1.4~rc1-3.el9 1.4~rc1 noarch"}
			for line := range strings.Lines(listing) {
				file, pkg, _ := strings.Cut(strings.TrimSpace(line), "\t")
				want[file] = pkg
			}
			if len(want) < 430 {
				t.Fatalf("rpm lists only:\n%s", listing)
			}
			d := openRoot(w)
			checkOwners(t, func() *Database { return d }, want)
		})
	}

	d := openRoot(original)
	checkLicense(t, d, "/lib64/libdemo.so.1", "MIT AND Zlib; TERMS=terms; sub/TERMS=more")
	checkLicense(t, d, "/lib64/libp2.so", "MIT AND Zlib; COPYING=old")
	if license := d.License(owner(d, "/lib64/libp1.so"), ""); len(license.Files) == 0 {
		t.Error("a package without texts did not get those of its source")
	}
}

// ndbOf lays headers out as SUSE's rpm does, which Debian's is built without.
func ndbOf(headers ...[]byte) []byte {
	words := func(magic string, values ...int) []byte {
		data := []byte(magic)
		for _, value := range values {
			data = binary.LittleEndian.AppendUint32(data, uint32(value))
		}
		return data
	}
	slots, blobs := slices.Concat(words("RpmP", 0, 1, 1, len(headers)+1, 0, 0, 0), words("Slot", 0, 0, 0)), []byte{}
	for i, header := range headers {
		blob := slices.Concat(words("BlbS", i+1, 1, len(header)), header, make([]byte, -(len(header)+12)&15), words("", 0, len(header)), []byte("BlbE"))
		slots = append(slots, words("Slot", i+1, (ndbPageSize+len(blobs))/ndbBlockSize, len(blob)/ndbBlockSize)...)
		blobs = append(blobs, blob...)
	}
	return slices.Concat(slots, bytes.Repeat(words("Slot", 0, 0, 0), (ndbPageSize-len(slots))/ndbBlockSize), blobs)
}

func TestSUSEStore(t *testing.T) {
	store := ndbOf(smallHeader(), smallHeader())
	for size, want := range map[int]int{len(store): 2, len(store) - 40: 1} {
		d := Open(vfs.NewRoot(fstest.MapFS{"usr/lib/sysimage/rpm/Packages.db": {Data: store[:size]}}), "")
		if got := d.Installed(pkgmeta.RPM); len(got.Packages) != want || owner(d, "/bin/kept").Name != "a" {
			t.Errorf("%d of %d bytes: got %d packages", size, len(store), len(got.Packages))
		}
	}
}

func FuzzRPMStores(f *testing.F) {
	w := testkit.New(f, "sqlite3", "db5.3_load")
	w.Sh(rpmScript + `mkdir -p $db; cd $db
		sqlite3 rpmdb.sqlite 'pragma page_size=512; create table Packages (hnum integer primary key, blob blob)' \
			'insert into Packages select value, zeroblob(value * 150) from generate_series(1, 6)' \
			'pragma journal_mode=wal; delete from Packages where hnum = 2' '.system cp rpmdb.sqlite-wal log'
		to_berkeley -c db_pagesize=512`)
	f.Add(w.Read("root/var/lib/rpm/rpmdb.sqlite"), w.Read("root/var/lib/rpm/log"))
	f.Add(w.Read("root/var/lib/rpm/Packages"), []byte{})
	f.Add(ndbOf(smallHeader()), []byte{})
	f.Fuzz(func(t *testing.T, store, log []byte) {
		file := io.NewSectionReader(bytes.NewReader(store), 0, int64(len(store)))
		total := 0
		for value := range sqliteBlobs(file, log, "Packages") {
			total += len(value)
		}
		for value := range berkeleyValues(file) {
			total += len(value)
		}
		for value := range ndbBlobs(file) {
			total += len(value)
		}
		if total > 2*(len(store)+len(log)) {
			t.Errorf("%d bytes came out of %d", total, len(store)+len(log))
		}
	})
}

// header encodes arrays of strings or of integers, given as their bytes.
func header(arrays map[rpmheader.Tag][]string) []byte {
	var index, data []byte
	for _, tag := range slices.Sorted(maps.Keys(arrays)) {
		kind := cmp.Or(map[rpmheader.Tag]int{rpmheader.DirIndexes: 4, rpmheader.FileFlags: 4, rpmheader.FileStates: 1}[tag], 8)
		for _, field := range []int{int(tag), kind, len(data), len(arrays[tag])} {
			index = binary.BigEndian.AppendUint32(index, uint32(field))
		}
		data = append(data, strings.Join(arrays[tag], "")...)
	}
	return slices.Concat([]byte{0, 0, 0, byte(len(arrays)), 0, 0, 0, byte(len(data))}, index, data)
}

func smallHeader() []byte {
	const zero = "\x00\x00\x00\x00"
	return header(map[rpmheader.Tag][]string{
		rpmheader.Name: {"a\x00"}, rpmheader.DirNames: {"/bin/\x00"}, rpmheader.BaseNames: {"kept\x00", "replaced\x00", "other-arch\x00"},
		rpmheader.DirIndexes: {zero, zero, zero}, rpmheader.FileFlags: {zero, zero, zero}, rpmheader.FileStates: {"\x00", "\x01", "\x04"},
	})
}

func TestRPMDoesNotOwnWhatWasOverwritten(t *testing.T) {
	if got, want := parseRPMHeader(smallHeader()).files, []rpmFile{{dir: "/bin/", base: "kept"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzRPMHeader(f *testing.F) {
	f.Add(smallHeader())
	f.Fuzz(func(t *testing.T, blob []byte) {
		if pkg := parseRPMHeader(blob); pkg != nil && (pkg.Name == "" || cap(pkg.files) > len(blob)) {
			t.Errorf("got %+v", pkg)
		}
	})
}
