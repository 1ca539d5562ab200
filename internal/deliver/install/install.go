// Package install puts bundles into a prefix and takes them out again. Each
// change happens wholly or not at all, and touches nothing outside the prefix
// but a modulefile.
package install

import (
	"context"
	"errors"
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
	// Force replaces files that are another bundle's, or nobody's, and makes a
	// change that breaks another bundle.
	Force bool
	// Versioned keeps each version in a directory of its own. Once a bundle is
	// installed that way, it stays so.
	Versioned bool
	// Keep, unless it is 0, is how many versions remain.
	Keep int
	// Modulefile, if set, is the absolute path of one to write.
	Modulefile string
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

// Change is what happens to one file, named from the prefix. A modulefile
// outside it has its absolute path.
type Change struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
}

// Result is what was done, or in a dry run would be. Nothing was, unless the
// report is OK.
type Result struct {
	Report *verify.Report
	// Previous is the version that the prefix held, if any, and Version the one
	// that takes its place.
	Previous, Version string
	Changes           []Change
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
	c, err := s.startChange(b.Record.Name, options.DryRun)
	if err != nil {
		return nil, err
	}
	return s.install(ctx, c, b, options, report)
}

// install makes the change to b, which report has found to be in order.
func (s *site) install(ctx context.Context, c *change, b *Bundle, options Options, report *verify.Report) (*Result, error) {
	placer := newPlacer(c, b, options.Force, s.DestDir != "")
	receipt := &Receipt{Version: b.Record.Version, Prefix: s.Dir, Created: c.Created}
	if err := placer.placeBundle(ctx, b, receipt, options); err != nil {
		return nil, err
	}
	module, err := s.planModule(ctx, placer, b, options)
	if err != nil {
		return nil, err
	}
	if err := c.removeStale(ctx); err != nil {
		return nil, err
	}
	// The first check may have been satisfied by a library that is about to go, or has gone.
	if gone := removedLibraries(c.changes); s.DestDir == "" && (len(gone) > 0 || s.recovered) {
		if report, err = s.check(ctx, b, options, gone); err != nil {
			return nil, err
		}
	}
	if receipt.IsVersioned() && report.OK {
		if err := s.checkInVersionDir(ctx, b, options, receipt.treeDir(), report); err != nil {
			return nil, err
		}
	}
	if conflicts := placer.conflicts.findings(s.path); len(conflicts) > 0 && report.OK {
		return nil, &ConflictError{filesInTheWay, conflicts}
	}
	if report.OK {
		if err := s.protectDependents(ctx, c, options.Force); err != nil {
			return nil, err
		}
	}
	report.Add(c.findings...)
	result := &Result{Report: report, Previous: c.old.Version, Version: b.Record.Version}
	if !report.OK {
		return result, nil
	}
	c.removeEmptied()
	result.Changes = c.changes
	if options.DryRun {
		return result, nil
	}
	return result, s.carryOut(ctx, placer, receipt, module)
}

func (s *site) carryOut(ctx context.Context, p *placer, receipt *Receipt, module *moduleChange) error {
	defer module.close()
	if err := module.stage(); err != nil {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	receipt.Modulefile = module.entry
	if err := p.placeReceipt(receipt); err != nil {
		return err
	}
	p.order(receipt.IsVersioned())
	if err := s.apply(ctx, &p.journal); err != nil {
		return err
	}
	return errors.Join(module.commit(ctx), s.adjustDirs(p.adjustments))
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
		s.recovered = true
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
