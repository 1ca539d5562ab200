package sandbox

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/arch"
)

const emulatorPath = Dir + "/qemu"

var qemuNames = map[string]string{"amd64": "x86_64", "arm64": "aarch64", "386": "i386", "loong64": "loongarch64"}

// An emulator runs the programs of another architecture.
type emulator struct {
	Source string
	// Rule makes binfmt_misc hand those programs to the emulator.
	Rule string
}

// findEmulator returns nil if this machine runs the architecture by itself.
func findEmulator(a *arch.Arch) (*emulator, error) {
	if a == nil || a.Name == runtime.GOARCH || a.Name == "386" && runtime.GOARCH == "amd64" {
		return nil, nil
	}
	name := "qemu-" + a.Name
	if other, differs := qemuNames[a.Name]; differs {
		name = "qemu-" + other
	}
	for _, candidate := range []string{name + "-static", name} {
		if source, err := exec.LookPath(candidate); err == nil && isStatic(source) {
			return &emulator{Source: source, Rule: binfmtRule(a)}, nil
		}
	}
	return nil, fmt.Errorf("%w: the programs are for %s, and no static %s is on PATH; install qemu-user-static", ErrUnavailable, a.Name, name)
}

// isStatic reports whether a program runs in a root that has none of its libraries.
func isStatic(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// binfmtRule matches an ELF header by its class, byte order and machine.
func binfmtRule(a *arch.Arch) string {
	const machineOffset = 18
	var magic, mask [machineOffset + 2]byte
	copy(magic[:], elf.ELFMAG)
	magic[elf.EI_CLASS], magic[elf.EI_DATA] = byte(a.Class), byte(a.Data)
	var order binary.ByteOrder = binary.LittleEndian
	if a.Data == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	order.PutUint16(magic[machineOffset:], uint16(a.Machine))
	copy(mask[:], "\xff\xff\xff\xff\xff\xff")
	copy(mask[machineOffset:], "\xff\xff")
	return fmt.Sprintf(":qemu:M::%s:%s:%s:", escapeBytes(magic[:]), escapeBytes(mask[:]), emulatorPath)
}

func escapeBytes(data []byte) string {
	var escaped strings.Builder
	for _, b := range data {
		fmt.Fprintf(&escaped, `\x%02x`, b)
	}
	return escaped.String()
}
