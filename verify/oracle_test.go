package verify_test

// The real loaders are the oracle: a program is run, and verify must predict
// whether it starts and which files it maps.

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/deptree"
	"github.com/bundle/bundle/verify"
)

type libc struct{ name, file, interpreter string }

var libcs = []libc{
	{"glibc", "/lib/x86_64-linux-gnu/libc.so.6", "/lib64/ld-linux-x86-64.so.2"},
	{"musl", "/usr/lib/x86_64-linux-musl/libc.so", "/lib/ld-musl-x86_64.so.1"},
}

// newKit returns a workspace that holds report.o.
func newKit(t *testing.T, tools ...string) *testkit.Workspace {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the scenarios are written for Linux on amd64")
	}
	kit := testkit.New(t, append(tools, "gcc", "musl-gcc")...)
	kit.Write("report.c", string(must(os.ReadFile("testdata/report.c"))))
	kit.Sh("gcc -c -fPIC -fno-stack-protector report.c")
	return kit
}

// must is for calls whose failure is not what the test is about.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A trial is a program in the setting that it runs in.
type trial struct {
	dir, program string
	environment  []string
	root         string // empty for this host

	started bool
	mapped  []string
	stderr  string
}

func (tr *trial) run() error {
	args := slices.Concat([]string{"LD_BIND_NOW=1"}, tr.environment)
	cmd := &exec.Cmd{Path: tr.program, Env: args}
	if tr.root != "" {
		cmd = exec.Command("bwrap", "--unshare-net", "--bind", tr.root, "/", "--ro-bind", tr.program, "/app", "--proc", "/proc", "--chdir", "/", "/app")
		cmd.Env = args
	}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = tr.dir, &stderr
	stdout, err := cmd.Output()
	tr.started, tr.stderr = err == nil, fmt.Sprint(stderr.String(), err)
	if strings.HasPrefix(tr.stderr, "bwrap: ") && !strings.HasPrefix(tr.stderr, "bwrap: execvp") {
		return errors.New(tr.stderr)
	}
	if _, rest, ok := strings.Cut(string(stdout), "\n"); ok { // the program comes first
		tr.mapped = strings.Fields(rest)
	}
	return nil
}

// compare changes the test's environment, which is what "host" means.
func (tr *trial) compare(t *testing.T) {
	t.Chdir(tr.dir)
	for _, setting := range append([]string{"LD_LIBRARY_PATH=", "LD_PRELOAD="}, tr.environment...) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	targets := []string{"host"}
	if tr.root != "" {
		targets = []string{tr.root, capture(t, tr.root)}
	}
	for _, target := range targets {
		report := checkOn(t, target, verify.Options{}, tr.program)
		if report.OK != tr.started {
			t.Fatalf("on %s verify says ok=%v:\n%s\nthe loader says:\n%s", target, report.OK, report.Findings, tr.stderr)
		}
		if !tr.started || os.Getenv("LD_PRELOAD") != "" {
			continue // a tree does not show preloads
		}
		predicted := providers(must(deptree.Build(t.Context(), tr.program, target))[0].Needs)
		if got, want := tr.identify(predicted), tr.identify(tr.mapped); !slices.Equal(got, want) {
			t.Errorf("on %s the tree has\n%q\nand the loader mapped\n%q", target, got, want)
		}
	}
}

func providers(nodes []*deptree.Node) (files []string) {
	for _, node := range nodes {
		if node.Path != "" {
			files = append(append(files, node.Path), providers(node.Needs)...)
		}
	}
	return files
}

// identify returns the real paths of libraries, less the program and the
// loaders, which are mapped without being asked for.
func (tr *trial) identify(files []string) (real []string) {
	root, dir := vfs.NewRoot(vfs.Host), tr.dir
	if tr.root != "" {
		root, dir = vfs.NewRoot(vfs.Dir(tr.root)), ""
	}
	for _, file := range files {
		base := path.Base(file)
		if !path.IsAbs(file) {
			file = dir + "/" + file
		}
		if !strings.HasPrefix(base, "ld-") && base != "linux-vdso.so.1" && file != tr.program {
			real = append(real, root.Real(file))
		}
	}
	slices.Sort(real)
	return slices.Compact(real)
}
