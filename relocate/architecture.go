package relocate

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// chooseArchitecture goes by the dynamic binaries. One that was
// not named is data if it is static or for another system, as firmware is. So is
// any foreign one under contents.
func (c *collection) chooseArchitecture(paths []string) error {
	if len(c.binaries) == 0 {
		return fmt.Errorf("%s: no program or shared library found", cmp.Or(strings.Join(paths, ", "), "contents"))
	}
	// Inputs are for the system that most of their programs are for, those in bin above all.
	lean := 0
	for _, b := range c.binaries {
		vote := btoi(b.isDynamic() && !b.extra) * (1 + len(c.binaries)*btoi(b.isProgram() && path.Dir(b.dest) == "bin"))
		lean += vote * (btoi(b.macho != nil) - btoi(b.macho == nil))
	}
	first := slices.MaxFunc(c.binaries, func(a, b *binary) int {
		weight := func(b *binary) int {
			return 8*btoi(!b.extra) + 4*btoi(b.isDynamic()) + 2*btoi((b.macho != nil) == (lean > 0)) + btoi(b.isProgram())
		}
		return weight(a) - weight(b)
	})
	c.binaries = slices.DeleteFunc(c.binaries, func(b *binary) bool {
		isData := describeArch(b) != describeArch(first) && !b.named && (b.extra || !b.isDynamic() || (b.macho == nil) != (first.macho == nil))
		if isData && !b.kept {
			c.say(verify.Note, code.LeftOut, fmt.Sprintf("%s is left out: it is for %s", b.source.Path, describeArch(b)), "to ship it as data, list it under contents")
		}
		if isData && b.kept && b.isDynamic() && !b.extra {
			c.say(verify.Warning, code.WrongArchitecture, fmt.Sprintf("%s is for %s, and is shipped as data: neither relocated nor checked", b.dest, describeArch(b)),
				"leave it out with --exclude, or list it under contents if that is meant")
		}
		return isData
	})
	for _, b := range c.binaries {
		if describeArch(b) != describeArch(first) {
			return mixedArchitectures(first, describeArch(first), b, describeArch(b))
		}
	}
	if first.macho != nil {
		return c.chooseMachOArchitecture()
	}
	c.arch = arch.Of(&first.object.Header)
	c.os, c.archName = "linux", c.arch.Name
	return nil
}

func describeArch(b *binary) string {
	if b.macho != nil {
		return "macOS"
	}
	return arch.Describe(&b.object.Header)
}

// fits reports whether a library is for the same system as the inputs.
func (c *collection) fits(b *binary) bool {
	return b != nil && !b.isProgram() && describeArch(b) == describeArch(c.binaries[0])
}

func mixedArchitectures(a *binary, aFor string, b *binary, bFor string) error {
	return fmt.Errorf("mixed architectures: %s is for %s, and %s is for %s; pack them separately, or leave one out with --exclude",
		a.source.Path, aFor, b.source.Path, bFor)
}

// machoArch names a set of slices as artifacts do.
func machoArch(o *dyld.Object) string {
	if len(o.Slices) > 1 {
		return "universal"
	}
	return strings.Replace(string(o.Slices[0].Arch), "x86_64", "amd64", 1)
}

func (c *collection) chooseMachOArchitecture() error {
	if i := slices.IndexFunc(c.Formats, manifest.Format.IsPackage); i >= 0 {
		return fmt.Errorf("%s is a macOS binary, and a %s is for Linux; choose tar.gz, tar.zst, zip or dir", c.binaries[0].source.Path, c.Formats[i])
	}
	// The bundle runs on what all of its inputs have a slice for.
	narrowest := slices.MinFunc(c.binaries, func(a, b *binary) int {
		return cmp.Or(cmp.Compare(btoi(b.isProgram()), btoi(a.isProgram())), len(a.macho.Slices)-len(b.macho.Slices))
	})
	c.os, c.archName = "darwin", machoArch(narrowest.macho)
	for _, b := range c.binaries {
		if b.macho.Image(narrowest.macho.Slices[0].Arch) == nil && b.isProgram() == narrowest.isProgram() {
			return mixedArchitectures(narrowest, c.archName, b, machoArch(b.macho))
		}
	}
	return nil
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}
