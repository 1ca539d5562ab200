package install

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/bundle/bundle/verify"
)

// Uninstall removes what a bundle installed, except files that have changed
// since. Of the options, DryRun and Force apply.
func (p *Prefix) Uninstall(ctx context.Context, name string, options Options) (*Result, error) {
	s, err := p.open(ctx, false)
	if err != nil {
		return nil, err
	}
	defer s.close()
	c, err := s.startChange(name, options.DryRun)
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
	if err == nil {
		err = s.protectDependents(ctx, c, options.Force)
	}
	if err != nil {
		return nil, err
	}
	c.addStep(step{Path: receipt, Old: true})
	c.removeEmptied()
	module := &moduleChange{site: s}
	module.retire(c)
	result := &Result{Report: verify.NewReport(false), Previous: c.old.Version, Changes: c.changes}
	result.Report.Add(c.findings...)
	if options.DryRun {
		return result, nil
	}
	err = s.apply(ctx, &c.journal)
	if isFull := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT); isFull && s.pending() == "" {
		if err = s.removeWithoutJournal(&c.journal); err != nil {
			err = fmt.Errorf("%w; the disk has no room for a journal, so some files may be gone: run uninstall again", err)
		}
	}
	if err != nil {
		return result, err
	}
	return result, module.removeOld()
}

// removeWithoutJournal needs no space. It cannot be undone, but it can be run
// again, as the receipt is the last file to go.
func (s *site) removeWithoutJournal(j *journal) error {
	for i, step := range j.Steps {
		if i == len(j.Steps)-1 {
			if err := s.removeEmptyDirs(j.Emptied); err != nil {
				return err
			}
		}
		if err := s.remove(step.Path); err != nil {
			return s.failure("removing", step.Path, err)
		}
	}
	return s.removeEmptyDirs(j.Emptied)
}
