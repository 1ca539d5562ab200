package archive

import (
	"fmt"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func BenchmarkOpen(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		w := testkit.New(b, "gzip", "zstd")
		var entries []string
		for i := range count {
			entries = append(entries, fmt.Sprintf("usr/share/%d/%d = %0500d", i/100, i, i))
		}
		w.Write("tar", string(tarOf(b, entries...)))
		w.Sh("gzip -k tar; zstd -q tar")
		for _, name := range []string{"tar", "tar.gz", "tar.zst"} {
			b.Run(fmt.Sprintf("%s/%d", name, count), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					archive, err := Open(b.Context(), w.Path(name), "")
					must(b, err)
					must(b, archive.Close())
				}
			})
		}
	}
}
