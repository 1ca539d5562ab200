package collect

import (
	"cmp"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// chooseSystem settles what the bundle runs on, and takes the binaries for that.
func (c *collector) chooseSystem(found []inputBinary) error {
	model := modelBinary(found)
	libcs := map[string]bool{libcOf(model): true}
	for _, b := range found {
		if !isPrebuilt(b) {
			libcs[libcOf(b.Binary)] = true
		}
	}
	for _, b := range found {
		system := b.System()
		// Nothing in the bundle could open a module that is built for another C library.
		if libc := libcOf(b.Binary); system == model.System() && libc != "" && !libcs[libc] && isPrebuilt(b) {
			system += " with " + libc
		}
		// Firmware is static, or for another system. What the user named is meant to run.
		isData := !b.named && (b.listed || !b.IsDynamic() || (b.MachO == nil) != (model.MachO == nil) || isPrebuilt(b))
		switch {
		case system == model.System():
			c.bundle.Binaries = append(c.bundle.Binaries, b.Binary)
		case !isData:
			return mixedArchitectures(model, model.System(), b.Binary, system)
		default:
			c.treatAsData(b, system)
		}
	}
	c.bundle.SayOfFiles(verify.Note, code.WrongArchitecture, c.prebuilt, "prebuilt for another system, and shipped as data", "to save the space, use --exclude")
	if model.MachO != nil {
		return c.chooseMachOArchitecture()
	}
	c.bundle.OS, c.bundle.Arch = "linux", arch.Of(&model.ELF.Header).Name
	return nil
}

// isPrebuilt reports whether a binary is one of those that a package brings for several systems.
func isPrebuilt(b inputBinary) bool {
	return b.Kept && !rules.IsPublicDir(path.Dir(b.Path)) && rules.NamesASystem(b.Path)
}

// libcOf returns "" for a binary that does not say which C library it is for.
func libcOf(b *plan.Binary) string {
	switch {
	case b.ELF == nil:
	case arch.UsesMusl(&b.ELF.Linkage):
		return "musl"
	case slices.Contains(b.ELF.Needed, "libc.so.6"):
		return "glibc"
	}
	return ""
}

// treatAsData ships a binary for another system as it is, if it has a place.
func (c *collector) treatAsData(b inputBinary, system string) {
	if !b.Kept {
		c.bundle.Note(code.LeftOut, fmt.Sprintf("%s is left out: it is for %s", b.Source, system), "to ship it as data, list it under contents")
		c.bundle.Explain(b.Source, plan.LeftOut, "it is for "+system)
		return
	}
	c.bundle.Tree.File(b.Path).Role = plan.RoleForeign
	switch {
	case !b.IsDynamic() || b.listed:
	case isPrebuilt(b):
		c.prebuilt = append(c.prebuilt, b.Path)
	default:
		c.bundle.Warn(code.WrongArchitecture, fmt.Sprintf("%s is for %s, and is shipped as data: neither relocated nor checked", b.Path, system),
			"leave it out with --exclude, or list it under contents if that is meant")
	}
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
		func(b inputBinary) bool { return !isPrebuilt(b) },
		func(b inputBinary) bool {
			return !isPrebuilt(b) || b.System() == runtime.GOARCH && libcOf(b.Binary) != "musl"
		},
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
	if packages := lists.Filter(c.request.Formats, manifest.Format.HasPrefix); len(packages) > 0 {
		return fmt.Errorf("%s is a macOS binary, and the format %s is for Linux; choose tar.gz, tar.zst, zip or dir", c.bundle.Binaries[0].Source, packages[0])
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
