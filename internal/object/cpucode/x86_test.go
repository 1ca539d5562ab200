package cpucode

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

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
