package archive

import (
	"archive/zip"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/rpmheader"
	"github.com/bundle/bundle/internal/base/vfs"
)

// deepNames returns names that each imply a thousand entries.
func deepNames(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(i, strings.Repeat("/d", 999)))
	}
	return names
}

func TestTooManyEntriesAreRefusedBeforeTheTreeIsBuilt(t *testing.T) {
	formats := map[string]func(names []string) []byte{
		"tar": func(names []string) []byte { return tarOf(t, names...) },
		"zip": func(names []string) []byte {
			var headers []*zip.FileHeader
			for _, name := range names {
				headers = append(headers, &zip.FileHeader{Name: name, Comment: "text"})
			}
			return zipOf(t, headers...)
		},
		"rpm": func(names []string) []byte {
			zeros := make([]uint32, len(names))
			return rpmOf(t, rpmTags{
				rpmheader.DirNames: []string{"/"}, rpmheader.BaseNames: names, rpmheader.DirIndexes: zeros, rpmheader.LongFileSizes: zeros,
				rpmheader.FileModes: slices.Repeat([]uint32{0o40755}, len(names)),
			}, newcEntry(cpioTrailer, ""))
		},
	}
	for format, write := range formats {
		t.Run(format, func(t *testing.T) {
			u := &unpacker{ctx: t.Context(), budget: new(budget)}
			_, err := u.finish(u.open(saved(t, write(deepNames(1001)))))
			expectError(t, err, "the number of entries exceeds the limit of 1000000")
			if u.budget.entries > 2*censusThreshold {
				t.Errorf("%d entries were built", u.budget.entries)
			}
			names := deepNames(60)
			if large := open(t, saved(t, write(names)), ""); large.Tree.Get(names[59]) == nil {
				t.Error("an archive within the limit lost an entry")
			}
		})
	}
}

func TestZip64SaysWhereItsDirectoryIs(t *testing.T) {
	headers := make([]*zip.FileHeader, 1<<16)
	for i := range headers {
		headers[i] = &zip.FileHeader{Name: "a"}
	}
	data := zipOf(t, headers...)
	copy(data[len(data)-6:], "\xff\xff\xff\xff")
	u, count := &unpacker{ctx: t.Context()}, 0
	for range zipNames(u.source(vfs.Span(bytes.NewReader(data), 0, int64(len(data))), bytes.NewReader(data))) {
		count++
	}
	if count != 1<<16 {
		t.Errorf("%d names were found", count)
	}
}
