package stub_test

// These tests run the stub, with the real loader, in roots of their own making.

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/stub"
)

var machine = arch.Named(runtime.GOARCH)

// A site has a tree in "app", with the probe in app/bin and this machine's glibc
// in app/glibc. Its directory "root" starts empty.
type site struct {
	*testkit.Workspace
	t       *testing.T
	release int // of the glibc
}

var banner = regexp.MustCompile(` release version 2\.(\d\d)`)

func newSite(t *testing.T, flags string) *site {
	t.Parallel()
	s := &site{Workspace: testkit.New(t, "gcc", "bwrap"), t: t}
	source, err := os.ReadFile("testdata/probe.c")
	must(t, err)
	s.Write("probe.c", string(source))
	s.Sh(`mkdir -p app/bin app/glibc root; gcc -w probe.c -o plain ` + flags + `
		cp ` + machine.Interpreter + ` app/glibc/ld.so; cp $(gcc -print-file-name=libc.so.6) app/glibc`)
	s.release, err = strconv.Atoi(string(banner.FindSubmatch(s.Read("app/glibc/ld.so"))[1]))
	must(t, err)
	return s
}

func (s *site) portable() stub.Config {
	return stub.Config{Depth: 1, Glibc: &stub.Glibc{Release: s.release, Dir: "glibc", Loader: "ld.so", DefaultDirs: []string{"/usr/lib"}}}
}

// install writes the probe with a stub.
func (s *site) install(name string, config stub.Config) {
	s.t.Helper()
	plain := bytes.NewReader(s.Read("plain"))
	file, err := elfpatch.NewFile(plain, plain.Size())
	must(s.t, err)
	patch, err := file.PatchStub(&config)
	must(s.t, err)
	data, err := io.ReadAll(patch.Apply(plain))
	must(s.t, err)
	s.Write("patched", string(data))
	s.Sh("install -D patched " + name) // a file that this process wrote may be busy
}

// giveHostGlibc puts a glibc into the root, whose loader has the given banner.
func (s *site) giveHostGlibc(text string) {
	s.Write("root"+machine.Interpreter, string(banner.ReplaceAll(s.Read("app/glibc/ld.so"), []byte(text))))
	s.Sh("mkdir -p root/usr/lib; cp app/glibc/libc.so.6 root/usr/lib")
}

const inRoot = "timeout 20 env -i bwrap --bind root / --bind app /app --chdir / "

// probe runs a command, and returns the lines that the probe printed.
func (s *site) probe(command string) map[string]string {
	s.t.Helper()
	seen := map[string]string{}
	for line := range strings.Lines(s.Sh(command)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		if _, repeated := seen[name]; repeated {
			s.t.Errorf("%s: %s is set twice", command, name)
		}
		seen[name] = value
	}
	return seen
}

func (s *site) expect(command string, want map[string]string) {
	s.t.Helper()
	seen := s.probe(command)
	for name, value := range want {
		if got, isSet := seen[name]; got != strings.TrimPrefix(value, unset) || isSet == (value == unset) {
			s.t.Errorf("%s: %s is %q (set: %v), not %q", command, name, got, isSet, value)
		}
	}
}

const unset = "<unset>"

func public(name, value string, mode stub.Mode) stub.Variable {
	return stub.Variable{Name: name, Source: name, Value: value, Mode: mode, When: stub.Always}
}

func TestProgramCannotTellThatItHasAStub(t *testing.T) {
	for _, flags := range []string{"-Wl,-z,relro,-z,now", "-no-pie -Wl,-z,norelro", "-DPREINIT"} {
		t.Run(flags, func(t *testing.T) {
			s := newSite(t, flags)
			s.Sh("cp plain app/bin/probe")
			const command = "env -i A=b app/bin/probe"
			want := s.probe(command)
			for _, release := range []int{s.release, s.release + 1} {
				config := s.portable()
				config.Glibc.Release = release
				s.install("app/bin/probe", config)
				if got := s.probe(command); !maps.Equal(got, want) || got["probe.auxv"] != "1111" {
					t.Errorf("with a glibc of release %d it sees\n%v, not\n%v", release, got, want)
				}
			}
		})
	}
}

