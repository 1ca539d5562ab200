package resolve

import (
	"fmt"

	"github.com/bundle/bundle/internal/rules/compat"
)

// sharedPattern returns the pattern that decides about a library. Libraries that
// share private symbols are all shipped or all left to the target, so the most
// specific pattern for any of them counts. It also returns the name of the
// partner, if that is what the pattern matches.
func (d *decider) sharedPattern(name string, own bool) (best *pattern, partner string, err error) {
	if best, err = d.bestPattern(name, own); err != nil {
		return best, "", err
	}
	for _, other := range compat.Partners(name) {
		switch theirs, err := d.bestPattern(other, own); {
		case err != nil:
			return best, "", err
		case theirs == nil:
		case best != nil && (best.external == nil) == (theirs.external == nil):
		case best == nil || theirs.specificity() > best.specificity():
			best, partner = theirs, other
		case theirs.specificity() == best.specificity():
			return best, "", fmt.Errorf("%s and %s share private symbols, so they have to come from one release, and %s splits them from %s; give both to one of the two",
				name, other, best, theirs)
		}
	}
	return best, partner, nil
}
