package collect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

func newCollector(t *testing.T, m manifest.Manifest, files string) *collector {
	t.Helper()
	w := testkit.New(t)
	for _, name := range strings.Fields(files) {
		w.Write(name, name)
	}
	m.Dir = w.Dir
	request := &plan.Request{Manifest: m}
	build, err := source.Open(&request.Manifest, defaultOutput)
	if err != nil {
		t.Fatal(err)
	}
	return &collector{build: build, bundle: plan.New(request), request: request}
}

func TestInstalledPrefix(t *testing.T) {
	for files, want := range map[string]string{
		"bin/app":                         "installed at ",
		"lib32/libx.so":                   "installed at ",
		"usr/bin/app etc/app.conf":        "installed at /usr",
		"usr/lib/systemd/u opt/x/bin/app": "installed at /opt/x",
		"bin/app Makefile":                "built",
		"app libx.so":                     "built",
	} {
		c, got := newCollector(t, manifest.Manifest{}, files), "built"
		if prefix, ok := c.installedPrefix(c.request.Dir); ok {
			got = "installed at " + prefix
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", files, got, want)
		}
	}
}

func TestContents(t *testing.T) {
	type contents = []manifest.Content
	spool := manifest.Content{Dst: "spool", Type: manifest.TypeDir}
	private := manifest.Content{Dst: "spool", Type: manifest.TypeDir, FileInfo: manifest.FileInfo{Mode: 0o700}}
	for _, c := range []struct {
		name     string
		contents contents
		want     string
	}{
		{"a file into a directory", contents{{Src: "d/a.txt", Dst: "x/"}}, "x=755 x/a.txt=644"},
		{"a glob keeps what follows its base", contents{{Src: "d/**/*.md", Dst: "x"}}, "x=755 x/e=755 x/e/b.md=644"},
		{"a directory twice", contents{spool, {Src: "d/a.txt", Dst: "spool/"}, private}, "spool=700 spool/a.txt=644"},
		{"a file again, for its mode", contents{{Src: "d/a.txt", Dst: "a"}, {Src: "d/a.txt", Dst: "a", FileInfo: private.FileInfo}}, "a=700"},
		{"outside the prefix", contents{{Src: "d/a.txt", Dst: "/etc/a"}}, ""},
	} {
		collector := newCollector(t, manifest.Manifest{Prefix: "/usr", Packaging: manifest.Packaging{Contents: c.contents}}, "d/a.txt d/e/b.md")
		err := collector.addContents(t.Context())
		var got []string
		for name, node := range collector.bundle.Tree.All() {
			got = append(got, fmt.Sprintf("%s=%o", name, node.Mode.Perm()))
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, %v; want %s", c.name, got, err, c.want)
		}
	}
}
