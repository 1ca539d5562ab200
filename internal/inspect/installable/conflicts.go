package installable

import (
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/rules/relation"
)

// replaces reports whether m names other, by its own name, in Replaces or Obsoletes.
func (t *trial) replaces(m, other *member) bool {
	return slices.ContainsFunc(m.Replaces, func(text string) bool {
		term := t.parse(text).Term
		return strings.TrimSuffix(term.Name, ":any") == other.Name && t.allows(term, other.ownOffer())
	})
}

// excludes returns the first of m's relations that rules out another package, or "".
func (t *trial) excludes(s *state, m *member, relations []string, other *member) string {
	if m == other || t.isDeb() && m.Name == other.Name {
		return ""
	}
	for _, text := range relations {
		e := t.parse(text)
		matches := func(o offer) bool { return o.by == other && t.allows(e.Term, o) }
		if !e.IsTerm() {
			isOther := (&query{state: s, by: m, only: other}).evaluate(e.Operands[0]) == met
			if isOther && (&query{state: s, by: m, inConflict: true}).evaluate(e) == met {
				return text
			}
			continue
		}
		_, arch, _ := strings.Cut(e.Name, ":")
		isForOtherArch := t.isDeb() && arch != "" && arch != "any" && arch != other.Arch
		if !isForOtherArch && slices.ContainsFunc(s.offersOf(e.Name), matches) {
			return text
		}
	}
	return ""
}

// removes reports whether installing m takes another package away. An rpm removes
// what it obsoletes, and a deb what it both replaces and conflicts with.
func (t *trial) removes(s *state, m, old *member) bool {
	if !t.replaces(m, old) {
		return false
	}
	return !t.isDeb() || t.excludes(s, m, m.Conflicts, old) != "" || t.excludes(s, old, old.Conflicts, m) != ""
}

func (t *trial) reportDeparture(m, old *member) {
	if m != t.self {
		return
	}
	t.departed = append(t.departed, old)
	switch {
	case old.Name != m.Name && old.Essential:
		t.report(code.ReplacedPackage, warning, "", "installing %s removes %s from %s, where it is essential", t.Label, old, t.Name)
	case old.Name != m.Name:
		t.report(code.ReplacedPackage, note, "", "installing %s removes %s from %s", t.Label, old, t.Name)
	case !t.isDeb() && relation.CompareRPM(old.Version, m.Version) > 0:
		t.report(code.PackageConflict, refusal, "raise the version or the epoch, or give the package another name",
			"%s has %s, which is newer than %s", t.Name, old, t.Label)
	}
}

// checkConflicts looks both ways. A companion reports its own conflicts.
func (t *trial) checkConflicts() {
	const fix = "remove that package first, or correct the relation"
	for _, other := range t.after.members {
		place := "is installed on " + t.Name
		if other.candidate != nil {
			place = "is delivered with it"
		}
		if text := t.excludes(t.after, t.self, slices.Concat(t.Conflicts, t.Breaks), other); text != "" {
			t.report(code.PackageConflict, refusal, fix, "%s rules out %s, and %s %s", t.Label, text, other, place)
			continue
		}
		if other.candidate != nil {
			continue
		}
		if text := t.excludes(t.after, other, slices.Concat(other.Conflicts, other.Breaks), t.self); text != "" {
			t.report(code.PackageConflict, refusal, fix, "%s %s, and rules out %s by its relation %s", other, place, t.Label, text)
		} else if !t.isDeb() && other.Name != t.self.Name && t.replaces(other, t.self) {
			t.report(code.PackageConflict, refusal, fix, "%s %s, and obsoletes %s", other, place, t.Label)
		}
	}
}
