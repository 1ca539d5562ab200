package render

import (
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/manifest"
)

// Hardware prints the least hardware that will do. needs may be nil.
func (p *Printer) Hardware(needs *manifest.Hardware) {
	if needs == nil {
		return
	}
	if cpu := needs.CPU; cpu != nil {
		p.Line("needs a processor of level %s, %s", cpu.Level, setBy(cpu.Files))
	}
	for _, floor := range needs.GPUs {
		p.gpuFloor(floor)
	}
	if p.Verbosity == Verbose {
		for _, code := range needs.Code {
			p.Line("%s holds %s", code.File, imageList(code))
		}
	}
}

func (p *Printer) gpuFloor(floor manifest.GPUFloor) {
	needs := "needs"
	if floor.Plugin != "" {
		needs = "the plugin " + floor.Plugin + " needs"
	}
	switch {
	case len(floor.Files) == 0:
	case len(floor.Compiled)+len(floor.PTX) == 0:
		p.Line("%s an %s GPU, but there is none that every file has code for; %s run on the fewest", needs, floor.Vendor, text.Some(floor.Files, 2))
	default:
		p.Line("%s one of these %s GPUs, %s", needs, floor.Vendor, setBy(floor.Files))
	}
	if len(floor.Compiled) > 0 {
		p.Line("  compiled code  %s", strings.Join(floor.Compiled, ", "))
	}
	for _, ptx := range floor.PTX {
		gpus := ptx.GPUs
		if ptx.Later {
			gpus = append(gpus[:len(gpus):len(gpus)], "later ones")
		}
		p.Line("  through PTX    %s, with %s", strings.Join(gpus, ", "), driverWords(ptx.Driver))
	}
	if floor.Driver != nil {
		p.Line("%s NVIDIA %s", needs, driverWords(*floor.Driver))
	}
}

func driverWords(driver manifest.DriverFloor) string {
	return "driver " + driver.Version + ", " + setBy(driver.Files) + " (" + driver.Reason + ")"
}

func setBy(files []string) string { return "set by " + text.Some(files, 2) }

func imageList(code manifest.GPUCode) string {
	var parts []string
	if len(code.Compiled) > 0 {
		parts = append(parts, "compiled code for "+strings.Join(code.Compiled, ", "))
	}
	if len(code.PTX) > 0 {
		parts = append(parts, "PTX for "+strings.Join(code.PTX, ", "))
	}
	return strings.Join(parts, ", and ")
}

// hardwareRows returns what a target has beyond its x86-64 level. A row may be empty.
func hardwareRows(s *target.Summary) (rows [][]string) {
	if s.Machine != nil && s.Machine.SVE {
		rows = append(rows, []string{"processor", "armv8-a+sve"})
	}
	return append(rows,
		[]string{"GPUs", strings.Join(s.GPUs.Architectures, ", ")},
		[]string{"unknown GPUs", strings.Join(s.GPUs.Unknown, ", ")},
		[]string{"NVIDIA driver", s.GPUs.Driver})
}
