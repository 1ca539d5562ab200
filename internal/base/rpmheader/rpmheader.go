// Package rpmheader reads the header of an rpm, from a package or from rpm's
// database. A header is two counts, an index of tagged arrays, and their data.
// The rpm libraries at hand read only whole packages, not a database's headers.
package rpmheader

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CountsSize is the size of the two counts that start a header.
const CountsSize = 8

const (
	recordSize = 16
	maxEntries = 1_000_000 // of one array
)

// Tag names an array.
type Tag uint32

// Tags of the signature header.
const (
	HeaderSHA256 Tag = 273
	MD5          Tag = 1004
)

// Tags of the main header.
const (
	Name                    Tag = 1000
	Version                 Tag = 1001
	Release                 Tag = 1002
	Epoch                   Tag = 1003
	License                 Tag = 1014
	Arch                    Tag = 1022
	PostIn                  Tag = 1024
	FileSizes               Tag = 1028
	FileStates              Tag = 1029
	FileModes               Tag = 1030
	FileLinkTos             Tag = 1036
	FileFlags               Tag = 1037
	SourceRPM               Tag = 1044
	ProvideName             Tag = 1047
	RequireFlags            Tag = 1048
	RequireName             Tag = 1049
	RequireVersion          Tag = 1050
	ConflictFlags           Tag = 1053
	ConflictName            Tag = 1054
	ConflictVersion         Tag = 1055
	PostInProg              Tag = 1086
	ObsoleteName            Tag = 1090
	FileDevices             Tag = 1095
	FileInodes              Tag = 1096
	ProvideFlags            Tag = 1112
	ProvideVersion          Tag = 1113
	ObsoleteFlags           Tag = 1114
	ObsoleteVersion         Tag = 1115
	DirIndexes              Tag = 1116
	BaseNames               Tag = 1117
	DirNames                Tag = 1118
	PostTrans               Tag = 1152
	PostTransProg           Tag = 1154
	LongFileSizes           Tag = 5008
	FileCaps                Tag = 5010
	TransFileTriggerScripts Tag = 5076
	TransFileTriggerProg    Tag = 5077
	TransFileTriggerName    Tag = 5079
	PayloadDigest           Tag = 5092
	PayloadDigestAlgo       Tag = 5093
)

// The types of array, by their number in the index.
var (
	integerSizes = map[int]int{1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 7: 1}
	stringTypes  = []int{6, 8, 9}
)

// Header returns nothing for a tag that is absent or damaged.
type Header struct {
	// Err is the first damage that was met.
	Err         error
	index, data []byte
}

// Size returns the size of a header from its first CountsSize bytes.
func Size(counts []byte) int64 {
	return CountsSize + recordSize*int64(binary.BigEndian.Uint32(counts)) + int64(binary.BigEndian.Uint32(counts[4:]))
}

// Parse reads a header. What it returns later does not refer to blob.
func Parse(blob []byte) *Header {
	if len(blob) < CountsSize || Size(blob) > int64(len(blob)) {
		return &Header{Err: errors.New("the rpm's header is cut short")}
	}
	dataAt := CountsSize + recordSize*int(binary.BigEndian.Uint32(blob))
	return &Header{index: blob[CountsSize:dataAt], data: blob[dataAt:]}
}

// Fail notes that a tag is damaged.
func (h *Header) Fail(tag Tag, cause string) {
	if h.Err == nil {
		h.Err = fmt.Errorf("tag %d of the rpm's header: %s", tag, cause)
	}
}

func (h *Header) find(tag Tag) (kind int, data []byte, count int) {
	for record := range slices.Chunk(h.index, recordSize) {
		field := func(i int) int64 { return int64(binary.BigEndian.Uint32(record[4*i:])) }
		switch {
		case Tag(field(0)) != tag:
		case field(2) > int64(len(h.data)):
			h.Fail(tag, "it is damaged")
		case field(3) > maxEntries:
			h.Fail(tag, fmt.Sprint("the number of entries exceeds the limit of ", maxEntries))
		default:
			return int(field(1)), h.data[field(2):], int(field(3))
		}
	}
	return 0, nil, 0
}

// Strings returns an array of strings.
func (h *Header) Strings(tag Tag) []string {
	kind, data, count := h.find(tag)
	end := 0
	for range count {
		length := bytes.IndexByte(data[end:], 0)
		if length < 0 || !slices.Contains(stringTypes, kind) {
			h.Fail(tag, "it is damaged")
			return nil
		}
		end += length + 1
	}
	return strings.Split(string(data[:end]), "\x00")[:count]
}

// Text returns a single string.
func (h *Header) Text(tag Tag) string { return At(h.Strings(tag), 0) }

// Integers returns an array of integers or bytes.
func (h *Header) Integers(tag Tag) []int64 {
	kind, data, count := h.find(tag)
	size := integerSizes[kind]
	if count > 0 && (size == 0 || count*size > len(data)) {
		h.Fail(tag, "it is damaged")
		return nil
	}
	values := make([]int64, count)
	for i, b := range data[:count*size] {
		values[i/size] = values[i/size]<<8 | int64(b)
	}
	return values
}

// FullVersion returns [EPOCH:]VERSION-RELEASE.
func (h *Header) FullVersion() string {
	version := h.Text(Version) + "-" + h.Text(Release)
	if epoch := h.Integers(Epoch); len(epoch) > 0 {
		return fmt.Sprintf("%d:%s", epoch[0], version)
	}
	return version
}

// Paths returns the directory, with its last slash, and the name of each file.
func (h *Header) Paths() (dirs, bases []string) {
	bases = h.Strings(BaseNames)
	dirs = slices.Grow(dirs, len(bases))
	distinct := h.Strings(DirNames)
	for _, index := range h.Integers(DirIndexes) {
		if uint64(index) < uint64(len(distinct)) {
			dirs = append(dirs, distinct[index])
		}
	}
	if len(dirs) != len(bases) {
		h.Fail(DirIndexes, "for some file, its directory is not in the header")
		return nil, nil
	}
	return dirs, bases
}

// At indexes an array that the header may leave out.
func At[T any](values []T, i int) (value T) {
	if i < len(values) {
		return values[i]
	}
	return value
}
