package cpucode

import (
	"debug/elf"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Level is a set of instructions that a processor has. Within an architecture,
// each level includes those before it. The zero Level is an unknown one.
type Level int

// The levels. Those of x86-64 have the numbers that its psABI gives them.
const (
	X86V1 Level = iota + 1
	X86V2
	X86V3
	X86V4
	X86Future // what a mark may demand, though no processor has it
	ARMv8
	ARMv8SVE
)

var levelNames = [...]string{"", "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "x86-64-v5", "armv8-a", "armv8-a+sve"}

// String returns the level as -march names it.
func (l Level) String() string { return levelNames[l] }

// Baseline returns the level that every processor of the same architecture has.
func (l Level) Baseline() Level {
	if l >= ARMv8 {
		return ARMv8
	}
	return min(l, X86V1)
}

// BaselineOf returns the lowest level of an architecture, or zero if it has none.
func BaselineOf(machine elf.Machine) Level {
	switch machine {
	case elf.EM_X86_64, elf.EM_386:
		return X86V1
	case elf.EM_AARCH64:
		return ARMv8
	}
	return 0
}

var armName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^armv([89])(?:\.[0-9])?-a(\+sve2?)?$`) })

// ParseLevel reads a level as -march names it.
func ParseLevel(name string) (Level, error) {
	plain := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	for level := X86V1; level <= X86V4; level++ {
		if plain == level.String() || plain == fmt.Sprintf("x86-64-v%d", level) {
			return level, nil
		}
	}
	switch match := armName().FindStringSubmatch(plain); {
	case match == nil:
		return 0, fmt.Errorf("%.64q is not a processor level; those are %s, %s, %s, %s, %s and %s", name, X86V1, X86V2, X86V3, X86V4, ARMv8, ARMv8SVE)
	case match[1] == "9" || match[2] != "":
		return ARMv8SVE, nil
	}
	return ARMv8, nil
}

// Extension is a group of instructions beyond an architecture's baseline.
type Extension uint8

// The extensions. Of two in one level, the better known comes later.
const (
	none Extension = iota
	sse3
	ssse3
	popcnt
	sse4
	movbe
	lzcnt
	bmi
	avx
	fma
	avx2
	avx512
	sve
	extensionCount
)

func (e Extension) String() string {
	return [...]string{"", "SSE3", "SSSE3", "POPCNT", "SSE4", "MOVBE", "LZCNT", "BMI", "AVX", "FMA", "AVX2", "AVX-512", "SVE"}[e]
}

// Level returns the first level that has the extension.
func (e Extension) Level() Level {
	switch {
	case e == sve:
		return ARMv8SVE
	case e == avx512:
		return X86V4
	case e >= movbe:
		return X86V3
	}
	return X86V2
}
