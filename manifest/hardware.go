package manifest

import (
	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/object/gpucode"
)

// Hardware is what binaries need of the machine that runs them, as far as their
// files show it. Each part names the files that set it.
type Hardware struct {
	// CPU is absent if the oldest processor of the architecture will do.
	CPU  *CPUFloor  `json:"cpu,omitempty"`
	GPUs []GPUFloor `json:"gpus,omitempty"`
	// Code lists the files that hold code for GPUs.
	Code []GPUCode `json:"gpu_code,omitempty"`
}

// CPUFloor is the oldest processor that will do.
type CPUFloor struct {
	Level string   `json:"level"` // as -march names it, such as x86-64-v3
	Files []string `json:"files"`
}

// GPUFloor says which of one vendor's GPUs can run every file.
type GPUFloor struct {
	Vendor string `json:"vendor"` // NVIDIA or AMD
	// Plugin is set if the floor is that of an optional plugin, with what it loads.
	Plugin string `json:"plugin,omitempty"`
	// Compiled lists the GPUs that every file has compiled code for.
	Compiled []string `json:"compiled,omitempty"`
	// PTX lists the other GPUs that work, by the driver that they need.
	PTX []PTXFloor `json:"ptx,omitempty"`
	// Files are those that run on the fewest GPUs. There are none if the binaries
	// use a GPU without holding code for it.
	Files []string `json:"files,omitempty"`
	// Driver is the oldest that works with any of the GPUs.
	Driver *DriverFloor `json:"driver,omitempty"`
}

// PTXFloor lists GPUs for which the driver has to compile some file's PTX.
type PTXFloor struct {
	GPUs []string `json:"gpus,omitempty"`
	// Later is set if that holds for future GPUs too.
	Later  bool        `json:"later,omitempty"`
	Driver DriverFloor `json:"driver"`
}

// DriverFloor is the oldest NVIDIA driver that will do.
type DriverFloor struct {
	Version string   `json:"version"` // a branch, such as 575
	Reason  string   `json:"reason"`  // such as "PTX 8.8"
	Files   []string `json:"files"`
}

// GPUCode lists the architectures that occur in one file.
type GPUCode struct {
	File     string   `json:"file"`
	Compiled []string `json:"compiled,omitempty"`
	PTX      []string `json:"ptx,omitempty"`
}

func (m *Manifest) validateHardware() (err error) {
	for _, name := range m.GPU {
		if _, err := gpucode.ParseGPU(name); err != nil {
			return err
		}
	}
	if m.GPUDriver != "" {
		if _, err := gpucode.ParseDriver(m.GPUDriver); err != nil {
			return err
		}
	}
	if m.CPU != "" {
		_, err = cpucode.ParseLevel(m.CPU)
	}
	return err
}
