package verify_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/testkit"
)

var graphCount = flag.Int("graphs", 200, "how many random library graphs to compare with the loaders")

const graphNames = 5

// The parts of every graph are built once. Library N defines function fN and
// variable vN. Users link against a stub of it, which has one of three versions;
// the file that the loader finds may have another.
const graphParts = `
echo 'V1 { global: *; };' >1.map
echo 'V1 { }; V2 { global: *; };' >2.map
echo '{ global: *; };' >0.map
echo 'V2 { global: *; };' >3.map
part() { gcc -c -fPIC -xc - -o "$1.o" <<<"$2"; }
for n in 0 1 2 3 4; do
  part def$n "int f$n(void) { return 1; } int v$n = 1;"
  part call$n "int f$n(void); __attribute__((used)) static int use(void) { return f$n(); }"
  part data$n "extern int v$n; __attribute__((used)) static int use(void) { return v$n; }"
  part weak$n "__attribute__((weak)) int f$n(void); __attribute__((used)) static int use(void) { return f$n(); }"
  for version in 0 1 2; do
    ld -shared def$n.o -soname libn$n.so --version-script $version.map -o stub$n-$version.so
  done
done
part empty ''
part libc 'void dl_iterate_phdr(void) {} void write(void) {} void _exit(int status) { for (;;); }'
ld -shared libc.o -soname libc.so.6 -o glibc.so
ld -shared libc.o -soname libc.so -o musl.so
`

func TestRandomGraphsAgreeWithTheLoaders(t *testing.T) {
	kit := newKit(t)
	kit.Sh(graphParts)
	seeds, started := make([]int, *graphCount), map[string]int{}
	for i := range seeds {
		seeds[i] = i
	}
	for batch := range slices.Chunk(seeds, 100) {
		graphs, err := parallel.Map(t.Context(), batch, func(seed int) ([]*trial, error) { return newGraph(kit, seed).buildAndRun() })
		if err != nil {
			t.Fatal(err)
		}
		for i, trials := range graphs {
			for j, tr := range trials {
				t.Run(fmt.Sprint(batch[i], "/", libcs[j].name), tr.compare)
				if tr.started {
					started[libcs[j].name]++
				}
			}
		}
		kit.Sh("rm -r graphs")
	}
	for _, libc := range libcs {
		t.Logf("%s started %d of %d", libc.name, started[libc.name], len(seeds))
		if share := 100 * started[libc.name] / len(seeds); share < 20 || share > 80 {
			t.Errorf("%d%% started under %s; the generator should give both verdicts", share, libc.name)
		}
	}
}

// A graph is a program and libraries, with random needs, paths and accidents.
type graph struct {
	*rand.Rand
	kit      *testkit.Workspace
	dir      string
	versions [graphNames]int
	err      error
}

var graphDirs = []string{"a", "b", "a/sub"}

func newGraph(kit *testkit.Workspace, seed int) *graph {
	g := &graph{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), kit: kit, dir: kit.Path(fmt.Sprint("graphs/", seed))}
	for n := range g.versions {
		g.versions[n] = g.IntN(3)
	}
	return g
}

func (g *graph) chance(percent int) bool       { return g.IntN(100) < percent }
func (g *graph) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *graph) keep(err error) {
	if g.err == nil {
		g.err = err
	}
}

func (g *graph) link(args ...string) {
	cmd := exec.Command("ld", args...)
	cmd.Dir = g.kit.Dir
	if output, err := cmd.CombinedOutput(); err != nil {
		g.keep(fmt.Errorf("ld %s: %w\n%s", strings.Join(args, " "), err, output))
	}
}

