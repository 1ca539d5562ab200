package manifest

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Constraint is a set of library versions, in the syntax of Masterminds/semver.
// Its zero value allows any.
type Constraint struct {
	text   string
	parsed *semver.Constraints
}

const constraintSyntax = `write comparisons such as ">=12.4, <13", "^12.4", "~12.4.1" or "12.x", with "||" between alternatives`

var (
	suffixedVersion = lazyRegexp(`\S[-+]`)
	leadingNumbers  = lazyRegexp(`^\d+(\.\d+){0,2}`)
)

// ParseConstraint reads a constraint such as ">=12.4, <13".
func ParseConstraint(text string) (Constraint, error) {
	text = strings.Join(strings.Fields(text), " ")
	if text == "" {
		return Constraint{}, nil
	}
	parsed, err := semver.NewConstraint(text)
	// Library versions have no prereleases, and "12.4-13" is a mistyped range.
	if err != nil || suffixedVersion().MatchString(text) {
		return Constraint{}, fmt.Errorf("%q is not a version constraint; %s, and at most three numbers in a version", text, constraintSyntax)
	}
	return Constraint{text, parsed}, nil
}

// IsZero reports whether the constraint allows any version.
func (c Constraint) IsZero() bool { return c.parsed == nil }

// String returns the constraint as it was written.
func (c Constraint) String() string { return c.text }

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
func (c Constraint) MarshalText() ([]byte, error) { return []byte(c.text), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Constraint) UnmarshalText(text []byte) (err error) {
	*c, err = ParseConstraint(string(text))
	return err
}
