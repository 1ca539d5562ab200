package resolve

import (
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

func TestDecide(t *testing.T) {
	elsewhere := provenance{path: "/opt/x/lib/file"}
	system := provenance{path: "/usr/lib/file", inDefaultDir: true, bySystem: true}
	own := provenance{path: "/build/file", own: true}
	for _, c := range []struct {
		name       string
		from       provenance
		vendor     manifest.List
		external   string
		installing bool
		want       manifest.Class
	}{
		{name: "libz.so.1", from: system, want: manifest.Vendored},
		{name: "libz.so.1", from: system, installing: true, want: manifest.Declared},
		{name: "libz.so.1", from: elsewhere, installing: true, want: manifest.Vendored},
		{name: "libz.so.1", from: system, external: "lib*", want: manifest.Declared},
		{name: "libz.so.1", from: system, external: "lib*", vendor: manifest.List{"libz*"}, want: manifest.Vendored},
		{name: "libz.so.1", from: own, external: "lib*", want: manifest.Own},
		{name: "libz.so.1", from: own, external: "libz.so.1", want: manifest.Declared},
		{name: "libz.so.1", from: provenance{path: "/cuda/stubs/libz.so.1"}, want: manifest.Declared},
		{name: "libc.so.6", from: system, vendor: manifest.List{"*"}, want: manifest.Platform},
		{name: "libcuda.so.1", from: system, vendor: manifest.List{"*"}, want: manifest.Declared},
		{name: "libstdc++.so.6", from: system, want: manifest.Platform},
		{name: "libstdc++.so.6", from: elsewhere, want: manifest.Vendored},
		{name: "libz.1.dylib", from: provenance{system: true}, want: manifest.Platform},
		{name: "libw.dylib", from: provenance{weakAndAbsent: true}, want: manifest.Declared},
	} {
		request := &plan.Request{Manifest: manifest.Manifest{Vendor: c.vendor}, Installing: c.installing}
		if c.external != "" {
			request.External = manifest.Externals{{Name: c.external}}
		}
		lib, err := newDecider(plan.New(request), nil).decide(c.name, c.from)
		if err != nil || lib.Class != c.want {
			t.Errorf("%+v: got %s (%s), %v", c, lib.Class, lib.Reason, err)
		}
	}
}

func TestClosestLibrary(t *testing.T) {
	for _, c := range []struct{ by, files, want string }{
		{"/b/bin/app", "/b/bin/sub/l /b/lib/l", "/b/lib/l"},
		{"/b/bin/app", "/b/lib32/l /b/other/l", "/b/lib32/l"},
		{"/b/x/bin/app", "/b/y/lib/l /b/x/lib/l", "/b/x/lib/l"},
		{"/b/bin/Release/app", "/b/out/Debug/l /b/out/Release/l", "/b/out/Release/l"},
		{"/b/bin/app", "/b/one/l /b/two/l", "/b/one/l /b/two/l"},
	} {
		if got := strings.Join(closest(c.by, strings.Fields(c.files)), " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
