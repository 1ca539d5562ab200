//go:build slow

package relocate_test

// Portable bundles of real programs, on real systems. scripts/test-slow puts those
// into $BUNDLE_CACHE.

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

// A portableLab has the command in "bundle", and what testdata/src/roots.sh makes.
type portableLab struct {
	*testkit.Workspace
	cache string
}

func newPortableLab(t *testing.T, tools ...string) portableLab {
	cache := os.Getenv("BUNDLE_CACHE")
	if cache == "" {
		testkit.Unavailable(t, "scripts/test-slow installs what this needs, and runs it")
	}
	lab := portableLab{testkit.New(t, append(tools, "gcc", "musl-gcc", "bwrap")...), cache}
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	lab.Sh(fmt.Sprintf("go build -C %[1]s -o $PWD/bundle ./cmd/bundle; bash %[1]s/testdata/src/roots.sh", checkout))
	return lab
}

// systems returns roots with an older glibc, with musl, and with nothing.
func (lab portableLab) systems() []string {
	lab.Sh(fmt.Sprintf("cp -a %s/root-bullseye/ debian-11; cp -a %s/sysroot-2.17/*/sysroot centos-7", lab.cache, lab.cache))
	return []string{"debian-11", "centos-7", "musl", "empty"}
}

func targetFlags(systems []string) string { return " --target " + strings.Join(systems, " --target ") }

func TestDebian13ProgramsWorkOnOlderSystems(t *testing.T) {
	lab := newPortableLab(t)
	lab.Write("job.sh", `set -e -o pipefail; export PATH=$1 LC_ALL=C.UTF-8
		printf 'zebra\nüber\napple\n' >/tmp/words
		sort /tmp/words | sed 's/.*/\U&/' | iconv -t UTF-16BE | sha256sum
		tar -C /tmp -c words | gzip | gzip -d | tar -xO | wc -m
		apt-config -o 'Apt::System=Debian dpkg interface' -o Answer=42 shell x Answer 2>/dev/null
		perl -e 'print 6 * 7, "\n"'`)
	trixie := lab.cache + "/root-trixie"
	const mounts = "--tmpfs /tmp --dev /dev"
	want := lab.Sh("cp -a " + trixie + "/ debian-13; ./in debian-13 " + mounts + " /usr/bin/bash job.sh /usr/bin")
	systems := lab.systems()
	lab.Sh("./bundle pack debian-13/usr/bin/{bash,sort,sed,iconv,sha256sum,tar,gzip,wc,apt-config,perl,getent} --sysroot debian-13 --portable --name app --format dir" + targetFlags(systems))
	for _, system := range systems {
		// apt wants this directory, and dpkg's tables of architectures.
		data := " --ro-bind debian-13/usr/share/dpkg /usr/share/dpkg --tmpfs /etc/apt/apt.conf.d "
		if got := lab.Sh("./in " + system + " " + mounts + data + "dist/app-0.0.0/bin/bash job.sh /work/dist/app-0.0.0/bin"); got != want {
			t.Errorf("on %s:\n%s\nand on Debian 13:\n%s", system, got, want)
		}
	}
	if got := lab.Sh("./in debian-11 dist/app-0.0.0/bin/getent passwd root"); !strings.HasPrefix(got, "root:") {
		t.Errorf("looking up a user gives %q", got)
	}
}

func TestPortableFFmpegEncodesTheSameBytes(t *testing.T) {
	lab := newPortableLab(t, "ffmpeg")
	const encode = " -v error -nostdin -f lavfi -i testsrc=duration=1 -f lavfi -i sine=duration=1 -threads 1 -c:v libx264 -c:a libopus -bitexact -f matroska - | sha256sum"
	want := lab.Sh("ffmpeg" + encode)
	systems := append(lab.systems(), "debian-13")
	lab.Sh("cp -a " + lab.cache + "/root-trixie/ debian-13; ./bundle pack /usr/bin/ffmpeg --portable --format dir" + targetFlags(systems))
	for _, system := range systems {
		if got := lab.Sh("./in " + system + " --dev /dev dist/ffmpeg-0.0.0/bin/ffmpeg" + encode); got != want {
			t.Errorf("on %s: %s, and here: %s", system, got, want)
		}
	}
}

