package verify

import (
	"slices"

	"github.com/bundle/bundle/internal/load"
)

// A check looks at one object of a process, and reports what is wrong with it.
type check struct {
	run   func(*inspection, *load.Object)
	scope scope
}

// A scope limits the objects that a check is run on.
type scope uint8

const (
	elfOnly scope = 1 << iota
	machoOnly
	oursOnly   // objects of the subject, not of the target
	onMachine  // not on the bare target, which is no real system
	perProcess // once, on the main object

	everyObject scope = 0
)

// checks lists all that is checked in a process. Each check is run on every
// object before the next begins.
var checks = []check{
	{checkOpened, perProcess},
	{checkLibc, elfOnly | perProcess},
	{checkOpenable, elfOnly},
	{checkStaticTLS, elfOnly | perProcess},
	{checkNeeds, everyObject},
	{checkOneGlibc, elfOnly},
	{checkDriver, elfOnly},
	{eachProvider(checkStub), elfOnly},
	{eachProvider(checkConstraints), everyObject},
	{eachProvider(checkCompatibilityVersion), machoOnly},
	{eachProvider(checkRoute), oursOnly},
	{checkSymbols, everyObject},
	{checkRelocations, elfOnly},
	{checkPackedRelocations, elfOnly},
	{checkPageSize, elfOnly},
	{checkExecutableStack, elfOnly | onMachine},
	{checkUnwinder, elfOnly | oursOnly | onMachine},
	{checkDefects, machoOnly},
	{checkSearchPath, oursOnly},
	{checkDlopenCalls, oursOnly},
	{checkDuplicates, perProcess},
	{checkShadowing, elfOnly | oursOnly},
}

// fileChecks lists all that is checked of a subject's files, with no process
// around them.
var fileChecks = []func(*deployment) []*problem{
	checkModes,
	checkPrivilegedStubs,
	checkStaticPrograms,
	checkLinks,
	checkScripts,
	checkCase,
	checkSeals,
}

// A role says how what is inspected comes to be loaded.
type role uint8

const (
	linked   role = iota // a program, or a library that is meant to be linked to
	opened               // by dlopen, and its host is at hand
	hostless             // by dlopen, in a program that is not at hand
)

// An inspection collects the problems of one process.
type inspection struct {
	*deployment
	*load.Process
	role role
	// knownPlugin is set if the options or a record call it a plugin.
	knownPlugin bool
	problems    []*problem
	// optionalPlugin names what is inspected, if it is a plugin that the subject works without.
	optionalPlugin string
	// drivers holds the copies of NVIDIA's driver library that get loaded.
	drivers []*load.Object

	// absences holds the needs that nothing met, and incomplete is set if any of
	// those is not excused.
	absences   map[*load.Object]*absences
	incomplete bool
	// unbound lists the imports that a host might define.
	unbound []load.Import
	// staticTLS lists the objects that take from the room for static TLS.
	staticTLS []*load.Object
	// unreadable is the error of a library that could not be read.
	unreadable error
}

// inspect checks what a process loaded last: everything, or what a dlopen added.
func (d *deployment) inspect(p *load.Process, as role, knownPlugin bool) *inspection {
	in := d.runChecks(p, as, knownPlugin)
	in.followDlopenNotes(map[string]bool{})
	return in
}

func (d *deployment) runChecks(p *load.Process, as role, knownPlugin bool) *inspection {
	in := &inspection{deployment: d, Process: p, role: as, knownPlugin: knownPlugin, absences: map[*load.Object]*absences{}}
	if p.ELF != nil && !checkInterpreter(in) {
		return in
	}
	all := slices.DeleteFunc(slices.Clone(p.Added()), func(o *load.Object) bool { return isStandIn(o.Real) })
	ours := slices.DeleteFunc(slices.Clone(all), func(o *load.Object) bool { return !d.isOurs(o) })
	for _, c := range checks {
		objects := all
		switch {
		case c.scope&elfOnly != 0 && p.ELF == nil, c.scope&machoOnly != 0 && p.MachO == nil, c.scope&onMachine != 0 && d.Target.IsBare():
			continue
		case c.scope&oursOnly != 0:
			objects = ours
		case c.scope&perProcess != 0:
			objects = p.Objects[:1]
		}
		for _, o := range objects {
			c.run(in, o)
		}
	}
	return in
}

// eachProvider makes a check of one that looks at a need which a file meets. On
// a real target a stand-in says nothing of the library that will be there.
func eachProvider(check func(*inspection, *load.Object, *load.Need)) func(*inspection, *load.Object) {
	return func(in *inspection, o *load.Object) {
		for i, need := range o.Needs {
			if need.Provider != nil && (!isStandIn(need.Provider.Real) || in.Target.IsBare()) {
				check(in, o, &o.Needs[i])
			}
		}
	}
}

// isOpened reports whether dlopen loads what is inspected.
func (in *inspection) isOpened() bool { return in.role != linked || in.Base > 0 }

// report notes a problem of an object.
func (in *inspection) report(o *load.Object, p problem) *problem {
	p.in, p.object = in, o
	in.problems = append(in.problems, &p)
	return &p
}
