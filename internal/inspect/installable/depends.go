package installable

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/rules/relation"
)

// An outcome is how a relation fares. A lower one is worse.
type outcome int

const (
	wrongVersion outcome = iota // what it names is there, and will not do
	absent                      // installing something more could meet it
	met
)

// A query evaluates the relations of one package in a state.
type query struct {
	*state
	by *member
	// only, if set, is the one package that may answer.
	only *member
	// inConflict makes an "if" without "else" false where it does not apply.
	inConflict bool
	// found collects the packages that were there in a wrong version.
	found []string
}

func (q *query) evaluate(e relation.Expression) outcome {
	if e.IsTerm() {
		return q.evaluateTerm(e.Term)
	}
	switch word := e.Words[0]; word {
	case "if", "unless":
		if (q.evaluate(e.Operands[1]) == met) == (word == "if") {
			return q.evaluate(e.Operands[0])
		}
		if len(e.Operands) > 2 {
			return q.evaluate(e.Operands[2])
		}
		if q.inConflict {
			return absent
		}
		return met
	case "with", "without":
		return q.evaluateInOnePackage(e)
	}
	var outcomes []outcome
	for _, operand := range e.Operands {
		outcomes = append(outcomes, q.evaluate(operand))
	}
	if e.Words[0] == "or" {
		return slices.Max(outcomes)
	}
	return slices.Min(outcomes)
}

func (q *query) evaluateInOnePackage(e relation.Expression) outcome {
	members := q.members
	if q.only != nil {
		members = []*member{q.only}
	}
	for _, m := range members {
		one := &query{state: q.state, by: q.by, only: m}
		holds := one.evaluate(e.Operands[0]) == met
		for _, operand := range e.Operands[1:] {
			holds = holds && (one.evaluate(operand) == met) == (e.Words[0] == "with")
		}
		if holds {
			return met
		}
	}
	return min(absent, q.evaluate(relation.Join("and", slices.Clone(e.Operands)...)))
}

func (q *query) evaluateTerm(term relation.Term) outcome {
	t, result := q.trial, absent
	if feature, isFeature := strings.CutPrefix(term.Name, "rpmlib("); isFeature {
		return q.evaluateFeature(strings.TrimSuffix(feature, ")"))
	}
	for _, o := range q.offersOf(term.Name) {
		switch {
		case q.only != nil && o.by != q.only, o.by.Unconfigured, !q.fitsArchitecture(term, o.by):
		case t.allows(term, o), q.mayBeUpdatedTo(term, o):
			return met
		case o.Version != "":
			result = wrongVersion
			q.found = append(q.found, o.by.String())
		}
	}
	// A library that lacks a symbol version is too old.
	soname, rest, _ := strings.Cut(term.Name, "(")
	if _, marker, hasNode := strings.Cut(rest, ")"); hasNode && strings.Contains(soname, ".so") && !strings.HasPrefix(rest, ")") {
		plain := soname
		if marker != "" {
			plain += "()" + marker
		}
		for _, o := range q.offers[plain] {
			result = wrongVersion
			q.found = append(q.found, "the "+soname+" of "+o.by.String())
		}
	}
	return result
}

// evaluateFeature judges what a package requires of rpm itself. The compression
// is judged by what rpm is linked to.
func (q *query) evaluateFeature(feature string) outcome {
	since := map[string]string{"TildeInVersions": "4.10", "LargeFiles": "4.12", "RichDependencies": "4.13", "CaretInVersions": "4.15"}[feature]
	if rpm := q.trial.database.Named("rpm"); since != "" && rpm != nil && relation.CompareRPM(rpm.Version, since) < 0 {
		q.found = append(q.found, "rpm "+rpm.Version)
		return wrongVersion
	}
	return met
}

// fitsArchitecture follows dpkg's rules for multiarch.
func (q *query) fitsArchitecture(term relation.Term, m *member) bool {
	if !q.trial.isDeb() {
		return true
	}
	_, wanted, isExplicit := strings.Cut(term.Name, ":")
	switch {
	case !isExplicit && m.MultiArch == "foreign":
		return true
	case wanted == "any":
		return m.MultiArch == "allowed"
	}
	real := func(arch string) string {
		if arch == "all" && len(q.trial.database.Arches) > 0 {
			return q.trial.database.Arches[0]
		}
		return arch
	}
	return real(cmp.Or(wanted, q.by.Arch)) == real(m.Arch)
}

