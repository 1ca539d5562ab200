package rpmheader

import (
	"encoding/binary"
	"slices"
	"testing"
)

func sample() []byte {
	const data = "1.2\x003\x00/a/\x00x\x00y\x00" + "\x00\x00\x00\x00\x00\x00\x00\x07"
	blob, _ := binary.Append(nil, binary.BigEndian, []uint32{
		7, uint32(len(data)),
		uint32(Version), 6, 0, 1, uint32(Release), 6, 4, 1, uint32(Epoch), 4, 18, 1,
		uint32(DirNames), 8, 6, 1, uint32(BaseNames), 8, 10, 2, uint32(DirIndexes), 3, 14, 2,
		uint32(FileSizes), 5, 14, 2,
	})
	return append(blob, data...)
}

func TestHeader(t *testing.T) {
	h := Parse(sample())
	dirs, bases := h.Paths()
	if h.FullVersion() != "7:1.2-3" || !slices.Equal(dirs, []string{"/a/", "/a/"}) || !slices.Equal(bases, []string{"x", "y"}) || h.Text(Name) != "" || h.Err != nil {
		t.Errorf("got %s, %q, %q, %v", h.FullVersion(), dirs, bases, h.Err)
	}
	if h.Integers(FileSizes) != nil || h.Err == nil {
		t.Error("an array that runs past the data was read")
	}
	if Parse(sample()[:30]).Err == nil {
		t.Error("a header that is cut short was accepted")
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(t *testing.T, blob []byte) {
		h := Parse(blob)
		h.FullVersion()
		if dirs, bases := h.Paths(); len(dirs) != len(bases) || len(bases) > len(blob) {
			t.Errorf("got %d directories and %d names", len(dirs), len(bases))
		}
	})
}
