// Package install puts bundles into a prefix and takes them out again. Each
// change happens wholly or not at all, and touches nothing outside the prefix.
package install

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/verify"
)

// Prefix is a directory that bundles are installed in.
type Prefix struct {
	// Dir is where the files will be used, and DestDir, if set, the directory
	// that stands in for "/" meanwhile. Both are absolute and clean.
	Dir, DestDir string
	// Tell, if set, is told of waiting and of recovery as they happen.
	Tell func(message string)

	// beforeChange lets tests fail or end the process at any operation.
	beforeChange func() error
}

// Place is where the files go.
func (p *Prefix) Place() string { return path.Join(p.DestDir, p.Dir) }

// Options adjusts an install.
type Options struct {
	DryRun bool
	// Force replaces files that are another bundle's, or nobody's.
	Force bool
	// Strict and AssumeDriver are as for verification.
	Strict, AssumeDriver bool
}

// Action is what happens to a file.
type Action string

// The actions. A file that is right already has none.
const (
	Add     Action = "add"
	Replace Action = "replace"
	Remove  Action = "remove"
	Keep    Action = "keep" // it has been edited
)

// Change is what happens to one file, named from the prefix.
type Change struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
}

// Result is what was done, or in a dry run would be. Nothing was, unless the
// report is OK.
type Result struct {
	Report *verify.Report
	// Previous is the version that the prefix held, if any.
	Previous string
	Changes  []Change
}

// Install verifies a bundle for this host, and puts it in place of any other
// version of itself.
func (p *Prefix) Install(ctx context.Context, b *Bundle, options Options) (*Result, error) {
	report, err := p.check(ctx, b, options, nil)
	if err != nil || !report.OK {
		return &Result{Report: report}, err
	}
	s, err := p.open(ctx, !options.DryRun)
	if err != nil {
		return nil, err
	}
	defer s.close()
	interrupted := s.pending() != ""
	c, err := s.startChange(b.Record.Name, options.DryRun)
	if err != nil {
		return nil, err
	}
	placer := newPlacer(c, b, options.Force, p.DestDir != "")
	if err := placer.placeAll(ctx, b.files); err != nil {
		return nil, err
	}
	if err := c.removeStale(ctx); err != nil {
		return nil, err
	}
	// The first check may have been satisfied by a library that is about to go, or has gone.
	if gone := removedLibraries(c.changes); p.DestDir == "" && (len(gone) > 0 || interrupted) {
		if report, err = p.check(ctx, b, options, gone); err != nil {
			return nil, err
		}
	}
	result := &Result{Report: report, Previous: c.old.Version}
	if conflicts := placer.conflicts.findings(s.path); len(conflicts) > 0 && report.OK {
		return nil, &ConflictError{conflicts}
	}
	report.Add(c.findings...)
	if !report.OK {
		return result, nil
	}
	c.removeEmptied()
	result.Changes = c.changes
	if err := placer.placeReceipt(&Receipt{Version: b.Record.Version, Prefix: p.Dir, Created: c.Created}); err != nil || options.DryRun {
		return result, err
	}
	if err := s.apply(ctx, &c.journal); err != nil {
		return result, err
	}
	return result, s.adjustDirs(placer.adjustments)
}

func removedLibraries(changes []Change) (names []string) {
	for _, c := range changes {
		if c.Action == Remove && isSharedLibrary(c.Path) {
			names = append(names, c.Path)
		}
	}
	return names
}

// settle ends an interrupted change, and reads the prefix.
func (s *site) settle(dryRun bool) (*survey, error) {
	if dryRun && s.pending() != "" {
		return nil, fmt.Errorf("a change to %s was interrupted, and a dry run does not repair that; `bundle list` does", s.path)
	}
	outcome, err := s.recover()
	if err != nil {
		return nil, fmt.Errorf("recovering from an interrupted change: %w", explain(err))
	}
	if outcome != "" {
		s.tell(outcome)
	}
	return s.survey()
}

func (s *site) startChange(bundle string, dryRun bool) (*change, error) {
	v, err := s.settle(dryRun)
	if err != nil {
		return nil, err
	}
	for _, r := range v.receipts {
		s.created = max(s.created, r.levelsCreated(s.Dir))
	}
	c, err := newChange(v, bundle)
	if err == nil {
		c.Created = s.created
	}
	return c, err
}

// Uninstall removes what a bundle installed, except files that have changed since.
func (p *Prefix) Uninstall(ctx context.Context, name string, dryRun bool) (*Result, error) {
	s, err := p.open(ctx, false)
	if err != nil {
		return nil, err
	}
	defer s.close()
	c, err := s.startChange(name, dryRun)
	if err != nil {
		return nil, err
	}
	if c.old.Bundle == "" {
		return nil, notInstalled(name, s.path, c.receipts)
	}
	receipt, err := c.resolveParent(receiptPath(name))
	if err == nil {
		err = c.removeStale(ctx)
	}
	if err != nil {
		return nil, err
	}
	c.addStep(step{Path: receipt, Old: true})
	c.removeEmptied()
	result := &Result{Report: verify.NewReport(false), Previous: c.old.Version, Changes: c.changes}
	result.Report.Add(c.findings...)
	if dryRun {
		return result, nil
	}
	return result, s.apply(ctx, &c.journal)
}

func notInstalled(name, dir string, receipts []*Receipt) error {
	var names []string
	for _, r := range receipts {
		names = append(names, r.Bundle)
	}
	if len(names) == 0 {
		return fmt.Errorf("%s is not installed in %s, and nor is any other bundle; name the right place with --prefix", name, dir)
	}
	return fmt.Errorf("%s is not installed in %s, which holds %s", name, dir, text.Some(names, 10))
}

// List returns the receipts of the named bundles, or of all, in order of name.
func (p *Prefix) List(ctx context.Context, names ...string) ([]*Receipt, error) {
	s, err := p.open(ctx, false)
	if err != nil {
		return nil, err
	}
	defer s.close()
	v, err := s.settle(false)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if v.receipt(name) == nil {
			return nil, notInstalled(name, s.path, v.receipts)
		}
	}
	return slices.DeleteFunc(v.receipts, func(r *Receipt) bool { return len(names) > 0 && !slices.Contains(names, r.Bundle) }), nil
}
