package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// What an ELF file demands of the kernel and the loader itself.

// runsArchitecture reports whether the target can be a system of the subject's architecture.
func (d *deployment) runsArchitecture() bool {
	if d.Target.IsHost() && target.IsNative(d.Arch) {
		return true
	}
	hasLoader := func(a *arch.Arch) bool {
		return d.root.Real(a.Interpreter) != "" || d.root.Real(a.MuslInterpreter()) != ""
	}
	return hasLoader(d.Arch) || d.Arch.Name == "386" && hasLoader(arch.Named("amd64")) || !slices.ContainsFunc(arch.All(), hasLoader)
}

func (d *deployment) wrongArchitecture() problem {
	return problem{code: code.WrongArchitecture, cause: d.Arch.Name, severity: Error,
		message: fmt.Sprintf("%s does not run %s binaries", d.where(), d.Arch.Name),
		fix:     "check against a target of that architecture, such as --target debian:12 or a root directory"}
}

// readLibcISALevel returns the level that the target's own glibc needs. A system
// that has that glibc has such a processor.
func (d *deployment) readLibcISALevel() (level int) {
	images, err := d.Loader.Images(d.Arch.Interpreter)
	if err != nil {
		return 0
	}
	p, _ := d.Loader.Load(d.Arch.Interpreter, images[0], false)
	for _, o := range p.Objects {
		level = max(level, o.ELF.ISALevel)
	}
	return level
}

func checkPageSize(in *inspection, o *load.Object) {
	const largest, fix = 64 << 10, "link with -Wl,-z,max-page-size=65536"
	switch size := in.ELF.PageSize(); {
	case !o.ELF.FitsPages(size):
		in.report(o, problem{code: code.PageSize, severity: Error, fix: fix,
			message: fmt.Sprintf("segments are not aligned for the %d KiB pages of %s", size>>10, in.where())})
	case in.Arch.Name == "arm64" && !in.View.RealMachine && !o.ELF.FitsPages(largest) && in.isOurs(o):
		in.report(o, problem{code: code.PageSize, severity: Warning, fix: fix,
			message: "segments are not aligned for 64 KiB pages, which some arm64 kernels use"})
	}
}

// checkExecutableStack finds libraries that would have to make the stack
// executable after start-up, which glibc refuses from 2.41 on.
func checkExecutableStack(in *inspection, o *load.Object) {
	startsWithIt := in.Base == 0 && in.Main().Image.IsProgram()
	wantsIt := func(o *load.Object) bool { return o.ELF.WantsExecutableStack() }
	if startsWithIt || in.ELF.Libc != ldso.Glibc || !in.ELF.AtLeast("2.41") || !wantsIt(o) || slices.ContainsFunc(in.Objects[:in.Base], wantsIt) {
		return
	}
	p := problem{code: code.ExecutableStack, cause: o.Real, severity: Warning, fix: "link it with -Wl,-z,noexecstack",
		message: fmt.Sprintf("%s wants an executable stack, so glibc %s on %s refuses to dlopen it", in.label(o), in.ELF.Version, in.where())}
	if in.isOpened() || in.Main().Image.Soname() == "" {
		p.severity = Error
	}
	in.report(o, p)
}

func checkPackedRelocations(in *inspection, o *load.Object) {
	const marker = "GLIBC_ABI_DT_RELR"
	file, loader := o.ELF, in.ELF
	if !file.HasTag(elffile.DT_RELR) || file == loader.Interpreter.Provider || rules.For(file.Soname).Kind == rules.Libc {
		return
	}
	marked := slices.ContainsFunc(file.Versions.Needs, func(need elffile.VersionNeed) bool {
		return slices.ContainsFunc(need.Versions, func(v elffile.NeededVersion) bool { return v.Name == marker })
	})
	usesLibc := slices.ContainsFunc(file.Needed, func(name string) bool { return strings.HasPrefix(name, "libc.so.") })
	switch {
	case marked: // the check of versions decides
	case loader.Libc == ldso.Musl && !loader.AtLeast("1.2.4"), loader.Libc == ldso.Glibc && !loader.AtLeast("2.36"):
		in.report(o, problem{code: code.PackedRelocations, severity: Error,
			message: in.loaderName() + " ignores packed relocations (DT_RELR), so the program crashes",
			fix:     "link without -z pack-relative-relocs and --pack-dyn-relocs"})
	case loader.Libc == ldso.Glibc && usesLibc && len(file.Versions.Needs) > 0:
		in.report(o, problem{code: code.PackedRelocations, cause: marker, severity: Error,
			message: "glibc rejects packed relocations (DT_RELR) in a file that does not require " + marker,
			fix:     "link with -z pack-relative-relocs, which adds it, in place of --pack-dyn-relocs=relr"})
	}
}
