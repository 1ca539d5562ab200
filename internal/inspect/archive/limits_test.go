package archive

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func TestDeclaredSizeIsRefusedBeforeItsData(t *testing.T) {
	var header bytes.Buffer
	must(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "huge", Size: maxUnpackedSize + 1}))
	expectRefusal(t, saved(t, header.Bytes()), `"huge": the unpacked size exceeds the limit of 128 GiB`)
}

func TestHolesCountAsUnpackedSize(t *testing.T) {
	w := testkit.New(t, "tar")
	w.Sh("truncate -s 129G holes; for format in gnu posix; do tar -S --format=$format -cf $format holes; done")
	for _, name := range []string{"gnu", "posix"} {
		expectRefusal(t, w.Path(name), `"holes": the unpacked size exceeds`)
	}
}

func TestHugeLayerIsRefusedUnread(t *testing.T) {
	w, f := testkit.New(t), imageFiles{}
	for name, data := range f.layout(f.add(f.manifest("amd64", "layer"))) {
		w.Write(name, data)
	}
	w.Sh("truncate -s 129G " + digestOf("layer").blob().name)
	expectRefusal(t, w.Dir, "the size of all layers exceeds the limit of 128 GiB")
}

func TestImpliedDirectoriesCountAsEntries(t *testing.T) {
	u := &unpacker{budget: &budget{entries: maxEntries - 5}}
	b := u.newBuilder()
	must(t, b.put("a/b/c", dirNode(0o755)))
	must(t, b.put("a/b/d/e", dirNode(0o755)))
	expectError(t, b.put("f", dirNode(0o755)), "the number of entries exceeds the limit of 1000000")
}

func TestNameLimits(t *testing.T) {
	long := strings.Repeat("n", maxNameLength)
	expectEntries(t, open(t, saved(t, tarOf(t, long+" -> "+long)), "").Tree, long+" -> "+long)
	for _, entries := range [][]string{{long + "n"}, {"link -> " + long + "n"}, {"link -> " + long, "link/a"}} {
		expectRefusal(t, saved(t, tarOf(t, entries...)), "the length of a name exceeds the limit of 4095")
	}
	// Short names that cost much, because of the links above them.
	entries := []string{"l -> " + long[:4000] + "/.."}
	for i := range 2000 {
		entries = append(entries, strings.Repeat("l/", maxLinkDepth)+fmt.Sprint(i))
	}
	expectRefusal(t, saved(t, tarOf(t, entries...)), "the size of all names exceeds the limit of 256 MiB")
}

func TestEndlessPaddingIsRefused(t *testing.T) {
	w := testkit.New(t, "zstd")
	w.Write("plain", string(tarOf(t, "a = 1")))
	w.Sh("truncate -s 20M plain; zstd -q plain")
	expectRefusal(t, w.Path("plain.zst"), "headers and padding exceeds the limit of 16 MiB")
}

func allocatedBy(job func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	job()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestWindowLimit(t *testing.T) {
	w := testkit.New(t, "zstd", "xz")
	w.Write("plain", string(tarOf(t, "a = 1")))
	w.Sh(`cat plain | zstd --long=28 > zstd; xz --format=lzma < plain > lzma; xz -T1 < plain > small
		head -c 129M /dev/zero | xz -T1 -0 > large`)
	widen := func(name string) string {
		data := w.Read(name)
		header := data[xzHeaderSize : xzHeaderSize+8]
		header[4] = 40 // 4 GiB
		appendCRC(header, header)
		return saved(t, data)
	}
	lzma := w.Read("lzma")
	lzma[4] = 0x40
	names, harmless := []string{w.Path("zstd"), saved(t, lzma), widen("large")}, widen("small")
	if used := allocatedBy(func() {
		for _, name := range names {
			expectRefusal(t, name, "the decompression window exceeds the limit of 128 MiB")
		}
		expectEntries(t, open(t, harmless, "").Tree, "a = 1")
	}); used > 4<<20 {
		t.Errorf("%d bytes were allocated", used)
	}
}

func TestMemoryDoesNotGrowWithThePayload(t *testing.T) {
	w := testkit.New(t, "tar", "gzip", "zstd", "zip")
	w.Sh("head -c 48M < <(yes) > large; tar -cf tar large; gzip -1 < tar > gzip; zstd -1 < tar > zstd; zip -q1 zip.zip large")
	for _, name := range []string{"tar", "gzip", "zstd", "zip.zip"} {
		if used := allocatedBy(func() {
			must(t, open(t, w.Path(name), "").Tree.Get("large").Content.CopyTo(t.Context(), io.Discard))
		}); used > 8<<20 {
			t.Errorf("%s: %d bytes were allocated", name, used)
		}
	}
}
