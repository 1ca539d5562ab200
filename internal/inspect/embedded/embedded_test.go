package embedded

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
)

// A fixture is a host on which /opt/app/bin/app has been installed with some data.
type fixture struct {
	*testkit.Workspace
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	w := testkit.New(t, "gcc")
	for _, name := range []string{
		"share/app/table", "share/app/fonts/a.flf", "share/misc/magic.mgc", "share/highlight/a.lang", "lib/mod_a.so", "bin/m4", "bin/app",
		"etc/small.conf", "share/locale/de/app.mo",
	} {
		w.Write("root/opt/app/"+name, "")
	}
	w.Write("root/opt/app/etc/large.conf", strings.Repeat("data\n", 20000))
	w.Write("root/opt/other/table", "")
	return fixture{w, t}
}

// compile returns a library that has a C string literal in its constants.
func (f fixture) compile(literal string) []byte {
	f.Write("app.c", `_Alignas(16) const char text[] = "`+literal+`";`)
	f.Sh("gcc -shared -nostdlib app.c -Wl,-rpath,/opt/app/share/app -o app")
	return f.Read("app")
}

func (f fixture) search(content []byte) (*Search, []Reference) {
	f.t.Helper()
	root := vfs.NewRoot(vfs.Dir(f.Path("root")))
	files := []File{{Name: "bin/app", Source: "/opt/app/bin/app", Content: vfs.Bytes(content)}}
	s := &Search{Host: NewHost(root, "", files), Packages: origin.Open(root, ""), Provided: func(Reference, string) bool { return false }}
	references, err := s.References(f.t.Context(), files)
	if err != nil {
		f.t.Fatal(err)
	}
	return s, references
}

func (f fixture) found(content []byte) string {
	_, references := f.search(content)
	var found []string
	for _, r := range references {
		found = append(found, strings.TrimPrefix(r.Found, "/opt/app/"))
	}
	return strings.Join(found, " ")
}

func TestPathsInBinaries(t *testing.T) {
	f := newFixture(t)
	for literal, want := range map[string]string{
		"/opt/app/share/app":                          "share/app",
		"see /opt/app/share/app/table.":               "share/app/table",
		"/etc/magic:/opt/app/share/misc/magic":        "share/misc/magic.mgc",
		"/opt/app/share/app/%s":                       "share/app",
		"/opt/app/lib/mod_%s.so":                      "lib/mod_a.so",
		"%s/share/app":                                "share/app",
		"../../share/app":                             "share/app",
		"<prefix:share/app>":                          "share/app",
		"not found/opt/app/share/appnext string":      "share/app",
		"/opt/app/share/app/fonts/../table":           "share/app/table",
		"/opt/app/share/../share/highlighbasic_strin": "share/highlight",
		"/opt/app/etc/large.conf":                     "etc/large.conf",
		"/opt/app/etc/small.conf":                     "",
		"/opt/app/share/locale":                       "",
		"/opt/app/share":                              "",
		"/opt/app/bin/app":                            "",
		"/opt/app/share/absent":                       "",
		"/opt/other/table":                            "",
		"%s/opt/app/share/app":                        "",
		"~/opt/app/share/app":                         "",
		// A path that straddles two chunks.
		strings.Repeat(" ", chunkSize-9) + "/opt/app/share/app": "share/app",
	} {
		if got := f.found(f.compile(literal)); got != want {
			t.Errorf("%q: found %q, want %q", strings.TrimSpace(literal), got, want)
		}
	}
}

func TestPathsInScripts(t *testing.T) {
	f := newFixture(t)
	for script, want := range map[string]string{
		"#!/opt/app/bin/m4":                         "bin/m4",
		"#!/bin/sh\ncat ${DIR:-/opt/app/share/app}": "share/app",
		"#!/bin/sh\n. ${top}/share/app/table":       "share/app/table",
		"#!/bin/sh\n  # see /opt/app/share/app":     "",
		"no script: /opt/app/share/app":             "",
	} {
		if got := f.found([]byte(script)); got != want {
			t.Errorf("%q: found %q, want %q", script, got, want)
		}
	}
}

func TestLikelyVariable(t *testing.T) {
	f := newFixture(t)
	for literal, want := range map[string]string{
		`/opt/app/share/app\0HOME\0APP_DEBUG\0APP_PKGDATADIR`: "APP_PKGDATADIR",
		`/opt/app/share/app\0APP_FONTDIR\0APP_LOCALE_DIR`:     "APP_FONTDIR",
		`/opt/app/share/misc/magic\0MAGIC`:                    "MAGIC",
		`/opt/app/bin/m4\0APP_DATADIR\0M4\0`:                  "M4",
		`/opt/app/share/app\0APPPATH\0APPLIBPATH`:             "",
		`/opt/app/share/app\0JAVA_HOME\0APP_FILE`:             "",
	} {
		s, references := f.search(f.compile(literal))
		if got, err := s.LikelyVariable(t.Context(), references[0]); got != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", literal, got, err, want)
		}
	}

	s, references := f.search(f.compile(`/opt/app/share/app/table\0MYTABLEFILE\0ERROR in it`))
	all, err := s.Variables(t.Context(), []File{references[0].File}, references[0].Named)
	if err != nil || len(all) != 2 || !slices.ContainsFunc(all, func(v Variable) bool { return v.Name == "TABLEFILE" }) {
		t.Errorf("got the candidates %v and %v", all, err)
	}
}

func TestRemedy(t *testing.T) {
	f := newFixture(t)
	f.Sh("cd root/opt/app/share; ln -s table app/inward; ln -s ../app/table highlight/outward")
	s, _ := f.search(nil)
	remedy := Remedy{Environment: []Setting{{"APP_DIR", "lib/app/a b"}, {"PATH", "lib/app/bin"}}}
	for _, named := range []string{"/opt/app/share/app/fonts/a.flf", "/opt/app/share/highlight", "/opt/app/share/misc/magic.mgc", "/opt/other/table"} {
		remedy.Ship(s.Host, s.Unit(named), s.Destination("lib/app", s.Unit(named)))
	}
	const want = `contents:
  - {src: /opt/app/share/app, dst: lib/app/share/app}
  - {src: "/opt/app/share/highlight/**", dst: lib/app/share/highlight}
  - {src: /opt/app/share/misc/magic.mgc, dst: lib/app/share/misc/magic.mgc}
  - {src: /opt/other/table, dst: lib/app/table}
environment:
  APP_DIR: "{root}/lib/app/a b"
  PATH: {value: "{root}/lib/app/bin", mode: prepend}`
	if got := strings.Join(remedy.Lines(), "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
}

func FuzzStrings(f *testing.F) {
	if program, err := os.ReadFile("/bin/true"); err == nil {
		f.Add(program)
	}
	f.Add([]byte("#!/usr/bin/env sh\nAPP_DIR=${X:-/usr/share/app}/%s ../share/app"))
	tree := vfs.NewTree()
	if err := tree.Put("usr/share/app/table", &vfs.Node{Content: vfs.Bytes(nil)}); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		files := []File{{Name: "app", Source: "/usr/bin/app", Content: vfs.Bytes(data)}}
		host := NewHost(vfs.NewRoot(tree), "", files)
		references, err := host.candidates(t.Context(), files[0])
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range references {
			if _, err := host.LikelyVariable(t.Context(), r); err != nil || host.Source(r.Found) == "" {
				t.Errorf("%+v: %v", r, err)
			}
		}
	})
}
