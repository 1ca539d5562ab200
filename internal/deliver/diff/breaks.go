package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// breaks lists the ways in which a release can fail those whom the last one served.
var breaks = []func(before, after *release) []verify.Finding{
	lostArchitectures, raisedFloors, raisedProcessor, lostGPUs, newRequirements, removedSymbols, removedEntryPoints,
}

func lostArchitectures(before, after *release) []verify.Finding {
	lost := without(before.systems, after.systems)
	if len(lost) == 0 {
		return nil
	}
	return []verify.Finding{{Code: code.RaisedFloor, Severity: verify.Error, Message: "there are no more binaries for " + strings.Join(lost, ", ")}}
}

func without(items, others []string) []string {
	return lists.Filter(items, func(item string) bool { return !slices.Contains(others, item) })
}

func raisedFloors(before, after *release) (findings []verify.Finding) {
	earlier := before.floors()
	for _, floor := range after.report.Floor {
		if rules.CompareNumbers(floor.Version, earlier[floor.Name]) <= 0 {
			continue
		}
		findings = append(findings, verify.Finding{
			Code: code.RaisedFloor, Severity: verify.Error, File: cmp.Or(floor.Files...), Files: floor.Files, Symbols: floor.Symbols,
			Message: fmt.Sprintf("it needs %s %s, where %s would do before", floor.Name, floor.Version, cmp.Or(earlier[floor.Name], "any")),
			Fix:     "build it on the system that built the old release, or do without these symbols",
		})
	}
	return findings
}

func raisedProcessor(before, after *release) []verify.Finding {
	was, is := before.hardware()["processor"], after.hardware()["processor"]
	// The levels of one architecture sort as their names do.
	if is <= was {
		return nil
	}
	files := after.report.Hardware.CPU.Files
	return []verify.Finding{{
		Code: code.RaisedFloor, Severity: verify.Error, File: cmp.Or(files...), Files: files,
		Message: fmt.Sprintf("it needs an %s processor, where %s would do before", is, cmp.Or(was, "any")),
		Fix:     "build it with the -march of the old release",
	}}
}

// driverByGPU returns, for each GPU that works, the oldest driver with which it
// does. That is "" where the files do not tell.
func (r *release) driverByGPU() map[string]string {
	drivers := map[string]string{}
	if r.report.Hardware == nil {
		return drivers
	}
	add := func(floor manifest.GPUFloor, gpus []string, driver *manifest.DriverFloor) {
		version := ""
		if driver != nil {
			version = driver.Version
		}
		for _, gpu := range gpus {
			name := floor.Vendor + " " + gpu
			if earlier, known := drivers[name]; !known || rules.CompareNumbers(version, earlier) < 0 {
				drivers[name] = version
			}
		}
	}
	for _, floor := range r.report.Hardware.GPUs {
		add(floor, floor.Compiled, floor.Driver)
		for _, ptx := range floor.PTX {
			add(floor, ptxGPUs(ptx), &ptx.Driver)
		}
	}
	return drivers
}

func lostGPUs(before, after *release) (findings []verify.Finding) {
	was, is := before.driverByGPU(), after.driverByGPU()
	var lost, raised []string
	for _, gpu := range slices.Sorted(maps.Keys(was)) {
		driver, works := is[gpu]
		if !works {
			lost = append(lost, gpu)
		} else if was[gpu] != "" && rules.CompareNumbers(driver, was[gpu]) > 0 {
			raised = append(raised, fmt.Sprintf("%s needs %s and not %s", gpu, driver, was[gpu]))
		}
	}
	if len(lost) > 0 {
		findings = append(findings, verify.Finding{
			Code: code.LostGPU, Severity: verify.Error, Message: "these GPUs no longer have code that they can run: " + strings.Join(lost, ", "),
			Fix: "add them to the build's list, such as CMAKE_CUDA_ARCHITECTURES or AMDGPU_TARGETS",
		})
	}
	if len(raised) > 0 {
		findings = append(findings, verify.Finding{
			Code: code.RaisedFloor, Severity: verify.Error, Message: "it needs a newer GPU driver: " + text.Some(raised, 3),
			Fix: "build it with the toolkit and the list of GPUs of the old release",
		})
	}
	return findings
}

