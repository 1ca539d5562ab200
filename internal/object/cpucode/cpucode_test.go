package cpucode_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules/compat"
)

func scanBytes(t testing.TB, data []byte) *cpucode.Use {
	t.Helper()
	f, err := elffile.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	use, err := cpucode.Scan(bytes.NewReader(data), f, compat.Symbols{})
	if err != nil {
		t.Fatal(err)
	}
	return use
}

func describe(u *cpucode.Use) string {
	if u == nil {
		return "nothing"
	}
	return fmt.Sprintf("%s in %s", u.Extension, u.Function)
}

// Each workload leads the compilers to other instructions.
var workloads = []string{
	`float a[999]; WORK { for (int i = 0; i < 999; i++) a[i] = a[i] * n + i; return a[n] > 1e9; }`,
	`long a[999]; WORK { for (int i = 0; i < 999; i++) a[i] = (a[i] + i) * (a[i] >> n); return a[n] > 1e9; }`,
	`volatile double x = 2; WORK { return x * n / 3 > 1e9; }`,
	`volatile unsigned long x = 5; WORK { return __builtin_popcountl(x << n & ~x) > 64; }`,
}

const program = `
#define WORK __attribute__((noinline)) int work(int n)
%s
int main(int n, char **v) { return work(n); }`

func TestVerdictsMatchQemu(t *testing.T) {
	w := testkit.New(t, "gcc", "clang", "qemu-x86_64-static")
	processors := map[string]cpucode.Level{"Nehalem": cpucode.X86V2, "Haswell": cpucode.X86V3}
	failures := 0
	for i, workload := range workloads {
		w.Write("app.c", fmt.Sprintf(program, workload))
		for _, compiler := range []string{"gcc -s", "clang"} {
			for level := cpucode.X86V1; level <= cpucode.X86V4; level++ {
				w.Sh(fmt.Sprintf("%s -O3 -march=%s app.c -o app", compiler, level))
				use := scanBytes(t, w.Read("app"))
				for model, has := range processors {
					_, runs := w.Try("ulimit -c 0; qemu-x86_64-static -cpu " + model + " ./app")
					if predicted := use == nil || use.Extension.Level() <= has; predicted != runs {
						t.Errorf("workload %d, %s for %s: found %s, and running on %s gives %v", i, compiler, level, describe(use), model, runs)
					}
					if !runs {
						failures++
					}
				}
			}
		}
	}
	if failures == 0 {
		t.Error("qemu ran every program")
	}
}