func TestHostGlibcIsUsedIfItIsAsNew(t *testing.T) {
	s := newSite(t, "")
	s.install("app/bin/probe", s.portable())
	const own, hosts = "/app/glibc/libc.so.6", "/usr/lib/libc.so.6"
	check := func(want string) {
		t.Helper()
		s.expect(inRoot+"/app/bin/probe libc.so.6", map[string]string{"probe.libc.so.6": want, "LD_LIBRARY_PATH": unset, "LD_ORIGIN_PATH": unset})
	}
	check(own)
	for release, want := range map[int]string{s.release - 1: own, s.release: hosts, s.release + 1: hosts} {
		s.giveHostGlibc(fmt.Sprint(" release version 2.", release))
		check(want)
	}
	s.giveHostGlibc(strings.Repeat("-", len(" release version 2.NN")))
	check(own)
	s.expect(inRoot+"--setenv LD_LIBRARY_PATH /usr/lib /app/bin/probe libc.so.6", map[string]string{"probe.libc.so.6": own, "LD_LIBRARY_PATH": "/usr/lib"})

	for _, makeLoader := range []string{"touch $f", "mkdir $f", "mkfifo $f", "head -c 9000 app/glibc/ld.so >$f", "ln -s nowhere $f"} {
		s.Sh("f=root" + machine.Interpreter + "; rm -r $f; " + makeLoader)
		check(own)
	}
}

// describedHost is what a test has put into the root.
type describedHost struct {
	isGlibc  bool
	versions []string // of libx, or nil if that cannot be found
}

func (h describedHost) Glibc() (int, bool) { return 0, h.isGlibc }

func (h describedHost) Library(string, []string) ([]string, bool) {
	return h.versions, h.versions != nil
}

func TestHostLibraryIsUsedIfItServes(t *testing.T) {
	s := newSite(t, "")
	testkit.Need(t, "/sbin/ldconfig", "i686-linux-gnu-gcc")
	s.Sh(`echo 'X_1 {};' >old.map; echo 'X_1 {}; X_10 {}; X_2 {};' >new.map; mkdir app/x
		link() { $1 -shared -nostdlib -xc /dev/null -Wl,-soname,libx.so.1,--version-script,$2.map -o $3; }
		link gcc old old.so; link gcc new new.so; link i686-linux-gnu-gcc new foreign.so; cp new.so app/x/libx.so.1`)
	config := s.portable()
	config.Libraries = []stub.Library{{Soname: "libx.so.1", Dir: "x", Versions: []string{"X_1", "X_2"}}}
	s.install("app/bin/probe", config)

	const own, inDefault, inCache = "/app/x/libx.so.1", "/usr/lib/libx.so.1", "/opt/libx.so.1"
	cached := func(format string) string {
		return "cp new.so root/opt/libx.so.1; bwrap --unshare-user --uid 0 --dev-bind / / /sbin/ldconfig -r root -c " + format + " /opt"
	}
	newest := []string{"X_1", "X_10", "X_2"}
	for _, c := range []struct {
		script, want string
		host         describedHost
	}{
		{"", own, describedHost{true, nil}},
		{"cp new.so root" + inDefault, inDefault, describedHost{true, newest}},
		{"cp old.so root" + inDefault, own, describedHost{true, []string{"X_1"}}},
		{"cp foreign.so root" + inDefault, own, describedHost{true, nil}},
		{cached("new"), inCache, describedHost{true, newest}},
		{cached("compat"), inCache, describedHost{true, newest}},
		{cached("new") + "; rm root" + inCache, own, describedHost{true, nil}},
		{cached("new") + "; cp old.so root" + inCache + "; cp new.so root" + inDefault, own, describedHost{true, []string{"X_1"}}},
		{"cp new.so root" + inDefault + "; gcc -shared -nostdlib -xc /dev/null -o root" + machine.Interpreter, own, describedHost{false, newest}},
	} {
		s.Sh("rm -r root; mkdir -p root/opt root/etc")
		s.giveHostGlibc(" release version 2.31")
		s.Sh(c.script)
		if got := s.probe(inRoot + "/app/bin/probe libx.so.1")["probe.libx.so.1"]; got != c.want {
			t.Errorf("after %q it uses %s, not %s", c.script, got, c.want)
		}
		if choice := config.Choose(c.host); !choice.OwnGlibc || (len(choice.Own) == 1) != (c.want == own) {
			t.Errorf("after %q the model says %+v", c.script, choice)
		}
	}
	s.Sh("mkdir root/mine; cp old.so root/mine/libx.so.1")
	s.expect(inRoot+"--setenv LD_LIBRARY_PATH /mine /app/bin/probe libx.so.1", map[string]string{"probe.libx.so.1": "/mine/libx.so.1"})
}

