// Package devices reads a Linux machine's GPUs and driver from /sys and /proc.
// It runs nothing and loads no library.
package devices

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules/compat"
)

// GPUs is what a machine has. Target profiles store it.
type GPUs struct {
	// Architectures lists each kind of GPU once, as in sm_90 or gfx90a.
	Architectures []string `json:"architectures,omitempty"`
	// Unknown lists the PCI device IDs of NVIDIA GPUs whose architecture is not known.
	Unknown []string `json:"unknown,omitempty"`
	// Driver is the version of NVIDIA's kernel module.
	Driver string `json:"driver,omitempty"`
}

// Parse returns the architectures, and the driver's branch or zero.
func (g GPUs) Parse() (devices []gpucode.Arch, driver gpucode.Branch, err error) {
	for _, name := range g.Architectures {
		device, err := gpucode.ParseGPU(name)
		if err != nil {
			return nil, 0, err
		}
		devices = lists.AppendNew(devices, device)
	}
	if g.Driver != "" {
		driver, err = gpucode.ParseDriver(g.Driver)
	}
	return devices, driver, err
}

// Read returns the GPUs that a compute driver is bound to, below a root
// directory. What cannot be read counts as absent.
func Read(root fs.FS) GPUs {
	found := GPUs{Driver: nvidiaDriver(root)}
	var architectures []gpucode.Arch
	// The kernel does not show a GPU's compute capability, only which chip it is.
	for _, content := range readAll(root, "sys/bus/pci/drivers/nvidia", "device") {
		id, err := strconv.ParseUint(strings.TrimSpace(content), 0, 16)
		if err != nil {
			continue
		}
		if arch, known := compat.NVIDIAByPCI(uint16(id)); known {
			architectures = append(architectures, arch)
		} else {
			found.Unknown = append(found.Unknown, fmt.Sprintf("%04x", id))
		}
	}
	for _, properties := range readAll(root, "sys/class/kfd/kfd/topology/nodes", "properties") {
		if arch, isGPU := amdArchitecture(properties); isGPU {
			architectures = append(architectures, arch)
		}
	}
	slices.SortFunc(architectures, gpucode.Compare)
	for _, arch := range slices.Compact(architectures) {
		found.Architectures = append(found.Architectures, arch.String())
	}
	slices.Sort(found.Unknown)
	found.Unknown = slices.Compact(found.Unknown)
	return found
}

// readAll returns the content of one file in each entry of a directory.
func readAll(root fs.FS, dir, file string) (contents []string) {
	entries, _ := fs.ReadDir(root, dir)
	for _, entry := range entries {
		if data, err := fs.ReadFile(root, path.Join(dir, entry.Name(), file)); err == nil {
			contents = append(contents, string(data))
		}
	}
	return contents
}

// nvidiaDriver finds the version in the first line that the module prints, whose
// words differ between the open module and the proprietary one.
func nvidiaDriver(root fs.FS) string {
	data, _ := fs.ReadFile(root, "proc/driver/nvidia/version")
	line, _, _ := strings.Cut(string(data), "\n")
	for word := range strings.FieldsSeq(line) {
		if _, err := gpucode.ParseDriver(word); err == nil && strings.Contains(word, ".") {
			return word
		}
	}
	return ""
}

// amdArchitecture reads a node of the amdkfd driver, which gives gfx90a as 90010:
// two decimal digits each for the minor version and the stepping. A CPU has 0.
func amdArchitecture(properties string) (arch gpucode.Arch, isGPU bool) {
	for line := range strings.Lines(properties) {
		if value, ok := strings.CutPrefix(line, "gfx_target_version "); ok {
			version, _ := strconv.Atoi(strings.TrimSpace(value))
			arch, err := gpucode.ParseGPU(fmt.Sprintf("gfx%d%x%x", version/10000, version/100%100, version%100))
			return arch, err == nil
		}
	}
	return arch, false
}
