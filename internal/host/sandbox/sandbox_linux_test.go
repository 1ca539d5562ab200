package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
)

// A fixture is a sandbox whose root holds only the program of testdata/probe.c.
type fixture struct {
	*testkit.Workspace
	*Sandbox
	t *testing.T
}

func newFixture(t *testing.T, compiler string, a *arch.Arch, layers ...Layer) *fixture {
	t.Helper()
	w := testkit.New(t, compiler)
	source, err := os.ReadFile("testdata/probe.c")
	if err != nil {
		t.Fatal(err)
	}
	w.Write("probe.c", string(source))
	w.Write("work/input", "given")
	w.Sh("mkdir -p root/usr/bin root/usr/lib root/tmp; ln -s /usr/lib root/lib; touch root/usr/lib/own root/tmp/left; " + compiler + " -static probe.c -o root/usr/bin/probe")
	s, err := New(t.Context(), Spec{
		System: []Layer{{At: "/", Source: w.Path("root")}},
		Layers: append(layers, Layer{At: Dir + "/work", Source: w.Path("work")}), Arch: a,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(s.scratch); err == nil {
			t.Error("the temporary directory is left")
		}
	})
	return &fixture{w, s, t}
}

func probe(args ...string) Command {
	return Command{Args: append([]string{"probe"}, args...), Env: []string{"PATH=/usr/bin"}, Dir: Dir + "/work", TimeLimit: time.Minute}
}

func (f *fixture) run(command Command) *Result {
	f.t.Helper()
	result, err := f.Run(f.t.Context(), command)
	if errors.Is(err, ErrUnavailable) && exec.Command("unshare", "-Urmpf", "--mount-proc", "true").Run() != nil {
		testkit.Unavailable(f.t, err.Error())
	}
	if err != nil {
		f.t.Fatal(err)
	}
	return result
}

// expect runs the probe, which prints "ok" or the error for each pair of arguments.
func (f *fixture) expect(want string, args ...string) {
	f.t.Helper()
	if got := f.run(probe(args...)); strings.TrimSpace(string(got.Output)) != want {
		f.t.Errorf("%q printed %q and %s, want %q", args, got.Output, got.Failure, want)
	}
}

