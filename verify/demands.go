package verify

// What a file demands of the processor, the kernel and the loader itself.

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

func (in *inspection) checkDemands(l *ldso.Loaded) {
	in.checkRELR(l)
	if in.target == nil {
		return // these depend on a machine
	}
	if s, demands := in.judgeISA(l.Object); demands {
		in.report(l, s)
	}
	in.checkPages(l)
	in.checkStack(l)
}

// runs reports whether the target can be a system of the scene's architecture.
func (s *scene) runs() bool {
	if s.target == nil || s.target.IsHost() && target.IsNative(s.arch) {
		return true
	}
	hasLoader := func(a *arch.Arch) bool {
		return s.root().Real(a.Interpreter) != "" || s.root().Real(a.MuslInterpreter()) != ""
	}
	return hasLoader(s.arch) || s.arch.Name == "386" && hasLoader(arch.Named("amd64")) || !slices.ContainsFunc(arch.All(), hasLoader)
}

func (s *scene) wrongArchitecture() sighting {
	return sighting{code: code.WrongArchitecture, key: s.arch.Name, severity: Error, word: says(
		fmt.Sprintf("%s does not run %s binaries", s.where(), s.arch.Name),
		"check against a target of that architecture, such as --target debian:12 or a root directory")}
}

func (s *scene) judgeISA(o *ldso.Object) (sighting, bool) {
	has := max(s.view.Machine.ISALevel, 1)
	if o.ISALevel <= has {
		return sighting{}, false
	}
	level := fmt.Sprint("x86-64-v", o.ISALevel)
	found := sighting{code: code.ISALevel, key: level, severity: Warning}
	const fix = "build with a lower -march"
	found.word = says(fmt.Sprintf("a processor of level %s is needed, and %s may have an older one", level, s.where()), fix)
	if s.view.RealMachine {
		found.severity, found.word = Error, says(fmt.Sprintf("a processor of level %s is needed, and %s has x86-64-v%d", level, s.where(), has), fix)
	}
	return found, true
}

func (in *inspection) checkPages(l *ldso.Loaded) {
	const largest, fix = 64 << 10, "link with -Wl,-z,max-page-size=65536"
	switch size := in.PageSize(); {
	case !l.FitsPages(size):
		in.report(l, sighting{code: code.PageSize, severity: Error, word: says(
			fmt.Sprintf("segments are not aligned for the %d KiB pages of %s", size>>10, in.where()), fix)})
	case in.arch.Name == "arm64" && !in.view.RealMachine && !l.FitsPages(largest) && in.isOurs(l):
		in.report(l, sighting{code: code.PageSize, severity: Warning, word: says(
			"segments are not aligned for 64 KiB pages, which some arm64 kernels use", fix)})
	}
}

// checkStack finds libraries that would have to make the stack executable after
// start-up, which glibc refuses from 2.41 on.
func (in *inspection) checkStack(l *ldso.Loaded) {
	startsWithIt := in.Base == 0 && in.Main().Kind == elffile.Program
	if startsWithIt || in.Libc != ldso.Glibc || !in.AtLeast("2.41") || !l.WantsExecutableStack() ||
		slices.ContainsFunc(in.Scope[:in.Base], func(h *ldso.Loaded) bool { return h.WantsExecutableStack() }) {
		return
	}
	s := sighting{code: code.ExecutableStack, key: l.Real, severity: Warning, word: says(
		fmt.Sprintf("%s wants an executable stack, so glibc %s on %s refuses to dlopen it", in.label(l), in.Version, in.where()),
		"link it with -Wl,-z,noexecstack")}
	if in.plugin || in.Main().Soname == "" {
		s.severity = Error
	}
	in.report(l, s)
}

func (in *inspection) checkRELR(l *ldso.Loaded) {
	const marker, fix = "GLIBC_ABI_DT_RELR", "link without -z pack-relative-relocs and --pack-dyn-relocs"
	if !l.HasTag(elffile.DT_RELR) || l == in.Interpreter.Provider || rules.For(l.Soname).Kind == rules.Libc {
		return
	}
	marked := slices.ContainsFunc(l.Versions.Needs, func(need elffile.VersionNeed) bool {
		return slices.ContainsFunc(need.Versions, func(v elffile.NeededVersion) bool { return v.Name == marker })
	})
	usesLibc := slices.ContainsFunc(l.Needed, func(name string) bool { return strings.HasPrefix(name, "libc.so.") })
	s := sighting{code: code.PackedRelocations, severity: Error}
	switch {
	case marked:
		return // the version check decides
	case in.Libc == ldso.Musl && !in.AtLeast("1.2.4"), in.Libc == ldso.Glibc && !in.AtLeast("2.36"):
		s.word = says(fmt.Sprintf("%s %s on %s ignores packed relocations (DT_RELR), so the program crashes", in.Libc, in.Version, in.where()), fix)
	case in.Libc == ldso.Glibc && usesLibc && len(l.Versions.Needs) > 0:
		s.key, s.word = marker, says("glibc rejects packed relocations (DT_RELR) in a file that does not require "+marker,
			"link with -z pack-relative-relocs, which adds it, in place of --pack-dyn-relocs=relr")
	default:
		return
	}
	in.report(l, s)
}

// checkOpened applies the rules that hold for dlopen alone.
func (in *inspection) checkOpened() {
	// glibc keeps this much spare static TLS for all plugins together.
	const spareTLS = 1664
	for _, need := range in.Opened {
		if need.Provider == nil && len(need.Skipped) > 0 {
			need.Fatal = &need.Skipped[0]
		}
		if need.Fatal != nil {
			in.sightings = append(in.sightings, &sighting{code: code.BadPlugin, key: need.Name, severity: Error, scene: in.scene, file: in.show(need.Name),
				word: says(fmt.Sprintf("%s cannot be opened: %s", in.show(need.Name), need.Fatal.Reason), "")})
		}
	}
	if !in.plugin {
		return
	}
	for _, l := range in.Scope[in.Base:] {
		s := sighting{code: code.BadPlugin, key: l.Real, severity: Error}
		tls := l.Prog(elf.PT_TLS)
		switch staticTLS := tls != nil && l.HasFlag(elf.DF_STATIC_TLS); {
		case in.Libc == ldso.Glibc && l.HasFlag1(elf.DF_1_NOOPEN):
			s.word = says(in.label(l)+" is marked as not to be opened by dlopen", "link it without -z nodlopen")
		case staticTLS && in.Libc == ldso.Musl && l != in.Interpreter.Provider:
			s.word = says(in.label(l)+" has initial-exec TLS, which musl cannot dlopen", "compile it without -ftls-model=initial-exec")
		case staticTLS && tls.Memsz > spareTLS && in.Libc == ldso.Glibc && in.isOurs(l):
			s.severity, s.word = Warning, says(
				fmt.Sprintf("%s has %d bytes of initial-exec TLS, for which dlopen may find no room", in.label(l), tls.Memsz),
				"compile it without -ftls-model=initial-exec, or link the program with it")
		default:
			continue
		}
		in.report(l, s)
	}
}
