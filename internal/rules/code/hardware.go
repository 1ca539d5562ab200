package code

// GPUs and their drivers.
const (
	GPUArchitecture   = "gpu-architecture"
	GPUDriver         = "gpu-driver"
	UncheckedHardware = "unchecked-hardware"
)
