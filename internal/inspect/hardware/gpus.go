package hardware

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules/code"
)

// GPUs is the GPUs and the driver that files are judged against.
type GPUs struct {
	Devices []gpucode.Arch
	// FoundOn names the machine that Devices were read from. It is empty if the
	// user named them, and so wants every one of them to work.
	FoundOn string
	// Unknown lists the PCI IDs of that machine's NVIDIA GPUs of unknown architecture.
	Unknown []string
	// Driver is zero if it is not known.
	Driver gpucode.Branch
}

// Judge returns what keeps files from using the GPUs.
func (g GPUs) Judge(files []*File) (problems []Problem) {
	for _, device := range g.Devices {
		if g.FoundOn == "" && len(holdersOf(device.Vendor, files)) == 0 {
			problems = append(problems, noCodeAtAll(device, files))
		}
	}
	for _, f := range files {
		if !f.usesGPU() && f.GPUError == nil {
			continue
		}
		for _, p := range slices.Concat(g.judgeCode(f), g.judgeDriver(f)) {
			if p.Gravity == Fails && len(f.Plugins) > 0 && !f.OfAddOn {
				p.Gravity = MayFail
				p.Message += "; it comes only with an optional plugin"
			}
			p.File = f
			problems = append(problems, p)
		}
	}
	return problems
}

func noCodeAtAll(device gpucode.Arch, files []*File) Problem {
	p := Problem{Code: code.GPUArchitecture, Gravity: Fails, Cause: device.String()}
	p.Message = fmt.Sprintf("no file has code for %s, or for any other GPU from %s", device, device.Vendor)
	p.Fix = "build with GPU support, and " + buildSetting(device)
	if slices.ContainsFunc(files, func(f *File) bool { return f.GPUError != nil || f.uses(device.Vendor) }) {
		p.Code, p.Gravity, p.Fix = code.UncheckedHardware, MayFail, ""
		p.Message = fmt.Sprintf("%s was not checked: no code for GPUs from %s was found, but some may come from elsewhere at run time", device, device.Vendor)
	}
	return p
}

func buildSetting(device gpucode.Arch) string {
	if device.Vendor == gpucode.AMD {
		return fmt.Sprintf("add %s to CMAKE_HIP_ARCHITECTURES or GPU_TARGETS, or give hipcc --offload-arch=%[1]s", device)
	}
	return fmt.Sprintf("add %d to CMAKE_CUDA_ARCHITECTURES, or give nvcc -gencode arch=compute_%[1]d,code=sm_%[1]d", device.SM)
}

func (g GPUs) judgeCode(f *File) (problems []Problem) {
	if f.GPUError != nil {
		return []Problem{{Code: code.UncheckedHardware, Gravity: MayFail, Cause: f.Name,
			Message: fmt.Sprintf("the GPU code of %s was not checked: %v", f.Name, f.GPUError)}}
	}
	if len(g.Unknown) > 0 && len(f.GPU.Of(gpucode.NVIDIA)) > 0 {
		problems = append(problems, Problem{Code: code.UncheckedHardware, Gravity: MayFail, Cause: "unknown GPU",
			Message: fmt.Sprintf("%s has an NVIDIA GPU of unknown architecture (PCI device %s)", g.FoundOn, strings.Join(g.Unknown, ", ")),
			Fix:     "name its architecture with --gpu"})
	}
	for _, device := range g.Devices {
		if fit := f.fitOn(device); fit.modules > 0 && (!fit.runs() || fit.missingParticular > 0) {
			problems = append(problems, g.lacksCode(f, device, fit))
		}
	}
	return problems
}

func (g GPUs) lacksCode(f *File, device gpucode.Arch, fit fit) Problem {
	has := describe(f.GPU.Of(device.Vendor))
	p := Problem{Code: code.GPUArchitecture, Gravity: Fails, Cause: device.String() + " " + has, Fix: buildSetting(device)}
	if f.isVendors() {
		p.Fix = fmt.Sprintf("use a release of %s that supports %s", f.Soname, device)
	}
	gpu := device.String()
	if g.FoundOn != "" {
		gpu = fmt.Sprintf("the %s of %s", device, g.FoundOn)
	}
	switch {
	case len(fit.images) == 0:
		p.Message = fmt.Sprintf("%s has no code for %s, only %s", f.Name, gpu, has)
	case fit.missing > 0:
		p.Cause += " in part"
		p.Message = fmt.Sprintf("%s has no code for %s in %d of its %d GPU modules", f.Name, gpu, fit.missing, fit.modules)
	default:
		p.Gravity, p.Cause, p.Fix = MayFail, p.Cause+" if called", ""
		p.Message = fmt.Sprintf("%s has %d of its %d GPU modules only for particular architectures; they fail if they are called on %s",
			f.Name, fit.missingParticular, fit.modules, gpu)
	}
	// A machine's other GPU may be the one that is meant, and this one drive a screen.
	if g.FoundOn != "" && slices.ContainsFunc(g.Devices, func(other gpucode.Arch) bool { return other.Vendor == device.Vendor && f.fitOn(other).runs() }) {
		p.Gravity = MayFail
	}
	return p
}

func describe(c gpucode.Code) string {
	switch compiled, ptx := c.Architectures(); {
	case len(ptx) == 0:
		return "for " + join(compiled)
	case len(compiled) == 0:
		return "PTX for " + join(ptx)
	default:
		return fmt.Sprintf("for %s, and PTX for %s", join(compiled), join(ptx))
	}
}
