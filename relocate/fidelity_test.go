package relocate_test

// Whatever differs between a staged tree and what a real tool unpacks has to be in the report.

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

// traits holds what can differ about a file, under the kind of change that has to name it.
type traits map[plan.ChangeKind]string

// accountNames reads passwd or group. An image has its own, with other numbers.
func accountNames(t *testing.T, root, table string) map[string]string {
	if _, err := os.Stat(root + "/etc/" + table); err != nil {
		root = ""
	}
	data, err := os.ReadFile(root + "/etc/" + table)
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]string{}
	for line := range strings.Lines(string(data)) {
		fields := strings.Split(line, ":")
		names[fields[2]] = fields[0]
	}
	return names
}

func readTraits(t *testing.T, root, prefix string) map[string]traits {
	top, users, groups := path.Join(root, prefix), accountNames(t, root, "passwd"), accountNames(t, root, "group")
	files := map[string]traits{}
	err := filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == top {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		uid, gid := fmt.Sprint(stat.Uid), fmt.Sprint(stat.Gid)
		found := traits{plan.ChangedType: info.Mode().Type().String(), plan.ChangedOwner: cmp.Or(users[uid], uid) + ":" + cmp.Or(groups[gid], gid)}
		files[vfs.Relative(top, file)] = found
		if entry.Type() == fs.ModeSymlink {
			found[plan.ChangedLink], err = os.Readlink(file)
			return err
		}
		found[plan.ChangedMode] = fmt.Sprintf("%04o", vfs.UnixMode(info.Mode()))
		if entry.IsDir() {
			return nil
		}
		data, err := os.ReadFile(file)
		found[plan.ChangedContent] = fmt.Sprintf("%x", sha256.Sum256(data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// expectEveryDifferenceReported returns how many differences there were.
func expectEveryDifferenceReported(t *testing.T, staged string, after map[string]traits, changes []relocate.Change) (differences int) {
	t.Helper()
	for name, old := range readTraits(t, staged, "") {
		changeOf := func(kind plan.ChangeKind) int {
			return slices.IndexFunc(changes, func(c relocate.Change) bool {
				return c.Kind == kind && (c.Path == name || c.Source == path.Join(staged, name))
			})
		}
		now := after[name]
		if moved := changeOf(plan.Moved); moved >= 0 {
			now = after[changes[moved].To]
		}
		if now == nil {
			differences++
			if changeOf(plan.LeftOut) < 0 && changeOf(plan.Moved) < 0 {
				t.Errorf("%s is gone, and the report does not say so", name)
			}
			continue
		}
		for kind := range old {
			if old[kind] == now[kind] {
				continue
			}
			differences++
			if changeOf(kind) < 0 && changeOf(plan.ChangedType) < 0 {
				t.Errorf("%s: its %s went from %s to %s, and the report does not say so", name, kind, old[kind], now[kind])
			}
		}
	}
	return differences
}

// stageRandomly returns a script that makes a tree. Its accounts are on every Debian system.
func stageRandomly(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	script := "umask " + pick("022", "022", "002", "077") + "; mkdir -p stage/{bin,share/demo,var}; cp app stage/bin; cd stage\n"
	dirs, files := []string{"share/demo", "var"}, []string{"bin/app"}
	setID := pick("", "", "4755", "2750")
	for n := range 25 {
		name := fmt.Sprint(pick(dirs...), "/", pick("file", "a b", "ü", ".hidden"), n)
		mode := ""
		switch random.IntN(6) {
		case 0, 1:
			script += fmt.Sprintf("mkdir '%s'\n", name)
			dirs, mode = append(dirs, name), pick("", "", "700", "750", "775", "1777", "2775", "555")
		case 2:
			script += fmt.Sprintf("ln %s \"$PWD\"/'%s' '%s'\n", pick("-s", "-sr"), pick(files...), name)
		default:
			script += fmt.Sprintf("echo %d >'%s'\n", n, name)
			files, mode = append(files, name), pick("", "", "600", "640", "444", "664", "666", "755", "711", setID)
		}
		if owner := pick("", "", "", "daemon", "daemon:daemon", ":mail"); owner != "" {
			script += fmt.Sprintf("chown -h %s '%s'\n", owner, name)
		}
		if mode != "" {
			script += fmt.Sprintf("chmod %s '%s'\n", mode, name)
		}
	}
	return script
}

// unpackers put an artifact's tree at got/opt/demo.
var unpackers = map[manifest.Format]string{
	manifest.TarGz:     "tar -xpf dist/*.tar.gz -C got/opt; mv got/opt/demo-* got/opt/demo",
	manifest.TarZst:    "bsdtar -xpf dist/*.tar.zst -C got/opt; mv got/opt/demo-* got/opt/demo",
	manifest.Zip:       "unzip -qK dist/*.zip -d got/opt; mv got/opt/demo-* got/opt/demo",
	manifest.Dir:       "mv dist/demo-1 got/opt/demo",
	manifest.Deb:       "dpkg-deb -x dist/*.deb got",
	manifest.RPM:       "rpm --dbpath $PWD/got/db -i --nodeps --badreloc --relocate /opt=$PWD/got/opt dist/*.rpm",
	manifest.APK:       "tar -xpf dist/*.apk -C got --warning=no-unknown-keyword",
	manifest.ArchLinux: "bsdtar -xpf dist/*.pkg.tar.zst -C got",
	manifest.OCI:       "mkdir image; tar -xf dist/*.tar -C image; rm -r got; umoci raw unpack --image image:1 got",
}

func TestEveryDifferenceOfARandomTreeIsReported(t *testing.T) {
	if os.Geteuid() != 0 {
		testkit.Unavailable(t, "only root can give files to other accounts")
	}
	built := testkit.New(t, "musl-gcc", "tar", "bsdtar", "unzip", "dpkg-deb", "rpm", "umoci")
	built.Sh("echo 'int main() {}' | musl-gcc -static -xc - -o app")
	differences := 0
	for seed := range uint64(8) {
		w := testkit.New(t)
		w.Sh("cp " + built.Path("app") + " .\n" + stageRandomly(rand.New(rand.NewPCG(seed, 0))))
		for format, unpack := range unpackers {
			t.Run(fmt.Sprint(seed, "/", format), func(t *testing.T) {
				w.Sh("rm -rf dist got image; mkdir -p got/opt")
				changes, err := packAndListChanges(t, &manifest.Manifest{
					Dir: w.Dir, Inputs: manifest.List{"stage"}, Name: "demo", Version: "1", Prefix: "/opt/demo", Formats: manifest.Formats{format},
				})
				losesOwners := format == manifest.Zip || format == manifest.ArchLinux
				if err != nil && losesOwners && strings.Contains(err.Error(), "is setuid or setgid, so it has to stay") {
					return
				} else if err != nil {
					t.Fatal(err)
				}
				w.Sh("export LC_ALL=C.UTF-8; " + unpack)
				differences += expectEveryDifferenceReported(t, w.Path("stage"), readTraits(t, w.Path("got"), "opt/demo"), changes)
			})
		}
	}
	if differences == 0 {
		t.Error("nothing differed, so the report was never consulted")
	}
}

func packAndListChanges(t *testing.T, m *manifest.Manifest) ([]relocate.Change, error) {
	release, err := relocate.PlanRelease(t.Context(), m)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		if err := release.Close(); err != nil {
			t.Error(err)
		}
	})
	if _, err := release.Write(t.Context(), nil); err != nil {
		return nil, fmt.Errorf("%w: %v", err, release.Report.Findings)
	}
	return release.Changes(), nil
}
