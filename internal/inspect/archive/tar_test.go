package archive

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func TestTarFormats(t *testing.T) {
	w := sample(t, "tar", "gzip")
	w.Write("src/odd \xff\n%name", "text")
	w.Sh("mkfifo src/fifo; truncate -s 3M src/sparse; echo middle >> src/sparse; truncate -s 5M src/sparse")
	for _, options := range []string{
		"--format=gnu", "--format=gnu -S", "--format=gnu -Sz", "--format=gnu -V label -g snapshot", "--format=posix --pax-option=comment=global",
		"--format=posix -S", "--format=posix -Sz", "--format=posix -S --sparse-version=0.0", "--format=posix -S --sparse-version=0.1", "--format=ustar",
		"--format=v7 --exclude='long-*' --exclude=fifo",
	} {
		t.Run(options, func(t *testing.T) {
			if strings.Contains(options, "ustar") {
				options += " --exclude='long-*'"
			}
			w.Sh("rm -rf out; mkdir out; tar " + options + " -cf archive -C src .; tar -xpf archive -C out")
			archive := open(t, w.Path("archive"), "")
			expectTree(t, archive, Tar, w.Path("out"))
			expectHardLink(t, archive.Tree)
			if archive.Tree.Get("fifo") != nil {
				t.Error("the FIFO is in the tree")
			}
		})
	}
}

func TestCompressions(t *testing.T) {
	w := sample(t, "tar", "gzip", "zstd", "pzstd", "xz", "bzip2")
	w.Sh("tar -cf plain -C src .")
	halves := func(tool string) string { return "head -c 99999 plain | " + tool + "; tail -c +100000 plain | " + tool }
	for _, command := range []string{
		"gzip", "zstd", "zstd --long=27", "pzstd -c", "bzip2", "xz", "xz --format=lzma", "xz -C none", "xz -C crc32", "xz -C sha256",
		"xz -T2 --block-size=50000", "xz -T1 --block-size=50000", "gzip; head -c 9999 /dev/zero",
		halves("gzip"), halves("zstd"), halves("bzip2"), halves("(xz; head -c 8 /dev/zero)"),
	} {
		t.Run(command, func(t *testing.T) {
			w.Sh("cat plain | (" + command + "; cat > /dev/null) > archive")
			expectTree(t, open(t, w.Path("archive"), ""), Tar, w.Path("src"))
		})
	}
}

func TestDamagedStreamsAreRefused(t *testing.T) {
	w := testkit.New(t, "gzip", "zstd", "xz", "bzip2")
	w.Write("plain", string(tarOf(t, "a = "+noise(100), "b -> a")))
	for _, command := range []string{"gzip", "zstd", "xz", "xz --block-size=1024", "bzip2"} {
		t.Run(command, func(t *testing.T) {
			w.Sh(command + " < plain > archive")
			expectDamageNoticed(t, w.Read("archive"))
		})
	}
}

func TestDamagedTarIsRefused(t *testing.T) {
	whole := tarOf(t, "a = "+noise(512), "b = "+noise(700), "c/")
	for size := 300; size < len(whole)-tarBlockSize; size++ {
		if err := openBytes(t, whole[:size], func(*Archive) {}); !errors.Is(err, errTruncated) {
			t.Fatalf("the first %d of %d bytes: %v", size, len(whole), err)
		}
	}
	for _, header := range []int{0, 1024} {
		changed := slices.Clone(whole)
		changed[header]++
		expectRefusal(t, saved(t, changed), "invalid tar header")
	}
}

func TestOtherFilesAreOfUnknownFormat(t *testing.T) {
	w := testkit.New(t, "gzip", "zstd", "xz", "ar")
	w.Write("text", strings.Repeat("no archive\n", 100))
	w.Write("noise", noise(1<<20))
	w.Write("lzma-like", "\x5d\x00\x00\x01\x00"+noise(1000))
	// The streams are cut short, which only reading them to their end would show.
	w.Sh(`touch empty; head -c 2048 /dev/zero > zeros; mkfifo fifo; mkdir dir; ar rc lib.a text; echo short | gzip > short.gz
		for tool in gzip zstd; do $tool < noise > $tool; truncate -s 500K $tool; done; xz < text > xz`)
	for _, name := range strings.Fields("text noise lzma-like empty zeros fifo dir lib.a short.gz gzip zstd xz") {
		if _, err := Open(t.Context(), w.Path(name), ""); !errors.Is(err, ErrUnknownFormat) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := Open(t.Context(), w.Path("absent"), ""); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an absent file: %v", err)
	}
}

