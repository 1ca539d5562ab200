package ldso

import (
	"bytes"
	"os"

	"github.com/klauspost/cpuid/v2"
)

// ThisMachine describes the processor and kernel that bundle runs on.
func ThisMachine() Machine {
	cpu := &cpuid.CPU
	m := Machine{ISALevel: cpu.X64Level(), SVE: cpu.Has(cpuid.SVE), PageSize: uint64(os.Getpagesize())}
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	m.Kernel = string(release[:len(release)-len(bytes.TrimLeft(release, "0123456789."))])
	// glibc gives these names to Intel's processors only.
	if cpu.VendorID == cpuid.Intel && m.ISALevel >= 3 {
		m.Platform = "haswell"
		if m.ISALevel == 4 {
			m.Hwcaps = []string{"avx512_1"}
		}
	}
	return m
}
