package machofile

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/blacktop/go-macho/types"
)

// Arch is an architecture, under the name that Apple's tools use.
type Arch string

// The architectures that macOS runs.
const (
	ARM64   Arch = "arm64"
	ARM64E  Arch = "arm64e"
	X86_64  Arch = "x86_64"
	X86_64H Arch = "x86_64h"
)

func archOf(cpu types.CPU, subtype types.CPUSubtype) Arch {
	subtype &= 0xffffff // the top byte holds capabilities
	switch {
	case cpu == types.CPUArm64 && subtype <= types.CPUSubtypeArm64V8:
		return ARM64
	case cpu == types.CPUArm64 && subtype == types.CPUSubtypeArm64E:
		return ARM64E
	case cpu == types.CPUAmd64 && subtype == types.CPUSubtypeX8664All:
		return X86_64
	case cpu == types.CPUAmd64 && subtype == types.CPUSubtypeX86_64H:
		return X86_64H
	case cpu == types.CPUI386:
		return "i386"
	}
	return Arch(fmt.Sprintf("cpu%#x.%d", uint32(cpu), uint32(subtype)))
}

// NeedsSignature reports whether macOS refuses unsigned code of the architecture.
func (a Arch) NeedsSignature() bool { return a == ARM64 || a == ARM64E }

// Kind is what a slice is to dyld.
type Kind int

// The kinds of slice.
const (
	Inert   Kind = iota // debug information, a core, a kernel extension: dyld loads none of them
	Object              // input to the linker
	Static              // a program that needs no dyld
	Program             // a dynamically linked program
	Library             // a dylib
	Bundle              // a module that only dlopen can load
)

// IsDynamic reports whether dyld loads files of the kind.
func (k Kind) IsDynamic() bool { return k >= Program }

// Version is a number X.Y.Z, packed so that later versions are greater.
type Version uint32

// ParseVersion reads "13", "10.15" or "1.2.11".
func ParseVersion(text string) (Version, error) {
	var v Version
	for i, part := range strings.SplitN(text, ".", 3) {
		n, err := strconv.ParseUint(part, 10, [...]int{16, 8, 8}[i])
		if err != nil {
			return 0, fmt.Errorf("%q is not a version such as 13 or 10.15", text)
		}
		v |= Version(n) << (16 - 8*i)
	}
	return v, nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}

func (v Version) String() string {
	text := fmt.Sprintf("%d.%d", v>>16, uint8(v>>8))
	if patch := uint8(v); patch != 0 {
		text += fmt.Sprint(".", patch)
	}
	return text
}

// Build is a platform that a slice was built for.
type Build struct {
	Platform   types.Platform
	MinOS, SDK Version
}

// Dylib is a library as a load command names it.
type Dylib struct {
	Path                   string
	Current, Compatibility Version

	Weak     bool // it may be absent
	Reexport bool // its exports count as this slice's
	Upward   bool // it depends on this slice in turn
	Delayed  bool // it is loaded at once, but initialised on first use
}
