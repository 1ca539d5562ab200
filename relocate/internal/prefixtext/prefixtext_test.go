package prefixtext

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
)

func move(prefix string, names ...string) *Move {
	return &Move{Prefixes: []string{prefix}, Has: func(name string) bool { return slices.Contains(names, name) }, PrivateDir: "lib/app"}
}

func TestPkgConfig(t *testing.T) {
	private, public := move("/opt/a", "lib"), move("/opt/a", "lib", "lib/liba.so")
	private.Moved, public.RPath = map[string]string{"lib/liba.so": "lib/app/liba.so"}, true
	for _, c := range []struct {
		*Move
		in, want string
	}{
		{move("/usr", "include"), "prefix=/usr\r\nCflags: -I/usr/include -I/usr/include/other -I/usr2/include\r\n",
			"prefix=${pcfiledir}/../..\r\nCflags: -I${prefix}/include -I/usr/include/other -I/usr2/include\r\n"},
		{move("/opt/a b", "lib"), "libdir=/opt/a b/lib\nother=/x/opt/a b/lib", "libdir=${pcfiledir}/../../lib\nother=/x/opt/a b/lib"},
		{move("/opt/a"), `prefix="/opt/a/"`, "prefix=${pcfiledir}/../.."},
		{public, "prefix=/opt/a\nlibdir=/opt/a/lib\nLibs: -L${libdir} -la\n",
			"prefix=${pcfiledir}/../..\nlibdir=${prefix}/lib\nLibs: -Wl,-rpath,${libdir} -L${libdir} -la\n"},
		{public, "libdir=/opt/a/lib\nLibs: -L${libdir} -lstatic\n", "libdir=${pcfiledir}/../../lib\nLibs: -L${libdir} -lstatic\n"},
		{private, "prefix=/opt/a\nlibdir=${prefix}/lib\nplugins=${libdir}/a\nLibs: -L${libdir} -la\n",
			"prefix=${pcfiledir}/../..\nlibdir=${prefix}/lib/app\nplugins=${prefix}/lib/a\nLibs: -L${libdir} -Wl,-rpath,${libdir} -L${prefix}/lib -la\n"},
		{private, "prefix=/opt/a\nLibs: -la\n", "prefix=${pcfiledir}/../..\nLibs: -L${prefix}/lib/app -Wl,-rpath,${prefix}/lib/app -la\n"},
	} {
		if got := c.PkgConfig("lib/pkgconfig/a.pc", c.in); got != c.want {
			t.Errorf("%q\n got %q\nwant %q", c.in, got, c.want)
		}
	}
}

func TestCMake(t *testing.T) {
	m := move("/opt/a", "include")
	m.Moved = map[string]string{"lib/liba.so.1": "lib/app/liba.so.1"}
	for in, want := range map[string]string{
		`set(_IMPORT_PREFIX "/opt/a")`:                          `set(_IMPORT_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../..")`,
		`set(A "/opt/a/lib/liba.so.1;/opt/a/include")`:          `set(A "${CMAKE_CURRENT_LIST_DIR}/../../../lib/app/liba.so.1;${CMAKE_CURRENT_LIST_DIR}/../../../include")`,
		`LOCATION "${_IMPORT_PREFIX}/lib/liba.so.1"`:            `LOCATION "${_IMPORT_PREFIX}/lib/app/liba.so.1"`,
		"function(f)\n  set(A /opt/a/include)\nendfunction()\n": "function(f)\n  set(A /opt/a/include)\nendfunction()\n",
	} {
		if got := m.CMake("lib/cmake/a/a-config.cmake", in); got != want {
			t.Errorf("%s\n got %s\nwant %s", in, got, want)
		}
	}
}

func everything(dirs ...string) *Search {
	return &Search{Dirs: dirs, Matters: func(string, string) bool { return true }}
}

func reader(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func TestSearchAcrossChunks(t *testing.T) {
	const wanted = "/opt/a/share/data"
	for offset := chunkSize - len(wanted) - 2; offset < chunkSize+2; offset++ {
		for lead, want := range map[byte]string{0: wanted, 'x': ""} {
			data, found := make([]byte, 2*chunkSize), map[string]string{}
			data[offset-1] = lead
			copy(data[offset:], wanted)
			if err := everything("/opt/a").Data(t.Context(), reader(data), found); err != nil || found["/opt/a"] != want {
				t.Fatalf("at %d: %v, %v", offset, found, err)
			}
		}
	}
}

func TestSearchText(t *testing.T) {
	for text, want := range map[string]string{
		"#!/opt/a/bin/sh\n":            "/opt/a/bin/sh",
		"#define DIR \"/opt/a/share\"": "/opt/a/share",
		"cc -I/opt/a/include":          "/opt/a/include",
		"x\n  # see /opt/a/share":      "",
		"/opt/ab ${root}/opt/a":        "",
		"/opt/a/build/x":               "",
		"\x00/opt/a":                   "",
	} {
		found := map[string]string{}
		if err := everything("/opt/a", "/opt/a/build").Text(t.Context(), reader([]byte(text)), found); err != nil || found["/opt/a"] != want {
			t.Errorf("%q: %v, %v", text, found, err)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	data := []byte(strings.Repeat("cannot open /dev/null: see src/io/file.c for the reason\x00", 1<<19))
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if err := everything("/usr/local", "/home/build").Data(b.Context(), reader(data), map[string]string{}); err != nil {
			b.Fatal(err)
		}
	}
}
