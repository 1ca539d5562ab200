package origin

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

// dpkgScript defines "deb NAME VERSION [FIELD]", which installs the directory NAME.
const dpkgScript = `
mkdir -p root/var/lib/dpkg/{info,updates}; touch root/var/lib/dpkg/status
in_root="dpkg --root=$PWD/root --log=/dev/null --force-not-root,bad-path,architecture"
deb() {
	mkdir -p $1/DEBIAN; chmod 755 $1/DEBIAN
	printf 'Package: %s\nVersion: %s\nArchitecture: %s\nMaintainer: test\nDescription: test\n Version: 9\n%s\n' \
		$1 $2 ${arch:-amd64} "$3" >$1/DEBIAN/control
	dpkg-deb -Znone -b $1 $1.deb; $in_root -i $1.deb
}
put() { mkdir -p "$(dirname "$1")"; echo "${2:-$1}" >"$1"; }
`

func debianSystem(t *testing.T) *testkit.Workspace {
	w := testkit.New(t, "dpkg", "dpkg-deb", "dpkg-divert")
	w.Sh(dpkgScript + `
		mkdir -p root/usr/{lib,bin} root/etc/alternatives; ln -s usr/lib root/lib; ln -s usr/bin root/bin
		put libold1/lib/libold.so.1.2; ln -s libold.so.1.2 libold1/lib/libold.so.1
		deb libold1 1:1.2+dfsg-3 'Multi-Arch: same'
		mkdir -p libold-dev/usr/lib; ln -s libold.so.1 libold-dev/usr/lib/libold.so
		put 'libold-dev/usr/share/a b/größe'; deb libold-dev 1.2-3
		put libnew2/usr/lib/i386/libnew.so.2; arch=i386 deb libnew2 2.0 'Multi-Arch: same'
		put tool/usr/bin/tool; put tool/usr/bin/lost; deb tool 3-1
		dpkg-divert --root=$PWD/root --package wrapper --divert /usr/bin/tool.real --rename --add /usr/bin/tool
		put wrapper/usr/bin/tool; deb wrapper 4-1
		put gone/usr/bin/gone; put gone/etc/gone.conf; put gone/DEBIAN/conffiles /etc/gone.conf; deb gone 1; $in_root -r gone
		rm root/usr/bin/lost; put root/usr/lib/i386/libold.so.1.2
		ln -s /etc/alternatives/any root/usr/lib/libany.so; ln -s /lib/libold.so.1 root/etc/alternatives/any`)
	return w
}

func TestDpkgOwners(t *testing.T) {
	t.Parallel()
	w := debianSystem(t)
	const old, dev = "dpkg libold1 1:1.2+dfsg-3 1.2 amd64", "dpkg libold-dev 1.2-3 1.2 amd64"
	want := map[string]string{
		"/lib/libold.so.1":            old,
		"/usr/lib/libold.so.1.2":      old,
		"/usr/bin/../lib/libold.so.1": old,
		"/usr/lib/libany.so":          old,
		"/lib/libold.so":              dev,
		"/usr/share/a b/größe":        dev,
		"/lib/i386/libnew.so.2":       "dpkg libnew2 2.0 2.0 i386",
		"/bin/tool":                   "dpkg wrapper 4-1 4 amd64",
		"/bin/tool.real":              "dpkg tool 3-1 3 amd64",
		"/bin/lost":                   "dpkg tool 3-1 3 amd64",
		"/etc/gone.conf":              "dpkg gone 1 1 amd64",
		"/usr/bin/gone":               "unowned",
		"/usr/lib/i386/libold.so.1.2": "unowned",
		"/no/such/libold.so.1":        "unowned",
	}
	checkOwners(t, func() *Database { return openRoot(w) }, want)

	t.Run("in a sysroot", func(t *testing.T) {
		inSysroot := map[string]string{"/lib/libold.so.1": "unowned"}
		for name, pkg := range want {
			inSysroot[w.Path("root")+name] = pkg
		}
		checkOwners(t, func() *Database { return Open(vfs.NewRoot(vfs.HostWithSysroot(w.Path("root"))), w.Path("root")) }, inSysroot)
	})
	t.Run("as dpkg -S", func(t *testing.T) {
		for line := range strings.Lines(w.Sh(`dpkg --root=$PWD/root -S '*.so*' '*lost' '*.conf' '*größe' | grep -v ^diversion`)) {
			name, file, _ := strings.Cut(strings.TrimSpace(line), ": ")
			if pkg := owner(openRoot(w), file); pkg == nil || pkg.controlName != name {
				t.Errorf("%s: got %s, dpkg says %s", file, describe(pkg), name)
			}
		}
	})
	t.Run("from many goroutines", func(t *testing.T) {
		d := openRoot(w)
		err := parallel.Each(context.Background(), slices.Collect(maps.Keys(want)), func(name string) error {
			pkg := owner(d, name)
			if d.License(pkg, name); describe(pkg) != want[name] {
				return fmt.Errorf("%s: got %s", name, describe(pkg))
			}
			return nil
		})
		if err != nil || owner(d, "/lib/libold.so.1") != owner(d, "/lib/libany.so") {
			t.Errorf("error %v, or two pointers for one package", err)
		}
	})
}

