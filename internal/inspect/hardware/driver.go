package hardware

import (
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules/code"
)

// judgeDriver checks a file against NVIDIA's driver, for each GPU that runs it.
// Without any GPU to go by, the one that asks least of the driver is taken.
func (g GPUs) judgeDriver(f *File) (problems []Problem) {
	devices := slices.DeleteFunc(slices.Clone(g.Devices), func(device gpucode.Arch) bool { return device.Vendor != gpucode.NVIDIA })
	if len(devices) == 0 && g.Driver != 0 {
		return g.judgeNeeds(f, f.leastDriverNeeds(), gpucode.Arch{})
	}
	for _, device := range devices {
		var images []gpucode.Image
		if fit := f.fitOn(device); fit.runs() {
			images = fit.images
		}
		problems = append(problems, g.judgeNeeds(f, f.driverNeeds(images), device)...)
	}
	return problems
}

func (f *File) leastDriverNeeds() []driverNeed {
	var choices [][]driverNeed
	for _, device := range candidates(gpucode.NVIDIA, []*File{f}) {
		if fit := f.fitOn(device); fit.runs() {
			choices = append(choices, f.driverNeeds(fit.images))
		}
	}
	if len(choices) == 0 {
		return f.driverNeeds(nil)
	}
	return slices.MinFunc(choices, func(a, b []driverNeed) int { return byBranch(slices.MaxFunc(a, byBranch), slices.MaxFunc(b, byBranch)) })
}

// judgeNeeds reports the gravest of a file's needs, and of those the newest.
func (g GPUs) judgeNeeds(f *File, needs []driverNeed, device gpucode.Arch) (gravest []Problem) {
	slices.SortStableFunc(needs, func(a, b driverNeed) int { return byBranch(b, a) })
	for _, need := range needs {
		if p, found := g.judgeNeed(f, need, device); found && (gravest == nil || p.Gravity < gravest[0].Gravity) {
			gravest = []Problem{p}
		}
	}
	return gravest
}

func (g GPUs) judgeNeed(f *File, need driverNeed, device gpucode.Arch) (p Problem, found bool) {
	p = Problem{Code: code.GPUDriver, Gravity: Fails, Cause: need.reason}
	wants := fmt.Sprintf("%s needs NVIDIA driver %d or later for %s", f.Name, need.Branch, need.reason)
	instead := "build with an older CUDA toolkit"
	if need.cause == forPTX && device.SM != 0 {
		p.Cause += " " + device.String()
		wants = fmt.Sprintf("%s runs on %s only through %s, which needs NVIDIA driver %d or later", f.Name, device, need.reason, need.Branch)
		if !f.isVendors() {
			instead = buildSetting(device)
		}
	}
	p.Message = fmt.Sprintf("%s, and the driver is %d", wants, g.Driver)
	switch {
	case g.Driver == 0:
		p.Gravity, p.Message, p.Fix = Works, wants, "check it with --gpu-driver"
		return p, need.cause == forPTX
	case g.Driver >= need.Branch:
		p.Code, p.Gravity = code.UncheckedHardware, MayFail
		p.Message = fmt.Sprintf("%s has %s, which is newer than this release of bundle knows a driver for", f.Name, need.reason)
		return p, need.AtLeast
	case need.cause == forUnknownToolkit:
		p.Code, p.Gravity = code.UncheckedHardware, MayFail
		p.Message = fmt.Sprintf("%s does not show which CUDA built it; %s would need NVIDIA driver %d or later, and the driver is %d",
			f.Name, need.reason, need.Branch, g.Driver)
		return p, true
	case need.cause == forZstd:
		// What the flag means is not documented, and no driver was seen to refuse it.
		p.Gravity = MayFail
		instead = "build without nvcc's --compress-mode"
	}
	p.Fix = "upgrade the driver, or " + instead
	return p, true
}
