package verify

// Checks of programs that start through a stub. What the stub chooses is part of
// the loader's model, so every other check sees the process that would run.

import (
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

func checkPrivilegedStubs(d *deployment) (problems []*problem) {
	for _, m := range d.Binaries {
		if m.ELF != nil && m.ELF.Launch != nil && (m.Privileged || m.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0) {
			problems = append(problems, &problem{code: code.PrivilegedProgram, cause: m.Name, severity: Error, file: d.Label(m.Name),
				message: d.Label(m.Name) + " is setuid, setgid or has capabilities, so its stub refuses to start it",
				fix:     "drop the privilege, or pack it without --portable and --env"})
		}
	}
	return problems
}

// checkOwnLoader is checkInterpreter for a process on the bundle's glibc.
func checkOwnLoader(in *inspection) bool {
	need := &in.ELF.Interpreter
	switch {
	case in.Base > 0:
		return need.Provider != nil // a plugin's host has been checked
	case !in.runsArchitecture():
		in.report(in.Main(), in.wrongArchitecture())
	case need.Provider == nil:
		state := "is missing"
		if need.Fatal != nil {
			state = "cannot be used: " + need.Fatal.Reason
		}
		in.report(in.Main(), problem{code: code.MissingInterpreter, cause: need.Name, severity: Error, library: path.Base(need.Name),
			message: fmt.Sprintf("%s has no glibc %s or later, and the bundle's loader %s %s", in.where(), in.ELF.Launch.Glibc.Version(), in.show(need.Name), state),
			fix:     "keep the program in its bundle, and link to it from elsewhere; or unpack the bundle again"})
	default:
		return true
	}
	return false
}

// checkOneGlibc finds a part of another C library in a process on the bundle's glibc.
func checkOneGlibc(in *inspection, o *load.Object) {
	if !in.ELF.UsesOwnGlibc() || o.Parent == nil {
		return
	}
	launch := in.ELF.Launch
	isPart := slices.Contains(rules.Glibc().Libraries, o.Image.Soname())
	p := problem{code: code.MixedGlibc, cause: o.Real, severity: Error, library: path.Base(o.Path)}
	switch dir := in.root.Real(path.Dir(launch.LoaderPath())); {
	case arch.UsesMusl(&o.ELF.Linkage):
		p.message = fmt.Sprintf("%s was built for musl, and cannot run on the bundle's glibc", in.label(o))
		p.fix = "ship a build of it for glibc, with --vendor " + text.ShellWord(p.library)
	case !isPart || vfs.Contains(dir, o.Real):
		return
	case in.root.Real(path.Join(dir, o.Image.Soname())) == "":
		p.message = fmt.Sprintf("the bundle's glibc %s lacks %s, so it would be mixed with %s", launch.Glibc.Version(), p.library, in.label(o))
		p.fix = "unpack the bundle again"
	default:
		p.message = fmt.Sprintf("the RPATH of %s leads to %s, which is not part of the bundle's glibc %s", in.label(o.Parent), in.label(o), launch.Glibc.Version())
		p.fix = "link the program with " + p.library + " too, so that the bundle's is loaded first; or remove that RPATH"
	}
	in.report(o, p)
}

// fixOldGlibc says what to do about a glibc that is too old.
func (in *inspection) fixOldGlibc() string {
	const rebuild = "build on a system, or against a sysroot, no newer than the target"
	switch main := in.Main().ELF; {
	case in.ELF.Launch != nil && in.ELF.Launch.Glibc != nil:
		return "pack with a newer system as --sysroot, whose glibc is then shipped"
	case !main.CanHaveStub() || in.ELF.Secure:
		return rebuild
	case !in.Main().Image.IsProgram():
		return rebuild + "; or pack it with its program, and --portable"
	}
	return "pack with --portable, which ships glibc; or " + rebuild
}
