package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// An rpm is a lead, a signature header, the main header and the payload. A
// header is an index of tagged arrays, followed by their data.
const (
	rpmMagic       = "\xed\xab\xee\xdb"
	rpmLeadSize    = 96
	rpmHeaderMagic = "\x8e\xad\xe8\x01"
	rpmRecordSize  = 16 // of the header's own first record, and of each in the index
)

type rpmTag uint32

// Tags of the signature header.
const (
	tagHeaderSHA256 rpmTag = 273
	tagMD5          rpmTag = 1004
)

// Tags of the main header.
const (
	tagName              rpmTag = 1000
	tagVersion           rpmTag = 1001
	tagRelease           rpmTag = 1002
	tagEpoch             rpmTag = 1003
	tagArch              rpmTag = 1022
	tagFileSizes         rpmTag = 1028
	tagFileModes         rpmTag = 1030
	tagFileLinkTos       rpmTag = 1036
	tagFileFlags         rpmTag = 1037
	tagRequireFlags      rpmTag = 1048
	tagRequireName       rpmTag = 1049
	tagRequireVersion    rpmTag = 1050
	tagFileDevices       rpmTag = 1095
	tagFileInodes        rpmTag = 1096
	tagDirIndexes        rpmTag = 1116
	tagBaseNames         rpmTag = 1117
	tagDirNames          rpmTag = 1118
	tagLongFileSizes     rpmTag = 5008
	tagFileCaps          rpmTag = 5010
	tagPayloadDigest     rpmTag = 5092
	tagPayloadDigestAlgo rpmTag = 5093
)

type rpmType uint32

const (
	typeInt16       rpmType = 3
	typeInt32       rpmType = 4
	typeInt64       rpmType = 5
	typeString      rpmType = 6
	typeBinary      rpmType = 7
	typeStringArray rpmType = 8
)

var rpmIntegerSizes = map[rpmType]int{typeBinary: 1, typeInt16: 2, typeInt32: 4, typeInt64: 8}

// rpmHeader returns nothing for a tag that is absent or damaged, and keeps the
// first damage in err.
type rpmHeader struct {
	raw, index, data []byte
	err              error
}

func readRPMHeader(in source, offset int64) (*rpmHeader, error) {
	intro, err := readAt(in, offset, rpmRecordSize)
	if err != nil {
		return nil, err
	}
	dataAt := rpmRecordSize * (1 + int64(binary.BigEndian.Uint32(intro[8:])))
	size := dataAt + int64(binary.BigEndian.Uint32(intro[12:]))
	switch {
	case !bytes.HasPrefix(intro, []byte(rpmHeaderMagic)):
		return nil, fmt.Errorf("the rpm has no header at byte %d", offset)
	case size > maxTableSize:
		return nil, overLimit("the size of the rpm's header", maxTableSize)
	case size > in.Size()-offset:
		return nil, errTruncated
	}
	raw, err := readAt(in, offset, size)
	return &rpmHeader{raw: raw, index: raw[rpmRecordSize:dataAt], data: raw[dataAt:]}, err
}

func (h *rpmHeader) fail(tag rpmTag, err error) {
	if h.err == nil {
		h.err = fmt.Errorf("tag %d of the rpm's header: %w", tag, err)
	}
}

var errRPMTag = errors.New("it is damaged")

func (h *rpmHeader) find(tag rpmTag) (kind rpmType, data []byte, count int) {
	for record := range slices.Chunk(h.index, rpmRecordSize) {
		field := func(i int) int64 { return int64(binary.BigEndian.Uint32(record[4*i:])) }
		switch {
		case rpmTag(field(0)) != tag:
			continue
		case field(2) > int64(len(h.data)):
			h.fail(tag, errRPMTag)
		case field(3) > maxEntries:
			h.fail(tag, overLimit("the number of entries", maxEntries))
		default:
			return rpmType(field(1)), h.data[field(2):], int(field(3))
		}
	}
	return 0, nil, 0
}

func (h *rpmHeader) strings(tag rpmTag) []string {
	kind, data, count := h.find(tag)
	end := 0
	for range count {
		length := bytes.IndexByte(data[end:], 0)
		if length < 0 || kind != typeString && kind != typeStringArray {
			h.fail(tag, errRPMTag)
			return nil
		}
		end += length + 1
	}
	values, _ := cutStrings(string(data[:end]), count)
	return values
}

func (h *rpmHeader) text(tag rpmTag) string { return at(h.strings(tag), 0) }

func (h *rpmHeader) integers(tag rpmTag) []int64 {
	kind, data, count := h.find(tag)
	size := rpmIntegerSizes[kind]
	if count > 0 && (size == 0 || count*size > len(data)) {
		h.fail(tag, errRPMTag)
		return nil
	}
	values := make([]int64, count)
	for i, b := range data[:count*size] {
		values[i/size] = values[i/size]<<8 | int64(b)
	}
	return values
}

// at indexes an array that the header may leave out.
func at[T any](values []T, i int) (value T) {
	if i < len(values) {
		return values[i]
	}
	return value
}