func TestConfinement(t *testing.T) {
	tree := vfs.NewTree()
	if err := tree.Put("lib/added", &vfs.Node{Mode: 0o644, Content: vfs.Bytes(nil)}); err != nil {
		t.Fatal(err)
	}
	tree.Get("lib").Mode &^= 0o222
	t.Setenv("BUILD_SECRET", "1")
	f := newFixture(t, "gcc", nil, Layer{At: "/", Tree: tree})
	const absent, readOnly = "No such file or directory", "Read-only file system"

	f.expect("ok", "read", "input")
	f.expect(absent, "read", f.Path("work/input"))
	f.expect(absent, "read", "../../../probe.c")
	for _, name := range []string{"input", "new", "/new", "/usr/bin/new", "/usr/lib/own", "/dev/new"} {
		f.expect(readOnly, "write", name)
	}
	for _, name := range []string{"/tmp/new", Home + "/new", "/dev/shm/new", "/dev/null"} {
		f.expect("ok", "write", name)
	}
	f.expect(absent, "read", "/tmp/left")
	f.expect(absent, "read", "/tmp/new")
	f.expect("ok\nok\nok", "read", "/proc/self/exe", "read", "/dev/ptmx", "read", "/etc/passwd")
	f.expect("ok\nok", "read", "/usr/lib/added", "read", "/lib/own")
	f.expect("unset\n"+Home, "env", "BUILD_SECRET", "env", "HOME")
	f.expect("Uid:\t65534\t65534\t65534\t65534", "status", "Uid")
	if got := f.run(probe("write", "/proc/sys/net/ipv4/ip_default_ttl")); got.Failure != "" || string(got.Output) == "ok\n" {
		t.Errorf("the kernel's settings can be opened for writing: %+v", got)
	}
	f.expect("CapEff:\t0000000000000000", "status", "CapEff")
	f.expect("NoNewPrivs:\t1", "status", "NoNewPrivs")

	inherited, err := syscall.Open(f.Path("probe.c"), syscall.O_RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	f.expect(absent, "read", fmt.Sprint("/proc/self/fd/", inherited))
	if err := syscall.Close(inherited); err != nil {
		t.Fatal(err)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	if outside := f.Sh("root/usr/bin/probe connect " + port); outside != "ok\n" {
		t.Fatalf("outside the sandbox, connecting gave %q", outside)
	}
	f.expect("Connection refused", "connect", port)
	f.expect("ok\nok", "listen", port, "connect", port)
}

func TestEndings(t *testing.T) {
	f := newFixture(t, "gcc", nil)
	f.Sh(`printf '#!/bin/absent\n' >work/script; chmod +x work/script`)
	for want, args := range map[string][]string{
		"":                      {"probe", "orphan", "-"},
		"exited with status 3":  {"probe", "exit", "3"},
		"was killed by SIGABRT": {"probe", "abort", "-"},
		"could not be started (absent on PATH: no such file or directory)":  {"absent"},
		"could not be started (its interpreter: no such file or directory)": {"./script"},
		"could not be started (permission denied)":                          {"./input"},
	} {
		command := probe()
		command.Args = args
		if got := f.run(command); got.Failure != want || got.TimedOut || got.NotFound != strings.Contains(want, "no such") {
			t.Errorf("%q: got %+v, want %q", args, got, want)
		}
	}

	endless := probe("orphan", "-", "pause", "-")
	endless.TimeLimit = 100 * time.Millisecond
	if got := f.run(endless); !got.TimedOut || got.Failure != "was stopped after 100ms" {
		t.Errorf("got %+v", got)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := f.Run(ctx, probe("pause", "-")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a cancelled run gave %v", err)
	}

	got := f.run(probe("flood", "1000000", "read", "input"))
	if len(got.Output) != keptOutput || got.Dropped != 1000003-keptOutput || !strings.HasSuffix(string(got.Output), "xok\n") {
		t.Errorf("kept %d bytes and dropped %d", len(got.Output), got.Dropped)
	}
}

func TestTrace(t *testing.T) {
	for name, compiler := range map[string]string{"amd64": "x86_64-linux-gnu-gcc", "386": "i686-linux-gnu-gcc", "arm64": "aarch64-linux-gnu-gcc", "s390x": "s390x-linux-gnu-gcc"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testkit.Need(t, "qemu-aarch64-static")
			f := newFixture(t, compiler, arch.Named(name))
			f.Sh(`printf '#! /bin/absent -e\n' >work/script; chmod +x work/script`)
			command := probe("read", "/opened", "stat", "/examined", "access", "relative", "below", "entry", "read", "input", "write", "/tmp/created", "spawn", "./script")
			if got := f.run(command); got.Lookups != nil {
				t.Errorf("a run that was not traced has lookups: %v", got.Lookups)
			}
			command.Trace = true
			got := f.run(command)
			for _, want := range []Lookup{
				{"/opened", false}, {"/examined", false}, {Dir + "/work/relative", false}, {"/usr/entry", false}, {Dir + "/work/input", true}, {"/bin/absent", false},
			} {
				if !slices.Contains(got.Lookups, want) {
					t.Errorf("%v is not among %v; %s", want, got.Lookups, got.TraceError)
				}
			}
			if slices.Contains(got.Lookups, Lookup{"/tmp/created", false}) {
				t.Error("a file that was created counts as missed")
			}
			if kernelAtLeast(6, 7) {
				f.expect("ok", "spawn", "/usr/bin/probe")
			}
			if f.emulator != nil {
				f.emulator.Rule = ":other:E::other::" + emulatorPath + ":" // as if the kernel knew nothing of qemu
				f.expect("ok", "read", "input")
			}
		})
	}
}

func TestWithoutEmulator(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := New(t.Context(), Spec{Arch: arch.Named("loong64")})
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "qemu-loongarch64") {
		t.Errorf("got %v", err)
	}
}

func TestOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run without privileges")
	}
	w := testkit.New(t)
	w.Sh(fmt.Sprintf("cp %q test; cp -r %q .; mkdir -m 777 tmp; chmod -R a+rX ..", must(os.Executable()), must(os.Getwd())+"/testdata"))
	cmd := exec.Command(w.Path("test"), "-test.run=TestConfinement", "-test.v")
	cmd.Dir, cmd.Env = w.Dir, append(os.Environ(), "TMPDIR="+w.Path("tmp"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4242, Gid: 4242}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if !strings.Contains(string(output), "--- PASS") {
		testkit.Unavailable(t, string(output))
	}
}

func must(value string, err error) string {
	if err != nil {
		panic(err)
	}
	return value
}

func TestLinkLoopInLayer(t *testing.T) {
	w := testkit.New(t)
	w.Sh("mkdir -p root added/file; ln -s loop root/loop")
	_, err := planMounts([]Layer{{At: "/", Source: w.Path("root")}}, []Layer{{At: "/loop", Source: w.Path("added")}})
	if !errors.Is(err, syscall.ELOOP) {
		t.Errorf("got %v", err)
	}
}
