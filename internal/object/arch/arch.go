// Package arch holds what differs between the Linux architectures: their names
// in each packaging system, and their loaders' conventions.
package arch

import (
	"debug/elf"
	"fmt"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/object/elffile"
)

// Arch is one architecture.
type Arch struct {
	Name        string // as in Go and in archive names
	Deb         string
	RPM         string
	Triplet     string
	Interpreter string // glibc's
	Musl        string // the name in ld-musl-NAME.so.1
	Platform    string // AT_PLATFORM, where it does not depend on the CPU
	CacheFlags  uint32 // of its entries in ld.so.cache

	Class   elf.Class
	Data    elf.Data
	Machine elf.Machine
}

const (
	narrow, wide = elf.ELFCLASS32, elf.ELFCLASS64
	little, big  = elf.ELFDATA2LSB, elf.ELFDATA2MSB

	armSoftFloat = 0x200
)

var all = []*Arch{
	{"amd64", "amd64", "x86_64", "x86_64-linux-gnu", "/lib64/ld-linux-x86-64.so.2", "x86_64", "x86_64", 0x303, wide, little, elf.EM_X86_64},
	{"arm64", "arm64", "aarch64", "aarch64-linux-gnu", "/lib/ld-linux-aarch64.so.1", "aarch64", "aarch64", 0xa03, wide, little, elf.EM_AARCH64},
	{"386", "i386", "i686", "i386-linux-gnu", "/lib/ld-linux.so.2", "i386", "i686", 0x3, narrow, little, elf.EM_386},
	{"arm", "armhf", "armv7hl", "arm-linux-gnueabihf", "/lib/ld-linux-armhf.so.3", "armhf", "v7l", 0x903, narrow, little, elf.EM_ARM},
	{"ppc64le", "ppc64el", "ppc64le", "powerpc64le-linux-gnu", "/lib64/ld64.so.2", "powerpc64le", "", 0x503, wide, little, elf.EM_PPC64},
	{"s390x", "s390x", "s390x", "s390x-linux-gnu", "/lib/ld64.so.1", "s390x", "", 0x403, wide, big, elf.EM_S390},
	{"riscv64", "riscv64", "riscv64", "riscv64-linux-gnu", "/lib/ld-linux-riscv64-lp64d.so.1", "riscv64", "", 0x1003, wide, little, elf.EM_RISCV},
	{"loong64", "loong64", "loongarch64", "loongarch64-linux-gnu", "/lib64/ld-linux-loongarch-lp64d.so.1", "loongarch64", "", 0x1203, wide, little, elf.EM_LOONGARCH},
}

// Of returns the architecture of a file, or nil if it is not for a supported
// Linux system: GPU code, firmware, or another operating system's binary.
func Of(h *elffile.Header) *Arch {
	if !IsLinuxABI(h.OSABI) || h.Machine == elf.EM_ARM && h.Flags&armSoftFloat != 0 {
		return nil
	}
	for _, a := range all {
		if a.Class == h.Class && a.Data == h.Data && a.Machine == h.Machine {
			return a
		}
	}
	return nil
}

// IsLinuxABI reports whether Linux loaders accept an OS ABI.
func IsLinuxABI(abi elf.OSABI) bool { return abi == elf.ELFOSABI_NONE || abi == elf.ELFOSABI_LINUX }

// Named returns the architecture with a Go, Debian or rpm name, or nil.
func Named(name string) *Arch {
	for _, a := range all {
		if name == a.Name || name == a.Deb || name == a.RPM {
			return a
		}
	}
	return nil
}

// All lists the supported architectures.
func All() []*Arch { return all }

// Describe names a file's architecture, supported or not.
func Describe(h *elffile.Header) string {
	if a := Of(h); a != nil {
		return a.Name
	}
	name := fmt.Sprintf("%d-bit %s", 8*h.WordSize(), strings.TrimPrefix(h.Machine.String(), "EM_"))
	if !IsLinuxABI(h.OSABI) {
		name += " on " + strings.TrimPrefix(h.OSABI.String(), "ELFOSABI_")
	}
	return name
}

// MuslInterpreter is where musl's loader is installed.
func (a *Arch) MuslInterpreter() string { return "/lib/ld-musl-" + a.Musl + ".so.1" }

// StandardInterpreter returns where systems keep the loader that a file was
// linked for, whatever the file's own PT_INTERP says.
func (a *Arch) StandardInterpreter(l *elffile.Linkage) string {
	if UsesMusl(l) {
		return a.MuslInterpreter()
	}
	return a.Interpreter
}

// UsesMusl reports whether a file was linked against musl rather than glibc.
func UsesMusl(l *elffile.Linkage) bool {
	for _, name := range l.Needed {
		if name == "libc.so" || strings.HasPrefix(name, "libc.musl-") {
			return true
		}
	}
	return strings.HasPrefix(path.Base(l.Interp), "ld-musl-")
}
