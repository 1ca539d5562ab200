package install

import (
	"context"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
)

// Rollback verifies a kept version of a versioned install, and switches to it.
// to is its version or ID. If to is empty, it is the one before the current.
func (p *Prefix) Rollback(ctx context.Context, name, to string, options Options) (*Result, error) {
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
	version, err := c.old.rollbackTarget(to)
	if err != nil {
		return nil, err
	}
	b, err := c.readVersion(c.old, version.ID)
	if err != nil {
		return nil, err
	}
	report, err := p.check(ctx, b, options, nil)
	if err != nil || !report.OK {
		return &Result{Report: report, Previous: c.old.Version, Version: version.Version}, err
	}
	return s.install(ctx, c, b, options, report)
}

func (r *Receipt) rollbackTarget(to string) (KeptVersion, error) {
	if !r.IsVersioned() {
		return KeptVersion{}, fmt.Errorf("%s was installed without --versioned, so no other version is kept; install the one that you want", r.Bundle)
	}
	var kept []string
	for i, version := range slices.Backward(r.Versions) {
		if to == "" && i < r.indexOf(r.Current) || to != "" && (to == version.Version || to == version.ID) {
			return version, nil
		}
		kept = append(kept, version.Version)
	}
	if to == "" {
		return KeptVersion{}, fmt.Errorf("%s %s is the oldest version that is kept, of %s; name another with --to, or install it", r.Bundle, r.Version, text.Some(kept, 10))
	}
	return KeptVersion{}, fmt.Errorf("%s %s is not kept, only %s; install it instead", r.Bundle, to, text.Some(kept, 10))
}
