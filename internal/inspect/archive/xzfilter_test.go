package archive

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/bundle/bundle/internal/base/testkit"
)

// xz's own checksum of the original bytes is the judge.
func TestXZFilters(t *testing.T) {
	w, random := testkit.New(t, "xz"), rand.New(rand.NewPCG(1, 2))
	// These bytes make instructions of every kind, also ones that overlap.
	const likely = "\xe8\xe9\xe8\x00\x00\xff\xff\xeb\xf0\xf7\xf8\x94\x97\x90\xb0"
	code := make([]byte, 300_001)
	for i := range code {
		code[i] = byte(random.Uint32())
		if random.IntN(4) > 0 {
			code[i] = likely[random.IntN(len(likely))]
		}
	}
	w.Write("src/code", string(code))
	w.Sh("tar -C src -cf plain .")
	for _, filters := range []string{
		"--x86", "--x86=start=4096", "--arm", "--armthumb", "--arm64", "--delta=dist=3", "--delta=dist=256", "--x86 --delta", "--x86 --block-size=70001",
	} {
		t.Run(filters, func(t *testing.T) {
			w.Sh("xz " + filters + " --lzma2=preset=0 < plain > filtered")
			expectTree(t, open(t, w.Path("filtered"), ""), Tar, w.Path("src"))
		})
	}
	w.Sh("xz --ia64 --lzma2=preset=0 < plain > filtered")
	expectRefusal(t, w.Path("filtered"), "filter 6 is not supported")
}

func FuzzXZFilters(f *testing.F) {
	f.Add(byte(4), []byte{}, []byte("\xe8\xe8\x00\x00\x00\xff\xff"))
	f.Add(byte(3), []byte{1}, []byte("abc"))
	f.Fuzz(func(t *testing.T, id byte, properties, data []byte) {
		whole, err := newXZFilter(uint64(id), properties, bytes.NewReader(data))
		if err != nil {
			return
		}
		pieces, _ := newXZFilter(uint64(id), properties, iotest.OneByteReader(bytes.NewReader(data)))
		want, _ := io.ReadAll(whole)
		if got, _ := io.ReadAll(pieces); len(want) != len(data) || !bytes.Equal(got, want) {
			t.Errorf("read whole it is %x, and in pieces %x", want, got)
		}
	})
}