func TestLibAndUsrLibDifferUnlessMerged(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "dpkg", "dpkg-deb")
	w.Sh(dpkgScript + `put liba1/lib/liba.so.1; deb liba1 1; put root/usr/lib/liba.so.1`)
	checkOwners(t, func() *Database { return openRoot(w) }, map[string]string{
		"/lib/liba.so.1": "dpkg liba1 1 1 amd64", "/usr/lib/liba.so.1": "unowned",
	})
}

func TestBrokenDatabasesOwnNothing(t *testing.T) {
	t.Parallel()
	for _, damage := range []string{"true", "mkdir $f", "mkfifo $f", "touch $f", "seq 999 >$f", "ln -s $(basename $f) $f"} {
		w := testkit.New(t)
		w.Sh(`mkdir -p root/{var/lib/{dpkg,rpm},conda-meta}; cd root
			for f in var/lib/dpkg/{status,diversions} var/lib/rpm/{Packages,rpmdb.sqlite} conda-meta/a.json; do ` + damage + `; done`)
		if owners := openRoot(w).Owners([]string{"/1", "/", "", "/" + strings.Repeat("a/", 5000)}); len(owners) != 0 {
			t.Errorf("%s: got %v", damage, owners)
		}
	}
}

func TestDebLicense(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "dpkg", "dpkg-deb")
	w.Write("base/usr/share/doc/base/copyright", `Format: copyright-format/1.0/

Files: *
License: LGPL-2.1+
 See /usr/share/common-licenses/LGPL-2.1. Unlike GPL-3, it allows linking.

Files: tools/*
License: GPL
 See '/usr/share/common-licenses/GPL', and /usr/share/common-licenses/../../../etc/Secret
`)
	w.Write("prose/usr/share/doc/prose/copyright", "Prose\nsee /usr/share/common-licenses/{LGPL-2.1,GPL-3.0,Missing}")
	w.Sh(dpkgScript + `
		common=base/usr/share/common-licenses
		put $common/GPL-3 three; put $common/LGPL-2.1 lesser; ln -s GPL-3 $common/GPL; put base/etc/Secret; deb base 1
		put linked/lib/linked; mkdir -p linked/usr/share/doc; ln -s base linked/usr/share/doc/linked; deb linked 1
		put prose/lib/prose; deb prose 1
		put bare/lib/bare; deb bare 1`)
	d := openRoot(w)
	checkLicense(t, d, "/lib/linked", "LGPL-2.1-or-later AND LicenseRef-GPL; copyright=Format: copyright-format/1.0/; GPL=three (common); LGPL-2.1=lesser (common)")
	checkLicense(t, d, "/lib/prose", "; copyright=Prose; GPL-3=three (common); LGPL-2.1=lesser (common)")
	checkLicense(t, d, "/lib/bare", "")
}

// BenchmarkLibraries asks for up to 200 of this machine's libraries, as packing
// a large program does.
func BenchmarkLibraries(b *testing.B) {
	paths, _ := filepath.Glob("/usr/lib/*-linux-gnu/lib*.so.*.*")
	if len(paths) == 0 {
		b.Skip("this is not a Debian system")
	}
	paths = paths[:min(len(paths), 200)]
	for b.Loop() {
		d := Open(vfs.NewRoot(vfs.Host), "")
		for name, pkg := range d.Owners(paths) {
			d.License(pkg, name)
		}
	}
}
