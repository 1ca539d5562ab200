package manifest

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

func checkError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.100q: got error %.300v, want %q", input, err, want)
	}
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestWaysOfSavingAFile(t *testing.T) {
	text := string(read(t, sampleManifest))
	want, crlf := must(Parse([]byte(text))), strings.ReplaceAll(text, "\n", "\r\n")
	for name, saved := range map[string]string{
		"CRLF": crlf, "BOM": "\ufeff" + text, "no last newline": strings.TrimSpace(text), "markers": "---\n" + text + "...\n---\n",
		"UTF-16LE": inUTF16(crlf, binary.LittleEndian), "UTF-16BE": inUTF16(text, binary.BigEndian),
		"trailing spaces": strings.ReplaceAll(text, "]\n", "] \t\n"),
	} {
		if got, err := Parse([]byte(saved)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

// spellings leads from a manifest to a plainer one that means the same.
var spellings = map[string]string{
	"":                               "{}",
	"# nothing yet":                  "{}",
	"name:\ninputs: ~":               "{}",
	"inputs: bin":                    "inputs: [bin]",
	"inputs:\n- bin\n-":              "inputs: [bin]",
	"name: &n\ninputs: [bin, *n]":    "inputs: [bin]",
	"formats: deb, zip":              "formats: [deb, zip]",
	"strict: yes\nsbom: 'true'":      "strict: true\nsbom: true",
	"version: 010\nrelease: 1e3":     "version: '010'\nrelease: '1e3'",
	"version: 2024-01-05":            "version: '2024-01-05'",
	"external: liba.so.1>=2":         "external: [{name: liba.so.1, version: '>=2'}]",
	"name: &n a\nplugin_host: *n":    "name: a\nplugin_host: a",
	"name: &n output\n*n : a":        "name: output\noutput: a",
	`{"name": "a", "inputs": ["b"]}`: "name: a\ninputs: b",

	"contents: {src: a, dst: b, file_info: {mode: 755}}":                         "contents: {src: a, dst: b, file_info: {mode: 0o755}}",
	"contents: [&a {src: a, dst: b}, {<<: *a, dst: c}]":                          "contents: [{src: a, dst: b}, {src: a, dst: c}]",
	"contents: [&a {src: a, dst: b}, {<<: [{dst: c}, {<<: *a, type: dir}, *a]}]": "contents: [{src: a, dst: b}, {src: a, dst: c, type: dir}]",
}

func TestSpellings(t *testing.T) {
	for text, plain := range spellings {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, must(Parse([]byte(plain)))) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

var mistakes = map[string]string{
	"name: a\n\nvendr: b":                 `line 3: unknown key "vendr"; did you mean "vendor"?`,
	"name: a\r\nself-contained: true\r\n": `line 2: unknown key "self-contained"; did you mean "self_contained"?`,
	"Name: a":                             `did you mean "name"?`,
	"url: a":                              `did you mean "homepage"?`,
	"contents:\n- src: a\n  dest: b":      `line 3: unknown key "dest"; did you mean "dst"?`,
	"scripts: {zzz: a}":                   "scripts may have postinstall, postremove, preinstall, preremove",
	"name: a\nversion: 1\nname: b":        `line 3: "name" is already set on line 1`,
	"name: a\n<<: {name: b, name: c}":     `line 2: "name" is already set on line 2`,
	"inputs:\n\t- a":                      "indented with spaces, not tabs",
	"inputs:\n- *.so":                     "a glob that starts with * needs quotes",
	"external:\n- version: >=12.4":        `a constraint that starts with > needs quotes`,
	"name: a\ninputs:\u00a0b\nsbom: true": "no-break space",
	"maintainer: D\xe9mo":                 "save the file as UTF-8",
	"name: “a”":                           "typographic quotes",
	"exclude: !tests":                     "needs quotes",
	"name: a\n---\nname: b":               "line 2: a second YAML document",
	"- a":                                 "line 1: the manifest needs keys with values",
	"scripts: a":                          "scripts needs keys with values",
	"```yaml\nplugins: 'a-*'\n```":        "remove the Markdown fence",
	"name: [a]":                           "name needs a single value",
	"inputs: [[a]]":                       "inputs needs a single value",
	"<<: a":                               "<< needs keys with values",
	"strict: maybe":                       `line 1: strict: "maybe" is neither true nor false`,
	"schema: one":                         `"one" is not a number`,
	"future: 1\nschema: 2":                "its schema is 2, and this release reads up to 1",
	"formats: tar.gzip":                   `did you mean "tar.gz"?`,
	"layout: flat":                        "there are keep, collect",
	"external: liba >=x.y":                "is not a version constraint",
	"external: [liba >=1, <2]":            "is not a soname",
	"external: {version: '1'}":            "is not a soname",
	"vendor: liba, libb":                  "give one per entry",
	"vendor: 'lib['":                      "not a valid glob",
	"exclude: '{a'":                       "not a valid glob",
	"external_path: lib":                  "must be absolute",
	"external_path: /a:/b":                "must be absolute or start with $ORIGIN, without :",
	"inputs: ''":                          "an input is an empty string",
	"name: ../a":                          "cannot be part of a file or package name",
	"version: 1 2":                        "cannot be part of a file or package name",
	"release: 1-2":                        "cannot be part of a file or package name",
	"epoch: -1":                           "not a whole number",
	"prefix: opt":                         "must be an absolute path",
	`maintainer: "a\nDepends: b"`:         "holds a line break",
	"contents: {src: a}":                  "it needs a dst",
	"contents: {dst: a}":                  "it needs a src",

	"contents: {src: a, dst: b/../../c}":                   `dst may not hold ".."`,
	"overrides: {rpm: {contents: {src: a, dst: ..}}}":      `dst may not hold ".."`,
	"contents: {src: a, dst: b, packager: zip}":            "is not deb, rpm, apk or archlinux",
	"contents: {src: a, dst: b, type: link}":               "unknown type",
	"contents: {src: a, dst: b, file_info: {mode: 0888}}":  "not an octal mode",
	"contents: {src: a, dst: b, file_info: {mode: 17777}}": "not an octal mode",
	"contents: {src: a, dst: b, file_info: {owner: a b}}":  "names of accounts",

	"&a {<<: *a}":               "line 1: << merges these keys into themselves",
	"&a {<<: [{}, {<<: *a}]}":   "line 1: << merges these keys into themselves",
	"inputs: &a [*a]":           "inputs needs a single value",
	"&a {overrides: {deb: *a}}": `unknown key "overrides"`,
}

func TestMistakesAreExplained(t *testing.T) {
	for text, want := range mistakes {
		_, err := Parse([]byte(text))
		checkError(t, text, err, want)
	}
}

func TestAllMistakesAreReportedTogether(t *testing.T) {
	name := filepath.Join(t.TempDir(), "bundle.yaml")
	text := "nme: a\nstrict: maybe\nformats: [dep, zip, rmp]\ncontents: {src: a, dest: b}\nversion: 1 2\nepoch: x\nprefix: opt"
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := Load(name)
	lines := strings.Split(fmt.Sprint(err), "\n")
	want := []string{"line 1: unknown key", "line 2: strict", "line 3: formats", "line 3: formats", "line 4: unknown key", "version", "epoch", "prefix"}
	if len(lines) != len(want) {
		t.Fatalf("got %v", err)
	}
	for i, line := range lines {
		if !strings.HasPrefix(line, name+": "+want[i]) {
			t.Errorf("got %s, want %s", line, want[i])
		}
	}
	_, err = Parse([]byte("formats: [" + strings.Repeat("x, ", 1000) + "]"))
	checkError(t, "1,000 mistakes", err, "\nand 950 more")
}

func TestLimits(t *testing.T) {
	merges := "contents:\n- &a0 {src: a, dst: b}\n"
	for level := range 30 {
		merges += fmt.Sprintf("- &a%d {<<: [*a%d, *a%[2]d]}\n", level+1, level)
	}
	padded := func(size int) string { return "name: a\n#" + strings.Repeat("x", size-len("name: a\n#")) }
	for text, want := range map[string]string{
		merges: "aliases expanded",
		"vendor: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 100_000) + "]": "aliases expanded",
		"name: " + strings.Repeat("[", 100_000):                                               "depth",
		padded(maxManifestSize + 1):                                                           "limit of 1 MiB",
	} {
		_, err := Parse([]byte(text))
		checkError(t, text, err, want)
	}
	if _, err := Parse([]byte(padded(maxManifestSize))); err != nil {
		t.Error(err)
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	dir := t.TempDir()
	for name, c := range map[string]struct{ text, want string }{
		"typo.yaml":  {"nme: a", ": line 1: unknown key"},
		"large.yaml": {strings.Repeat(" ", 2*maxManifestSize), ": larger than the limit"},
		"absent":     {"", ": no such file or directory"},
		".":          {"", ": is a directory"},
	} {
		name = filepath.Join(dir, name)
		if c.text != "" {
			if err := os.WriteFile(name, []byte(c.text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		_, err := Load(name)
		checkError(t, name, err, name+c.want)
	}
}

func TestPathsStartAtTheManifest(t *testing.T) {
	for _, c := range [][3]string{{"", "a", "a"}, {".", "a", "a"}, {"link", "../a", "link/../a"}, {"dir", "/a", "/a"}} {
		if got := (&Manifest{Dir: c[0]}).Path(c[1]); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(read(f, sampleManifest))
	for _, texts := range []map[string]string{spellings, mistakes} {
		for text := range texts {
			f.Add([]byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Parse(data)
		if (m == nil) == (err == nil) {
			t.Fatalf("got %+v and %v", m, err)
		}
		if err == nil && (strings.ContainsAny(m.Name+m.Version+m.Release, "/\n") || strings.Contains(m.Maintainer, "\n")) {
			t.Errorf("accepted %+v", m)
		}
	})
}