// mayBeUpdatedTo reports whether a term wants a later revision of a package of
// which only the upstream release is certain.
func (q *query) mayBeUpdatedTo(term relation.Term, o offer) bool {
	wanted, _ := relation.CutRelease(term.Version)
	has, _ := relation.CutRelease(o.Version)
	return q.trial.database.Generic && o.by.candidate == nil && wanted == has && term.Comparison != relation.Below
}

// Meets reports whether the target's packages meet all of a deb's relations as
// far as they are there: a package that is not installed does not count against it.
func Meets(database *pkgmeta.Database, relations []string) bool {
	t := &trial{Candidate: &Candidate{Format: pkgmeta.Deb}, database: database}
	var members []*member
	for _, pkg := range database.Packages {
		members = append(members, &member{Installed: pkg})
	}
	q := &query{state: t.newState(members), by: &member{Installed: &pkgmeta.Installed{Package: pkgmeta.Package{Arch: "all"}}}}
	return !slices.ContainsFunc(relations, func(text string) bool { return q.evaluate(t.parse(text)) == wrongVersion })
}

func (t *trial) checkDepends() {
	var missing, causes []string
	unmet := map[string][]string{} // by what is there instead
	for _, wanted := range t.Depends {
		q, e := &query{state: t.after, by: t.self}, t.parse(wanted)
		switch result := q.evaluate(e); {
		case result == met, t.isReported(e.Name):
		case result == absent:
			missing = append(missing, wanted)
		default:
			cause := strings.Join(slices.Compact(q.found), " and ")
			if unmet[cause] == nil {
				causes = append(causes, cause)
			}
			unmet[cause] = append(unmet[cause], wanted)
		}
	}
	for _, cause := range causes {
		t.report(code.UnmetDependency, refusal, "pack it with --target for that system, or build it on one no newer",
			"%s depends on %s, and %s would have %s", t.Label, text.Some(unmet[cause], 3), t.Name, cause)
	}
	if len(missing) == 0 {
		return
	}
	const fix = "install the package with apt, dnf or zypper, which fetch what it depends on"
	if t.database.Generic {
		t.report(code.Prerequisite, note, fix, "%s depends on %s, which the base system of %s is not known to have", t.Label, strings.Join(missing, ", "), t.Name)
	} else {
		t.report(code.Prerequisite, warning, fix, "%s depends on %s, which %s does not have installed", t.Label, strings.Join(missing, ", "), t.Name)
	}
}

// isReported reports whether a package or capability stands for a library that fails already.
func (t *trial) isReported(name string) bool {
	capability, _, _ := strings.Cut(name, "(")
	return name != "" && slices.ContainsFunc(t.Reported, func(r Reported) bool {
		rule := rules.For(r.Library)
		if r.Code != code.LibraryTooOld && r.Code != code.MissingLibrary {
			return false
		}
		return capability == r.Library || name == rule.Deb || rule.Kind == rules.Libc && rules.For(capability).Kind == rules.Libc
	})
}

// checkDependents reports the installed packages that lose what they depend on.
// dpkg looks at those only when it removes a package, and not when it upgrades one.
func (t *trial) checkDependents() {
	for _, old := range t.departed {
		var broken []string
		for _, m := range t.after.members {
			if m.candidate == nil && slices.ContainsFunc(m.Depends, func(wanted string) bool { return t.isLostWith(old, m, wanted) }) {
				broken = append(broken, m.Name)
			}
		}
		severity := refusal
		if t.isDeb() && old.Name == t.self.Name {
			severity = warning
		}
		if len(broken) > 0 {
			t.report(code.PackageConflict, severity, "give the package another name, or deliver those with it",
				"%s takes the place of %s on %s, which is needed by %s", t.Label, old, t.Name, text.Some(broken, 3))
		}
	}
}

func (t *trial) isLostWith(old, dependent *member, wanted string) bool {
	e := t.parse(wanted)
	holds := func(s *state, only *member) bool {
		return (&query{state: s, by: dependent, only: only}).evaluate(e) == met
	}
	return holds(t.before, old) && holds(t.before, nil) && !holds(t.after, nil)
}