func (g *graph) buildAndRun() (trials []*trial, _ error) {
	g.keep(os.MkdirAll(g.dir+"/a/sub", 0o755))
	g.keep(os.Mkdir(g.dir+"/b", 0o755))
	g.keep(os.Symlink("a/sub", g.dir+"/link"))
	for n := range graphNames {
		for i, dir := range g.Perm(len(graphDirs)) {
			if i == 0 || g.chance(35) {
				g.place(n, fmt.Sprintf("%s/%s/libn%d.so", g.dir, graphDirs[dir], n), i == 0)
			}
		}
	}
	var environment []string
	if g.chance(30) {
		environment = []string{"LD_LIBRARY_PATH=" + g.searchPath()}
	}
	flags := slices.Concat(g.needs(-1, 45), g.pathFlags(95), []string{"-pie", "report.o"})
	for _, libc := range libcs {
		tr := &trial{dir: g.dir + "/b", program: g.dir + "/a/" + libc.name, environment: environment}
		g.link(append(slices.Clone(flags), "-o", tr.program, "-dynamic-linker", libc.interpreter, libc.name+".so")...)
		g.keep(tr.run())
		trials = append(trials, tr)
	}
	return trials, g.err
}

// place puts library n, or something that has its name, at a path.
func (g *graph) place(n int, file string, isFirst bool) {
	switch {
	case !isFirst && g.chance(40):
		g.keep(os.Symlink(fmt.Sprintf("%s/%s/libn%d.so", g.dir, g.pick(graphDirs...), g.mostly(n, graphNames, 70)), file))
		return
	case !isFirst && g.chance(5):
		g.keep(os.WriteFile(file, nil, 0o644))
		return
	}
	args := []string{"-shared", "-o", file, "empty.o", "--version-script", fmt.Sprint(g.mostly(g.versions[n], 4, 85), ".map")}
	for other := range graphNames {
		if other == n && g.chance(96) || g.chance(8) {
			args = append(args, fmt.Sprintf("def%d.o", other))
		}
	}
	if g.chance(80) {
		args = append(args, "-soname", fmt.Sprintf("libn%d.so", g.mostly(n, graphNames, 85)))
	}
	if g.chance(6) {
		args = append(args, g.pick("-F", "-f"), fmt.Sprintf("libfilter%d.so", n))
		if g.chance(70) {
			g.link(slices.Concat([]string{"-shared", "-o", fmt.Sprintf("%s/%s/libfilter%d.so", g.dir, g.pick(graphDirs...), n), "empty.o"}, g.needs(n, 20), g.pathFlags(65))...)
		}
	}
	g.link(slices.Concat(args, g.needs(n, 20), g.pathFlags(65))...)
}

// mostly returns usual so many times in a hundred, and else any number below limit.
func (g *graph) mostly(usual, limit, percent int) int {
	if g.chance(percent) {
		return usual
	}
	return g.IntN(limit)
}

// needs returns linker inputs that use and name other libraries than self. A
// library may also use one that it does not name.
func (g *graph) needs(self, percent int) (args []string) {
	for _, n := range g.Perm(graphNames) {
		use := fmt.Sprintf("%s%d.o", g.pick("call", "call", "data", "weak"), n)
		switch {
		case n == self:
		case g.chance(percent):
			args = append(args, use, fmt.Sprintf("stub%d-%d.so", n, g.versions[n]))
		case self >= 0 && g.chance(4):
			args = append(args, use)
		}
	}
	return args
}

func (g *graph) pathFlags(percent int) []string {
	if !g.chance(percent) {
		return nil
	}
	return []string{g.pick("--enable-new-dtags", "--disable-new-dtags"), "-rpath", g.searchPath()}
}

func (g *graph) searchPath() string {
	entries := make([]string, 2+g.IntN(6))
	for i := range entries {
		entries[i] = g.pick(
			g.dir+"/a", g.dir+"/b", g.dir+"/a/sub", g.dir+"/link", g.dir+"/link/..", g.dir+"/nowhere",
			"$ORIGIN", "${ORIGIN}/sub", "$ORIGIN/..", "$ORIGIN/../b", "", "../a")
	}
	return strings.Join(entries, ":")
}
