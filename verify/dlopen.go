package verify

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules/code"
)

// checkOpened reports the plugins that are no library for the process.
func checkOpened(in *inspection, _ *load.Object) {
	for _, need := range in.Opened {
		if need.Unusable != nil {
			file := in.show(need.Name)
			in.report(nil, problem{code: code.BadPlugin, cause: need.Name, severity: Error, file: file,
				message: fmt.Sprintf("%s cannot be opened: %s", file, need.Unusable.Reason)})
		}
	}
}

// checkOpenable finds a library that asks not to be loaded by dlopen.
func checkOpenable(in *inspection, o *load.Object) {
	if in.isOpened() && in.ELF.Libc == ldso.Glibc && o.ELF.HasFlag1(elf.DF_1_NOOPEN) {
		in.report(o, problem{code: code.BadPlugin, cause: o.Real, severity: Error,
			message: in.label(o) + " is marked as not to be opened by dlopen", fix: "link it without -z nodlopen"})
	}
}

// checkDlopenCalls notes an object that calls dlopen, and does not say on what.
func checkDlopenCalls(in *inspection, o *load.Object) {
	saysWhat := o.ELF != nil && len(o.ELF.DlopenNotes()) > 0
	if !saysWhat && o.Image.CallsDlopen() && !in.isDlopenAccountedFor(o) {
		in.report(o, problem{code: code.UncheckedDlopen, severity: Note, word: wordUncheckedDlopen})
	}
}

// followDlopenNotes opens what our objects say that they open, and checks the
// libraries that they require like any other. done holds the files that were
// checked in this way for the process.
func (in *inspection) followDlopenNotes(done map[string]bool) {
	for _, o := range in.Added() {
		if o.ELF == nil || !in.isOurs(o) {
			continue
		}
		for _, note := range o.ELF.DlopenNotes() {
			p, need := in.openFirst(o, note.Sonames)
			switch {
			case note.Priority != ldso.Required:
				if !need.Found() && !in.Target.IsBare() {
					in.report(o, problem{code: code.AbsentLibrary, cause: need.Name + " for a feature", severity: Note, library: need.Name,
						message: fmt.Sprintf("%s is not on %s, so the feature %q is disabled", need.Name, in.where(), note.Feature)})
				}
			case !need.Found() || isStandIn(need.Provider.Real):
				in.checkNeed(o, need)
			case !done[need.Provider.Real]:
				done[need.Provider.Real] = true
				required := in.runChecks(p, in.role, false)
				required.followDlopenNotes(done)
				in.problems = append(in.problems, required.problems...)
			}
		}
	}
}

// openFirst opens the first of some alternatives that is there with all that it
// needs. If none is, it returns the first that is there at all, or else the first.
func (in *inspection) openFirst(by *load.Object, sonames []string) (best *load.Process, bestNeed *load.Need) {
	for _, name := range sonames {
		p, need := in.OpenByName(by, name)
		if need.Found() && !slices.ContainsFunc(p.Added(), (*load.Object).LacksLibrary) {
			return p, need
		}
		if best == nil || need.Found() && !bestNeed.Found() {
			best, bestNeed = p, need
		}
	}
	return best, bestNeed
}

func wordUncheckedDlopen(f *Finding, _ []*problem) {
	who := f.File
	if f.Files != nil {
		who = text.Count(len(f.Files), "file")
	}
	f.Message, f.Chain = fmt.Sprintf("what %s may load with dlopen was not checked", who), nil
	f.Fix = "give it real work with `pack --test` or `bundle test`, which name what it misses"
}

func (in *inspection) isDlopenAccountedFor(o *load.Object) bool {
	if bundle, file := in.recorded(o.Real); bundle != nil {
		// Many libraries can open modules, and few need to. Packing warns of those that name some.
		return bundle.HasPlugins(file.Path) || bundle.IsVendored(file.Path)
	}
	return o == in.Main() && len(in.Plugins) > 0
}
