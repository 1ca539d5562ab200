//go:build corpus

package elfpatch_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
)

// TestCorpus grows the search path in a copy of every dynamic file that
// BUNDLE_CORPUS, a colon-separated list of directories or files, leads to:
//
//	BUNDLE_CORPUS=/usr/bin go test -tags corpus -run Corpus -timeout 1h -v ./elfpatch
func TestCorpus(t *testing.T) {
	files := dynamicFiles(t, filepath.SplitList(os.Getenv("BUNDLE_CORPUS")))
	if len(files) == 0 {
		t.Fatal("BUNDLE_CORPUS leads to no dynamic ELF file for this machine")
	}
	w := testkit.New(t, "strip", "llvm-strip", "eu-strip", "eu-elflint")
	outcomes := &tally{counts: map[string]int{}}
	t.Cleanup(func() {
		t.Logf("%5d dynamic files", len(files))
		for _, outcome := range slices.Sorted(maps.Keys(outcomes.counts)) {
			t.Logf("%5d %s", outcomes.counts[outcome], outcome)
		}
	})
	for _, path := range slices.Sorted(maps.Keys(files)) {
		s := specimen{w, path, w.Path(path) + ".copy", files[path]}
		mirror(t, w, filepath.Dir(path))
		t.Run(path[1:], func(t *testing.T) {
			t.Parallel()
			s.check(t, outcomes)
		})
	}
}

type tally struct {
	sync.Mutex
	counts map[string]int
}

func (c *tally) add(outcome string) {
	c.Lock()
	defer c.Unlock()
	c.counts[outcome]++
}

// dynamicFiles maps each file's real path to its interpreter.
func dynamicFiles(t *testing.T, roots []string) map[string]string {
	files := map[string]string{}
	for _, root := range roots {
		root, err := filepath.Abs(root)
		must(t, err)
		must(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			path, _ = filepath.EvalSymlinks(path)
			if info, _ := os.Stat(path); info != nil && info.Mode().IsRegular() {
				if f := parse(t, path, info.Size()); f != nil && f.IsDynamic() {
					files[path] = f.Interp
				}
			}
			return err
		}))
	}
	return files
}

// parse returns nil for a file that is not ELF for this machine.
func parse(t *testing.T, path string, size int64) *elffile.File {
	source, err := os.Open(path)
	must(t, err)
	defer source.Close()
	if h, err := elffile.ReadHeader(source); err != nil || arch.Of(&h) != arch.Named(runtime.GOARCH) {
		return nil
	}
	f, err := elffile.Read(source, size)
	if err != nil {
		t.Errorf("%s: %v", path, err)
	}
	return f
}

// mirror recreates dir and its ancestors in the workspace, with links for all
// else that they hold, so that a copy's $ORIGIN reaches what the original's did.
func mirror(t *testing.T, w *testkit.Workspace, dir string) {
	if dir != "/" {
		mirror(t, w, filepath.Dir(dir))
		if info, err := os.Lstat(w.Path(dir)); err == nil && info.IsDir() {
			return
		}
		must(t, os.Remove(w.Path(dir)))
		must(t, os.Mkdir(w.Path(dir), 0o755))
	} else if made, _ := os.ReadDir(w.Dir); len(made) > 0 {
		return
	}
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		must(t, os.Symlink(path, w.Path(path)))
	}
}

// A specimen is one file of the corpus. Every variant of it is judged at the
// same path, so that the loader's output can be compared.
type specimen struct {
	w                           *testkit.Workspace
	original, copy, interpreter string
}

func (s specimen) check(t *testing.T, outcomes *tally) {
	t.Cleanup(func() { must(t, os.RemoveAll(s.copy)) })
	patched := filepath.Join(t.TempDir(), "patched")
	if err := patchFile(s.original, patched, appendToSearchPath); err != nil {
		loader, _ := filepath.EvalSymlinks(arch.Named(runtime.GOARCH).Interpreter)
		if s.original == loader {
			outcomes.add("refused, rightly: the loader itself")
			return
		}
		outcomes.add("refused")
		t.Fatal(err)
	}
	var loaded string
	for _, tool := range []string{"", "strip", "llvm-strip", "eu-strip"} {
		stage := strings.TrimSpace("patch " + tool)
		before, after := s.judge(s.original, tool), s.judge(patched, tool)
		if tool == "" {
			loaded = before.trace
		}
		switch faults := added(before.complaints, after.complaints); {
		case after.trace == loaded && len(faults) == 0:
			outcomes.add(stage + ": as before")
		case before.trace != loaded:
			outcomes.add(stage + ": the tool breaks the original too")
			t.Logf("%s breaks the original: %.300s", tool, before.trace)
		default:
			outcomes.add(stage + ": differs")
			t.Errorf("%s: new complaints %q; the trace was\n%.600s\nand is\n%.600s", stage, faults, loaded, after.trace)
		}
	}
	if strings.Contains(loaded, "not found") || strings.Contains(loaded, "undefined symbol") || !strings.HasSuffix(loaded, "true") {
		outcomes.add("had unresolved names before the patch")
	}
}

func appendToSearchPath(l *elfpatch.Linkage) {
	path := &l.RunPath
	if l.RunPath == nil && l.RPath != nil {
		path = &l.RPath // a RUNPATH would void it
	}
	*path = append(*path, strings.Repeat("/not-there", 30))
}

type verdict struct {
	trace      string
	complaints []string
}

var loadAddress = regexp.MustCompile(` \(0x[0-9a-f]+\)`)

// judge has the real loader bind a copy of path, stripped by tool if one is
// named. The program itself is not run.
func (s specimen) judge(path, tool string) verdict {
	script := fmt.Sprintf("install -m 755 %s %s\n", quote(path), quote(s.copy))
	if tool != "" {
		script += tool + " " + quote(s.copy)
	}
	if output, ok := s.w.Try(script); !ok {
		return verdict{trace: output}
	}
	command := quote(s.copy)
	if loader := arch.Named(runtime.GOARCH).Interpreter; s.interpreter != loader {
		command = loader + " " + command
	}
	output, ok := s.w.Try("LD_TRACE_LOADED_OBJECTS=1 LD_WARN=1 LD_BIND_NOW=1 exec " + command)
	return verdict{fmt.Sprint(loadAddress.ReplaceAllString(output, ""), ok), complaints(s.w, s.copy)}
}
