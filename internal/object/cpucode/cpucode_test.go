package cpucode

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules/compat"
)

func scanBytes(t testing.TB, data []byte) *Use {
	t.Helper()
	f, err := elffile.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	use, err := Scan(bytes.NewReader(data), f, compat.Symbols{})
	if err != nil {
		t.Fatal(err)
	}
	return use
}

func (u *Use) describe() string {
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
	processors := map[string]Level{"Nehalem": X86V2, "Haswell": X86V3}
	failures := 0
	for i, workload := range workloads {
		w.Write("app.c", fmt.Sprintf(program, workload))
		for _, compiler := range []string{"gcc -s", "clang"} {
			for level := X86V1; level <= X86V4; level++ {
				w.Sh(fmt.Sprintf("%s -O3 -march=%s app.c -o app", compiler, level))
				use := scanBytes(t, w.Read("app"))
				for model, has := range processors {
					_, runs := w.Try("ulimit -c 0; qemu-x86_64-static -cpu " + model + " ./app")
					if predicted := use == nil || use.Extension.Level() <= has; predicted != runs {
						t.Errorf("workload %d, %s for %s: found %s, and running on %s gives %v", i, compiler, level, use.describe(), model, runs)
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
		if got := scanBytes(t, w.Read("app")).describe(); got != c.want {
			t.Errorf("%s: found %s, want %s", c.name, got, c.want)
		}
	}
	w.Write("app.c", fast)
	w.Sh("gcc -O3 -shared -fPIC app.c -o app; llvm-objcopy --strip-sections app")
	if got := scanBytes(t, w.Read("app")).describe(); got != "AVX in fast" {
		t.Errorf("without section headers: found %s", got)
	}
}

func TestDataInCodeIsPassedOver(t *testing.T) {
	table := make([]byte, 3*chunkSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(table)
	table = bytes.ReplaceAll(table, []byte{escape, opCPUID}, []byte{0, 0})
	w := testkit.New(t, "gcc")
	w.Write("table", string(table))
	for instruction, want := range map[string]string{"nop": "nothing", "popcnt %eax, %eax": "POPCNT in "} {
		w.Write("lib.s", ".incbin \"table\"\n.fill 99, 1, 0x90\n"+instruction+"\n")
		w.Sh("gcc -shared -Wa,--noexecstack lib.s -o lib.so")
		if got := scanBytes(t, w.Read("lib.so")).describe(); got != want {
			t.Errorf("found %s, want %s", got, want)
		}
	}
}

// disassemble returns each instruction that objdump finds in a file, with its text.
func disassemble(t *testing.T, w *testkit.Workspace, file string) map[string]string {
	instructions := map[string]string{}
	for line := range strings.Lines(w.Sh("objdump -d -j .text --insn-width=16 " + file)) {
		if fields := strings.Split(line, "\t"); len(fields) == 3 {
			code, err := hex.DecodeString(strings.ReplaceAll(fields[1], " ", ""))
			if err != nil {
				t.Fatal(err)
			}
			instructions[string(code)] = strings.TrimSpace(fields[2])
		}
	}
	return instructions
}

func TestLengthsMatchObjdump(t *testing.T) {
	w := testkit.New(t, "gcc", "objdump")
	// glibc has code for every level, by compiler and by hand.
	instructions := disassemble(t, w, "$(gcc -print-file-name=libc.so.6) $(gcc -print-file-name=libmvec.so.1)")
	if len(instructions) < 10000 {
		t.Fatalf("objdump found %d instructions", len(instructions))
	}
	for code, text := range instructions {
		var b window
		copy(b[:], code)
		want := len(code)
		if b[0] == 0x9b { // objdump joins FWAIT to what follows
			want = 1
		}
		if full, quick := decodeX86(&b).length, commonLength(&b); full != want || quick != 0 && quick != want {
			t.Errorf("% x (%s): lengths %d and %d", code, text, full, quick)
		}
	}
}

func TestExtensions(t *testing.T) {
	want := map[string]Extension{
		"tzcnt  %eax,%eax": none, "aesenc %xmm0,%xmm0": none, "pclmulqdq $0x5,%xmm0,%xmm0": none, "movlhps %xmm0,%xmm0": none,
		"movddup %xmm0,%xmm0": sse3, "pshufb %xmm0,%xmm0": ssse3, "palignr $0x1,%xmm0,%xmm0": ssse3, "popcnt %eax,%eax": popcnt,
		"pmulld %xmm0,%xmm0": sse4, "roundsd $0x1,%xmm0,%xmm0": sse4, "crc32  %eax,%eax": sse4,
		"movbe  (%rax),%eax": movbe, "lzcnt  %eax,%eax": lzcnt, "shlx   %eax,%eax,%eax": bmi, "rorx   $0x1,%eax,%eax": bmi,
		"vzeroupper": avx, "vpaddd %xmm0,%xmm0,%xmm0": avx, "vaddps %ymm0,%ymm0,%ymm0": avx, "vfmadd132sd %xmm0,%xmm0,%xmm0": fma,
		"vpaddd %ymm0,%ymm0,%ymm0": avx2, "vpmulld %ymm0,%ymm0,%ymm0": avx2, "vpbroadcastd %xmm0,%xmm0": avx2, "vpermq $0x1,%ymm0,%ymm0": avx2,
		"vaddps %zmm0,%zmm0,%zmm0": avx512, "vaddss %xmm17,%xmm0,%xmm0": avx512, "kmovw  %eax,%k1": avx512, "kshiftlw $0x1,%k1,%k1": avx512,
	}
	w := testkit.New(t, "as", "objdump")
	var source strings.Builder
	for text := range want {
		fmt.Fprintln(&source, text)
	}
	w.Write("a.s", source.String())
	w.Sh("as a.s -o a.o")
	for code, text := range disassemble(t, w, "a.o") {
		var b window
		copy(b[:], code)
		if extension, listed := want[text]; !listed || decodeX86(&b).extension != extension {
			t.Errorf("%s counts as %q, want %q", text, decodeX86(&b).extension, extension)
		}
	}
}

func TestParseLevel(t *testing.T) {
	for name, want := range map[string]Level{
		"x86-64": X86V1, "x86-64-v1": X86V1, "X86_64_v3": X86V3, "x86-64-v4": X86V4,
		"armv8.2-a": ARMv8, "armv8.4-a+sve": ARMv8SVE, "armv9-a": ARMv8SVE, "": 0, "x86-64-v5": 0, "haswell": 0,
	} {
		if got, err := ParseLevel(name); got != want || (err != nil) != (want == 0) {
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
		if use, _ := Scan(bytes.NewReader(data), file, compat.Symbols{}); use != nil && use.Extension.Level().Baseline() != BaselineOf(file.Machine) {
			t.Errorf("found %s in a file for %s", use.Extension, file.Machine)
		}
	})
}