func isRequired(lib *library) bool {
	return lib != nil && !lib.Class.IsShipped() && !lib.Optional && !lib.InMainPackage
}

// isAlwaysThere reports whether a system that ran a release has a library.
func isAlwaysThere(lib *library, ran *release) bool {
	if rules.For(lib.Soname).Kind == rules.Libc {
		// The parts of one libc come together. musl has only one part.
		return isRequired(ran.libraries["libc.so.6"]) && lib.Soname != "libc.so" && !strings.Contains(lib.Soname, "musl")
	}
	return lib.Class == manifest.Platform && rules.For(lib.Soname).Kind != rules.Runtime
}

func newRequirements(before, after *release) (findings []verify.Finding) {
	for _, soname := range slices.Sorted(maps.Keys(after.libraries)) {
		was, is := before.libraries[soname], after.libraries[soname]
		f := verify.Finding{Code: code.NewRequirement, Severity: verify.Error, Library: soname, File: is.neededBy}
		switch {
		case !isRequired(is), isAlwaysThere(is, before):
			continue
		case !isRequired(was):
			f.Message = "the target now has to supply " + soname
			f.Fix = "ship it with --vendor, or tell those who install the release"
		case was.Version != "" && !is.Constraint.Allows(was.Version):
			f.Message = fmt.Sprintf("%s now has to be %s, and the old release was built with %s", soname, is.Constraint, was.Version)
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

func removedSymbols(before, after *release) (findings []verify.Finding) {
	var compared []string
	for _, soname := range slices.Sorted(maps.Keys(before.libraries)) {
		was, is := before.libraries[soname], after.libraries[soname]
		if was.exports == nil || is == nil || is.exports == nil {
			continue
		}
		compared = append(compared, soname)
		if gone := missingSymbols(was.exports, is.exports); len(gone) > 0 {
			findings = append(findings, verify.Finding{
				Code: code.RemovedSymbol, Severity: verify.Error, Library: soname, File: is.Path, Symbols: gone,
				Message: fmt.Sprintf("%s has lost %s, and kept its soname", soname, text.Count(len(gone), "public symbol")),
				Fix:     "bring them back, or change the soname",
			})
		}
	}
	if len(compared) > 0 {
		findings = append(findings, verify.Finding{
			Code: code.UncheckedTypes, Severity: verify.Note,
			Message: "the symbols of " + text.Some(compared, 3) + " were compared by name and version, and not by type",
			Fix:     "a changed struct or parameter goes unseen; abidiff compares those",
		})
	}
	return findings
}

// missingSymbols lists what a program that was linked to the old library could
// not bind in the new one.
func missingSymbols(before, after []symbol) (missing []string) {
	binds := map[symbol]bool{}
	for _, s := range after {
		binds[symbol{name: s.name, version: s.version}] = true
		if !s.hidden {
			binds[symbol{name: s.name}] = true
		}
	}
	for _, s := range before {
		if !binds[symbol{name: s.name, version: s.version}] {
			missing = append(missing, strings.TrimSuffix(s.name+"@"+s.version, "@"))
		}
	}
	slices.Sort(missing)
	return missing
}

// removedEntryPoints warns of what is gone as a whole, which is mostly meant.
func removedEntryPoints(before, after *release) (findings []verify.Finding) {
	var gone []string
	for name := range before.programs {
		// Two programs that are compared directly need not have one name.
		if _, kept := after.files[name]; !kept && len(before.files) > 1 {
			gone = append(gone, name)
		}
	}
	for soname, lib := range before.libraries {
		if is := after.libraries[soname]; lib.exports != nil && (is == nil || is.exports == nil) {
			gone = append(gone, lib.Path)
		}
	}
	slices.Sort(gone)
	for _, name := range gone {
		findings = append(findings, verify.Finding{
			Code: code.RemovedFile, Severity: verify.Warning, File: name, Message: name + " is gone, so whatever starts it or links to it will fail",
		})
	}
	return findings
}