// The stub reads these files of the host, whether or not the program needs them.
func TestDamagedHostFilesDoNotStopTheStart(t *testing.T) {
	s := newSite(t, "")
	s.Sh(`echo 'X_1 {}; X_2 {};' >x.map; mkdir root/opt root/etc
		gcc -s -shared -nostdlib -xc /dev/null -Wl,-soname,libx.so.1,--version-script,x.map,-N -o root/opt/libx.so.1
		bwrap --unshare-user --uid 0 --dev-bind / / /sbin/ldconfig -r root -c compat /opt`)
	config := s.portable()
	config.Libraries = []stub.Library{{Soname: "libx.so.1", Dir: "x", Versions: []string{"X_2"}}}
	s.install("app/bin/probe", config)
	s.giveHostGlibc(" release version 2.31")

	random := rand.New(rand.NewPCG(1, 2))
	const headers = 1200
	var script strings.Builder
	for _, name := range []string{"root/etc/ld.so.cache", "root/opt/libx.so.1", "root" + machine.Interpreter} {
		original := s.Read(name)
		for i := range 40 {
			data := slices.Clone(original)
			for range 1 + random.IntN(8) {
				copy(data[random.IntN(min(len(data), headers))&^3:], []string{"\xff\xff\xff\xff", "\xf8\xff\xff\xff\xff\xff\xff\xff", "\x00\x00", "\xff\x0f"}[random.IntN(4)])
			}
			if i%4 == 0 {
				data = data[:random.IntN(len(data))]
			}
			damaged := fmt.Sprint("damaged/", path.Base(name), i)
			s.Write(damaged, string(data))
			fmt.Fprintf(&script, "echo %[1]s; %[2]s --bind %[1]s %[3]s /app/bin/probe >/dev/null\n", damaged, inRoot, strings.TrimPrefix(name, "root"))
		}
	}
	s.Sh(script.String())
}

func TestVariables(t *testing.T) {
	s := newSite(t, "")
	root := s.Path("app")
	for _, c := range []struct {
		mode               stub.Mode
		value, users, want string
	}{
		{stub.IfUnset, "{root}/a:{root}:{other}", "", root + "/a:" + root + ":{other}"},
		{stub.IfUnset, "ours", "mine", "mine"},
		{stub.Override, "ours", "mine", "ours"},
		{stub.Prepend, "ours", "", "ours"},
		{stub.Prepend, "ours", "mine", "ours:mine"},
		{stub.Prepend, "ours", "ours:mine", "ours:mine"},
		{stub.Prepend, "ours", "ourselves", "ours:ourselves"},
		{stub.Prepend, "ours", "mine:ours", "ours:mine:ours"},
		{stub.Append, "ours", "", "ours"},
		{stub.Append, "ours", "hours", "hours:ours"},
		{stub.Append, "a:b", "mine:a:b:more", "mine:a:b:more"},
	} {
		private := stub.Variable{Name: "_AR", Source: "VAR", Value: c.value, Mode: c.mode, When: stub.Always}
		config := stub.Config{Depth: 1, Variables: []stub.Variable{public("VAR", c.value, c.mode)}}
		s.install("app/bin/public", config)
		s.install("app/bin/private", stub.Config{Depth: 1, Variables: []stub.Variable{private}})
		env := "env -i VARIANT=kept _AR=inherited "
		if c.users != "" {
			env += "VAR=" + c.users
		}
		s.expect(env+" app/bin/public", map[string]string{"VAR": c.want, "VARIANT": "kept"})
		s.expect(env+" app/bin/private", map[string]string{"_AR": c.want, "VAR": cmp.Or(c.users, unset)})
		if got := config.Getenv("VAR", root, c.users); got != c.want {
			t.Errorf("%+v: the model says %q", c, got)
		}
	}

	s.install("app/bin/probe", stub.Config{Depth: 1, Variables: []stub.Variable{public("VAR", "ours", stub.IfUnset)}})
	s.expect("env -i VAR= app/bin/probe", map[string]string{"VAR": ""})
	s.expect("env -i VAR=theirs BUNDLE_SET_VAR=theirs app/bin/probe", map[string]string{"VAR": "ours", "BUNDLE_SET_VAR": "ours"})
	s.expect("env -i VAR=mine BUNDLE_SET_VAR=theirs app/bin/probe", map[string]string{"VAR": "mine"})
	s.expect("env -i $(seq -f V%g=x 20000) app/bin/probe", map[string]string{"VAR": "ours", "V20000": "x"})
	s.expect("env -i "+machine.Interpreter+" app/bin/probe", map[string]string{"VAR": unset, "probe.argv0": "app/bin/probe"})
}

