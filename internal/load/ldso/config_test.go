package ldso

import (
	"slices"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func TestConfiguredDirs(t *testing.T) {
	w := testkit.New(t)
	w.Write("etc/ld.so.conf", "/first/ # a comment\ninclude conf.d/*.conf /etc/ld.so.conf\nrelative\n/first\n")
	w.Write("etc/conf.d/b.conf", "/b\ninclude ../ld.so.conf\n")
	w.Write("etc/conf.d/a.conf", "\n  /a\n")
	w.Write("etc/conf.d/c.txt", "/c\n")
	system := &System{Root: vfs.NewRoot(vfs.Dir(w.Dir))}
	if got, want := system.ConfiguredDirs(), []string{"/first", "/a", "/b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGlobEndsAmongLinksThatLeadBack(t *testing.T) {
	w := testkit.New(t)
	w.Sh("for name in {a..z}; do ln -s . $name; done")
	system := &System{Root: vfs.NewRoot(vfs.Dir(w.Dir))}
	if got := system.Glob("/*/*/*/*/*/*/absent"); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}
