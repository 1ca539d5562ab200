package hardware

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules/compat"
	"github.com/bundle/bundle/manifest"
)

// futureGPU stands for every NVIDIA GPU that is yet to come.
var futureGPU = gpucode.SM(1 << 16)

// Floor returns the least hardware that runs the files, or nil if any will do.
func Floor(files []*File) *manifest.Hardware {
	floor := &manifest.Hardware{CPU: cpuFloor(files)}
	byPlugin := map[string][]*File{}
	for _, f := range files {
		if !f.usesGPU() {
			continue
		}
		if compiled, ptx := f.GPU.Architectures(); len(f.GPU) > 0 {
			floor.Code = append(floor.Code, manifest.GPUCode{File: f.Name, Compiled: names(compiled), PTX: names(ptx)})
		}
		if len(f.Plugins) == 0 {
			byPlugin[""] = append(byPlugin[""], f)
		}
		for _, plugin := range f.Plugins {
			byPlugin[plugin] = append(byPlugin[plugin], f)
		}
	}
	for _, plugin := range slices.Sorted(maps.Keys(byPlugin)) {
		for _, vendor := range []gpucode.Vendor{gpucode.NVIDIA, gpucode.AMD} {
			if gpus := gpuFloor(vendor, byPlugin[plugin]); gpus.Files != nil || gpus.Driver != nil {
				gpus.Plugin = plugin
				floor.GPUs = append(floor.GPUs, gpus)
			}
		}
	}
	if floor.CPU == nil && floor.GPUs == nil {
		return nil
	}
	return floor
}

// level returns the processor level that a file needs, or zero if it shows none.
func (f *File) level() cpucode.Level {
	if f.Unmarked == nil {
		return f.Marked
	}
	return max(f.Marked, f.Unmarked.Extension.Level())
}

func cpuFloor(files []*File) *manifest.CPUFloor {
	var highest cpucode.Level
	for _, f := range files {
		highest = max(highest, f.level())
	}
	if highest == highest.Baseline() {
		return nil
	}
	floor := &manifest.CPUFloor{Level: highest.String()}
	for _, f := range files {
		if f.level() == highest {
			floor.Files = append(floor.Files, f.Name)
		}
	}
	return floor
}

func gpuFloor(vendor gpucode.Vendor, files []*File) manifest.GPUFloor {
	holders := holdersOf(vendor, files)
	devices := candidates(vendor, holders)
	floor := manifest.GPUFloor{Vendor: string(vendor), Files: narrowest(holders, devices)}
	var drivers []*driverFloor
	for _, device := range devices {
		if slices.ContainsFunc(holders, func(f *File) bool { return !f.fitOn(device).runs() }) {
			continue
		}
		driver := driverOn(device, files)
		drivers = append(drivers, driver)
		if slices.ContainsFunc(holders, func(f *File) bool { return f.fitOn(device).needsPTX() }) {
			addPTX(&floor, device, driver.DriverFloor)
		} else if len(holders) > 0 {
			floor.Compiled = append(floor.Compiled, device.String())
		}
	}
	if vendor == gpucode.NVIDIA && len(drivers) > 0 {
		if oldest := slices.MinFunc(drivers, func(a, b *driverFloor) int { return cmp.Compare(a.branch, b.branch) }); oldest.branch > 0 {
			floor.Driver = &oldest.DriverFloor
		}
	}
	return floor
}

// holdersOf picks the files that have code for a vendor's GPUs.
func holdersOf(vendor gpucode.Vendor, files []*File) []*File {
	return slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return len(f.GPU.Of(vendor)) == 0 })
}

// candidates lists the GPUs that are worth trying: NVIDIA's cards, and any that
// the files name.
func candidates(vendor gpucode.Vendor, holders []*File) (devices []gpucode.Arch) {
	if vendor == gpucode.NVIDIA {
		devices = append(compat.NVIDIACards(), futureGPU)
	}
	for _, f := range holders {
		compiled, ptx := f.GPU.Of(vendor).Architectures()
		for _, arch := range slices.Concat(compiled, ptx) {
			devices = append(devices, compat.Devices(arch)...)
		}
	}
	slices.SortFunc(devices, gpucode.Compare)
	return slices.Compact(devices)
}

// narrowest names the files that run on the fewest of the devices.
func narrowest(holders []*File, devices []gpucode.Arch) (names []string) {
	fewest := len(devices)
	for _, f := range holders {
		count := 0
		for _, device := range devices {
			if f.fitOn(device).runs() {
				count++
			}
		}
		if count < fewest {
			fewest, names = count, nil
		}
		if count == fewest {
			names = append(names, f.Name)
		}
	}
	return names
}

type driverFloor struct {
	manifest.DriverFloor
	branch gpucode.Branch // zero if no file needs one
}

// driverOn returns the oldest driver with which all files run on a GPU.
func driverOn(device gpucode.Arch, files []*File) *driverFloor {
	floor := new(driverFloor)
	for _, f := range files {
		needs := slices.DeleteFunc(f.driverNeeds(f.fitOn(device).images), func(n driverNeed) bool { return n.cause == forUnknownToolkit })
		if len(needs) == 0 {
			continue
		}
		need := slices.MaxFunc(needs, byBranch)
		if need.Branch > floor.branch {
			floor = &driverFloor{manifest.DriverFloor{Version: strconv.Itoa(int(need.Branch)), Reason: need.reason}, need.Branch}
		}
		if need.Branch == floor.branch {
			floor.Files = append(floor.Files, f.Name)
		}
	}
	return floor
}

func addPTX(floor *manifest.GPUFloor, device gpucode.Arch, driver manifest.DriverFloor) {
	i := slices.IndexFunc(floor.PTX, func(p manifest.PTXFloor) bool { return p.Driver.Version == driver.Version })
	if i < 0 {
		i = len(floor.PTX)
		floor.PTX = append(floor.PTX, manifest.PTXFloor{Driver: driver})
	}
	if device == futureGPU {
		floor.PTX[i].Later = true
	} else {
		floor.PTX[i].GPUs = append(floor.PTX[i].GPUs, device.String())
	}
}
