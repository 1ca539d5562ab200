//go:build corpus

package verify_test

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/deptree"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/verify"
)

// TestCorpus compares verify with `ldd -r` on every dynamic file below
// BUNDLE_CORPUS, a colon-separated list of directories of trusted files:
//
//	BUNDLE_CORPUS=/usr/bin go test -tags corpus -run Corpus -timeout 1h -v ./verify
func TestCorpus(t *testing.T) {
	files := dynamicFiles(t, filepath.SplitList(os.Getenv("BUNDLE_CORPUS")))
	if len(files) == 0 {
		t.Fatal("BUNDLE_CORPUS leads to no dynamic ELF file for this machine")
	}
	counts := map[string]int{}
	for _, outcome := range must(parallel.Map(t.Context(), files, func(file string) (string, error) { return compareWithLdd(t, file), nil })) {
		counts[outcome]++
	}
	t.Logf("%5d dynamic files", len(files))
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%5d %s", counts[outcome], outcome)
	}
}

func dynamicFiles(t *testing.T, dirs []string) (files []string) {
	host := vfs.NewRoot(vfs.Host)
	for _, dir := range dirs {
		err := filepath.WalkDir(must(vfs.RealPath(dir)), func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if object, _ := ldso.ReadObject(host, must(host.Resolve(file))); object != nil && object.IsDynamic() && arch.Of(&object.Header) == arch.Named(runtime.GOARCH) {
					files = append(files, file)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

var (
	lddMapped    = regexp.MustCompile(`(?m)(/\S+) \(0x[0-9a-f]+\)$`)
	lddMissing   = regexp.MustCompile(`(?m)^\s*(\S+) => not found`)
	lddUndefined = regexp.MustCompile(`(?m)^undefined symbol: ([^\s,]+)`)
)

func matches(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return sortedSet(found)
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func compareWithLdd(t *testing.T, file string) (outcome string) {
	output, lddErr := exec.Command("ldd", "-r", file).CombinedOutput()
	trace, report := string(output), must(verify.CheckPaths(t.Context(), []string{file}, verify.Options{}))
	var missing, undefined []string
	for _, f := range report.Findings {
		switch {
		case f.Severity != verify.Error:
		case f.Code == "missing-library":
			missing = append(missing, f.Library)
		case f.Code == "undefined-symbol":
			undefined = append(undefined, f.Symbols...)
		default:
			t.Errorf("%s: %s", file, f)
		}
	}
	if want := matches(lddMissing, trace); lddErr != nil || !slices.Equal(sortedSet(missing), want) {
		t.Errorf("%s: verify misses %q, and ldd %q: %v", file, missing, want, lddErr)
		return "differ"
	}
	if len(missing) > 0 {
		return "miss the same libraries; ldd also lists every symbol of those"
	}
	// A library that names no libc is checked as any program would load it, with one.
	withLibc := !strings.Contains(trace, "libc.so.6")
	if withLibc {
		cmd := exec.Command("ldd", "-r", file)
		cmd.Env = append(cmd.Environ(), "LD_PRELOAD=libc.so.6")
		trace = string(must(cmd.CombinedOutput()))
	}
	if want := matches(lddUndefined, trace); !slices.Equal(sortedSet(undefined), want) {
		t.Errorf("%s: verify leaves %q undefined, and ldd %q", file, undefined, want)
		return "differ"
	}
	tr := &trial{program: file}
	predicted := providers(must(deptree.Build(t.Context(), file, "host"))[0].Needs)
	if got, want := tr.identify(predicted), tr.identify(matches(lddMapped, string(output))); !slices.Equal(got, want) {
		t.Errorf("%s: the tree has %q, and ldd %q", file, got, want)
		return "differ"
	}
	switch {
	case withLibc && !slices.Equal(sortedSet(undefined), matches(lddUndefined, string(output))):
		return "name no libc; ldd agrees once that is preloaded"
	case len(undefined) > 0:
		return "load the same files, and leave the same symbols undefined"
	}
	return "load the same files, and bind"
}
