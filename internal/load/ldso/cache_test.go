package ldso

import (
	"maps"
	"runtime"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/arch"
)

// caches returns what ldconfig writes in each format, for a library that also
// has variants for two processor levels.
func caches(t testing.TB) map[string][]byte {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the caches are those of Linux on amd64")
	}
	w := testkit.New(t, "gcc", "unshare")
	w.Sh(`mkdir -p etc opt/glibc-hwcaps/x86-64-v{2,4}; echo /opt >etc/ld.so.conf
		gcc -shared -xc /dev/null -Wl,-soname,liba.so.1 -o opt/liba.so.1
		unshare -r /sbin/ldconfig -r . -c old -C /old
		for dir in opt/glibc-hwcaps/*; do cp opt/liba.so.1 $dir; done
		for format in new compat; do unshare -r /sbin/ldconfig -r . -c $format -C /$format; done`)
	return map[string][]byte{"old": w.Read("old"), "new": w.Read("new"), "compat": w.Read("compat")}
}

func indexFor(data []byte, architecture string, level int) map[string]string {
	setup := &Setup{Build: Build{Version: "2.36"}, Arch: arch.Named(architecture)}
	(&System{Machine: Machine{ISALevel: level}}).chooseSubdirs(setup)
	return setup.indexCache(parseCache(data, setup.Arch))
}

func TestCacheOffersTheBestSupportedVariant(t *testing.T) {
	for format, data := range caches(t) {
		for level, dir := range map[int]string{1: "", 2: "/glibc-hwcaps/x86-64-v2", 3: "/glibc-hwcaps/x86-64-v2", 4: "/glibc-hwcaps/x86-64-v4"} {
			if format == "old" {
				dir = ""
			}
			if got, want := indexFor(data, "amd64", level), (map[string]string{"liba.so.1": "/opt" + dir + "/liba.so.1"}); !maps.Equal(got, want) {
				t.Errorf("%s at level %d: got %v, want %v", format, level, got, want)
			}
		}
		if got := indexFor(data, "arm64", 0); len(got) > 0 {
			t.Errorf("%s offers arm64 %v", format, got)
		}
	}
}

func TestCacheKey(t *testing.T) {
	for name, want := range map[string]string{"liba.so.001": "liba.so.1", "liba.so.0": "liba.so.0", "lib00.so.100": "lib0.so.100", "007": "7"} {
		if got := cacheKey(name); got != want {
			t.Errorf("cacheKey(%q) = %q, want %q", name, got, want)
		}
	}
}

func FuzzCache(f *testing.F) {
	for _, data := range caches(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, architecture := range []string{"amd64", "386", "s390x"} {
			index := indexFor(data, architecture, 3)
			if len(index) > len(data)/12 {
				t.Errorf("%d entries in %d bytes", len(index), len(data))
			}
			for name, file := range index {
				if strings.Contains(name+file, "\x00") || !strings.Contains(string(data), file) {
					t.Errorf("%q => %q is no string of the file", name, file)
				}
			}
		}
	})
}
