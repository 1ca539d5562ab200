package relation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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

var namedVersion = pattern(`\d+(\.\d+){0,2}`)

// A span holds the versions from one bound up to, but without, the other. An
// empty bound is no bound.
type span struct{ from, until string }

func allowedSpans(c manifest.Constraint) []span {
	var points []release
	for _, text := range append(namedVersion().FindAllString(c.String(), -1), "0") {
		var r release
		for i, number := range strings.Split(text, ".") {
			r[i], _ = strconv.ParseUint(number, 10, 64)
		}
		points = append(points, r, release{r[0], r[1], r[2] + 1}, release{r[0], r[1] + 1}, release{r[0] + 1})
	}
	slices.SortFunc(points, func(a, b release) int { return slices.Compare(a[:], b[:]) })
	var spans []span
	inside := false
	for _, point := range points {
		switch allowed := c.Allows(point.String()); {
		case allowed == inside:
			continue
		case !allowed:
			// The tilde keeps out the prereleases of the bound as well.
			spans[len(spans)-1].until = point.String() + "~"
		case point == release{}:
			spans = append(spans, span{})
		default:
			spans = append(spans, span{from: point.String()})
		}
		inside = !inside
	}
	if spans == nil {
		return []span{{until: "0~"}}
	}
	return spans
}

// FromConstraint returns relations that together hold for just those versions
// of pkg which c allows. Where pkg cannot take a version (it has one, or is a
// choice of packages, or in an rpm a soname or a file) they hold for any, and
// exact is false.
func FromConstraint(pkg string, c manifest.Constraint, format manifest.Format) (relations []string, exact bool) {
	spans := allowedSpans(c)
	if spans[0] == (span{}) {
		return []string{pkg}, true
	}
	e, err := parse(pkg)
	if err != nil || e.words != nil || e.version != "" ||
		format == manifest.RPM && (strings.HasPrefix(e.name, "/") || soname().MatchString(e.name)) {
		return []string{pkg}, false
	}
	if format == manifest.RPM {
		var choices []expression
		for _, s := range spans {
			choices = append(choices, join("with", bounds(term{e.name, atLeast, s.from}, term{e.name, below, s.until})))
		}
		return []string{join("or", choices).rpm()}, true
	}
	// A deb has no "and" inside "or", so each relation rules out one gap.
	var previous span
	for _, s := range append(spans, span{}) {
		if sides := bounds(term{e.name, below, previous.until}, term{e.name, atLeast, s.from}); sides != nil {
			relations = append(relations, join("or", sides).deb())
		}
		previous = s
	}
	return relations, true
}

var soname = pattern(`\.so($|[.(])`)

func bounds(terms ...term) (present []expression) {
	for _, t := range terms {
		if t.version != "" {
			present = append(present, expression{term: t})
		}
	}
	return present
}
