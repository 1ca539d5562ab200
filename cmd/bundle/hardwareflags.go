package main

import (
	"github.com/spf13/pflag"

	"github.com/bundle/bundle/manifest"
)

// addHardwareFlags adds the flags that name what a tree has to run on.
func addHardwareFlags(flags *pflag.FlagSet, gpus *[]string, driver, cpu *string) {
	flags.StringSliceVar(gpus, "gpu", nil, "check that there is code for the GPU `ARCH`, such as sm_75 or gfx90a")
	flags.StringVar(driver, "gpu-driver", "", "check against the NVIDIA driver `VERSION`, such as 535.183")
	flags.StringVar(cpu, "cpu", "", "check against the processor `LEVEL`, such as x86-64-v2")
}

// addHardwareFlags lets each of them replace the manifest's field.
func (f *manifestFlags) addHardwareFlags() {
	var gpus []string
	var driver, cpu string
	addHardwareFlags(f.set, &gpus, &driver, &cpu)
	f.edit("gpu", func(m *manifest.Manifest) error { m.GPU = gpus; return nil })
	f.edit("gpu-driver", func(m *manifest.Manifest) error { m.GPUDriver = driver; return nil })
	f.edit("cpu", func(m *manifest.Manifest) error { m.CPU = cpu; return nil })
}
