package sbom

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/bundle/bundle/manifest"
)

var when = time.Date(2024, 5, 6, 9, 0, 0, 0, time.FixedZone("", 2*60*60))

func sample(t *testing.T) *manifest.Record {
	constraint, err := manifest.ParseConstraint(">=12.4, <13")
	if err != nil {
		t.Fatal(err)
	}
	return &manifest.Record{
		Schema: 1, Name: "demo", Version: "1.0", OS: "linux", Arch: "amd64",
		Files: []manifest.File{
			{Path: "lib/libz.so.1", Link: "libz.so.1.2"}, {Path: "lib/libz.so.1.2", SHA256: strings.Repeat("a", 64)},
			{Path: "lib/b/libz.so.1", Link: "libz.so.1"},
		},
		Libraries: []manifest.Library{
			{Soname: "libdemo.so.1", Class: manifest.Own},
			{Soname: "libz.so.1", Class: manifest.Vendored, Path: "lib/libz.so.1", Version: "1.2", Origin: &manifest.Origin{
				Manager: "dpkg", Package: "zlib1g", Version: "1:1.2-1", License: "Zlib", LicenseFiles: []string{"doc/z"}, SHA256: "bb",
			}},
			{Soname: "libz.so.1", Class: manifest.Vendored, Path: "lib/b/libz.so.1", Version: "1.3"},
			{Soname: "libold.so.2", Class: manifest.Vendored, Origin: &manifest.Origin{License: "GPLv2+ and BSD"}},
			{Soname: "libcublas.so.12", Class: manifest.Declared, Version: "12.9", Constraint: constraint, Optional: true},
			{Soname: "libc.so.6", Class: manifest.Platform},
		},
	}
}

type document struct {
	SerialNumber string
	Metadata     struct {
		Timestamp string
		Component struct{ Name, Version string }
	}
	Components   json.RawMessage
	Dependencies []struct{ DependsOn []string }
}

func write(t *testing.T, record *manifest.Record) (data []byte, parsed document) {
	t.Helper()
	data, err := CycloneDX(record, when)
	if err == nil {
		err = json.Unmarshal(data, &parsed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data, parsed
}

func TestComponents(t *testing.T) {
	_, parsed := write(t, sample(t))
	if m := parsed.Metadata; m.Timestamp != "2024-05-06T07:00:00Z" || m.Component.Name != "demo" || m.Component.Version != "1.0" {
		t.Errorf("metadata is %+v", m)
	}
	if got := strings.Join(parsed.Dependencies[0].DependsOn, " "); got != "libz.so.1#1 libz.so.1#2 libold.so.2#1 libcublas.so.12#1 libc.so.6#1" {
		t.Errorf("the bundle depends on %s", got)
	}
	expected := `[
	{"bom-ref": "libz.so.1#1", "type": "library", "name": "zlib1g", "version": "1:1.2-1", "scope": "required",
	 "purl": "pkg:deb/debian/zlib1g@1:1.2-1", "licenses": [{"expression": "Zlib"}],
	 "hashes": [{"alg": "SHA-256", "content": "` + strings.Repeat("a", 64) + `"}],
	 "properties": [{"name": "bundle:class", "value": "vendored"}, {"name": "bundle:soname", "value": "libz.so.1"},
	  {"name": "bundle:path", "value": "lib/libz.so.1"}, {"name": "bundle:original-sha256", "value": "bb"},
	  {"name": "bundle:license-file", "value": "doc/z"}]},
	{"bom-ref": "libz.so.1#2", "type": "library", "name": "libz.so.1", "version": "1.3", "scope": "required",
	 "properties": [{"name": "bundle:class", "value": "vendored"}, {"name": "bundle:soname", "value": "libz.so.1"},
	  {"name": "bundle:path", "value": "lib/b/libz.so.1"}]},
	{"bom-ref": "libold.so.2#1", "type": "library", "name": "libold.so.2", "scope": "required",
	 "licenses": [{"license": {"name": "GPLv2+ and BSD"}}],
	 "properties": [{"name": "bundle:class", "value": "vendored"}, {"name": "bundle:soname", "value": "libold.so.2"}]},
	{"bom-ref": "libcublas.so.12#1", "type": "library", "name": "libcublas.so.12", "scope": "optional",
	 "description": "Supplied by the target; not in the bundle.",
	 "properties": [{"name": "bundle:class", "value": "declared"}, {"name": "bundle:supplied-by", "value": "target"},
	  {"name": "bundle:constraint", "value": ">=12.4, <13"}, {"name": "bundle:built-against", "value": "12.9"}]},
	{"bom-ref": "libc.so.6#1", "type": "library", "name": "libc.so.6", "scope": "required",
	 "description": "Supplied by the target; not in the bundle.",
	 "properties": [{"name": "bundle:class", "value": "platform"}, {"name": "bundle:supplied-by", "value": "target"}]}]`
	var got, want []map[string]any
	if err := errors.Join(json.Unmarshal(parsed.Components, &got), json.Unmarshal([]byte(expected), &want)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the components are %s", parsed.Components)
	}
}

func TestSerialNumberFollowsContent(t *testing.T) {
	first, parsed := write(t, sample(t))
	if second, _ := write(t, sample(t)); !bytes.Equal(first, second) {
		t.Error("two runs differ")
	}
	changed := sample(t)
	changed.Files = append(changed.Files, manifest.File{Path: "bin/demo"})
	if _, other := write(t, changed); other.SerialNumber == parsed.SerialNumber || !strings.HasPrefix(other.SerialNumber, "urn:uuid:") {
		t.Errorf("the serial numbers are %s and %s", parsed.SerialNumber, other.SerialNumber)
	}
}

func TestPackageURL(t *testing.T) {
	for _, c := range [][4]string{
		{"dpkg", "libstdc++6", "12.2.0-14+deb12u1", "pkg:deb/debian/libstdc%2B%2B6@12.2.0-14%2Bdeb12u1"},
		{"dpkg", "zlib1g", "1:1.3-3ubuntu2~1", "pkg:deb/ubuntu/zlib1g@1:1.3-3ubuntu2~1"},
		{"rpm", "openssl-libs", "1:3.2.1-2.fc40", "pkg:rpm/fedora/openssl-libs@3.2.1-2.fc40?epoch=1"},
		{"rpm", "zlib", "1.2.11-40.el9", "pkg:rpm/zlib@1.2.11-40.el9"},
		{"conda", "x264", "1!164.3095", "pkg:conda/x264@1%21164.3095"},
		{"conda", "a b", "", "pkg:conda/a%20b"},
		{"", "", "1.0", ""},
	} {
		if got := packageURL(&manifest.Origin{Manager: c[0], Package: c[1], Version: c[2]}); got != c[3] {
			t.Errorf("got %q, want %q", got, c[3])
		}
	}
}
