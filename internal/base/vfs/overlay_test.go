package vfs_test

import (
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

// expectContents compares files' texts and directories' listings. "" is absence.
func expectContents(t *testing.T, overlay *vfs.Overlay, contents map[string]string) {
	t.Helper()
	root := vfs.NewRoot(overlay)
	for name, want := range contents {
		data, _ := root.ReadFile(name, 100)
		got := []string{string(data)}
		for _, entry := range root.ReadDir(name) {
			got = append(got, entry.Name())
		}
		if got := strings.TrimSpace(strings.Join(got, " ")); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestOverlayMergesDirectories(t *testing.T) {
	overlay := &vfs.Overlay{
		Lower: treeOf(t, "usr/lib/a = lower", "usr/lib/b = lower", "usr/share/x = lower", "lib -> usr/lib", "etc/c = lower"),
		Upper: treeOf(t, "lib/b = upper", "lib/c -> ../../etc/c", "share = upper"),
		At:    "/usr",
	}
	expectContents(t, overlay, map[string]string{
		"/": "etc lib usr", "/lib": "a b c", "/lib/a": "lower", "/lib/b": "upper", "/lib/c": "lower", "/usr/share": "upper", "/usr/share/x": "",
	})
	if !overlay.InUpper("/usr/lib/b") || overlay.InUpper("/usr/lib/a") || overlay.InUpper("/etc/c") {
		t.Error("InUpper is wrong")
	}
}

func TestOverlayMakesTheWayToItsPlace(t *testing.T) {
	overlay := &vfs.Overlay{Lower: treeOf(t, "etc/c = lower"), Upper: treeOf(t, "file = upper"), At: "/opt/vendor/tool"}
	expectContents(t, overlay, map[string]string{
		"/": "etc opt", "/opt": "vendor", "/opt/vendor": "tool", "/opt/vendor/tool": "file", "/opt/vendor/tool/file": "upper",
	})
}

func TestOverlayKeepsHiddenLinksInsideTheRoot(t *testing.T) {
	w := testkit.New(t)
	w.Write("outside/secret", "host")
	w.Write("root"+w.Path("outside/inside"), "lower")
	w.Sh(`ln -s "$PWD/outside" root/lib`)
	for at, name := range map[string]string{"/": "lib/own", "/lib": "own"} {
		overlay := &vfs.Overlay{Lower: vfs.Dir(w.Path("root")), Upper: treeOf(t, name+" = upper"), At: at}
		expectContents(t, overlay, map[string]string{"/lib": "inside own", "/lib/own": "upper", "/lib/inside": "lower", "/lib/secret": ""})
	}
}