func TestVariablesOfTheOwnGlibc(t *testing.T) {
	s := newSite(t, "")
	config := s.portable()
	config.Variables = []stub.Variable{
		{Name: "_A", Source: "A", Value: "a", Mode: stub.Prepend, When: stub.WithOwnGlibc},
		{Name: "_B", Source: "B", Value: "b", Mode: stub.Prepend, When: stub.WithOwnLocale},
	}
	s.install("app/bin/probe", config)
	check := func(name, value, a, b string) {
		t.Helper()
		s.expect(inRoot+"--setenv "+name+" "+value+" /app/bin/probe", map[string]string{"_A": a, "_B": b})
	}
	check("LANG", "de_DE.UTF-8", "a", "b")
	s.Write("root/usr/lib/locale/locale-archive", "")
	check("LANG", "de_DE.UTF-8", "a", "")
	check("LC_TIME", "de_DE.UTF-8", "a", "")
	check("LC_ALL", "C.UTF-8", "a", "b")
	s.giveHostGlibc(" release version 2.99")
	check("LANG", "C", unset, unset)
}

func TestFindsItsTree(t *testing.T) {
	s := newSite(t, "")
	config := s.portable()
	config.Variables = []stub.Variable{public("ROOT", "{root}", stub.IfUnset), public("BELOW", "{root}/x", stub.IfUnset)}
	s.install("app/bin/probe", config)
	s.Sh(`mkdir -p root/usr/local/bin; ln -s ../../../app/bin root/usr/local/dir; ln -s ../dir/probe root/usr/local/bin/relative
		ln -s /usr/local/bin/relative root/absolute; echo '#!/absolute' >root/script; chmod +x root/script`)
	for _, proc := range []string{"", "--proc /proc "} {
		for _, command := range []string{"/absolute", "/script", "--chdir /usr/local ./dir/..//bin/./probe", "--setenv PATH /usr/local/bin relative", "app/bin/probe"} {
			s.expect(inRoot+proc+command, map[string]string{"ROOT": "/app"})
		}
		s.expect(inRoot+proc+"--bind app '/a: $b;' '/a: $b;/bin/probe'", map[string]string{"ROOT": "/a: $b;"})
		s.expect("env -i bwrap --bind app/bin /bin --bind app/glibc /glibc "+proc+"/bin/probe", map[string]string{"ROOT": "/", "BELOW": "/x"})
	}
}

func TestFailureIsOneLineAndExit127(t *testing.T) {
	s := newSite(t, "")
	s.install("app/bin/probe", s.portable())
	s.install("app/bin/hosts", stub.Config{})
	check := func(command, want string) {
		t.Helper()
		if got := s.Sh(command + " || echo $?"); got != want+"\n127\n" {
			t.Errorf("%s printed %q, not %q", command, got, want)
		}
	}
	check(inRoot+"/app/bin/hosts", "/app/bin/hosts: cannot start: cannot open the loader "+machine.Interpreter+": no such file")
	const start = "/app/bin/probe: cannot start: cannot open the loader /app/glibc/ld.so: "
	check("truncate -s 9000 app/glibc/ld.so; "+inRoot+"/app/bin/probe", start+"it is damaged, or not for this machine")
	check("rm app/glibc/ld.so; "+inRoot+"/app/bin/probe", start+"no such file")

	s.install("app/bin/large", stub.Config{Variables: []stub.Variable{public("A", strings.Repeat("{root}", 40_000), stub.IfUnset)}})
	check("app/bin/large", "app/bin/large: cannot start: its variables and search path take more than 1 MiB")

	if os.Geteuid() != 0 {
		testkit.Unavailable(t, "making a setgid program needs root")
	}
	check("chgrp 1 app/bin/hosts; chmod g+s app/bin/hosts; app/bin/hosts",
		"app/bin/hosts: cannot start: it has raised privileges, and a link to it could choose its libraries; pack it without --portable and --env")
}

func TestDebuggerGivesABacktrace(t *testing.T) {
	s := newSite(t, "")
	testkit.Need(t, "gdb")
	s.Write("crash.c", "#include <stdlib.h>\nstatic int compare(const void *a, const void *b) { abort(); }\nint main(void) { int n[2] = {0}; qsort(n, 2, sizeof *n, compare); }")
	s.Sh("gcc -g crash.c -o plain")
	config := s.portable()
	config.Glibc.Release++
	s.install("app/bin/crash", config)
	output := s.Sh("gdb -nx -q -batch -ex 'break main' -ex run -ex continue -ex backtrace -ex 'info sharedlibrary' app/bin/crash")
	if !regexp.MustCompile(`(?s)Breakpoint 1, main.*abort.* in compare .*qsort.* in main .*glibc/libc.so.6`).MatchString(output) {
		t.Error(output)
	}
}
