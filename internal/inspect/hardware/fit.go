package hardware

import (
	"cmp"
	"slices"

	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/compat"
)

// A fit is how a file's code gets to run on one GPU.
type fit struct {
	// images holds the image that the driver takes from each module that has one.
	images []gpucode.Image
	// missing counts the modules that have none. Those written for particular
	// architectures, such as sm_90a, are counted apart: a program tends to ask
	// for the GPU's model before it calls them.
	missing, missingParticular int
	modules                    int
}

func (f fit) runs() bool { return len(f.images) > 0 && f.missing == 0 }

func (f fit) needsPTX() bool {
	return slices.ContainsFunc(f.images, func(image gpucode.Image) bool { return image.PTX })
}

// fitOn matches each module to a GPU. Of a vendor's own library, the module that
// fits best is enough.
func (f *File) fitOn(device gpucode.Arch) (result fit) {
	for _, module := range f.GPU.Of(device.Vendor) {
		result.modules += module.Count
		usable := slices.DeleteFunc(slices.Clone(module.Images), func(image gpucode.Image) bool { return !compat.Runs(device, image) })
		switch {
		case len(usable) > 0:
			result.images = append(result.images, slices.MinFunc(usable, byPreference))
		case slices.ContainsFunc(module.Images, isGeneral):
			result.missing += module.Count
		default:
			result.missingParticular += module.Count
		}
	}
	if f.isVendors() && len(result.images) > 0 {
		return fit{images: []gpucode.Image{slices.MinFunc(result.images, byPreference)}, modules: result.modules}
	}
	return result
}

func isGeneral(image gpucode.Image) bool { return image.Arch.Variant == gpucode.Plain }

// byPreference puts compiled code before PTX, and then the newest architecture first.
func byPreference(a, b gpucode.Image) int {
	switch {
	case a.PTX && !b.PTX:
		return 1
	case b.PTX && !a.PTX:
		return -1
	}
	return cmp.Compare(b.Arch.SM, a.Arch.SM)
}

// A driverCause is what makes a file need a certain driver.
type driverCause int

const (
	forToolkit driverCause = iota
	forPTX
	forZstd
	// forUnknownToolkit is the most that a file of an unknown release may need.
	forUnknownToolkit
)

// A driverNeed is one reason why a file needs a certain driver.
type driverNeed struct {
	compat.Driver
	cause  driverCause
	reason string
}

func byBranch(a, b driverNeed) int { return cmp.Compare(a.Branch, b.Branch) }

// driverNeeds lists what a file asks of NVIDIA's driver in order to run some of its images.
func (f *File) driverNeeds(images []gpucode.Image) (needs []driverNeed) {
	if cuda, certain := f.toolkit(); cuda != "" {
		need := driverNeed{compat.DriverForToolkit(cuda), forToolkit, "CUDA " + compat.Family(cuda)}
		if !certain {
			need.cause = forUnknownToolkit
		}
		needs = append(needs, need)
	}
	for _, image := range images {
		if image.PTX {
			needs = append(needs, driverNeed{compat.DriverForPTX(image.Version), forPTX, "PTX " + image.Version.String()})
		}
		if image.Zstd {
			needs = append(needs, driverNeed{compat.DriverForZstd(), forZstd, "code compressed with zstd"})
		}
	}
	return needs
}

// toolkit returns the CUDA release that a file was built with, or if that is not
// certain, the newest that it can be. With the runtime linked in statically,
// only the GPU code shows it.
func (f *File) toolkit() (cuda string, certain bool) {
	for _, name := range f.names() {
		if release, _ := compat.CUDARuntime(name); release != "" {
			return release, true
		}
	}
	var sure, possible []string
	for _, module := range f.GPU.Of(gpucode.NVIDIA) {
		for _, image := range module.Images {
			release, known := compat.ToolkitOf(image)
			if known {
				sure = append(sure, release)
			}
			possible = append(possible, release)
		}
	}
	switch {
	case len(sure) > 0:
		return slices.MaxFunc(sure, rules.CompareNumbers), true
	case len(possible) > 0:
		return slices.MaxFunc(possible, rules.CompareNumbers), false
	}
	return "", false
}
