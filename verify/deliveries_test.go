//go:build slow

package verify_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
	"github.com/bundle/bundle/verify"
)

// A delivery is a package to install.
type delivery struct {
	file string
	// program, if set, exits with 0 once the package is installed.
	program string
	// packedFor is the target on which pack found nothing in its way, if it was given one.
	packedFor string
}

// Programs without the usual start files run on any glibc.
const deliveredPrograms = `
old() { echo "void _exit(int); int $2(); void _start(void) { _exit(!($2($3))); }" | gcc -w -fno-builtin -nostartfiles -xc - -xnone -o "$1" "${@:4}"; }
old plain getpid
old random getrandom '0, 0, 1) + (1'
old zlib zlibVersion '' -l:libz.so.1
old zstd ZSTD_versionNumber '' -l:libzstd.so.1
echo 'int main() {}' | gcc -xc - -o recent
echo 'int main() {}' | aarch64-linux-gnu-gcc -static -xc - -o arm
echo 'int main() { delete new int; }' | g++ -xc++ - -o cxx
for name in tar mawk; do cp plain $name; done
`

// packRandomly makes 50 packages, of which many clash with a minimal system.
func packRandomly(t *testing.T, kit *testkit.Workspace, format manifest.Format, targets []string) (deliveries []delivery) {
	kit.Sh(deliveredPrograms)
	for seed := 0; len(deliveries) < 50; seed++ {
		m := randomManifest(seed, targets)
		m.Dir, m.Formats = kit.Dir, manifest.Formats{format}
		release, err := relocate.PlanRelease(t.Context(), m)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if release.Report.OK {
			d := delivery{file: must(release.Write(t.Context(), nil))[0].Path, program: path.Join(m.Prefix, "bin", m.Inputs[0])}
			isPrerequisite := func(f verify.Finding) bool { return f.Code == code.Prerequisite }
			if len(m.Targets) > 0 && !slices.ContainsFunc(release.Report.Findings, isPrerequisite) {
				d.packedFor = m.Targets[0]
			}
			deliveries = append(deliveries, d)
		}
		if err := release.Close(); err != nil {
			t.Fatal(err)
		}
	}
	return deliveries
}

func randomManifest(seed int, targets []string) *manifest.Manifest {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	sometimes := func(percent int, choices ...string) manifest.List {
		if random.IntN(100) >= percent {
			return nil
		}
		return manifest.List{pick(choices...)}
	}
	m := &manifest.Manifest{
		Name: fmt.Sprint("app", seed), Version: pick("1.0", "9.0~rc1"), Output: fmt.Sprint("out/", seed),
		Inputs:      manifest.List{pick("plain", "plain", "plain", "random", "zlib", "zstd", "recent", "recent", "cxx", "arm", "tar", "mawk")},
		Prefix:      pick("/usr", "/usr", "/opt/app"),
		Compression: pick("gzip", "gzip", "xz", "none", "zstd"),
		Targets:     sometimes(35, targets...),
	}
	if sometimes(10, "") != nil {
		m.Name = "hostname"
	}
	if name := m.Inputs[0]; (name == "zlib" || name == "zstd") && sometimes(50, "") != nil {
		m.External = manifest.Externals{{Name: "libz*"}}
	}
	m.Depends = sometimes(45, "tar (>= 1.35)", "tar (>= 1.30)", "mawk (>= 2)", "mawk (>= 1:1)", "awk", "absent", "absent | tar", "tar (<< 1.35)")
	m.Conflicts = sometimes(25, "mawk", "awk", "absent", "tar (<< 1.35)", "tar (<< 1.0)")
	m.Replaces = sometimes(25, "mawk", "mawk", "tar (<< 1.0)", "absent")
	m.Provides = sometimes(25, "awk", "absent")
	m.Deb.Breaks = sometimes(10, "mawk (<< 1.3.4.20240000)", "absent")
	m.Deb.Predepends = sometimes(10, "dpkg (>= 1.21)", "absent")
	return m
}
