package gpucode

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Vendor is the maker of a GPU.
type Vendor string

// The vendors whose code is read.
const (
	NVIDIA Vendor = "NVIDIA"
	AMD    Vendor = "AMD"
)

// Variant is the suffix that narrows which NVIDIA GPUs run some code.
type Variant string

// The variants.
const (
	Plain    Variant = ""
	Specific Variant = "a" // that one architecture
	Family   Variant = "f" // later ones of the same major version too
)

// Setting is the state of a feature of an AMD GPU.
type Setting string

// The settings.
const (
	Either Setting = ""
	On     Setting = "+"
	Off    Setting = "-"
)

// SPIRV stands for a processor in AMD code that is compiled when it is loaded.
const SPIRV = "amdgcnspirv"

// Arch is a GPU architecture, as compilers name it.
type Arch struct {
	Vendor Vendor

	SM      int // NVIDIA's compute capability: 86 for 8.6
	Variant Variant

	Processor      string // AMD's, such as gfx90a
	SRAMECC, XNACK Setting
}

// SM returns the NVIDIA architecture of a compute capability.
func SM(capability int) Arch { return Arch{Vendor: NVIDIA, SM: capability} }

func (a Arch) String() string {
	if a.Vendor == NVIDIA {
		return fmt.Sprintf("sm_%d%s", a.SM, a.Variant)
	}
	name := a.Processor
	if a.SRAMECC != Either {
		name += ":sramecc" + string(a.SRAMECC)
	}
	if a.XNACK != Either {
		name += ":xnack" + string(a.XNACK)
	}
	return name
}

// Compare orders architectures by their numbers, so gfx90a precedes gfx1030.
func Compare(a, b Arch) int {
	return cmp.Or(
		cmp.Compare(a.SM, b.SM),
		cmp.Compare(len(a.Processor), len(b.Processor)),
		strings.Compare(a.String(), b.String()),
	)
}

var (
	nvidiaName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:sm_?|compute_)?([1-9][0-9]?)\.?([0-9])[af]?$`)
	})
	amdName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^gfx[1-9][0-9]?[0-9][0-9a-f]$`) })
)

// ParseGPU reads the name of a real GPU's architecture: sm_75, also as
// nvidia-smi (7.5) or CMake (75) spell it, or an AMD target ID such as
// gfx90a:xnack-. The suffix of sm_90a describes code, not a GPU, and is dropped.
func ParseGPU(name string) (Arch, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	if match := nvidiaName().FindStringSubmatch(lower); match != nil {
		capability, err := strconv.Atoi(match[1] + match[2])
		return SM(capability), err
	}
	if arch, ok := parseTargetID(lower); ok && amdName().MatchString(arch.Processor) {
		return arch, nil
	}
	return Arch{}, fmt.Errorf("%.64q is not a GPU architecture such as sm_75 or gfx90a; "+
		"`nvidia-smi --query-gpu=compute_cap --format=csv` or `rocminfo` prints a machine's", name)
}

// parseTargetID reads an AMD processor with its features.
func parseTargetID(id string) (arch Arch, ok bool) {
	parts := strings.Split(id, ":")
	arch = Arch{Vendor: AMD, Processor: parts[0]}
	for _, feature := range parts[1:] {
		switch feature {
		case "sramecc+":
			arch.SRAMECC = On
		case "sramecc-":
			arch.SRAMECC = Off
		case "xnack+":
			arch.XNACK = On
		case "xnack-":
			arch.XNACK = Off
		default:
			return Arch{}, false
		}
	}
	const nameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-"
	return arch, arch.Processor != "" && strings.Trim(arch.Processor, nameCharacters) == ""
}
