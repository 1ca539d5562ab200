package deliver

import (
	"fmt"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

func BenchmarkWrite(b *testing.B) {
	const size, count = 200 << 20, 100_000
	source := repeated(prose(5 << 20))
	large, small := nodes{"large": {Mode: 0o644, Content: vfs.Span(source, 0, size)}}, nodes{}
	for i := range int64(count) {
		small[fmt.Sprintf("share/demo/%d/file-%d", i/100, i)] = &vfs.Node{Mode: 0o644, Content: vfs.Span(source, i*(size/count), size/count)}
	}
	for _, format := range allFormats[:5] {
		for name, files := range map[string]nodes{"one file": large, "small files": small} {
			b.Run(string(format)+"/"+name, func(b *testing.B) {
				job := newJob(b, testkit.New(b), files, format)
				b.SetBytes(size)
				b.ReportAllocs()
				for b.Loop() {
					mustWrite(b, job)
				}
			})
		}
	}
}
