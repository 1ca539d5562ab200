package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
)

func recordWith(fields string) string { return `{"schema": 1, "name": "a", ` + fields + `}` }

func TestRecordPathsStayInTheTree(t *testing.T) {
	for _, fields := range []string{
		`"files": [{"path": %q}]`,
		`"plugins": [{"path": %q}]`,
		`"plugins": [{"path": "a", "host": %q}]`,
		`"libraries": [{"class": "own", "path": %q}]`,
		`"libraries": [{"class": "vendored", "origin": {"license_files": [%q]}}]`,
	} {
		for _, name := range []string{"..", "../a", "a/../../b", "/etc/a", ".", "a//b"} {
			text := recordWith(fmt.Sprintf(fields, name))
			_, err := ParseRecord([]byte(text))
			checkError(t, text, err, "not inside the tree")
		}
		if _, err := ParseRecord([]byte(recordWith(fmt.Sprintf(fields, "a/..b")))); err != nil {
			t.Error(err)
		}
	}
}

func TestBadRecords(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "the record is damaged",
		string(read(t, sampleRecord)[:200]):    "the record is damaged",
		`{"schema": 2, "files": "changed"}`:    "upgrade bundle",
		`{"schema": 1, "name": "../a"}`:        "cannot be part of a file",
		recordWith(`"prefix": "opt"`):          "must be an absolute path",
		recordWith(`"files": 1`):               "the record is damaged",
		recordWith(`"files": [{}]`):            "not inside the tree",
		recordWith(`"files": [{"mode": "9"}]`): "not an octal mode",

		recordWith(`"libraries": [{"class": "declared", "constraint": "x.y"}]`): "not a version constraint",
		`{"schema": "1", "name": "a", "files": [], "libraries": []}`:            "the record is damaged",
		`{"schema": 1, "files": [], "libraries": []}`:                           "it lacks its schema or name",
		recordWith(`"libraries": [{"class": "declard"}]`):                       `unknown class "declard"`,
	} {
		_, err := ParseRecord([]byte(text))
		checkError(t, text, err, want)
	}
}

func TestOtherJSONIsNoRecord(t *testing.T) {
	for _, text := range []string{"{}", "[1]", "null", `{"name": "a", "files": 1}`, `{"schema": "https://example.org", "name": "a"}`} {
		if _, err := ParseRecord([]byte(text)); !errors.Is(err, ErrNotRecord) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestRecordRefusesNamesThatJSONWouldChange(t *testing.T) {
	for _, file := range []File{{Path: "caf\xe9"}, {Path: "a", Link: "caf\xe9"}} {
		_, err := (&Record{Files: []File{file}}).Marshal()
		checkError(t, file.Path, err, `"caf\xe9" is not UTF-8`)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(read(f, sampleRecord))
	f.Add([]byte(recordWith(`"files": [{"path": "a/b"}]`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := ParseRecord(data)
		if err != nil {
			return
		}
		for _, file := range append(r.Files, File{Path: r.Path()}) {
			if !filepath.IsLocal(file.Path) {
				t.Errorf("accepted %q", file.Path)
			}
		}
		stored := must(r.Marshal())
		if again := must(must(ParseRecord(stored)).Marshal()); !bytes.Equal(again, stored) {
			t.Errorf("%s became %s", stored, again)
		}
	})
}
