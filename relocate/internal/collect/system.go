package collect

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// chooseSystem settles what the bundle runs on, and takes the binaries for that.
func (c *collector) chooseSystem(found []inputBinary) error {
	model := modelBinary(found)
	for _, b := range found {
		// Firmware is static, or for another system. What the user named is meant to run.
		isData := !b.named && (b.listed || !b.IsDynamic() || (b.MachO == nil) != (model.MachO == nil))
		switch {
		case b.System() == model.System():
			c.bundle.Binaries = append(c.bundle.Binaries, b.Binary)
		case !isData:
			return mixedArchitectures(model, model.System(), b.Binary, b.System())
		case !b.Kept:
			c.bundle.Note(code.LeftOut, fmt.Sprintf("%s is left out: it is for %s", b.Source, b.System()), "to ship it as data, list it under contents")
		case b.IsDynamic() && !b.listed:
			c.bundle.Warn(code.WrongArchitecture, fmt.Sprintf("%s is for %s, and is shipped as data: neither relocated nor checked", b.Path, b.System()),
				"leave it out with --exclude, or list it under contents if that is meant")
		}
	}
	if model.MachO != nil {
		return c.chooseMachOArchitecture()
	}
	c.bundle.OS, c.bundle.Arch = "linux", arch.Of(&model.ELF.Header).Name
	return nil
}

// modelBinary returns the binary that best shows which system the inputs are for.
func modelBinary(found []inputBinary) *plan.Binary {
	// Each dynamic input votes for macOS or for Linux. The programs in bin count first.
	var inBin, anywhere int
	for _, b := range found {
		if b.listed || !b.IsDynamic() {
			continue
		}
		vote := -1
		if b.MachO != nil {
			vote = 1
		}
		anywhere += vote
		if b.IsProgram() && path.Dir(b.Path) == "bin" {
			inBin += vote
		}
	}
	forMacOS := cmp.Or(inBin, anywhere) > 0
	return lists.Prefer(found,
		func(b inputBinary) bool { return !b.listed },
		inputBinary.IsDynamic,
		func(b inputBinary) bool { return (b.MachO != nil) == forMacOS },
		inputBinary.IsProgram,
	)[0].Binary
}

func mixedArchitectures(a *plan.Binary, aFor string, b *plan.Binary, bFor string) error {
	return fmt.Errorf("mixed architectures: %s is for %s, and %s is for %s; pack them separately, or leave one out with --exclude",
		a.Source, aFor, b.Source, bFor)
}

// machoArch names a set of slices as artifacts do.
func machoArch(o *dyld.Object) string {
	if len(o.Slices) > 1 {
		return "universal"
	}
	return strings.Replace(string(o.Slices[0].Arch), "x86_64", "amd64", 1)
}

func (c *collector) chooseMachOArchitecture() error {
	if packages := lists.Filter(c.request.Formats, manifest.Format.IsPackage); len(packages) > 0 {
		return fmt.Errorf("%s is a macOS binary, and a %s is for Linux; choose tar.gz, tar.zst, zip or dir", c.bundle.Binaries[0].Source, packages[0])
	}
	// The bundle runs on what all of its programs have a slice for.
	programs := lists.Prefer(c.bundle.Binaries, (*plan.Binary).IsProgram)
	narrowest := slices.MinFunc(programs, func(a, b *plan.Binary) int { return len(a.MachO.Slices) - len(b.MachO.Slices) })
	c.bundle.OS, c.bundle.Arch = "darwin", machoArch(narrowest.MachO)
	for _, b := range programs {
		if b.MachO.Image(narrowest.MachO.Slices[0].Arch) == nil {
			return mixedArchitectures(narrowest, c.bundle.Arch, b, machoArch(b.MachO))
		}
	}
	return nil
}
