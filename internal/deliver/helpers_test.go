package deliver

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

var allFormats = []manifest.Format{manifest.TarGz, manifest.TarZst, manifest.Zip, manifest.Deb, manifest.RPM, manifest.Dir}

// The package managers, each installing into the workspace's directory root.
const (
	dpkg     = "dpkg --root=$PWD/root --log=/dev/null --force-not-root,script-chrootless,bad-path "
	dpkgInit = "mkdir -p root/var/lib/dpkg/{info,updates}; touch root/var/lib/dpkg/status; "
	rpmTool  = "rpm --root $PWD/root --dbpath /db "
)

func TestMain(m *testing.M) {
	for _, variable := range []string{"SOURCE_DATE_EPOCH", "BUNDLE_PASSPHRASE", "NFPM_PASSPHRASE", "NFPM_DEB_PASSPHRASE", "NFPM_RPM_PASSPHRASE"} {
		if err := os.Unsetenv(variable); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func regular(mode fs.FileMode, content string) *vfs.Node {
	return &vfs.Node{Mode: mode, Content: vfs.Bytes([]byte(content))}
}

// prose returns seeded bytes that compress about as well as programs do.
func prose(size int) string {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	words := make([]string, 4000)
	for i := range words {
		words[i] = fmt.Sprintf("%x ", random.Uint64()>>random.IntN(60))
	}
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(words[random.IntN(len(words))])
	}
	return text.String()[:size]
}

type nodes = map[string]*vfs.Node

func sample() nodes {
	return nodes{
		"bin/demo":               regular(0o755, "#!/bin/sh\necho demo\n"),
		"lib/demo/libdemo.so.1":  regular(0o644, "odd"),
		"lib/demo/libdemo.so":    vfs.NewLink("libdemo.so.1"),
		"share/bundle/demo.json": regular(0o644, "{}"),
	}
}

// withRecord adds a record of the files, which lets a later directory replace theirs.
func withRecord(t testing.TB, files nodes) nodes {
	record := manifest.Record{Schema: 1, Name: "demo"}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		record.Files = append(record.Files, manifest.File{Path: name})
	}
	data, err := record.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	files[record.Path()] = regular(0o644, string(data))
	return files
}

func put(t testing.TB, tree *vfs.Tree, name string, node *vfs.Node) {
	t.Helper()
	if err := tree.Put(name, node); err != nil {
		t.Fatal(err)
	}
}

// newJob returns a plan for demo 1.0, whose packages install below /usr.
func newJob(t testing.TB, w *testkit.Workspace, files nodes, formats ...manifest.Format) *plan.Bundle {
	tree := vfs.NewTree()
	for name, node := range files {
		put(t, tree, name, node)
	}
	m := manifest.Manifest{Dir: w.Dir, Name: "demo", Version: "1.0", Formats: formats, Output: "dist", Prefix: "/usr"}
	return &plan.Bundle{
		Request: &plan.Request{Manifest: m}, OS: "linux", Arch: runtime.GOARCH,
		Tree: &plan.Tree{Tree: tree}, Outside: plan.NewTree(), Record: &manifest.Record{Name: "demo"},
	}
}

func ignoreProgress(int64) {}

func prepareAndWrite(t testing.TB, job *plan.Bundle) ([]Artifact, error) {
	release, err := Prepare(t.Context(), job)
	if err != nil {
		return nil, err
	}
	return release.Write(t.Context(), ignoreProgress)
}

func mustPrepare(t testing.TB, job *plan.Bundle) *Release {
	t.Helper()
	release, err := Prepare(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func mustWrite(t testing.TB, job *plan.Bundle) []Artifact {
	t.Helper()
	artifacts, err := prepareAndWrite(t, job)
	if err != nil {
		t.Fatal(err)
	}
	return artifacts
}

func expect(t *testing.T, w *testkit.Workspace, script, want string) {
	t.Helper()
	if got := strings.TrimSpace(w.Sh(script)); got != strings.TrimSpace(want) {
		t.Errorf("%s\nprinted:\n%s\nwant:\n%s", script, got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// needRoot guards the tests in which rpm changes its root directory.
func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		testkit.Unavailable(t, "installing into a scratch root needs root")
	}
}

// listing is a script that prints all that matters of the files below a directory.
func listing(dir string) string {
	return "(cd " + dir + "; find . -printf '%p %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort)"
}

// awkward holds names and modes that tools like to interpret.
func awkward() nodes {
	files := sample()
	for _, name := range []string{"a b", "100%{name}%s", "$HOME", `"q'`, `back\slash`, "*?[a]{b,c}", "-n", "naïve", "#x", "a", "a-b", strings.Repeat("long", 60)} {
		files["share/demo/"+name+".d/"+name] = regular(0o644, name)
	}
	files["share/demo/empty"] = regular(0o644, "")
	files["share/demo/hollow"] = &vfs.Node{Mode: fs.ModeDir | 0o750, Listed: true}
	files["share/demo/far"] = vfs.NewLink(strings.Repeat("long", 60) + ".d")
	files["share/demo/dir-link"] = vfs.NewLink("../../lib")
	files["share/demo/big"] = regular(0o600, prose(2<<20+5))
	files["share/demo/blocks"] = regular(0o644, prose(2<<20))
	files["bin/setuid"] = regular(0o755|fs.ModeSetuid, "x")
	return files
}
