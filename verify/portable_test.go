package verify_test

import (
	"flag"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/deptree"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
	"github.com/bundle/bundle/verify"
)

var (
	portableCount = flag.Int("portable-graphs", 24, "how many random library graphs to pack as portable bundles")
	olderRoot     = flag.String("older", "", "a Debian root with an older glibc than this machine's; by default one is imitated")
	newerRoot     = flag.String("newer", "", "a Debian root with a newer glibc; by default one is imitated")
)

// Each graph that can be packed is run on two systems. Some of its libraries are
// left to those, which have one of the graph's files of that name, or none.
func TestPortableGraphsAgreeWithTheLoaders(t *testing.T) {
	kit := newKit(t, "bwrap")
	kit.Sh(graphParts + "bash " + must(vfs.RealPath("../testdata/src/roots.sh")))
	for name, root := range map[string]string{"older": *olderRoot, "newer": *newerRoot} {
		if root != "" {
			kit.Sh(fmt.Sprintf("cp %[1]s/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 %[2]s/lib64; cp %[1]s/lib/x86_64-linux-gnu/libc.so.6 %[2]s/usr/lib", root, name))
		}
	}
	verdicts := map[bool]int{}
	for seed := range *portableCount {
		g := newGraph(kit, seed)
		plain := must(g.buildAndRun())[0]
		external := slices.DeleteFunc([]string{"libn0.so", "libn1.so", "libn2.so", "libn3.so", "libn4.so"}, func(string) bool { return g.chance(70) })
		if packPortable(t, kit, plain.program, external) {
			for _, system := range []string{"older", "newer"} {
				script := fmt.Sprintf("rm -rf root; cp -al %s root; cp -al packed root/app; ", system)
				for _, name := range external {
					script += fmt.Sprintf("cp %s/%s/%s root/usr/lib || true; ", g.dir, g.pick(graphDirs...), name)
				}
				kit.Sh(script)
				verdicts[comparePortable(t, kit, fmt.Sprint(seed, " on ", system), system == "older")]++
			}
		}
		kit.Sh("rm -rf graphs packed")
	}
	t.Logf("%d runs started, and %d did not", verdicts[true], verdicts[false])
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Error("the generator should give both verdicts")
	}
}

// packPortable writes the bundle to "packed", unless the graph is too broken for one.
func packPortable(t *testing.T, kit *testkit.Workspace, program string, external []string) bool {
	request := &manifest.Manifest{Name: "graph", Inputs: []string{program}, Portable: true}
	for _, name := range external {
		request.External = append(request.External, manifest.External{Name: name})
	}
	tree, err := relocate.Plan(t.Context(), request)
	if err != nil {
		if strings.Contains(err.Error(), "portable") {
			t.Error(err)
		}
		return false
	}
	defer tree.Close()
	if !tree.Report.OK {
		return false
	}
	if err := os.CopyFS(kit.Path("packed"), tree); err != nil {
		t.Fatal(err)
	}
	// The record excuses lazy symbols that were undefined before, and the runs bind those too.
	kit.Sh("rm -r packed/share")
	return true
}

func comparePortable(t *testing.T, kit *testkit.Workspace, name string, usesOwnGlibc bool) (started bool) {
	output, started := kit.Try("env -i bwrap --bind root / --setenv LD_BIND_NOW 1 /app/bin/glibc")
	report := checkOn(t, kit.Path("root"), verify.Options{}, kit.Path("packed/bin/glibc"))
	if report.OK != started {
		t.Errorf("%s: verify says ok=%v:\n%s\nthe loader says:\n%s", name, report.OK, report.Findings, output)
	}
	if !started || !report.OK {
		return started
	}
	var mapped, predicted []string
	for line := range strings.Lines(output) {
		if file := strings.TrimSpace(line); path.IsAbs(file) && !strings.Contains(file, " ") {
			mapped = append(mapped, file)
		}
	}
	for _, file := range providers(must(deptree.Build(t.Context(), kit.Path("packed"), kit.Path("root")))[0].Needs) {
		if !path.IsAbs(file) {
			file = "/app/" + file
		}
		predicted = append(predicted, file)
	}
	on := &trial{root: kit.Path("root")}
	got, want := on.identify(predicted), on.identify(mapped)
	if !slices.Equal(got, want) || slices.Contains(want, "/usr/lib/libc.so.6") == usesOwnGlibc {
		t.Errorf("%s: the tree has\n%q\nand the loader mapped\n%q", name, got, want)
	}
	return started
}
