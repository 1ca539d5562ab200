//go:build slow

package verify_test

// The scenarios and random graphs under other releases of glibc and musl. They
// are built once, here. Then this test program is started again in a root that
// holds nothing but one release, where that release is "this host".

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
	testkit.New(t, "go").Sh(fmt.Sprintf("cd %s; CGO_ENABLED=0 go test -c -tags slow -o %s", must(os.Getwd()), kit.Path("static.test")))
	for _, root := range roots {
		root := must(filepath.EvalSymlinks(root))
		i := slices.IndexFunc(libcs, func(l libc) bool { return vfs.NewRoot(vfs.Dir(root)).Real(l.interpreter) != "" })
		if i < 0 {
			t.Fatalf("%s has no loader", root)
		}
		t.Run(root, func(t *testing.T) {
			release := copyRelease(t, root, libcs[i])
			compareSystems(t, kit, withSystem, release, libcs[i])
			comparable := slices.DeleteFunc(slices.Clone(trials[libcs[i]]), func(tr storedTrial) bool {
				return slices.ContainsFunc(refusedThoughItStarts[tr.Name], func(name string) bool { return strings.Contains(root, name) })
			})
			compareInside(t, kit, comparable, release)
		})
	}
}

// refusedThoughItStarts lists, by scenario, the roots whose loader lacks a check
// that verify makes all the same. docs/verify.md names both.
var refusedThoughItStarts = map[string][]string{
	"isa-level-unmet/glibc":                 {"sysroot-2.17", "sysroot-2.28", "root-bullseye"},
	"library-lost-all-version-tables/glibc": {"sysroot-2.17"},
}

func compareSystems(t *testing.T, kit *testkit.Workspace, scenarios []*scenario, release string, libc libc) {
	for _, s := range scenarios {
		if s.libc != libc {
			continue
		}
		s.release = release
		kit.Sh("rm -rf " + s.name)
		if err := s.buildAndRun(kit); err != nil {
			t.Fatal(err)
		}
		t.Run(s.name, s.compare)
	}
}

// compareInside runs TestStoredTrials in a root. The mounts are made in a namespace
// of their own. bwrap would not do, as it keeps programs from running setgid.
func compareInside(t *testing.T, kit *testkit.Workspace, trials []storedTrial, root string) {
	kit.Write("trials.json", string(must(json.Marshal(trials))))
	output, ok := kit.Try(fmt.Sprintf(`cd %s; mkdir -p proc dev tmp .%s; touch dev/null
		unshare -m sh -ec 'mount -t proc proc proc; mount --bind /dev/null dev/null; mount --bind %[2]s .%[2]s
			BUNDLE_TRIALS=%[2]s/trials.json chroot . %[2]s/static.test -test.run TestStoredTrials -test.v' | grep -v -e '--- PASS' -e '=== '`,
		root, kit.Dir))
	t.Log(output)
	if !ok {
		t.Fail()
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
func copyRelease(t *testing.T, from string, libc libc) string {
	source, w := vfs.NewRoot(vfs.Dir(from)), testkit.New(t)
	files := []string{libc.interpreter}
	if libc.name == "glibc" {
		files = append(files, libc.file, "/lib64/libc.so.6")
	}
	for _, file := range files {
		// A loader before 2.33 states its release only in the name of its file.
		if real := source.Real(file); real != "" {
			w.Sh(fmt.Sprintf("mkdir -p .%s; cd .%[1]s; cp %s .; [ -e %s ] || ln -s %s %[3]s", path.Dir(file), from+real, path.Base(file), path.Base(real)))
		}
	}
	return w.Dir
}

// TestStoredTrials is the part of TestOtherReleasesAgree that runs in the root.
func TestStoredTrials(t *testing.T) {
	file := os.Getenv("BUNDLE_TRIALS")
	if file == "" {
		return
	}
	var trials []storedTrial
	if err := json.Unmarshal(must(os.ReadFile(file)), &trials); err != nil {
		t.Fatal(err)
	}
	started := 0
	for _, stored := range trials {
		tr := &trial{dir: stored.Dir, program: stored.Program, environment: stored.Environment}
		if err := tr.run(); err != nil {
			t.Fatal(err)
		}
		t.Run(stored.Name, tr.compare)
		if tr.started {
			started++
		}
	}
	t.Logf("%d of %d started", started, len(trials))
	if started < len(trials)/5 {
		t.Error("too few started for the comparison to mean much")
	}
}
