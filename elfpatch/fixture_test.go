package elfpatch_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/elfpatch"
	"github.com/bundle/bundle/internal/base/testkit"
)

const (
	program  = "prog"
	library  = "libgreet.so.1"
	base     = "libbase.so"
	greeting = "hello 42\n"
)

// The program checks that the kernel, or qemu, shows it the program headers
// that its ELF header names.
const programSource = `#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
extern const char *greet(void);
extern int answer;
static __thread int zero;
#ifdef LARGE_BSS
char large[50 << 20];
#else
char large[64];
#endif
int main(void) {
	const ElfW(Phdr) *p = (void *)getauxval(AT_PHDR);
	if (p[0].p_type != PT_PHDR || p[0].p_memsz != getauxval(AT_PHNUM) * sizeof *p) return 3;
	for (unsigned i = 0; i < sizeof large; i += 1 << 20) zero += large[i]++;
	zero += large[sizeof large - 1]++;
	printf("%s %d\n", greet(), answer + zero);
}`

const goSource = `package main

import _ "runtime/cgo"

//go:cgo_import_dynamic _ _ "libgreet.so.1"

func main() { println("hello", 42) }`

// A fixture is one way to link prog, which needs libgreet, which needs libbase.
type fixture struct {
	name     string
	cross    string // the architecture, if not this machine's
	compiler string // with the flags for all three files
	flags    string // for the program
	goFlags  string // if set, the program is written in Go
	bare     bool   // without section headers
}

func fixtures() []fixture {
	const external = `-ldflags='-w -linkmode=external -extldflags "-Wl,--no-as-needed,-rpath-link,. ` + library + `"'`
	all := []fixture{
		{name: "go-internal", goFlags: "-ldflags='-w -linkmode=internal'"},
		{name: "go-internal-pie", goFlags: "-buildmode=pie -ldflags='-w -linkmode=internal'"},
		{name: "go-external", goFlags: external},
		{name: "go-external-pie", goFlags: "-buildmode=pie " + external},
		{name: "sysv-hash", compiler: "gcc -Wl,--hash-style=sysv,--build-id=none"},
		{name: "packed-relocations", compiler: "gcc -Wl,-z,pack-relative-relocs,-z,now"},
		{name: "huge-pages", compiler: "gcc -Wl,-z,max-page-size=0x200000,-z,noseparate-code"},
		{name: "large-bss", flags: "-DLARGE_BSS"},
	}
	for _, f := range []fixture{
		{name: "bfd", compiler: "gcc -fuse-ld=bfd"},
		{name: "gold", compiler: "gcc -fuse-ld=gold"},
		{name: "lld", compiler: "gcc -fuse-ld=lld"},
		{name: "mold", compiler: "gcc -fuse-ld=mold"},
		{name: "musl", compiler: "musl-gcc"},
		{name: "no-sections", bare: true},
		{name: "aarch64", cross: "aarch64"},
		{name: "i686", cross: "i686"},
		{name: "s390x", cross: "s390x"},
	} {
		pie := f
		pie.name, pie.flags, f.flags = f.name+"-pie", "-fPIE -pie", "-fno-PIE -no-pie"
		all = append(all, f, pie)
	}
	return all
}

func fixtureNamed(name string) fixture {
	all := fixtures()
	return all[slices.IndexFunc(all, func(f fixture) bool { return f.name == name })]
}

// tool returns the name of a GNU tool for the fixture's architecture.
func (f fixture) tool(name string) string {
	if f.cross == "" {
		return name
	}
	return f.cross + "-linux-gnu-" + name
}

func (f fixture) emulator() []string {
	if f.cross == "" {
		return nil
	}
	// The host's ld.so.cache may list another libc for the same machine.
	return []string{
		"qemu-" + strings.Replace(f.cross, "i686", "i386", 1) + "-static",
		"-L", "/usr/" + f.cross + "-linux-gnu", "-E", `LD_LIBRARY_PATH=/usr/` + f.cross + `-linux-gnu/lib:"$LD_LIBRARY_PATH"`,
	}
}

func (f fixture) strippers() []string {
	if f.bare {
		return []string{"llvm-strip"} // the others refuse such a file
	}
	return []string{f.tool("strip"), "llvm-strip", "eu-strip"}
}

// A build is a linked fixture. Its files have no search path.
type build struct {
	fixture
	*testkit.Workspace
	loader string
	// faults holds what eu-elflint says of the unpatched files, after each tool.
	faults map[string][]string
}

