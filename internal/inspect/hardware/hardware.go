// Package hardware works out what files need of GPUs, NVIDIA's driver and the
// processor, and judges that against a machine. It knows nothing of loading: its
// caller says which files run, and which of them only an optional plugin brings.
package hardware

import (
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules/compat"
)

// File is what one binary demands.
type File struct {
	Name   string // as messages show it
	Soname string
	Needed []string
	// Plugins lists the optional plugins that bring the file. It is empty if a
	// program cannot do without.
	Plugins []string
	// OfAddOn is set if such a plugin has a package of its own. Whoever installs that wants it to work.
	OfAddOn bool

	GPU gpucode.Code
	// Marked is the level that the linker recorded, which glibc enforces.
	Marked cpucode.Level
	// Unmarked is the file's use of instructions without a run-time check.
	Unmarked *cpucode.Use
	// GPUError and CPUError say why that code could not be read.
	GPUError, CPUError error
}

// usesGPU reports whether the file has a part in the floor for GPUs.
func (f *File) usesGPU() bool { return len(f.GPU) > 0 || slices.ContainsFunc(f.names(), isCUDARuntime) }

// isVendors reports whether the file is one of a GPU vendor's own libraries.
func (f *File) isVendors() bool { return f.Soname != "" && compat.VendorOf(f.Soname) != "" }

// uses reports whether the file is, or links, one of a vendor's libraries.
func (f *File) uses(vendor gpucode.Vendor) bool {
	return slices.ContainsFunc(f.names(), func(name string) bool { return compat.VendorOf(name) == vendor })
}

func (f *File) names() []string { return append([]string{f.Soname}, f.Needed...) }

// Gravity says how sure it is that something fails.
type Gravity int

// The gravities.
const (
	Fails Gravity = iota
	MayFail
	Works // given what the problem says
)

// Problem is one file's trouble with a machine.
type Problem struct {
	Code    string
	Gravity Gravity
	// Cause is equal for problems of one code that are to be reported as one.
	Cause        string
	Message, Fix string
	// File is nil if the problem is with all of them.
	File     *File
	Function string
}

func names(architectures []gpucode.Arch) (list []string) {
	for _, arch := range architectures {
		list = append(list, arch.String())
	}
	return list
}

func join(architectures []gpucode.Arch) string { return strings.Join(names(architectures), ", ") }
