package hardware

import (
	"errors"
	"io"
	"slices"

	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/compat"
)

// HasGPUCode reports whether an object has code for [ReadGPUCode] to read. What a
// driver's own libraries hold is the driver's affair.
func HasGPUCode(o *ldso.Object) bool {
	registers := func(imp elffile.Import) bool {
		return imp.Name == "__cudaRegisterFatBinary" || imp.Name == "__hipRegisterFatBinary"
	}
	return (len(o.GPUVendors) > 0 || slices.ContainsFunc(o.Imports, registers)) && rules.For(o.Soname).Kind != rules.Driver
}

// ReadGPUCode reads the code of an object that has some.
func ReadGPUCode(r io.ReaderAt, o *ldso.Object) (gpucode.Code, error) {
	if len(o.GPUVendors) == 0 {
		return nil, errors.New("it registers GPU code, but has no section that holds any")
	}
	return gpucode.Read(r, o.File)
}

// MarkedLevel returns the processor level that an object's linker recorded, or zero.
func MarkedLevel(o *ldso.Object) cpucode.Level {
	return min(cpucode.Level(o.ISALevel), cpucode.X86Future)
}

// LevelOf returns the level of a machine's processor, whose architecture has a baseline.
func LevelOf(machine ldso.Machine, baseline cpucode.Level) cpucode.Level {
	switch {
	case baseline == cpucode.X86V1:
		return min(max(cpucode.Level(machine.ISALevel), baseline), cpucode.X86V4)
	case baseline == cpucode.ARMv8 && machine.SVE:
		return cpucode.ARMv8SVE
	}
	return baseline
}

// OpensDriver reports whether an object opens NVIDIA's driver without linking it:
// it is CUDA's runtime, or has kernels and the runtime built in, as nvcc does by default.
func OpensDriver(o *ldso.Object) bool {
	if slices.Contains(o.Needed, compat.CUDADriver) {
		return false
	}
	hasKernels := slices.Contains(o.GPUVendors, gpucode.NVIDIA) && HasGPUCode(o)
	return isCUDARuntime(o.Soname) || hasKernels && !slices.ContainsFunc(o.Needed, isCUDARuntime)
}

func isCUDARuntime(soname string) bool {
	_, ok := compat.CUDARuntime(soname)
	return ok
}
