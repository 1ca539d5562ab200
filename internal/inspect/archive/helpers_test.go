package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

// sample returns a workspace whose directory src holds one of everything.
func sample(t testing.TB, tools ...string) *testkit.Workspace {
	t.Helper()
	w := testkit.New(t, tools...)
	w.Write("src/usr/bin/tool", noise(200_001))
	w.Write("src/usr/share/"+strings.Repeat("long-", 30)+"/text", strings.Repeat("again and again\n", 20_000))
	w.Write("src/usr/share/holes", string(make([]byte, 300_000)))
	w.Write("src/usr/lib/empty", "")
	w.Sh(`cd src; mkdir -p var/tmp; chmod -R u=rwX,go=rX .; chmod 1777 var/tmp; chmod 4755 usr/bin/tool
		ln usr/bin/tool usr/bin/twin; ln -s usr/lib lib; ln -s /nowhere usr/lib/dangling`)
	return w
}

func open(t testing.TB, name, architecture string) *Archive {
	t.Helper()
	archive, err := Open(t.Context(), name, architecture)
	must(t, err)
	t.Cleanup(func() { must(t, archive.Close()) })
	return archive
}

func saved(t testing.TB, data []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "input")
	must(t, os.WriteFile(name, data, 0o600))
	return name
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %.400v, want an error with %q", err, part)
		}
	}
}

// expectRefusal checks that the error names the file too.
func expectRefusal(t *testing.T, name string, parts ...string) {
	t.Helper()
	_, err := Open(t.Context(), name, "")
	expectError(t, err, append(parts, name)...)
	if errors.Is(err, ErrUnknownFormat) {
		t.Errorf("the format was not recognised: %v", err)
	}
}

// listing describes every directory, link and regular file below a directory.
func listing(t testing.TB, fsys fs.FS, dir string) (lines []string) {
	t.Helper()
	entries, err := fs.ReadDir(fsys, dir)
	must(t, err)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		must(t, err)
		line := fmt.Sprintf("%q %v", name, info.Mode())
		switch info.Mode().Type() {
		case fs.ModeDir:
			lines = append(append(lines, line), listing(t, fsys, name)...)
		case fs.ModeSymlink:
			target, err := fs.ReadLink(fsys, name)
			must(t, err)
			lines = append(lines, fmt.Sprintf("%q -> %s", name, target))
		case 0:
			data, err := fs.ReadFile(fsys, name)
			must(t, err)
			lines = append(lines, fmt.Sprintf("%s %d %x", line, info.Size(), sha256.Sum256(data)))
		}
	}
	return lines
}

// expectTree compares an archive with what another tool has unpacked.
func expectTree(t *testing.T, archive *Archive, kind Kind, dir string) {
	t.Helper()
	got, want := listing(t, archive.Tree, "."), listing(t, vfs.Dir(dir), ".")
	if archive.Kind != kind || len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got a %s with\n%s\nwant a %s with\n%s", archive.Kind, strings.Join(got, "\n"), kind, strings.Join(want, "\n"))
	}
}

func expectHardLink(t *testing.T, tree *vfs.Tree) {
	t.Helper()
	if tree.Get("usr/bin/tool").Content != tree.Get("usr/bin/twin").Content {
		t.Error("hard links do not share their content")
	}
}

// expectEntries compares the files and links, in the notation of tarOf.
func expectEntries(t *testing.T, tree *vfs.Tree, want ...string) {
	t.Helper()
	var got []string
	for name, node := range tree.All() {
		if node.IsLink() {
			got = append(got, name+" -> "+node.Link)
		} else if node.Content != nil {
			data, err := fs.ReadFile(tree, name)
			must(t, err)
			got = append(got, name+" = "+string(data))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// tarOf writes entries given as "dir/", "file = text", "symlink -> target",
// "hardlink => target" and "fifo|". Any other is an empty file.
func tarOf(t testing.TB, entries ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, " = ")
		header := &tar.Header{Name: name, Mode: 0o755, Size: int64(len(text)), Typeflag: tar.TypeReg}
		for mark, kind := range map[string]byte{" -> ": tar.TypeSymlink, " => ": tar.TypeLink, "|": tar.TypeFifo} {
			if name, target, ok := strings.Cut(name, mark); ok {
				header.Name, header.Linkname, header.Typeflag = name, target, kind
			}
		}
		if strings.HasSuffix(header.Name, "/") {
			header.Typeflag = tar.TypeDir
		}
		must(t, writer.WriteHeader(header))
		_, err := writer.Write([]byte(text))
		must(t, err)
	}
	must(t, writer.Close())
	return out.Bytes()
}

// openBytes is Open without the cost of a file.
func openBytes(t testing.TB, data []byte, use func(*Archive)) error {
	u := &unpacker{ctx: t.Context(), architecture: "amd64", budget: new(budget)}
	archive, err := u.read(u.source(vfs.Bytes(data), bytes.NewReader(data)))
	if err == nil {
		use(archive)
	}
	must(t, closeAll(u.files))
	return err
}

// expectDamageNoticed cuts a file at every length, and changes every byte. Each
// copy must be refused, unless it reads just as the original does.
func expectDamageNoticed(t *testing.T, data []byte) {
	t.Helper()
	var want []string
	must(t, openBytes(t, data, func(a *Archive) { want = listing(t, a.Tree, ".") }))
	for i := range data {
		if openBytes(t, data[:i], func(*Archive) {}) == nil {
			t.Fatalf("the first %d of %d bytes were accepted", i, len(data))
		}
		changed := slices.Clone(data)
		changed[i] ^= 1 << (i % 8)
		_ = openBytes(t, changed, func(a *Archive) {
			if !slices.Equal(listing(t, a.Tree, "."), want) {
				t.Fatalf("a change of byte %d went unnoticed", i)
			}
		})
	}
}
