package verify

import (
	"context"
	"slices"

	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
)

// A sighting is one occurrence of a problem. A thousand programs may meet the
// same missing library; sightings with one cause become one finding, and only
// that is worded and diagnosed.
type sighting struct {
	code     Code
	key      string // tells causes of one code apart
	severity Severity

	scene   *scene
	process *ldso.Process // nil if the problem is a file's own
	by      *ldso.Loaded
	file    string // if there is no process
	library string
	imports []elffile.Import
	nodes   []string // version nodes

	// word gives the finding its message and advice.
	word func(f *Finding, all []*sighting)
}

func (s *sighting) label() string {
	if s.by == nil {
		return s.file
	}
	return s.scene.label(s.by)
}

// says is word for a problem that needs no diagnosis.
func says(message, fix string) func(*Finding, []*sighting) {
	return func(f *Finding, _ []*sighting) { f.Message, f.Fix = message, fix }
}

func explain(ctx context.Context, sightings []*sighting) ([]Finding, error) {
	type cause struct {
		code Code
		key  string
	}
	var causes []cause
	groups := map[cause][]*sighting{}
	for _, s := range sightings {
		c := cause{s.code, s.key}
		if groups[c] == nil {
			causes = append(causes, c)
		}
		groups[c] = append(groups[c], s)
	}
	if err := findSuppliers(ctx, sightings); err != nil {
		return nil, err
	}
	findings := make([]Finding, len(causes))
	for i, c := range causes {
		findings[i] = merge(groups[c])
	}
	return findings, context.Cause(ctx)
}

// merge words the gravest of a cause's sightings, with the files and symbols of
// all that are as grave.
func merge(group []*sighting) Finding {
	first := slices.MinFunc(group, func(a, b *sighting) int { return a.severity.rank() - b.severity.rank() })
	group = slices.DeleteFunc(group, func(s *sighting) bool { return s.severity != first.severity })
	f := Finding{Code: first.code, Severity: first.severity, Library: first.library}
	f.describe(group)
	first.word(&f, group)
	return f
}

// describe fills in where the sightings were made.
func (f *Finding) describe(group []*sighting) {
	first := group[0]
	f.File, f.Files, f.Symbols, f.Chain = first.label(), nil, nil, nil
	if first.by != nil {
		f.Chain = first.scene.chain(first.by)
	}
	for _, s := range group {
		f.Files = append(f.Files, s.label())
		for _, imp := range s.imports {
			f.Symbols = append(f.Symbols, imp.Name)
		}
	}
	if f.Symbols, f.Files = distinct(f.Symbols), distinct(f.Files); len(f.Files) == 1 {
		f.Files = nil
	}
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
