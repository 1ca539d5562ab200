package compress

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

// usePiecesOf makes pieces small, so that a short stream has many joints.
func usePiecesOf(t *testing.T, size int64) {
	for method, real := range codecs {
		small := *real
		small.pieceSize, small.largeFile = size, size/8
		codecs[method] = &small
		t.Cleanup(func() { codecs[method] = real })
	}
}

// randomFile mixes noise, runs of one byte, and repeats at short distances.
// The repeats make zstd use the recent offsets that a joint could get wrong.
func randomFile(random *rand.Rand, size int) []byte {
	var data []byte
	for len(data) < size {
		length := 1 + random.IntN(1<<random.IntN(15))
		switch kind := random.IntN(5); {
		case kind == 0 || len(data) < 16:
			for range length {
				data = append(data, byte(random.Uint32()))
			}
		case kind == 1:
			data = append(data, bytes.Repeat([]byte{byte(random.IntN(2))}, length)...)
		default:
			distance := []int{1, 4, 8, 1 + random.IntN(len(data))}[random.IntN(4)]
			for range length {
				data = append(data, data[len(data)-distance])
			}
			data = append(data, byte(random.Uint32()))
		}
	}
	return data[:size]
}

type sampleFile struct {
	data    []byte
	content *vfs.Content
}

func randomFiles(random *rand.Rand, count, maxSizeLog int) (files []sampleFile) {
	for range count {
		data := randomFile(random, random.IntN(1<<random.IntN(maxSizeLog+1)))
		files = append(files, sampleFile{data, vfs.Bytes(data)})
	}
	return files
}

// archive compresses files with a header before each, and also returns the plain bytes.
func archive(t *testing.T, pool *Pool, setting Setting, header string, files []sampleFile) (packed, plain []byte) {
	t.Helper()
	var out bytes.Buffer
	err := pool.Compress(t.Context(), setting, &out, func(s *Stream) error {
		for _, file := range files {
			plain = append(append(plain, header...), file.data...)
			if _, err := s.Write([]byte(header)); err != nil {
				return err
			}
			s.StartFile(file.content)
			if _, err := s.Write(file.data); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), plain
}

func poolWithCores(t *testing.T, cores int) *Pool {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	pool := NewPool()
	t.Cleanup(func() {
		if err := pool.Close(); err != nil {
			t.Error(err)
		}
	})
	return pool
}

func expectRoundTrip(t *testing.T, w *testkit.Workspace, setting Setting, packed, plain []byte) {
	t.Helper()
	w.Write("packed", string(packed))
	w.Sh(string(setting.Method) + " -dc <packed >plain")
	if !bytes.Equal(w.Read("plain"), plain) {
		t.Errorf("%s unpacks other bytes than were written", setting.Method)
	}
	// dpkg stops reading after the first frame.
	if setting.Method == Zstd && !strings.Contains(w.Sh("zstd -lv packed"), "Zstandard Frames: 1\n") {
		t.Error("the stream is not one frame")
	}
}

func TestJoinedStreamsRoundTripThroughTheCTools(t *testing.T) {
	usePiecesOf(t, 16<<10)
	w := testkit.New(t, "gzip", "zstd")
	// These levels reach each of the library's encoders.
	settings := []Setting{{Gzip, 1}, {Gzip, 2}, {Gzip, 4}, {Gzip, 6}, {Gzip, 7}, {Gzip, 9}, {Zstd, 1}, {Zstd, 3}, {Zstd, 7}, {Zstd, 19}}
	alone, sharing := poolWithCores(t, 1), poolWithCores(t, 3)
	for i, setting := range settings {
		if err := sharing.Share(setting, w.Dir); err != nil {
			t.Fatal(err)
		}
		for seed := range 4 {
			t.Run(fmt.Sprintf("%s%d/%d", setting.Method, setting.Level, seed), func(t *testing.T) {
				files := randomFiles(rand.New(rand.NewPCG(uint64(i), uint64(seed))), 8*seed, 17)
				packed, plain := archive(t, alone, setting, "header", files)
				expectRoundTrip(t, w, setting, packed, plain)

				reversed := slices.Clone(files)
				slices.Reverse(reversed)
				otherPacked, otherPlain := archive(t, sharing, setting, "another format", reversed)
				expectRoundTrip(t, w, setting, otherPacked, otherPlain)
				spooled := sharing.spoolSize
				if shared, _ := archive(t, sharing, setting, "header", files); !bytes.Equal(shared, packed) {
					t.Error("the bytes depend on the workers, or on what else was compressed")
				}
				if sharing.spoolSize != spooled {
					t.Error("a large file was compressed twice")
				}
			})
		}
	}
	if sharing.spoolSize == 0 {
		t.Error("no piece was shared")
	}
}

func TestPiecesOfTheRealSizeRoundTrip(t *testing.T) {
	w, pool := testkit.New(t, "gzip", "zstd"), poolWithCores(t, 2)
	for method, c := range codecs {
		data := randomFile(rand.New(rand.NewPCG(1, 2)), int(c.pieceSize)+12345)
		packed, plain := archive(t, pool, method.Default(), "header", []sampleFile{{data, vfs.Bytes(data)}})
		expectRoundTrip(t, w, method.Default(), packed, plain)
	}
}

// A frame's decoder starts with the recent offsets 1, 4 and 8. An encoder that
// counts on them spoils a piece that follows another.
func TestNoZstdLevelCountsOnTheFirstOffsetsOfAFrame(t *testing.T) {
	const pieceSize = 512
	usePiecesOf(t, pieceSize)
	w, pool := testkit.New(t, "zstd"), poolWithCores(t, 1)
	var plain []byte
	for _, period := range []string{"a", "abcd", "abcdefgh"} {
		for _, piece := range []string{"other offset ", period} {
			plain = append(plain, strings.Repeat(piece, pieceSize)[:pieceSize-1]+"."...)
		}
	}
	tried := map[zstd.EncoderLevel]bool{}
	for level := 1; level <= methods[Zstd].maxLevel; level++ {
		if speed := zstd.EncoderLevelFromZstd(level); !tried[speed] {
			tried[speed] = true
			packed, _ := archive(t, pool, Setting{Zstd, level}, "", []sampleFile{{plain, vfs.Bytes(plain)}})
			expectRoundTrip(t, w, Setting{Zstd, level}, packed, plain)
		}
	}
}
