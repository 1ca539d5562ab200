package verify

import (
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// An absence is a need that nothing met, and the sighting that reports it.
type absence struct {
	name string
	*sighting
}

// checkInterpreter reports whether the target has a loader for the process.
// Without one, nothing else about it is worth saying.
func (in *inspection) checkInterpreter() bool {
	need, main := &in.Interpreter, in.Main()
	s := sighting{code: code.MissingInterpreter, key: need.Name, severity: Error, library: need.Name}
	if need.Provider != nil {
		switch entry, _ := in.root().Resolve(need.Provider.Real); {
		case main.Kind != elffile.Program || in.Base > 0:
		case main.Interp == "":
			s.key, s.word = main.Real, says(in.label(main)+" needs libraries but names no loader, so it crashes at start", "link it without --no-dynamic-linker")
			in.report(main, s)
		case entry.Info.Mode()&0o111 == 0:
			s.word = says("the loader "+need.Name+" lacks permission to be executed", "chmod +x "+text.ShellWord(need.Name))
			in.report(main, s)
		case ldso.IsRelative(need.Name):
			in.usesWorkDir(main, "its interpreter "+need.Name)
		}
		return true
	}
	standard := in.arch.StandardInterpreter(&main.Linkage)
	message := fmt.Sprintf("the loader %s is not on %s, so starting fails with \"no such file or directory\"", need.Name, in.where())
	switch {
	case in.Base > 0:
		return false // reported for the host
	case need.Fatal != nil:
		s.word = says(fmt.Sprintf("the loader %s cannot be used: %s", need.Name, need.Fatal.Reason), "")
	case !in.runs():
		s = in.wrongArchitecture()
	case main.Kind == elffile.Program && need.Name != standard:
		s.word = says(message, fmt.Sprintf("bundle patch --set-interpreter %s %s", standard, text.ShellWord(in.label(main))))
	case in.Libc == ldso.Musl:
		s.word = says(message, "install musl, or build against glibc")
	default:
		s.word = says(message, "install glibc for "+in.arch.Name+", or build against the target's C library")
	}
	in.report(main, s)
	return false
}

func (in *inspection) checkNeeds(l *ldso.Loaded) {
	for i := range l.Needs {
		switch need := &l.Needs[i]; {
		case need.Provider != nil:
			in.checkProvider(l, need)
		case !need.Optional:
			in.absences[l] = append(in.absences[l], &absence{need.Name, in.report(l, in.judgeAbsence(l, need))})
		}
	}
}

func (in *inspection) judgeAbsence(by *ldso.Loaded, need *ldso.Need) sighting {
	name, rule, declared := need.Name, rules.For(need.Name), in.declaration(by, need.Name)
	s := sighting{code: code.AbsentLibrary, key: name, severity: Note, library: name}
	absent := fmt.Sprintf("%s is not on %s", name, in.where())
	switch {
	case in.Secure && in.foundUnprivileged(by, name):
		s.code, s.key, s.severity, s.library = code.PrivilegedProgram, in.Main().Real, Error, name
		s.word = says(
			in.label(in.Main())+" is setuid, setgid or has capabilities, so the loader ignores its $ORIGIN and LD_LIBRARY_PATH, and misses "+name,
			"pack it with a fixed --prefix, which gives it absolute paths; or drop the privilege")
	case need.Fatal != nil:
		s.code, s.key, s.severity = code.BadLibrary, need.Fatal.Path, Error
		s.word = says(
			fmt.Sprintf("the loader stops at %s: %s", in.show(need.Fatal.Path), need.Fatal.Reason),
			"replace or remove that file")
	case in.StandIns != nil && declared.recorded:
		s.code, s.word = code.Prerequisite, says(absent+"; it is declared, so it has to be installed before use", "")
	case rule.Kind == rules.Driver && in.AssumeDriver:
		s.word = says(absent+"; the driver is assumed", "")
	case in.plugin && (declared.optional || rule.Kind == rules.Driver):
		s.key, s.word = name+" for a plugin", says(absent+", so the plugins that need it are disabled", "")
	case in.view.PlatformOnly() && in.mayBeInstalled(by, name):
		s.code, s.severity = code.UnknownLibrary, Warning
		s.word = says(
			fmt.Sprintf("%s is not known to be on %s, of which only the platform libraries are known", name, in.where()),
			"check against a root directory, image or profile"+diagnose.OrShip(name))
	default:
		s.code, s.severity, s.word = code.MissingLibrary, Error, in.wordMissing(by, need)
	}
	return s
}

// mayBeInstalled reports whether a target could have a library, as opposed to
// one that was meant to come with the subject.
func (in *inspection) mayBeInstalled(by *ldso.Loaded, name string) bool {
	if rules.For(name).Kind == rules.Libc {
		return slices.Contains(target.FindBuiltin(in.target.Name).Optional, name)
	}
	library := in.recordedLibrary(by, name)
	return (library == nil || !library.Class.IsShipped()) && in.namesInTree()[name] == "" && path.Base(name) == name
}

func (in *inspection) foundUnprivileged(by *ldso.Loaded, name string) bool {
	unprivileged := *in.Process
	unprivileged.Secure = false
	return unprivileged.Find(by, name).Path != ""
}

func (in *inspection) wordMissing(by *ldso.Loaded, need *ldso.Need) func(*Finding, []*sighting) {
	return func(f *Finding, _ []*sighting) {
		f.Message = fmt.Sprintf("%s is not on %s", need.Name, in.where())
		f.Searched = need.Describe(by, in.label)
		doctor := in.doctor(in.Process)
		advice := doctor.Missing(by, need)
		f.Nearby, f.Fix = advice.Nearby, doctor.Fix(advice, f.Chain[0], need.Name)
		if advice.Copy != "" {
			f.Message = fmt.Sprintf("%s is not found on %s", need.Name, in.where())
		}
		if in.view.Basis == target.Captured && slices.ContainsFunc(need.Steps, isUncaptured) {
			f.Nearby = append(f.Nearby, "a profile holds only the loader's directories, and those given to `bundle target capture --library-path`")
		}
	}
}

func isUncaptured(step ldso.Step) bool {
	return step.Owner != nil && path.IsAbs(step.Entry) && step.Note != ""
}

// A declaration is what the record and the options say of a library.
type declaration struct {
	recorded    bool // a record leaves it to the target
	optional    bool
	constraints []manifest.Constraint
	// buildVersion is that of the copy which the build used.
	buildVersion string
}

func (s *scene) declaration(by *ldso.Loaded, name string) (d declaration) {
	add := func(constraint manifest.Constraint, optional bool) {
		if d.optional = d.optional || optional; !constraint.IsZero() {
			d.constraints = append(d.constraints, constraint)
		}
	}
	if library := s.recordedLibrary(by, name); library != nil && !library.Class.IsShipped() {
		d.recorded, d.buildVersion = library.Class == manifest.Declared, library.Version
		add(library.Constraint, library.Optional)
	}
	for _, external := range s.External {
		if matched, _ := path.Match(external.Name, name); matched {
			s.usedPatterns.add(external.Name)
			add(external.Version, external.Optional)
		}
	}
	return d
}

func (in *inspection) checkProvider(by *ldso.Loaded, need *ldso.Need) {
	provider, name := need.Provider, need.Name
	switch {
	case isStandIn(provider) && in.target != nil:
		in.report(by, sighting{code: code.Prerequisite, key: name, severity: Note, library: name, word: says(
			fmt.Sprintf("%s is not known to be on %s; it is declared, so it has to be installed before use", name, in.where()), "")})
		return
	case !isStandIn(provider) && in.isStub(name, provider):
		s := sighting{code: code.StubLibrary, key: name, severity: Error, library: name, word: says(
			fmt.Sprintf("%s is a link-time stub: the program starts, and every call into %s fails", in.show(provider.Path), name),
			"remove it from the search path and install the driver; on a machine without the hardware, add --assume-driver")}
		if in.AssumeDriver && !in.isOurs(provider) {
			s.severity = Note
		}
		in.report(by, s)
	}
	in.checkConstraints(by, need)
	if in.isOurs(by) {
		in.checkRoute(by, need)
	}
}

func (s *scene) isStub(name string, l *ldso.Loaded) bool {
	if rules.IsStub(l.Path) || rules.IsStub(l.Real) {
		return true
	}
	if rules.For(name).Kind != rules.Driver {
		return false
	}
	stub, _ := s.stubs.Get(l.Object, func() (bool, error) { return l.IsStub(), nil })
	return stub
}