func TestDebian13ForArm64WorksUnderQemu(t *testing.T) {
	lab := newPortableLab(t, "qemu-aarch64-static")
	root := lab.cache + "/root-trixie-arm64"
	lab.Sh(fmt.Sprintf("./bundle pack %[1]s/usr/bin/{sort,iconv,gzip,sed} --sysroot %[1]s --portable --name app --format dir --target rhel:8", root))
	lab.Write("words", "zebra\nüber\napple\n")
	job := func(prefix string) string {
		return lab.Sh(strings.ReplaceAll(`RUNsort words | RUNsed 's/.*/\U&/' | RUNiconv -f UTF-8 -t ISO-8859-15 | RUNgzip | RUNgzip -d | od -c`, "RUN", prefix))
	}
	want := job("LC_ALL=C.UTF-8 ")
	// An empty root, and one with Debian 12's glibc.
	lab.Sh("mkdir -p debian-12/lib; cp -a /usr/aarch64-linux-gnu/lib/*.so.* debian-12/lib")
	for _, system := range []string{"empty", "debian-12"} {
		for _, pageSize := range []int{4 << 10, 64 << 10} {
			run := fmt.Sprintf("./in %s --setenv LC_ALL C.UTF-8 --ro-bind $(command -v qemu-aarch64-static) /qemu /qemu -p %d dist/app-0.0.0/bin/", system, pageSize)
			if got := job(run); got != want {
				t.Errorf("on %s with pages of %d bytes:\n%s\nand natively:\n%s", system, pageSize, got, want)
			}
		}
	}
}

func TestPortableRustAndCgoPrograms(t *testing.T) {
	lab := newPortableLab(t, "rustc")
	lab.Write("rust.rs", `fn main() {
		std::panic::set_hook(Box::new(|_| ()));
		println!("{} {}", std::env::var("WHO").unwrap(), std::thread::spawn(|| panic!()).join().is_err());
	}`)
	lab.Write("cgo.go", `package main
		// #include <stdlib.h>
		import "C"
		import ("fmt"; "os")
		func main() { fmt.Println(C.GoString(C.getenv(C.CString("WHO"))), os.Getpagesize() > 0 && os.Getenv("LD_LIBRARY_PATH") == "") }`)
	lab.Sh("rustc rust.rs; CGO_ENABLED=1 go build cgo.go; ./bundle pack rust cgo --name app --portable --env WHO=world --format dir")
	got := lab.Sh("for tool in true strip; do for p in dist/app-0.0.0/bin/*; do $tool $p; ./in empty $p; done; done")
	if got != strings.Repeat("world true\n", 4) {
		t.Error(got)
	}
}

// programsToPack returns the programs of /usr/bin that start through glibc's loader,
// and those of them that are refused for being setuid or setgid.
func programsToPack(t *testing.T) (names, privileged []string) {
	entries, err := os.ReadDir("/usr/bin")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		file, err := elf.Open("/usr/bin/" + entry.Name())
		if err != nil {
			continue
		}
		libraries, _ := file.ImportedLibraries()
		switch info, err := entry.Info(); {
		case err != nil || !info.Mode().IsRegular() || !slices.Contains(libraries, "libc.so.6"):
		case info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0:
			privileged = append(privileged, entry.Name())
		default:
			names = append(names, entry.Name())
		}
		if err := file.Close(); err != nil {
			t.Fatal(err)
		}
	}
	return names, privileged
}

// The loader's trace mode binds every symbol, and runs none of the programs' code.
func TestEveryProgramOfUsrBinBindsInAnEmptyRoot(t *testing.T) {
	lab := newPortableLab(t, "strip")
	names, privileged := programsToPack(t)
	lab.Write("names", strings.Join(names, "\n")+"\n")
	lab.Write("trace.c", `#include <stdio.h>
		#include <sys/wait.h>
		#include <unistd.h>
		int main(int argc, char **argv) {
			for (int i = 1, status; i < argc; i++) {
				dprintf(1, "program %s\n", argv[i]);
				if (!fork()) _exit(execle(argv[i], argv[i], NULL, (char *[]){"LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1", "LD_WARN=1", NULL}));
				if (wait(&status), status) dprintf(1, "exit status %d\n", status);
			}
		}`)
	lab.Sh(`gcc -static trace.c -o trace; mapfile -t names <names; ./bundle pack "${names[@]/#//usr/bin/}" --name all --portable --format dir`)
	for _, tool := range []string{"true", "strip"} {
		output := lab.Sh(`mapfile -t names <names; programs=("${names[@]/#/dist/all-0.0.0/bin/}"); ` + tool + ` "${programs[@]}"; ./in empty ./trace "${programs[@]}"`)
		traces := strings.Split(output, "program dist/")[1:]
		if len(traces) != len(names) {
			t.Fatalf("%d traces for %d programs", len(traces), len(names))
		}
		for _, trace := range traces {
			failed := func(sign string) bool { return strings.Contains(trace, sign) }
			if !strings.Contains(trace, "portable/glibc/libc.so.6") || slices.ContainsFunc([]string{"not found", "undefined symbol", "exit status"}, failed) {
				t.Errorf("after %s: %s", tool, trace)
			}
		}
	}
	t.Logf("%d programs load and bind, before and after strip; %d are setuid or setgid", len(names), len(privileged))
}
