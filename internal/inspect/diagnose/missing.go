package diagnose

import (
	"fmt"
	"path"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules/code"
)

// MissingLibrary is the wording of a need that nothing met.
type MissingLibrary struct {
	Code     string // of the finding
	Message  string
	Chain    []string
	Searched []string
	Nearby   []string
	Fix      string
}

// MissingAtBuild words a need of by that nothing on the build host met.
func MissingAtBuild(system *ldso.System, p *load.Process, by *load.Object, need *load.Need) MissingLibrary {
	d := &Doctor{System: system, Show: func(file string) string { return file }}
	if p.ELF != nil {
		d.Setup = p.ELF.Setup
	}
	return d.wordMissing(p, by, need, func(o *load.Object) string { return path.Base(o.Path) }, func(a Advice) (message, fix string) {
		message = need.Name + " was not found on the build host"
		if a.Copy != "" {
			return message, "add --library-path " + text.ShellWord(path.Dir(a.Copy))
		}
		return message, "name its directory with --library-path, or leave it to the target with --external " + text.ShellWord(path.Base(need.Name))
	})
}

// wordMissing describes the search. If that met no file of the right name, absent
// gives the message and the fix.
func (d *Doctor) wordMissing(p *load.Process, by *load.Object, need *load.Need, label func(*load.Object) string, absent func(Advice) (message, fix string)) MissingLibrary {
	m := MissingLibrary{Code: code.MissingLibrary, Chain: Chain(by, label), Searched: p.Searched(by, need, label)}
	var advice Advice
	if p.ELF != nil {
		advice = d.Missing(by.ELF, need.ELF)
	}
	switch file := need.Unusable; {
	case file == nil:
		m.Nearby = advice.Nearby
		m.Message, m.Fix = absent(advice)
	case p.MachO != nil:
		m.Message = fmt.Sprintf("%s cannot serve for %s: %s", d.Show(file.Path), p.MachO.Arch, file.Reason)
		m.Fix = "use a build of it for every architecture and platform of its users"
	default:
		m.Code = code.BadLibrary
		m.Message = fmt.Sprintf("the loader stops at %s: %s", d.Show(file.Path), file.Reason)
		m.Fix = "replace or remove that file"
	}
	return m
}

// Chain names the objects that led to o: the first by its label, and the rest
// by their file names.
func Chain(o *load.Object, label func(*load.Object) string) []string {
	chain := o.Chain()
	names := []string{label(chain[0])}
	for _, link := range chain[1:] {
		names = append(names, path.Base(link.Path))
	}
	return names
}
