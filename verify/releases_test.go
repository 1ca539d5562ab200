//go:build slow

package verify_test

// The scenarios and random graphs under other releases of glibc and musl. They
// are built once, here. Then this test program is started again in a root that
// holds nothing but one release, where that release is "this host". So it has
// to be linked statically, with CGO_ENABLED=0.

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
)

// A storedTrial is a trial on its way into a root.
type storedTrial struct {
	Name, Dir, Program string
	Environment        []string
}

func TestOtherReleasesAgree(t *testing.T) {
	roots := filepath.SplitList(os.Getenv("BUNDLE_LOADER_ROOTS"))
	if len(roots) == 0 || os.Geteuid() != 0 {
		testkit.Unavailable(t, "it needs root, and BUNDLE_LOADER_ROOTS to list root directories; scripts/test-slow sets that")
	}
	kit, scenarios := newScenarios(t)
	scenarios = slices.DeleteFunc(scenarios, func(s *scenario) bool { return s.differs })
	// These copy the C library, so they are built anew for each release.
	withSystem := slices.DeleteFunc(slices.Clone(scenarios), func(s *scenario) bool { return !strings.HasPrefix(s.script, "system;") })
	scenarios = slices.DeleteFunc(scenarios, func(s *scenario) bool { return slices.Contains(withSystem, s) })
	trials := buildTrials(t, kit, scenarios)
	for _, root := range roots {
		t.Run(root, func(t *testing.T) {
			release, libc := copyRelease(t, root)
			for _, s := range withSystem {
				if s.libc == libc {
					s.release = release
					kit.Sh("rm -rf " + s.name)
					if err := s.buildAndRun(kit); err != nil {
						t.Fatal(err)
					}
					t.Run(s.name, s.compare)
				}
			}
			kit.Write("trials.json", string(must(json.Marshal(trials[libc]))))
			output, ok := kit.Try(fmt.Sprintf(`cd %s; mkdir -p proc dev tmp .%s; cp %s test
				unshare -m sh -ec 'mount -t proc proc proc; mount --rbind /dev dev; mount --bind %[2]s .%[2]s
					BUNDLE_TRIALS=%[2]s/trials.json chroot . /test -test.run TestStoredTrials -test.v' | grep -v -e '--- PASS' -e '=== '`,
				release, kit.Dir, must(os.Executable())))
			if t.Log(output); !ok {
				t.Fail()
			}
		})
	}
}

func buildTrials(t *testing.T, kit *testkit.Workspace, scenarios []*scenario) map[libc][]storedTrial {
	trials := map[libc][]storedTrial{}
	if err := parallel.Each(t.Context(), scenarios, func(s *scenario) error { return s.buildAndRun(kit) }); err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		trials[s.libc] = append(trials[s.libc], storedTrial{s.name, s.dir, s.program, s.environment})
	}
	kit.Sh(graphParts)
	for seed := range *graphCount {
		for i, tr := range must(newGraph(kit, seed).buildAndRun()) {
			trials[libcs[i]] = append(trials[libcs[i]], storedTrial{fmt.Sprint("graph/", seed), tr.dir, tr.program, tr.environment})
		}
	}
	return trials
}

// copyRelease returns a new root with only the loader and the libc of another.
func copyRelease(t *testing.T, from string) (dir string, found libc) {
	source, w := vfs.NewRoot(vfs.Dir(from)), testkit.New(t)
	found, files := libcs[1], []string{libcs[1].interpreter}
	if source.Real(libcs[0].interpreter) != "" {
		found, files = libcs[0], []string{libcs[0].interpreter, libcs[0].file, "/lib64/libc.so.6"}
	}
	for _, file := range files {
		// A loader before 2.33 states its release only in the name of its file.
		if real := source.Real(file); real != "" {
			w.Sh(fmt.Sprintf("mkdir -p .%s; cd .%[1]s; cp %s .; [ -e %s ] || ln -s %s %[3]s", path.Dir(file), from+real, path.Base(file), path.Base(real)))
		}
	}
	return w.Dir, found
}

// TestStoredTrials is the part of TestOtherReleasesAgree that runs in the root.
func TestStoredTrials(t *testing.T) {
	var trials []storedTrial
	if file := os.Getenv("BUNDLE_TRIALS"); file == "" {
		return
	} else if err := json.Unmarshal(must(os.ReadFile(file)), &trials); err != nil {
		t.Fatal(err)
	}
	started := 0
	for _, stored := range trials {
		tr := &trial{dir: stored.Dir, program: stored.Program, environment: stored.Environment}
		if err := tr.run(); err != nil {
			t.Fatal(err)
		}
		if t.Run(stored.Name, tr.compare); tr.started {
			started++
		}
	}
	if t.Logf("%d of %d started", started, len(trials)); started < len(trials)/5 {
		t.Error("too few started for the comparison to mean much")
	}
}
