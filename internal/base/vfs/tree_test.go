package vfs_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func namesOf(tree *vfs.Tree) (names []string) {
	for name := range tree.All() {
		names = append(names, name)
	}
	return names
}

func TestTreeIsAFileSystem(t *testing.T) {
	tree := treeOf(t, "usr/lib/liba.so.1 = code", "usr/lib/liba.so -> liba.so.1", "usr/bin/none = ", "var/", "absolute -> /usr/lib/liba.so")
	must(t, fstest.TestFS(tree, "usr/lib/liba.so.1", "usr/lib/liba.so", "usr/bin/none", "var", "absolute"))
}

func TestTreeFollowsLinksInsideItself(t *testing.T) {
	tree := treeOf(t, "usr/lib/caf\xe9 = code", "usr/lib/link -> ../../../../lib/caf\xe9", "lib -> /usr/lib", "loop -> loop")
	for _, name := range []string{"lib/caf\xe9", "lib/link"} {
		if data, err := fs.ReadFile(tree, name); err != nil || string(data) != "code" {
			t.Errorf("%q: got %q, %v", name, data, err)
		}
	}
	if info, err := tree.Lstat("lib/link"); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		t.Errorf("got %v, %v", info, err)
	}
	for name, want := range map[string]error{"loop": syscall.ELOOP, "lib/absent": fs.ErrNotExist, "lib/link/x": syscall.ENOTDIR, "../usr": fs.ErrInvalid} {
		if _, err := tree.Open(name); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestPutAndRemove(t *testing.T) {
	tree := treeOf(t, "kept/file = 1", "kept/", "replaced/file = 2", "replaced -> kept", "gone/deep/file = 3", "kept.txt = 4")
	tree.Remove("gone")
	tree.Remove("never/there")
	if got, want := namesOf(tree), []string{"kept", "kept/file", "kept.txt", "replaced"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := tree.Put("replaced/file", vfs.NewDir()); err == nil || !strings.HasPrefix(err.Error(), "replaced is not a directory") {
		t.Errorf("putting below a link: %v", err)
	}
}

func TestWriteDir(t *testing.T) {
	w := testkit.New(t, "find", "sha256sum")
	large := strings.Repeat("0123456789", 60_000)
	tree := treeOf(t, "bin/tool = "+large, "locked/data = text", "link -> /nowhere")
	tree.Get("bin/tool").Mode = vfs.FromUnixMode(0o4755)
	tree.Get("locked").Mode = fs.ModeDir | 0o555
	t.Cleanup(func() { w.Sh("chmod -R u+w out") })
	defer syscall.Umask(syscall.Umask(0o077))
	must(t, tree.WriteDir(t.Context(), w.Path("out"), time.Unix(1e9, 0)))

	digest, err := tree.Get("bin/tool").Content.SHA256(t.Context())
	must(t, err)
	got := w.Sh(`find out -type l -printf '%p %l\n' -o -printf '%p %m %Ts\n' | sort; sha256sum < out/bin/tool`)
	want := `out 755 1000000000
out/bin 755 1000000000
out/bin/tool 4755 1000000000
out/link /nowhere
out/locked 555 1000000000
out/locked/data 644 1000000000
` + digest + "  -\n"
	if got != want || string(w.Read("out/bin/tool")) != large {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if err := tree.WriteDir(t.Context(), w.Path("out"), time.Time{}); !errors.Is(err, os.ErrExist) {
		t.Errorf("writing over a directory: %v", err)
	}
}

func TestWriteDirFails(t *testing.T) {
	w, tree := testkit.New(t), treeOf(t, "file = text")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := tree.WriteDir(ctx, w.Path("cancelled"), time.Time{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	tree.Get("file").Content.Size++
	if err := tree.WriteDir(t.Context(), w.Path("short"), time.Time{}); err == nil {
		t.Error("a content that ends early was written")
	}
}

func TestUnixModesSurviveTheRoundTrip(t *testing.T) {
	for mode := range uint32(0o10000) {
		if got := vfs.UnixMode(vfs.FromUnixMode(mode)); got != mode {
			t.Fatalf("%o became %o", mode, got)
		}
	}
}