func (f fixture) build(t testing.TB) *build {
	cc := cmp.Or(f.compiler, f.tool("gcc"))
	w := testkit.New(t, append(f.strippers(), strings.Fields(cc)[0], "eu-elflint")...)
	if _, linker, ok := strings.Cut(cc, "-fuse-ld="); ok {
		testkit.Need(t, "ld."+linker)
	}
	w.Write("base.c", `const char *base(void) { return "hello"; }`)
	w.Write("greet.c", `const char *base(void); int answer = 42; const char *greet(void) { return base(); }`)
	w.Write("greet.map", `GREET_1 { global: greet; local: *; }; GREET_2 { global: answer; } GREET_1;`)
	w.Write("prog.c", programSource)
	w.Write("prog.go", goSource)
	link := fmt.Sprintf("%s %s prog.c %s -Wl,-rpath-link,. -o prog", cc, f.flags, library)
	if f.goFlags != "" {
		link = "CGO_ENABLED=1 go build " + f.goFlags + " -o prog prog.go"
	}
	w.Sh(fmt.Sprintf(`%[1]s -shared -fPIC base.c -Wl,-soname,%[2]s -o %[2]s
		%[1]s -shared -fPIC greet.c %[2]s -Wl,-soname,%[3]s,--version-script,greet.map -o %[3]s
		%[4]s`, cc, base, library, link))
	if f.bare {
		w.Sh("llvm-strip --strip-sections prog " + library)
	}

	b := &build{f, w, linkageOf(t, w.Path(program)).Interpreter, map[string][]string{}}
	if f.cross != "" {
		testkit.Need(t, f.emulator()[0])
		b.loader = "/usr/" + f.cross + "-linux-gnu" + b.loader
	}
	for _, tool := range append(f.strippers(), "") {
		w.Sh("mkdir -p plain; cp prog " + library + " plain")
		b.faults[tool] = stripAndLint(w, tool, "plain/prog", "plain/"+library)
	}
	return b
}

// gold and mold end a segment with this empty section. llvm-strip takes it for
// part of no segment and puts it after the last, which a patch has replaced.
const strayEmptySection = "section [ N] '.tm_clone_table': alloc flag set but section not in any loaded segment\n"

func stripAndLint(w *testkit.Workspace, tool string, paths ...string) []string {
	if tool != "" {
		w.Sh(tool + " " + strings.Join(paths, " "))
	}
	var all []string
	for i, path := range paths {
		for _, complaint := range complaints(w, path) {
			if tool != "llvm-strip" || complaint != strayEmptySection {
				all = append(all, fmt.Sprint(i, ": ", complaint))
			}
		}
	}
	return all
}

func linkageOf(t testing.TB, path string) elfpatch.Linkage {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return open(t, data).Linkage()
}

// A trial is a copy of a build whose program and library are being patched.
type trial struct {
	*testkit.Workspace
	t     testing.TB
	build *build
}

func (b *build) trial(t testing.TB) *trial {
	w := testkit.New(t)
	w.Sh(fmt.Sprintf("cp %s %s .", b.Path(program), b.Path(library)))
	return &trial{w, t, b}
}

// patch edits one file, and checks that it reads back as wanted.
func (r *trial) patch(name string, change edit) {
	r.t.Helper()
	want := linkageOf(r.t, r.Path(name))
	change(&want)
	must(r.t, patchFile(r.Path(name), r.Path(name), func(l *elfpatch.Linkage) { *l = want }))
	if got := linkageOf(r.t, r.Path(name)); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		r.t.Fatalf("%s reads back as %q, not %q", name, got, want)
	}
}

// install puts each file where only its patched user looks for it, and returns
// the paths of the program and library, and the command that runs them.
func (r *trial) install() (paths []string, command string) {
	prog, lib := linkageOf(r.t, r.Path(program)), linkageOf(r.t, r.Path(library))
	searched := func(l elfpatch.Linkage, origin string) string {
		path := slices.Concat(l.RPath, l.RunPath)
		if len(path) == 0 {
			return "run/environment"
		}
		return filepath.Join(origin, strings.TrimPrefix(path[len(path)-1], "$ORIGIN"))
	}
	needed := func(l elfpatch.Linkage, prefix string) string {
		return l.Needed[slices.IndexFunc(l.Needed, func(name string) bool { return strings.HasPrefix(name, prefix) })]
	}
	libDir := searched(prog, "run")
	baseDir := searched(lib, libDir)
	paths = []string{"run/prog", filepath.Join(libDir, needed(prog, "libg"))}
	script := fmt.Sprintf("rm -rf run; mkdir -p %s %s; cp prog run; cp %s %s; cp %s %s/%s",
		libDir, baseDir, library, paths[1], r.build.Path(base), baseDir, needed(lib, "libb"))
	if !filepath.IsAbs(prog.Interpreter) {
		script += fmt.Sprintf("; ln -s %s run/%s", r.build.loader, prog.Interpreter)
	}
	r.Sh(script)
	return paths, "cd run; export LD_LIBRARY_PATH=environment; exec " + strings.Join(r.build.emulator(), " ") + " ./prog"
}

// check runs the program after each strip tool, where "" stands for none.
func (r *trial) check(tools ...string) {
	r.t.Helper()
	for _, tool := range tools {
		paths, command := r.install()
		if faults := added(r.build.faults[tool], stripAndLint(r.Workspace, tool, paths...)); len(faults) > 0 {
			r.t.Errorf("after %s, eu-elflint newly says %q", cmp.Or(tool, "patching"), faults)
		}
		if output, ok := r.Try(command); !ok || output != greeting {
			r.t.Errorf("after %s, the program prints %q (success: %v)", cmp.Or(tool, "patching"), output, ok)
		}
	}
}

func (r *trial) checkWithEveryStripper() {
	r.t.Helper()
	r.check(append([]string{""}, r.build.strippers()...)...)
}
