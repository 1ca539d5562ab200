package verify

import (
	"context"
	"slices"

	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load"
)

// A problem is one occurrence of something wrong. A thousand programs may meet
// the same missing library; the problems of one cause become one finding, and
// only that is diagnosed.
type problem struct {
	code     Code
	cause    string // tells the causes of one code apart
	severity Severity
	message  string
	fix      string
	nearby   []string
	library  string
	symbols  []string
	version  string // a version node that is needed
	// word, if set, completes the finding. It is for wording that is costly, or
	// that depends on all the problems of the cause.
	word func(f *Finding, all []*problem)

	// A problem is that of an object in a process, or else of the file with a label.
	in     *inspection
	object *load.Object
	file   string
	// If wantsSuppliers is set, suppliers is given the system's libraries that
	// define any of the symbols before the problem is worded.
	wantsSuppliers bool
	suppliers      []*diagnose.Supplier
}

func (p *problem) label() string {
	if p.object == nil {
		return p.file
	}
	return p.in.label(p.object)
}

// explain turns problems into findings, one for each cause.
func explain(ctx context.Context, problems []*problem) ([]Finding, error) {
	type key struct {
		code  Code
		cause string
	}
	var keys []key
	groups := map[key][]*problem{}
	for _, p := range problems {
		k := key{p.code, p.cause}
		if groups[k] == nil {
			keys = append(keys, k)
		}
		groups[k] = append(groups[k], p)
	}
	if err := findSuppliers(ctx, problems); err != nil {
		return nil, err
	}
	findings := make([]Finding, len(keys))
	for i, k := range keys {
		findings[i] = merge(groups[k])
	}
	return findings, context.Cause(ctx)
}

// merge words the gravest of a cause's problems, with the files and symbols of
// all that are as grave.
func merge(group []*problem) Finding {
	first := slices.MinFunc(group, func(a, b *problem) int { return a.severity.rank() - b.severity.rank() })
	group = slices.DeleteFunc(group, func(p *problem) bool { return p.severity != first.severity })
	f := Finding{Code: first.code, Severity: first.severity, Message: first.message, Library: first.library, Nearby: first.nearby, Fix: first.fix}
	f.describe(group)
	if first.word != nil {
		first.word(&f, group)
	}
	return f
}

// describe fills in where the problems occurred.
func (f *Finding) describe(group []*problem) {
	first := group[0]
	f.File, f.Files, f.Symbols, f.Chain = first.label(), nil, nil, nil
	if first.object != nil {
		f.Chain = diagnose.Chain(first.object, first.in.label)
	}
	for _, p := range group {
		f.Files, f.Symbols = append(f.Files, p.label()), append(f.Symbols, p.symbols...)
	}
	f.Symbols, f.Files = distinct(f.Symbols), distinct(f.Files)
	if len(f.Files) == 1 {
		f.Files = nil
	}
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
