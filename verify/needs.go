package verify

import (
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

// checkInterpreter reports whether the target has a loader for an ELF process.
// Without one, nothing else about it is worth saying.
func checkInterpreter(in *inspection) bool {
	if in.ELF.UsesOwnGlibc() {
		return checkOwnLoader(in)
	}
	need, main := &in.ELF.Interpreter, in.Main()
	if in.Base > 0 || need.Provider != nil && !main.Image.IsProgram() {
		return need.Provider != nil // a plugin's host has been checked
	}
	p := problem{code: code.MissingInterpreter, cause: need.Name, severity: Error, library: need.Name}
	if need.Provider != nil {
		switch entry, _ := in.root.Resolve(need.Provider.Real); {
		case main.ELF.Interp == "":
			p.cause = main.Real
			p.message, p.fix = in.label(main)+" needs libraries but names no loader, so it crashes at start", "link it without --no-dynamic-linker"
			in.report(main, p)
		case entry.Info.Mode()&0o111 == 0 && in.ELF.Launch == nil:
			p.message, p.fix = "the loader "+need.Name+" lacks permission to be executed", "chmod +x "+text.ShellWord(need.Name)
			in.report(main, p)
		case ldso.IsRelative(need.Name):
			in.reportWorkDir(main, "its interpreter "+need.Name)
		}
		return true
	}
	p.message = fmt.Sprintf("the loader %s is not on %s, so starting fails with \"no such file or directory\"", need.Name, in.where())
	switch standard := in.Arch.StandardInterpreter(&main.ELF.Linkage); {
	case need.Fatal != nil:
		p.message = fmt.Sprintf("the loader %s cannot be used: %s", need.Name, need.Fatal.Reason)
	case !in.runsArchitecture():
		p = in.wrongArchitecture()
	case main.Image.IsProgram() && need.Name != standard:
		p.fix = fmt.Sprintf("bundle patch --set-interpreter %s %s", standard, text.ShellWord(in.label(main)))
	case in.ELF.Libc == ldso.Musl:
		p.fix = "install musl, or build against glibc"
	default:
		p.fix = "install glibc for " + in.Arch.Name + ", or build against the target's C library"
		if main.ELF.CanHaveStub() {
			p.fix = "pack with --portable, which ships glibc; or " + p.fix
		}
	}
	in.report(main, p)
	return false
}

// checkNeeds reports the libraries that no file of the target supplies.
func checkNeeds(in *inspection, o *load.Object) {
	for i := range o.Needs {
		in.checkNeed(o, &o.Needs[i])
	}
}

func (in *inspection) checkNeed(by *load.Object, need *load.Need) {
	switch {
	case need.InSharedCache && need.MachO.Library.Assumed:
		if !in.Dyld.LeavesReleaseOpen {
			in.report(by, problem{code: code.AssumedLibrary, severity: Note, library: need.MachO.Library.Path, word: wordAssumed})
		}
	case need.Provider != nil && isStandIn(need.Provider.Real) && !in.Target.IsBare():
		in.report(by, in.judgePrerequisite(by, need))
	case need.Found(), need.Optional && by.ELF != nil:
	case need.Optional && in.wasLostInPacking(by, need):
		in.report(by, problem{code: code.MissingLibrary, cause: need.Name, severity: Error, library: need.Name,
			message: need.Name + " is linked weakly and was found in the build, but would not be found in the bundle",
			fix:     "link with an rpath that leads to it from " + in.label(by)})
	case need.Optional:
		in.report(by, problem{code: code.AbsentLibrary, cause: need.Name, severity: Note, library: need.Name,
			message: diagnose.Absent(in.Process, need, in.where()) + "; it is linked weakly, so it may be absent"})
	default:
		in.addAbsence(by, in.report(by, in.judgeAbsence(by, need)))
	}
}

// judgePrerequisite is about a library that a tree which is being packed leaves
// to a target that does not have it. Where verify would fail the bundle for that,
// it is a warning.
func (in *inspection) judgePrerequisite(by *load.Object, need *load.Need) problem {
	p := problem{code: code.Prerequisite, cause: need.Name, severity: Note, library: need.Name}
	absent := diagnose.Absent(in.Process, need, in.where())
	switch basis := in.View.Basis; {
	case in.Target.IsBare():
	case basis != target.Files && basis != target.Captured:
		absent = fmt.Sprintf("%s is not known to be on %s", need.Name, in.where())
	case !need.Optional && !in.onlyDisablesPlugin(by, need):
		p.severity, p.fix = Warning, "install it there"+diagnose.OrShip(need.Name)
	}
	p.message = absent + "; it is declared, so it has to be installed before use"
	return p
}

// onlyDisablesPlugin reports whether a plugin is meant to do without a library
// by not loading.
func (in *inspection) onlyDisablesPlugin(by *load.Object, need *load.Need) bool {
	return in.role != linked && (in.declaration(by, need).optional || rules.For(need.Name).Kind == rules.Driver)
}

// judgeAbsence decides how grave it is that nothing met a need.
func (in *inspection) judgeAbsence(by *load.Object, need *load.Need) problem {
	name, rule, declared := need.Name, rules.For(need.Name), in.declaration(by, need)
	p := problem{code: code.AbsentLibrary, cause: name, severity: Note, library: name, message: diagnose.Absent(in.Process, need, in.where())}
	switch file := need.Unusable; {
	case in.ELF != nil && in.ELF.Secure && in.ELF.WithoutPrivilege().Find(by.ELF, name).Path != "":
		p.code, p.cause, p.severity = code.PrivilegedProgram, in.Main().Real, Error
		p.message = in.label(in.Main()) + " is setuid, setgid or has capabilities, so the loader ignores its $ORIGIN and LD_LIBRARY_PATH, and misses " + name
		p.fix = "pack it with a fixed --prefix, which gives it absolute paths; or drop the privilege"
	case file != nil:
		p.code, p.cause, p.severity, p.word = code.BadLibrary, file.Path, Error, in.wordMissing(by, need)
		if file.Err != nil && len(in.Damaged) == 0 {
			in.unreadable = fmt.Errorf("%s: %w", in.show(file.Path), vfs.Cause(file.Err))
		}
	case in.isLeftToMainPackage(by, need):
		p.message = need.Soname() + " is in the main package, so it was not checked; name both to check them together"
	case in.beforeShipping && declared.recorded:
		p = in.judgePrerequisite(by, need)
	case rule.Kind == rules.Driver && in.AssumeDriver:
		p.message += "; the driver is assumed"
	case in.onlyDisablesPlugin(by, need):
		p.cause += " for a plugin"
		p.message += ", so the plugins that need it are disabled"
	case in.Base == 0 && !in.Main().Image.IsProgram() && rules.CompanionFor(name).Preloaded:
		p.message = name + " is left to the program that opens " + in.label(in.Main())
	case in.Target.MacOS != nil && declared.recorded:
		p.code, p.severity = code.UnknownLibrary, Warning
		p.message, p.fix = name+" is declared, and not known to be on "+in.where(), "run `bundle verify` there"
	case in.View.PlatformOnly() && in.mayBeInstalled(by, name):
		p.code, p.severity = code.UnknownLibrary, Warning
		p.message = fmt.Sprintf("%s is not known to be on %s, of which only the platform libraries are known", name, in.where())
		p.fix = "check against a root directory, image or profile" + diagnose.OrShip(name)
	default:
		p.code, p.severity, p.word = code.MissingLibrary, Error, in.wordMissing(by, need)
	}
	return p
}

// mayBeInstalled reports whether a target could have a library, as opposed to
// one that was meant to come with the subject.
func (in *inspection) mayBeInstalled(by *load.Object, name string) bool {
	if rules.For(name).Kind == rules.Libc {
		return slices.Contains(target.FindBuiltin(in.Target.Name).Optional, name)
	}
	library := in.recordedLibrary(by.Real, name)
	return (library == nil || !library.Class.IsShipped()) && in.namesInTree()[name] == "" && path.Base(name) == name
}

func (in *inspection) wordMissing(by *load.Object, need *load.Need) func(*Finding, []*problem) {
	return func(f *Finding, _ []*problem) {
		missing := in.advisor().Missing(in.Process, by, need, diagnose.Wording{Label: in.label, Where: in.where(), Packed: in.isPacked(by)})
		f.Code, f.Message, f.Searched, f.Nearby, f.Fix = Code(missing.Code), missing.Message, missing.Searched, missing.Nearby, missing.Fix
		if need.MachO != nil && in.declaration(by, need).recorded {
			f.Fix = "install it; or pack again with --external-path, or with --vendor"
		}
		if in.IsPackage() && !in.System.Reindexed && missing.Fix == diagnose.LdconfigFix {
			f.Fix = "have the package run ldconfig: a deb by the trigger `activate-noawait ldconfig`, an rpm in %post"
		}
		if in.View.Basis == target.Captured && slices.ContainsFunc(need.ELF.Steps, isUncaptured) {
			f.Nearby = append(f.Nearby, "a profile holds only the loader's directories, and those given to `bundle target capture --library-path`")
		}
	}
}

func isUncaptured(step ldso.Step) bool {
	return step.Owner != nil && path.IsAbs(step.Entry) && step.Note != ""
}

// checkStub finds a library that has the symbols of the real one, but no code.
func checkStub(in *inspection, by *load.Object, need *load.Need) {
	provider := need.Provider
	isStub := rules.IsStub(provider.Path) || rules.IsStub(provider.Real)
	if !isStub && rules.For(need.Name).Kind == rules.Driver {
		isStub, _ = in.stubs.Get(provider.Image.ELF, func() (bool, error) { return provider.ELF.IsStub(), nil })
	}
	if !isStub || isStandIn(provider.Real) {
		return
	}
	p := problem{code: code.StubLibrary, cause: need.Name, severity: Error, library: need.Name,
		message: fmt.Sprintf("%s is a link-time stub: the program starts, and every call into %s fails", in.show(provider.Path), need.Name),
		fix:     "remove it from the search path and install the driver; on a machine without the hardware, add --assume-driver"}
	if in.AssumeDriver && !in.isOurs(provider) {
		p.severity = Note
	}
	in.report(by, p)
}
