package ldso

import (
	"slices"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
)

func TestLoaderIsKnownByItsNameAndStrings(t *testing.T) {
	const dirs = "\x00/lib64/\x00/usr/lib64/\x00\x00/etc/ld.so.cache\x00"
	for _, c := range []struct{ file, text, version, platform, firstSubdir string }{
		{"ld-2.17.so", dirs, "2.17", "x86_64", "tls/x86_64"},
		{"ld-2.28.so", dirs, "2.28", "haswell", "tls/haswell/x86_64"},
		{"ld-2.28.so", dirs + "glibc-hwcaps", "2.28", "haswell", "glibc-hwcaps/x86-64-v3"},
		{"ld.so", dirs + "stable release version 2.41.\n", "2.41", "haswell", "glibc-hwcaps/x86-64-v3"},
	} {
		w := testkit.New(t)
		w.Write(c.file, c.text)
		system := &System{Root: vfs.NewRoot(vfs.Dir(w.Dir)), Machine: Machine{ISALevel: 3, Platform: "haswell"}}
		s := system.SetupOf("/"+c.file, Glibc, arch.Named("amd64"))
		if s.Version != c.version || s.platform != c.platform || s.subdirs[0] != c.firstSubdir || s.Cache != "" || !slices.Equal(s.Dirs, []string{"/lib64", "/usr/lib64"}) {
			t.Errorf("%s with %q: got %+v on %s, trying %q", c.file, c.text, s.Build, s.platform, s.subdirs)
		}
	}
}
