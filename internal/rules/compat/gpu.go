// Package compat holds which GPUs, drivers and processors run which code, as
// embedded data with its sources.
package compat

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules"
)

type gpuTables struct {
	Releases           []release
	MinorCompatibility string         `yaml:"minor_compatibility"`
	ZstdDriver         gpucode.Branch `yaml:"zstd_driver"`
	GPUs               []nvidiaGPU
	Generic            map[string][]string
	Libraries          map[gpucode.Vendor][]string
	Together           [][]string
}

type release struct {
	CUDA, PTX string
	Driver    gpucode.Branch
}

type nvidiaGPU struct {
	SM    int
	Tegra bool
	PCI   [][2]uint16
}

//go:embed gpu.yaml
var gpuYAML []byte

var gpu = sync.OnceValue(func() gpuTables { return rules.MustDecode[gpuTables](gpuYAML) })

// Runs reports whether a GPU can run an image, given a driver that is new enough.
func Runs(device gpucode.Arch, image gpucode.Image) bool {
	code := image.Arch
	switch {
	case code.Vendor != device.Vendor:
		return false
	case code.Vendor == gpucode.AMD:
		return runsOnAMD(device, code)
	case code.SM == device.SM:
		return true
	case code.SM > device.SM || code.Variant == gpucode.Specific:
		return false
	case image.PTX && code.Variant == gpucode.Plain:
		return true
	}
	return code.SM/10 == device.SM/10 && !isTegra(code.SM) && !isTegra(device.SM)
}

// runsOnAMD takes XNACK to be off unless the device says otherwise, as Linux
// does. Whether SRAM has ECC depends on the board, so either may be.
func runsOnAMD(device, code gpucode.Arch) bool {
	switch {
	case code.XNACK != gpucode.Either && (code.XNACK == gpucode.On) != (device.XNACK == gpucode.On):
		return false
	case code.SRAMECC != gpucode.Either && device.SRAMECC != gpucode.Either && code.SRAMECC != device.SRAMECC:
		return false
	}
	return code.Processor == device.Processor || code.Processor == gpucode.SPIRV ||
		slices.Contains(gpu().Generic[code.Processor], device.Processor)
}

func isTegra(sm int) bool {
	return slices.ContainsFunc(gpu().GPUs, func(g nvidiaGPU) bool { return g.SM == sm && g.Tegra })
}

// Devices returns the GPUs that code of an architecture was compiled for.
func Devices(code gpucode.Arch) (devices []gpucode.Arch) {
	code.Variant = gpucode.Plain
	members, isGeneric := gpu().Generic[code.Processor]
	if !isGeneric {
		return []gpucode.Arch{code}
	}
	for _, member := range members {
		code.Processor = member
		devices = append(devices, code)
	}
	return devices
}

// NVIDIACards lists the architectures of NVIDIA's GPUs, without Tegra's.
func NVIDIACards() (devices []gpucode.Arch) {
	for _, g := range gpu().GPUs {
		if !g.Tegra {
			devices = append(devices, gpucode.SM(g.SM))
		}
	}
	return devices
}

// NVIDIAByPCI returns the architecture of the GPU with a PCI device ID.
func NVIDIAByPCI(id uint16) (device gpucode.Arch, known bool) {
	for _, g := range gpu().GPUs {
		if slices.ContainsFunc(g.PCI, func(ids [2]uint16) bool { return ids[0] <= id && id <= ids[1] }) {
			return gpucode.SM(g.SM), true
		}
	}
	return device, false
}

// Driver is the oldest NVIDIA driver that will do for something.
type Driver struct {
	Branch gpucode.Branch
	// AtLeast is set for what is newer than the tables. The true branch may be later.
	AtLeast bool
}

// firstRelease finds the first release whose field is a version or later, or
// else the newest.
func firstRelease(version string, field func(release) string) (found release, driver Driver) {
	releases := gpu().Releases
	for _, r := range releases {
		if rules.CompareNumbers(field(r), version) >= 0 {
			return r, Driver{Branch: r.Driver}
		}
	}
	newest := releases[len(releases)-1]
	return newest, Driver{Branch: newest.Driver + 1, AtLeast: true}
}

// DriverForPTX returns the driver that compiles a version of PTX.
func DriverForPTX(version gpucode.Version) Driver {
	_, driver := firstRelease(version.String(), func(r release) string { return r.PTX })
	return driver
}

// Family returns the part of a CUDA release's number that decides on the driver:
// 12 for 12.9, but 10.2 for 10.2.89.
func Family(cuda string) string {
	numbers := strings.Split(cuda+".0", ".")
	if family := numbers[0] + "." + numbers[1]; rules.CompareNumbers(family, gpu().MinorCompatibility) < 0 {
		return family
	}
	return numbers[0]
}

// DriverForToolkit returns the driver that runs a CUDA release's runtime and compiled code.
func DriverForToolkit(cuda string) Driver {
	_, driver := firstRelease(Family(cuda), func(r release) string { return r.CUDA })
	return driver
}

// DriverForZstd returns the driver that unpacks images compressed with zstd.
func DriverForZstd() Driver { return Driver{Branch: gpu().ZstdDriver} }

// ToolkitOf returns the CUDA release that wrote an image, or if that is not
// certain, the newest that can have. CUDA 12 writes cubins of format 1.8 only for
// sm_100 and later, and CUDA 13 for all.
func ToolkitOf(image gpucode.Image) (cuda string, certain bool) {
	const newFormat, firstWithNewFormat = 8, 100
	switch {
	case image.PTX:
		found, _ := firstRelease(image.Version.String(), func(r release) string { return r.PTX })
		return found.CUDA, true
	case image.Version.Minor < newFormat:
		return "12", false
	}
	return "13", image.Arch.SM < firstWithNewFormat
}
