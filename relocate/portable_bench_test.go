package relocate_test

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/bundle/bundle/internal/base/testkit"
)

// BenchmarkStub starts an empty program with and without a stub, in turn, and
// reports the ratios of the median times. "own" has a glibc that calls itself
// newer than this machine's, and so runs on that.
func BenchmarkStub(b *testing.B) {
	w := testkit.New(b, "gcc", "musl-gcc")
	checkout, err := os.Getwd()
	if err != nil {
		b.Fatal(err)
	}
	w.Sh(`go build -C ` + checkout + ` -o $PWD/bundle ../cmd/bundle; bash ` + checkout + `/../testdata/src/roots.sh
		echo 'int main(void) {}' | gcc -xc - -o empty-program
		pack() { ./bundle pack empty-program --version 1 --format dir,tar.gz --name "$@"; }
		pack plain; pack env --env 'A={root}'; pack portable --portable; pack own --portable --sysroot newer`)
	names := []string{"plain", "env", "portable", "own"}
	times := map[string][]time.Duration{}
	for b.Loop() {
		for _, name := range names {
			program, start := w.Path("dist/"+name+"-1/bin/empty-program"), time.Now()
			pid, err := syscall.ForkExec(program, []string{program}, nil)
			var status syscall.WaitStatus
			if err == nil {
				_, err = syscall.Wait4(pid, &status, 0, nil)
			}
			if err != nil || status != 0 {
				b.Fatal(name, err, status)
			}
			times[name] = append(times[name], time.Since(start))
		}
	}
	median := func(name string) float64 { return float64(slices.Sorted(slices.Values(times[name]))[b.N/2]) }
	b.ReportMetric(median("plain"), "ns/op")
	for _, name := range names[1:] {
		b.ReportMetric(median(name)/median("plain"), name+"/plain")
	}
	b.Log(w.Sh("wc -c dist/{plain,portable}_*.tar.gz"))
}