func TestSignsOfARunTimeCheck(t *testing.T) {
	const loop = `(float *a, int n) { for (int i = 0; i < n; i++) a[i] *= n; }` + "\n"
	const fast = `float a[99]; __attribute__((noinline, target("avx"))) void fast` + loop
	const arm = `float a[99]; __attribute__((noinline, target("+sve"))) void fast` + loop
	guarded := func(condition string) string { return "int main(int n) { if (" + condition + ") fast(a, n); }" }
	var throughout strings.Builder
	for i := range 20 {
		fmt.Fprintf(&throughout, "__attribute__((aligned(4096))) double f%d(double x) { return x * %d.5; }\n", i, i)
	}
	const cpuid = "#include <cpuid.h>\nint ask() { return __get_cpuid_max(0, 0); }\n"
	w := testkit.New(t, "gcc", "g++", "ld.lld", "llvm-objcopy", "aarch64-linux-gnu-gcc")
	for _, c := range []struct{ name, source, build, want string }{
		{"no check", fast + guarded("n"), "gcc", "AVX in fast"},
		{"lld", fast + guarded("n"), "gcc -fuse-ld=lld", "AVX in fast"},
		{"stripped", fast + guarded("n"), "gcc -s", "AVX in "},
		{"exported", fast, "gcc -s -shared -fPIC", "AVX in fast"},
		{"builtin", fast + guarded(`__builtin_cpu_supports("avx")`), "gcc -s", "nothing"},
		{"cpuid", cpuid + fast + guarded("ask()"), "gcc -s", "nothing"},
		{"another library asks", fast + guarded("av_get_cpu_flags()"), "gcc -s -shared -fPIC", "nothing"},
		{"local ifunc", fast + `static void *pick() { return fast; } static void f() __attribute__((ifunc("pick"))); int main() { f(); }`, "gcc -s", "nothing"},
		{"exported ifunc", fast + `static void *pick() { return fast; } void f() __attribute__((ifunc("pick")));`, "gcc -s -shared -fPIC", "nothing"},
		{"static, only glibc's", `int main() { puts(""); }`, "gcc -static", "nothing"},
		{"static, no check", fast + guarded("n"), "gcc -static", "AVX in fast"},
		{"static, builtin", fast + guarded(`__builtin_cpu_supports("avx")`), "gcc -static", "nothing"},
		{"a check but no fallback", cpuid + throughout.String(), "gcc -mavx -shared -fPIC -fno-toplevel-reorder", "AVX in f0"},
		{"SVE", arm + guarded("n"), "aarch64-linux-gnu-gcc", "SVE in fast"},
		{"SVE beside atomics", arm + guarded("__sync_add_and_fetch(&n, 1)"), "aarch64-linux-gnu-gcc", "SVE in fast"},
		{"SVE with getauxval", arm + guarded("getauxval(16)"), "aarch64-linux-gnu-gcc -s", "nothing"},
		{"SVE with MRS", arm + guarded(`({ long x; asm("mrs %0, id_aa64pfr0_el1" : "=r"(x)); x; })`), "aarch64-linux-gnu-gcc -s", "nothing"},
		{"the unwinder's CNTD", "int main() { _Unwind_Backtrace(0, 0); }", "aarch64-linux-gnu-gcc -static-libgcc", "nothing"},
	} {
		w.Write("app.c", c.source)
		w.Sh(c.build + " -w -O3 app.c -o app")
		if got := describe(scanBytes(t, w.Read("app"))); got != c.want {
			t.Errorf("%s: found %s, want %s", c.name, got, c.want)
		}
	}
	w.Write("app.c", fast)
	w.Sh("gcc -O3 -shared -fPIC app.c -o app; llvm-objcopy --strip-sections app")
	if got := describe(scanBytes(t, w.Read("app"))); got != "AVX in fast" {
		t.Errorf("without section headers: found %s", got)
	}
}

func TestDataInCodeIsPassedOver(t *testing.T) {
	table := make([]byte, 400<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(table)
	table = bytes.ReplaceAll(table, []byte{0x0f, 0xa2}, []byte{0, 0}) // no CPUID
	w := testkit.New(t, "gcc")
	w.Write("table", string(table))
	for instruction, want := range map[string]string{"nop": "nothing", "popcnt %eax, %eax": "POPCNT in "} {
		w.Write("lib.s", ".incbin \"table\"\n.fill 99, 1, 0x90\n"+instruction+"\n")
		w.Sh("gcc -shared -Wa,--noexecstack lib.s -o lib.so")
		if got := describe(scanBytes(t, w.Read("lib.so"))); got != want {
			t.Errorf("found %s, want %s", got, want)
		}
	}
}

func TestParseLevel(t *testing.T) {
	for name, want := range map[string]cpucode.Level{
		"x86-64": cpucode.X86V1, "x86-64-v1": cpucode.X86V1, "X86_64_v3": cpucode.X86V3, "x86-64-v4": cpucode.X86V4,
		"armv8.2-a": cpucode.ARMv8, "armv8.4-a+sve": cpucode.ARMv8SVE, "armv9-a": cpucode.ARMv8SVE, "": 0, "x86-64-v5": 0, "haswell": 0,
	} {
		if got, err := cpucode.ParseLevel(name); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %q, %v; want %q", name, got, err, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	w := testkit.New(f, "gcc", "aarch64-linux-gnu-gcc")
	w.Write("app.c", "void _start(float *a, int n) { for (int i = 0; i < n; i++) a[i] *= n; }")
	for _, compiler := range []string{"gcc -mavx2 -static", "gcc -mavx2 -shared", "aarch64-linux-gnu-gcc -march=armv9-a -shared"} {
		w.Sh(compiler + " -O3 -nostdlib -Wl,-z,noseparate-code,-z,max-page-size=16,-z,common-page-size=16 app.c -o app")
		f.Add(w.Read("app"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Read(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		if use, _ := cpucode.Scan(bytes.NewReader(data), file, compat.Symbols{}); use != nil && use.Extension.Level().Baseline() != cpucode.BaselineOf(file.Machine) {
			t.Errorf("found %s in a file for %s", use.Extension, file.Machine)
		}
	})
}
