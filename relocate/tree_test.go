package relocate_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

func mustPlan(t *testing.T, w *testkit.Workspace, m manifest.Manifest) *relocate.Tree {
	t.Helper()
	m.Dir = w.Dir
	tree, err := relocate.Plan(t.Context(), &m)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := tree.Close(); err != nil {
			t.Error(err)
		}
	})
	return tree
}

func built(t *testing.T) *testkit.Workspace {
	w := testkit.New(t, "gcc")
	script, err := filepath.Abs("../testdata/src/build.sh")
	if err != nil {
		t.Fatal(err)
	}
	w.Sh(fmt.Sprintf("bash %q build", script))
	return w
}

func TestPlanIsAFileSystem(t *testing.T) {
	tree := mustPlan(t, built(t), manifest.Manifest{Inputs: manifest.List{"build/bin/app"}})
	if err := fstest.TestFS(tree, "bin/app", "lib/app/libbase.so.1", "share/bundle/app.json"); err != nil {
		t.Error(err)
	}
}

func TestInstalledTreeLiesAtThePrefix(t *testing.T) {
	m := manifest.Manifest{Inputs: manifest.List{"build/bin/app"}, Prefix: "/opt/app"}
	m.Contents = []manifest.Content{{Src: "app", Dst: "bin/alias", Type: "symlink"}}
	tree := mustPlan(t, built(t), m)
	if target, err := tree.ReadLink("bin/alias"); err != nil || target != "app" {
		t.Errorf("bin/alias leads to %q: %v", target, err)
	}
	root, err := tree.Installed("deb")
	if err != nil {
		t.Fatal(err)
	}
	if err := fstest.TestFS(root, "opt/app/bin/app", "opt/app/bin/alias"); err != nil {
		t.Error(err)
	}
}

func TestFailedPlanCannotBeWritten(t *testing.T) {
	w := built(t)
	w.Sh("rm build/lib/libbase*")
	tree := mustPlan(t, w, manifest.Manifest{Inputs: manifest.List{"build"}})
	if err := tree.WriteDir(t.Context(), w.Path("out")); !errors.Is(err, relocate.ErrUnverified) {
		t.Errorf("got %v", err)
	}
}

func TestInputThatChangesAfterPlanningIsNotShipped(t *testing.T) {
	w := built(t)
	tree := mustPlan(t, w, manifest.Manifest{Inputs: manifest.List{"build"}})
	w.Sh("mkdir out; echo >>build/lib/libmid.so.1")
	if err := tree.WriteDir(t.Context(), w.Path("out/tree")); err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Errorf("got %v", err)
	}
	if left, err := os.ReadDir(w.Path("out")); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
	if err := tree.WriteDir(t.Context(), w.Path("out")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("writing over a directory: got %v", err)
	}
}

// Libraries lie in random directories, and are found by RUNPATH, by an inherited
// RPATH, by an absolute name or through a link. However they are packed, the
// moved program has to compute the same sum.
func TestRandomBuildsStillRunWhenMoved(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, w := rand.New(rand.NewPCG(seed, 0)), testkit.New(t, "gcc")
			w.Sh(randomBuild(random))
			want := w.Sh("tree/bin/app")
			for name, m := range map[string]manifest.Manifest{
				"file":    {Inputs: manifest.List{"tree/bin/app"}},
				"kept":    {Inputs: manifest.List{"tree"}},
				"private": {Inputs: manifest.List{"tree"}, PrivateLibs: true},
				"picked":  {Inputs: manifest.List{"tree"}, Layout: manifest.Collect},
			} {
				tree := mustPlan(t, w, m)
				if err := tree.WriteDir(t.Context(), w.Path(name)); err != nil {
					t.Fatalf("%s: %v: %v", name, err, tree.Report.Findings)
				}
			}
			if got := w.Sh("rm -r tree; for d in file kept private picked; do $d/bin/app; done"); got != strings.Repeat(want, 4) {
				t.Errorf("got %q, want %q four times", got, want)
			}
		})
	}
}

func randomBuild(random *rand.Rand) string {
	const count = 5
	dirs := []string{"lib", "lib/sub", "lib64", "opt/x/lib", "bin"}
	script := "mkdir -p tree/{" + strings.Join(dirs, ",") + "}; cd tree; all=$(printf \"$PWD/%s:\" " + strings.Join(dirs, " ") + ")\n"
	files := make([]string, count)
	for i := range count + 1 {
		declarations, sum, flags := "", fmt.Sprint(1<<(4*i)), ""
		for k := range i {
			if k == i-1 || random.IntN(2) == 0 {
				declarations, sum, flags = declarations+fmt.Sprintf("int f%d(void);", k), sum+fmt.Sprintf("+f%d()", k), flags+" $PWD/"+files[k]
			}
		}
		if i == count {
			return script + fmt.Sprintf(`echo '%s int printf(const char *, ...); int main() { printf("%%x\n", %s); }' | gcc -xc - -xnone -o bin/app %s -Wl,--disable-new-dtags,-rpath,$all`, declarations, sum, flags)
		}
		dir, name := dirs[random.IntN(len(dirs))], fmt.Sprintf("libn%d.so.1", i)
		flags += []string{"", " -Wl,-rpath,$all", " -Wl,--disable-new-dtags,-rpath,$all"}[random.IntN(3)]
		if files[i] = dir + "/" + name + ".0"; random.IntN(4) > 0 {
			flags += " -Wl,-soname," + name
		}
		script += fmt.Sprintf("echo '%s int f%d(void) { return %s; }' | gcc -shared -fPIC -xc - -xnone -o %s %s\n", declarations, i, sum, files[i], flags)
		script += fmt.Sprintf("ln -sr %s %s/%s\n", files[i], dirs[random.IntN(len(dirs))], name)
	}
	return script
}
