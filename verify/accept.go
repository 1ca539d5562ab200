package verify

import (
	"fmt"
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// An acceptance turns matching findings into notes.
type acceptance struct {
	manifest.Acceptance
	// paths is set for one from a record, which speaks only for its own bundle.
	// It maps the labels of that bundle's files to their paths in it.
	paths map[string]string
}

func (a *acceptance) covers(file string) bool {
	if a.paths != nil {
		file = a.paths[file]
		if file == "" {
			return false
		}
	}
	return a.File == "" || doublestar.MatchUnvalidated(a.File, file) || doublestar.MatchUnvalidated(a.File, path.Base(file))
}

// accept makes a finding a note, if every file that it is about is accepted.
func (r *Report) accept(f *Finding) {
	reason := ""
	for _, file := range append([]string{f.File}, f.Files...) {
		i := slices.IndexFunc(r.acceptances, func(a acceptance) bool { return Code(a.Code) == f.Code && a.covers(file) })
		if i < 0 {
			return
		}
		reason = r.acceptances[i].Reason
	}
	f.Severity, f.Accepted = Note, reason
}

// Accept turns the matching findings that are added from now on into notes. An
// unknown code is an error.
func (r *Report) Accept(accepted ...manifest.Acceptance) error {
	for _, a := range accepted {
		if codes := code.Names(); !slices.Contains(codes, a.Code) {
			hint := "`bundle explain` lists them"
			if closest := text.Closest(a.Code, codes); closest != "" {
				hint = "did you mean " + closest + "?"
			}
			return fmt.Errorf("accept: unknown finding code %q; %s", a.Code, hint)
		}
		r.acceptances = append(r.acceptances, acceptance{Acceptance: a})
	}
	return nil
}

// recordedAcceptances gathers those of the subjects' records.
func (r *run) recordedAcceptances() (all []acceptance) {
	for _, inventory := range r.inventories {
		for _, bundle := range inventory.Bundles {
			if len(bundle.Accept) == 0 {
				continue
			}
			paths := map[string]string{}
			for _, file := range bundle.Files {
				paths[inventory.Label(inventory.NameOf(bundle, file.Path))] = file.Path
			}
			for _, a := range bundle.Accept {
				all = append(all, acceptance{a, paths})
			}
		}
	}
	return all
}