func TestEntriesStayInsideTheRoot(t *testing.T) {
	for name, c := range map[string]struct{ entries, want []string }{
		"prefixes":       {[]string{"./", "/a = 1", "./b = 2", "//x/../c = 3", "..d = 4"}, []string{"..d = 4", "a = 1", "b = 2", "c = 3"}},
		"below a link":   {[]string{"usr/lib/", "lib -> usr/lib", "lib/a = 1", "b => lib/a"}, []string{"b = 1", "lib -> usr/lib", "usr/lib/a = 1"}},
		"absolute link":  {[]string{"x/l -> /etc", "x/l/passwd = 1"}, []string{"etc/passwd = 1", "x/l -> /etc"}},
		"climbing link":  {[]string{"x/l -> ../../../tmp", "x/l/a = 1"}, []string{"tmp/a = 1", "x/l -> ../../../tmp"}},
		"link via link":  {[]string{"a/b/", "l -> a/b", "m -> l/..", "m/c = 1"}, []string{"a/c = 1", "l -> a/b", "m -> l/.."}},
		"over a link":    {[]string{"a = 1", "l -> a", "l = 2"}, []string{"a = 1", "l = 2"}},
		"linked FIFO":    {[]string{"a = 1", "a|", "b => a", "c = 2"}, []string{"c = 2"}},
		"no layer":       {[]string{"a = 1", ".wh.a = 2"}, []string{".wh.a = 2", "a = 1"}},
		"name as magic":  {[]string{"PK\x03\x04 = 1"}, []string{"PK\x03\x04 = 1"}},
		"other manifest": {[]string{`manifest.json = [{"name":"x"}]`}, []string{`manifest.json = [{"name":"x"}]`}},
	} {
		t.Run(name, func(t *testing.T) { expectEntries(t, open(t, saved(t, tarOf(t, c.entries...)), "").Tree, c.want...) })
	}
	for want, entries := range map[string][]string{
		`"../a": the name leads out`:           {"../a"},
		`"/x/../../a": the name leads out`:     {"/x/../../a"},
		`"../": the name leads out`:            {"../"},
		`"../etc/passwd": the name leads out`:  {"a => ../etc/passwd"},
		`"/etc/passwd", which is not an`:       {"a => /etc/passwd"},
		`"d", which is not an earlier file`:    {"d/", "d/a => d"},
		`"a/b": "a" is not a directory`:        {"a", "a/b"},
		`".": the root is not a directory`:     {". -> /"},
		`"a": the link's target is empty`:      {"a -> "},
		`"a/c": the number of links above it `: {"a -> b", "b -> a", "a/c"},
	} {
		expectRefusal(t, saved(t, tarOf(t, entries...)), want)
	}
}

func TestCapabilitiesInTar(t *testing.T) {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	must(t, errors.Join(
		writer.WriteHeader(&tar.Header{Name: "ping", PAXRecords: map[string]string{"SCHILY.xattr.security.capability": "\x01\x00\x00\x02"}}),
		writer.WriteHeader(&tar.Header{Name: "twin", Typeflag: tar.TypeLink, Linkname: "ping"}),
		writer.WriteHeader(&tar.Header{Name: "plain", PAXRecords: map[string]string{"SCHILY.xattr.user.note": "x"}}),
		writer.Close()))
	tree := open(t, saved(t, out.Bytes()), "").Tree
	if tree.Get("ping").Capabilities == "" || tree.Get("twin").Capabilities == "" || tree.Get("plain").Capabilities != "" {
		t.Error("the capabilities are wrong")
	}
}

func TestSpoolIsNamelessAndShared(t *testing.T) {
	w := sample(t, "tar", "gzip")
	w.Sh("tar -cf plain -C src .; gzip -k plain; mkdir tmp")
	t.Setenv("TMPDIR", w.Path("absent"))
	plain := open(t, w.Path("plain"), "")
	expectRefusal(t, w.Path("plain.gz"), "set TMPDIR")
	t.Setenv("TMPDIR", w.Path("tmp"))
	packed := open(t, w.Path("plain.gz"), "")
	if left := w.Sh("ls -A tmp"); left != "" {
		t.Errorf("the temporary directory holds %s", left)
	}
	want := w.Read("src/usr/bin/tool")
	readers := slices.Repeat([]*vfs.Tree{plain.Tree, packed.Tree}, 20)
	must(t, parallel.Each(t.Context(), readers, func(tree *vfs.Tree) error {
		file, err := vfs.OpenAt(tree, "usr/bin/tool")
		if err != nil {
			return err
		}
		tail := make([]byte, 2000)
		if n, err := file.ReadAt(tail, int64(len(want))-1000); !errors.Is(err, io.EOF) || !bytes.Equal(tail[:n], want[len(want)-1000:]) {
			t.Errorf("read %d bytes: %v", n, err)
		}
		return file.Close()
	}))
}

func TestChangeWhileOpenIsAnError(t *testing.T) {
	name := saved(t, tarOf(t, "a = 1"))
	archive, err := Open(t.Context(), name, "")
	must(t, errors.Join(err, os.Truncate(name, 100)))
	expectError(t, archive.Tree.Get("a").Content.CopyTo(t.Context(), io.Discard), "changed while")
	expectError(t, archive.Close(), "changed while")
}

// impatient is a context that ends after it has been asked a number of times.
type impatient struct {
	context.Context
	left int
}

func (i *impatient) Err() error {
	if i.left--; i.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellingAtAnyPoint(t *testing.T) {
	w := sample(t, "tar", "zstd", "zip")
	w.Sh("tar -cf tar -C src .; zstd < tar > zstd; cd src; zip -qry ../zip.zip .")
	for _, name := range []string{"tar", "zstd", "zip.zip"} {
		for patience := 0; ; patience++ {
			ctx := &impatient{context.Background(), patience}
			archive, err := Open(ctx, w.Path(name), "")
			if ctx.left >= 0 {
				must(t, errors.Join(err, archive.Close()))
				if patience < 10 {
					t.Errorf("%s: the context was asked only %d times", name, patience)
				}
				break
			}
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("%s, cancelled at check %d: %v", name, patience, err)
			}
		}
	}
}
