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

// checkDlopenRules applies the rules that hold for what dlopen loads.
func checkDlopenRules(in *inspection, o *load.Object) {
	// glibc keeps this much spare static TLS for all plugins together.
	const spareTLS = 1664
	p := problem{code: code.BadPlugin, cause: o.Real, severity: Error}
	tls := o.ELF.Prog(elf.PT_TLS)
	switch staticTLS := tls != nil && o.ELF.HasFlag(elf.DF_STATIC_TLS); {
	case !in.plugin:
		return
	case in.ELF.Libc == ldso.Glibc && o.ELF.HasFlag1(elf.DF_1_NOOPEN):
		p.message, p.fix = in.label(o)+" is marked as not to be opened by dlopen", "link it without -z nodlopen"
	case staticTLS && in.ELF.Libc == ldso.Musl && o.ELF != in.ELF.Interpreter.Provider:
		p.message, p.fix = in.label(o)+" has initial-exec TLS, which musl cannot dlopen", "compile it without -ftls-model=initial-exec"
	case staticTLS && tls.Memsz > spareTLS && in.ELF.Libc == ldso.Glibc && in.isOurs(o):
		p.severity = Warning
		p.message = fmt.Sprintf("%s has %d bytes of initial-exec TLS, for which dlopen may find no room", in.label(o), tls.Memsz)
		p.fix = "compile it without -ftls-model=initial-exec, or link the program with it"
	default:
		return
	}
	in.report(o, p)
}

// checkDlopenCalls follows what an object says that it opens, and notes one that
// says nothing.
func checkDlopenCalls(in *inspection, o *load.Object) {
	var notes []ldso.DlopenNote
	if o.ELF != nil {
		notes = o.ELF.DlopenNotes()
	}
	for _, note := range notes {
		if slices.ContainsFunc(note.Sonames, func(name string) bool { return in.Find(o, name) != "" }) {
			continue
		}
		_, need := in.OpenByName(o, note.Sonames[0])
		if note.Priority == ldso.Required {
			in.report(o, in.judgeAbsence(o, need))
		} else if !in.Target.IsBare() {
			in.report(o, problem{code: code.AbsentLibrary, cause: need.Name + " for a feature", severity: Note, library: need.Name,
				message: fmt.Sprintf("%s is not on %s, so the feature %q is disabled", need.Name, in.where(), note.Feature)})
		}
	}
	if len(notes) == 0 && o.Image.CallsDlopen() && !in.hasKnownPlugins(o) {
		in.report(o, problem{code: code.UncheckedDlopen, severity: Note, fix: "name such libraries with --plugin", word: wordUncheckedDlopen})
	}
}

func wordUncheckedDlopen(f *Finding, _ []*problem) {
	who := f.File
	if f.Files != nil {
		who = text.Count(len(f.Files), "file")
	}
	f.Message, f.Chain = fmt.Sprintf("what %s may load with dlopen was not checked", who), nil
}

func (in *inspection) hasKnownPlugins(o *load.Object) bool {
	if bundle, file := in.recorded(o.Real); bundle != nil {
		return bundle.HasPlugins(file.Path)
	}
	return o == in.Main() && len(in.Plugins) > 0
}
