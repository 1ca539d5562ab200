package vfs_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// treeOf builds a tree from entries written "dir/", "link -> target" and "file = text".
func treeOf(t *testing.T, entries ...string) *vfs.Tree {
	t.Helper()
	tree := vfs.NewTree()
	for _, entry := range entries {
		if name, target, ok := strings.Cut(entry, " -> "); ok {
			must(t, tree.Put(name, vfs.NewLink(target)))
		} else if name, text, ok := strings.Cut(entry, " = "); ok {
			must(t, tree.Put(name, &vfs.Node{Mode: 0o644, Content: vfs.Bytes([]byte(text))}))
		} else {
			must(t, tree.Put(strings.TrimSuffix(entry, "/"), vfs.NewDir()))
		}
	}
	return tree
}

func TestRootOpensOnlyRegularFiles(t *testing.T) {
	w := testkit.New(t)
	w.Sh("mkfifo fifo; mkdir dir; printf hello > file; ln file twin; cp file copy")
	root := vfs.NewRoot(vfs.Dir(w.Dir))
	for _, name := range []string{"/fifo", "/dir"} {
		if _, err := root.ReadFile(name, 1<<20); err == nil || err.Error() != "not a regular file" {
			t.Errorf("%s: %v", name, err)
		}
	}
	if data, err := root.ReadFile("/file", 5); err != nil || string(data) != "hello" {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := root.ReadFile("/file", 4); err == nil {
		t.Error("a file past the limit was read")
	}
	if root.ReadDir("/fifo") != nil || len(root.ReadDir("/dir/..")) != 5 {
		t.Error("wrong listing")
	}
	id := func(name string) vfs.ID {
		entry, err := root.Resolve(name)
		must(t, err)
		return entry.ID()
	}
	if id("/file") != id("/twin") || id("/file") == id("/copy") {
		t.Error("hard links alone should share an ID")
	}
}

func TestLinkWithoutTargetLeadsNowhere(t *testing.T) {
	if _, err := vfs.NewRoot(treeOf(t, "empty -> ")).Resolve("/empty"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestSysrootKeepsAbsoluteLinks(t *testing.T) {
	w := testkit.New(t)
	w.Sh(`mkdir -p sys/lib; touch sys/lib/real; ln -s /lib/real sys/short; ln -s "$PWD/sys/lib/real" sys/long; ln -s "$PWD/sys" outer`)
	root := vfs.NewRoot(vfs.HostWithSysroot(w.Path("sys")))
	for _, name := range []string{"sys/short", "sys/long", "outer/short"} {
		if got := root.Real(w.Path(name)); got != w.Path("sys/lib/real") {
			t.Errorf("%s leads to %q", name, got)
		}
	}
}

func TestRealPathAppliesDotDotAfterLinks(t *testing.T) {
	w := testkit.New(t)
	w.Sh("mkdir -p deep/er; touch deep/file; ln -s deep/er link")
	t.Chdir(w.Path("link"))
	if got, err := vfs.RealPath("../file"); err != nil || got != w.Path("deep/file") {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := vfs.RealPath("absent"); !errors.Is(err, syscall.ENOENT) {
		t.Errorf("got %v", err)
	}
}

func TestWithin(t *testing.T) {
	for _, c := range [][3]string{{"/", "/", "."}, {"/", "/a", "a"}, {".", "a", "a"}, {"/a", "/a/b/c", "b/c"}, {"/a", "/ab", ""}, {"a/b", "a", ""}} {
		if got, ok := vfs.Within(c[0], c[1]); got != c[2] || ok != (c[2] != "") {
			t.Errorf("Within(%q, %q) = %q, %v", c[0], c[1], got, ok)
		}
	}
}

func TestChangedFileIsAnError(t *testing.T) {
	for name, change := range map[string]string{
		"grown":     "printf more >> file",
		"shrunk":    "printf a > file",
		"rewritten": "printf HELLO > file",
		"replaced":  "cp -p file new; mv new file",
		"now FIFO":  "mkfifo new; mv new file",
	} {
		t.Run(name, func(t *testing.T) {
			w := testkit.New(t)
			w.Sh("printf hello > file; touch -t 200101010000 file")
			info, err := os.Stat(w.Path("file"))
			must(t, err)
			content := vfs.HostContent(vfs.Entry{Path: w.Path("file"), Info: info})
			opened, err := content.Open()
			must(t, err)
			w.Sh(change)
			isChange := func(err error) bool { return err != nil && strings.Contains(err.Error(), "changed while") }
			if _, err := content.Open(); !isChange(err) {
				t.Errorf("opening: %v", err)
			}
			if _, err := opened.ReadAt(make([]byte, 5), 0); isChange(err) != (name == "shrunk") {
				t.Errorf("reading: %v", err)
			}
			// A file that was renamed over is still whole for whoever has it open.
			if err := opened.Close(); isChange(err) == strings.Contains(change, "mv") {
				t.Errorf("closing: %v", err)
			}
		})
	}
}
