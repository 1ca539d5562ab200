package relation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/manifest"
)

// A constraint's operators cannot be copied into a package, because its partial
// versions are wildcards: 12.4.5 meets "<=12.4". But its answer can change only
// at a version that it names, or at the next patch, minor or major release after
// one. Asking it at each of those points gives the ranges that it allows.

// release is a major, minor and patch number.
type release [3]uint64

// String leaves out trailing zeros, as packages sort 12.4 before 12.4.0.
func (r release) String() string {
	return strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%d.%d.%d", r[0], r[1], r[2]), ".0"), ".0")
}

var namedVersion = text.Pattern(`\d+(\.\d+){0,2}`)

// Span holds the versions from one bound up to, but without, the other. An
// empty bound is no bound.
type Span struct{ from, until string }

// Start returns the lower bound as a relation on a package, or zero.
func (s Span) Start(name string) Expression { return bound(Term{name, AtLeast, s.from}) }

// End returns the upper bound as a relation on a package, or zero.
func (s Span) End(name string) Expression { return bound(Term{name, Below, s.until}) }

func bound(t Term) Expression {
	if t.Version == "" {
		return Expression{}
	}
	return Expression{Term: t}
}

func allowedSpans(c manifest.Constraint) []Span {
	var points []release
	for _, version := range append(namedVersion().FindAllString(c.String(), -1), "0") {
		var r release
		for i, number := range strings.Split(version, ".") {
			r[i], _ = strconv.ParseUint(number, 10, 64)
		}
		points = append(points, r, release{r[0], r[1], r[2] + 1}, release{r[0], r[1] + 1}, release{r[0] + 1})
	}
	slices.SortFunc(points, func(a, b release) int { return slices.Compare(a[:], b[:]) })
	var spans []Span
	inside := false
	for _, point := range points {
		switch allowed := c.Allows(point.String()); {
		case allowed == inside:
			continue
		case !allowed:
			// The tilde keeps out the prereleases of the bound as well.
			spans[len(spans)-1].until = point.String() + "~"
		case point == release{}:
			spans = append(spans, Span{})
		default:
			spans = append(spans, Span{from: point.String()})
		}
		inside = !inside
	}
	if spans == nil {
		return []Span{{until: "0~"}}
	}
	return spans
}

// FromConstraint returns relations that together hold for just those versions
// of pkg which c allows. exact is false if pkg cannot take a version: it has
// one, or is a choice of packages, or the syntax has none for it. epoch is the
// package's, with its colon, or "".
func FromConstraint(pkg, epoch string, c manifest.Constraint, syntax Syntax) (relations []string, exact bool) {
	spans := allowedSpans(c)
	if spans[0] == (Span{}) {
		return []string{pkg}, true
	}
	for i, span := range spans {
		if span.from != "" {
			spans[i].from = epoch + span.from
		}
		if span.until != "" {
			spans[i].until = epoch + span.until
		}
	}
	if e, err := Parse(pkg); err == nil && e.IsTerm() && e.Version == "" {
		relations = syntax.Within(e.Name, spans)
	}
	return relations, relations != nil
}
