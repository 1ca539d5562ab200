package manifest

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/bundle/bundle/internal/base/text"
)

// Constraint is a set of library versions, in the syntax of Masterminds/semver.
// Its zero value allows any.
type Constraint struct {
	written string
	parsed  *semver.Constraints
}

const constraintSyntax = `write comparisons such as ">=12.4, <13", "^12.4", "~12.4.1" or "12.x", with "||" between alternatives`

var (
	suffixedVersion = text.Pattern(`\S[-+]`)
	leadingNumbers  = text.Pattern(`^\d+(\.\d+){0,2}`)
)

// ParseConstraint reads a constraint such as ">=12.4, <13".
func ParseConstraint(written string) (Constraint, error) {
	written = strings.Join(strings.Fields(written), " ")
	if written == "" {
		return Constraint{}, nil
	}
	parsed, err := semver.NewConstraint(written)
	// Library versions have no prereleases, and "12.4-13" is a mistyped range.
	if err != nil || suffixedVersion().MatchString(written) {
		return Constraint{}, fmt.Errorf("%q is not a version constraint; %s, and at most three numbers in a version", written, constraintSyntax)
	}
	return Constraint{written, parsed}, nil
}

// IsZero reports whether the constraint allows any version.
func (c Constraint) IsZero() bool { return c.parsed == nil }

// String returns the constraint as it was written.
func (c Constraint) String() string { return c.written }

// Allows reports whether a library's version meets the constraint. Only the
// first three numbers count, so 12.4.5.8 is 12.4.5, and 1.1.1w is 1.1.1.
func (c Constraint) Allows(version string) bool {
	if c.IsZero() {
		return true
	}
	parsed, err := semver.NewVersion(leadingNumbers().FindString(version))
	return err == nil && c.parsed.Check(parsed)
}

// MarshalText implements encoding.TextMarshaler.
func (c Constraint) MarshalText() ([]byte, error) { return []byte(c.written), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Constraint) UnmarshalText(written []byte) (err error) {
	*c, err = ParseConstraint(string(written))
	return err
}
