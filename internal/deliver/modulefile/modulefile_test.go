package modulefile

import (
	"bytes"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func treeOf(t testing.TB, names ...string) *vfs.Tree {
	tree := vfs.NewTree()
	for _, name := range names {
		if err := tree.Put(name, &vfs.Node{Content: vfs.Bytes(nil)}); err != nil {
			t.Fatal(err)
		}
	}
	return tree
}

func TestOnlyThePathsThatTheTreeHas(t *testing.T) {
	for files, want := range map[string]string{
		"lib/libq.so share/doc/bin/x bin/sub/x lib/pkgconfig/README lib/cmake/q/targets.cmake": "",
		"bin/q sbin/qd":                       "prepend-path PATH \"/p/sbin\"\nprepend-path PATH \"/p/bin\"\n",
		"man/man1/q.1":                        "prepend-path MANPATH \"/p/man\"\nappend-path MANPATH \"\"\n",
		"lib/x86_64-linux-gnu/pkgconfig/q.pc": "prepend-path PKG_CONFIG_PATH \"/p/lib/x86_64-linux-gnu/pkgconfig\"\n",
		"share/q/qConfig.cmake":               "prepend-path CMAKE_PREFIX_PATH \"/p\"\n",
	} {
		data, err := Module{"q", "/p"}.Render("1", treeOf(t, strings.Fields(files)...))
		if _, got, _ := strings.Cut(string(data), "module-whatis \"q 1\"\n"); err != nil || got != want {
			t.Errorf("%s: got %q, %v", files, data, err)
		}
	}
}

func TestNamesAndPathsStayText(t *testing.T) {
	const prefix = "/p/a  b$HOME$(touch ran)`touch ran`[exec touch ran]]]{'};#!&*%s,|<~"
	data, err := Module{"q", prefix}.Render("1\"\\\n[exec touch ran]]]$(touch ran)", treeOf(t, "bin/q"))
	if err != nil {
		t.Fatal(err)
	}
	for _, system := range []string{"modulecmd", "lmod"} {
		w := testkit.New(t, system)
		w.Write("modules/q/1", string(data))
		got := w.Sh(`export HOME=$PWD MODULEPATH=$PWD/modules; module() { eval "$(` + system + ` bash "$@")"; }
			module whatis q/1 2>/dev/null; module load q/1; echo "${PATH%%:*}"; module unload q; test ! -e ran; [[ $PATH != /p/* ]]`)
		if got != prefix+"/bin\n" {
			t.Errorf("%s: got %s", system, got)
		}
	}
}

func TestPrefixesThatCannotStayTextAreRefused(t *testing.T) {
	for _, prefix := range []string{"/a:b", "/a\nb", `/a"b`, `/a\b`, "/a\xffb"} {
		if _, err := (Module{"q", prefix}).Render("1", treeOf(t)); err == nil {
			t.Errorf("%q is accepted", prefix)
		}
	}
}

func FuzzIsUnedited(f *testing.F) {
	module := Module{"q", "/p"}
	written, _ := module.Render("1", treeOf(f, "bin/q"))
	f.Add(written)
	f.Add(append(bytes.Clone(written), "setenv A b\n"...))
	f.Add(written[:20])
	f.Fuzz(func(t *testing.T, data []byte) {
		if module.IsUnedited(data) != bytes.Equal(data, written) || (Module{"q", "/other"}).IsUnedited(data) {
			t.Errorf("misjudged: %q", data)
		}
	})
}
