package archive

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func TestZipAgreesWithUnzip(t *testing.T) {
	w := sample(t, "zip", "unzip")
	w.Write("src/caf\xe9", "text")
	for _, options := range []string{"-6", "-0", "-Z bzip2", "-fz", "-D"} {
		t.Run(options, func(t *testing.T) {
			w.Sh("umask 022; rm -rf a.zip out; (cd src; zip -qry " + options + " ../a.zip .); unzip -qK a.zip -d out")
			expectTree(t, open(t, w.Path("a.zip"), ""), Zip, w.Path("out"))
		})
	}
}

func TestZipWrittenToAPipe(t *testing.T) {
	w := testkit.New(t, "zip")
	w.Write("file", "text")
	w.Sh("zip -q - file | cat > piped")
	expectEntries(t, open(t, w.Path("piped"), "").Tree, "file = text")
}

func TestDamagedZipIsRefused(t *testing.T) {
	w := testkit.New(t, "zip")
	w.Write("file", "unique"+noise(100)+string(make([]byte, 100)))
	w.Sh("zip -q0 stored.zip file; zip -q deflated.zip file; zip -qP secret locked.zip file")
	expectRefusal(t, w.Path("locked.zip"), `"file": it is encrypted`)
	for _, name := range []string{"stored.zip", "deflated.zip"} {
		data := w.Read(name)
		expectRefusal(t, saved(t, data[:len(data)-1]), "truncated")
		data[100] ^= 1
		expectRefusal(t, saved(t, data), `entry "file"`)
	}
}

func zipOf(t testing.TB, headers ...*zip.FileHeader) []byte {
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for _, header := range headers {
		_, err := writer.CreateRaw(header)
		must(t, err)
	}
	must(t, writer.Close())
	return out.Bytes()
}

func TestZipEntriesAreChecked(t *testing.T) {
	link := &zip.FileHeader{Name: "link", UncompressedSize64: 1 << 30}
	link.SetMode(fs.ModeSymlink)
	for want, header := range map[string]*zip.FileHeader{
		`"../a": the name leads out`:   {Name: "../a"},
		"holds a NUL byte":             {Name: "a\x00b"},
		"the unpacked size exceeds":    {Name: "a", UncompressedSize64: 1 << 63},
		"overlaps":                     {Name: "a", CompressedSize64: 1000},
		"truncated":                    {Name: "a", UncompressedSize64: 1},
		"method 99 is not supported":   {Name: "a", Method: 99},
		"the length of a name exceeds": link,
	} {
		expectRefusal(t, saved(t, zipOf(t, header)), want)
	}
}

func TestZipWithoutUnixModes(t *testing.T) {
	tree := open(t, saved(t, zipOf(t, &zip.FileHeader{Name: "dir/"}, &zip.FileHeader{Name: "dir/file"})), "").Tree
	if dir, file := tree.Get("dir").Mode, tree.Get("dir/file").Mode; dir != fs.ModeDir|0o755 || file != 0o644 {
		t.Errorf("got %v and %v", dir, file)
	}
}
