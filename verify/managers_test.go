//go:build slow

package verify_test

// The package managers are the oracle: each package is really installed, in a
// copy of a system that is then thrown away, and verify must predict the outcome.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// cached returns the path of something that scripts/test-slow has installed.
func cached(t *testing.T, name string) string {
	cache := os.Getenv("BUNDLE_CACHE")
	if cache == "" || os.Geteuid() != 0 {
		testkit.Unavailable(t, "it needs root, and what scripts/test-slow installs")
	}
	return must(filepath.EvalSymlinks(filepath.Join(cache, name)))
}

func sysroot(t *testing.T, glibc string) string {
	return cached(t, "sysroot-"+glibc+"/x86_64-conda-linux-gnu/sysroot")
}

func TestVerdictsEqualDpkg(t *testing.T) {
	roots := []string{cached(t, "root-bullseye"), cached(t, "root-bookworm"), cached(t, "root-trixie")}
	kit := testkit.New(t, "gcc", "g++", "aarch64-linux-gnu-gcc", "unshare")
	ours := packRandomly(t, kit, manifest.Deb, roots)
	var debians []delivery
	for _, file := range must(filepath.Glob(cached(t, "debs") + "/*/*.deb")) {
		debians = append(debians, delivery{file: file})
	}
	for i, root := range roots {
		m := manager{kit: kit, root: root, builtin: fmt.Sprint("debian:", 11+i),
			install: `cp "$1" root/tmp/it.deb; DEBIAN_FRONTEND=noninteractive chroot root dpkg -i /tmp/it.deb`}
		t.Run(m.builtin+"/ours", func(t *testing.T) { m.compare(t, ours) })
		t.Run(m.builtin+"/debians", func(t *testing.T) { m.compare(t, debians) })
	}
}

func TestVerdictsEqualRPM(t *testing.T) {
	kit := testkit.New(t, "gcc", "g++", "aarch64-linux-gnu-gcc", "unshare", "rpm", "rpmbuild", "dnf")
	kit.Write(".rpmmacros", "%_dbpath /var/lib/rpm\n")
	kit.Write("system.spec", string(must(os.ReadFile("testdata/system.spec"))))
	t.Setenv("HOME", kit.Dir)
	var roots []string
	for _, glibc := range []string{"2.17", "2.28", "2.34", "2.39"} {
		root := kit.Path("glibc-" + glibc)
		kit.Sh(fmt.Sprintf(`rpmbuild -bb --quiet -D 'glibc %s' -D 'sysroot %s' -D "_rpmdir $PWD/%[1]s" system.spec
			rpm --root %[3]s -i --nodeps %[1]s/*/*.rpm`, glibc, sysroot(t, glibc), root))
		roots = append(roots, root)
	}
	ours := packRandomly(t, kit, manifest.RPM, roots)
	for _, root := range roots {
		m := manager{kit: kit, root: root, install: `rpm --root "$PWD/root" -U "$1"`}
		t.Run(filepath.Base(root)+"/rpm", func(t *testing.T) { m.compare(t, ours) })
	}
	// Unlike rpm -U, dnf takes an older release for a wish to go back to it.
	notOlder := slices.DeleteFunc(slices.Clone(ours), func(d delivery) bool { return strings.HasPrefix(filepath.Base(d.file), "hostname-1.") })
	m := manager{kit: kit, root: roots[2], install: `dnf -y --noplugins --installroot "$PWD/root" --releasever 9 --setopt reposdir=/none install "$1"`}
	t.Run("glibc-2.34/dnf", func(t *testing.T) { m.compare(t, notOlder) })
}

// A manager installs packages on one system.
type manager struct {
	kit           *testkit.Workspace
	root, builtin string
	// install is a script that installs the file $1 into ./root.
	install string
}

type installation struct {
	accepted bool
	// works is set if the package's program then ran, or all its libraries were found.
	works  bool
	output string
}

// try installs on a layer in memory, without a network.
func (m manager) try(d delivery) (installation, error) {
	use := `chroot root "$3"`
	if d.program == "" {
		use = `dpkg-deb -x "$1" files; cd files; find . -type f -exec grep -l "^.ELF" {} + | cut -c 2- |
			chroot ../root xargs -r ldd -r 2>&1 | grep -E "not found|undefined symbol" && exit`
	}
	script := fmt.Sprintf(`mount -t tmpfs tmpfs layer; cd layer; mkdir upper work root
		mount -t overlay overlay -o "lowerdir=$2,upperdir=upper,workdir=work" root
		mkdir -p root/proc; mount -t proc proc root/proc; echo =ready
		%s; echo =accepted
		%s; echo =works`, m.install, use)
	output, _ := m.kit.Try(fmt.Sprintf("mkdir -p layer; unshare --mount --net --pid --ipc --uts --fork sh -ec '%s' sh '%s' '%s' '%s'", script, d.file, m.root, d.program))
	if !strings.Contains(output, "=ready") {
		return installation{}, fmt.Errorf("no copy of %s could be made: %s", m.root, output)
	}
	return installation{strings.Contains(output, "=accepted"), strings.Contains(output, "=works"), output}, nil
}

// refuses reports whether a finding says that the package manager will fail.
func refuses(f verify.Finding) bool {
	refusals := []verify.Code{code.WrongArchitecture, code.UnsupportedCompression, code.UnmetDependency, code.PackageConflict, code.PathConflict}
	return f.Severity == verify.Error && slices.Contains(refusals, f.Code) || f.Severity == verify.Warning && f.Code == code.Prerequisite
}

func (m manager) compare(t *testing.T, deliveries []delivery) {
	installations, err := parallel.Map(t.Context(), deliveries, m.try)
	if err != nil {
		t.Fatal(err)
	}
	system, accepted := openTarget(t, m.root), 0
	var builtin *verify.Target
	if m.builtin != "" {
		builtin = openTarget(t, m.builtin)
	}
	check := func(d delivery, on *verify.Target) *verify.Report {
		return must(verify.CheckPaths(t.Context(), []string{d.file}, verify.Options{Targets: []*verify.Target{on}}))
	}
	for i, d := range deliveries {
		real, report := installations[i], check(d, system)
		isRefused := slices.ContainsFunc(report.Findings, refuses)
		fail := func(what string, report *verify.Report) {
			t.Errorf("%s: %s\n%s\nthe installation:\n%s", d.file, what, report.Findings, real.output)
		}
		switch {
		// A relation that fails for a library's sake is reported as that library.
		case !real.accepted && !isRefused && report.OK:
			fail("verify says that it installs", report)
		case !real.accepted && d.packedFor == m.root:
			fail("pack said that it installs", report)
		case real.accepted && isRefused:
			fail("verify says that it does not install", report)
		case real.works && !report.OK:
			fail("verify says that it does not load", report)
		case real.accepted && d.program != "" && !real.works && report.OK:
			fail("verify says that it loads", report)
		}
		if !real.accepted {
			continue
		}
		accepted++
		if builtin == nil {
			continue
		}
		if report := check(d, builtin); slices.ContainsFunc(report.Findings, refuses) {
			fail("the built-in target refuses it", report)
		}
	}
	t.Logf("%d of %d were installed", accepted, len(deliveries))
	if accepted == 0 || accepted == len(deliveries) {
		t.Error("the packages should give both verdicts")
	}
}

func openTarget(t *testing.T, name string) *verify.Target {
	opened := must(verify.OpenTarget(t.Context(), name))
	t.Cleanup(func() {
		if err := opened.Close(); err != nil {
			t.Error(err)
		}
	})
	return opened
}
