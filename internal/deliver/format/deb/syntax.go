package deb

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules/relation"
)

// Syntax is how a deb writes relations.
type Syntax struct{}

var (
	validName    = text.Pattern(`^[a-z0-9][a-z0-9+.-]+(:[a-z0-9][a-z0-9-]*)?$`)
	validVersion = text.Pattern(`^(\d{1,9}:)?\d([A-Za-z0-9.+~-]*[A-Za-z0-9.+~])?$`)
)

// takesChoices reports whether a field has alternatives. In the others a comma
// would also turn "both" into "either".
func takesChoices(field relation.Field) bool {
	return field == relation.Depends || field == predepends || field == relation.Recommends || field == relation.Suggests
}

// Check implements relation.Syntax.
func (s Syntax) Check(field relation.Field, e relation.Expression) error {
	for _, operand := range e.Operands {
		if err := s.Check(field, operand); err != nil {
			return err
		}
	}
	if e.IsTerm() {
		return checkTerm(field, e.Term)
	}
	isOtherPackage := func(o relation.Expression) bool { return !o.IsTerm() || o.Name != e.Operands[0].Name }
	switch word := e.Words[0]; {
	case !takesChoices(field):
		return errors.New("it must name a single package, so give each its own entry")
	case word == "or" && strings.Contains(s.Render(e), ","):
		return errors.New(`it has no way to put "and" inside "or"`)
	case word == "or", word == "and":
	case word != "with" || slices.ContainsFunc(e.Operands, isOtherPackage):
		// "with" means "and" only while it bounds the version of one package.
		return fmt.Errorf("it has no way to say %q", word)
	}
	return nil
}

func checkTerm(field relation.Field, t relation.Term) error {
	switch {
	case !validName().MatchString(t.Name):
		return fmt.Errorf("%q is not a package name of two or more lower-case letters, digits and . + -", t.Name)
	case t.Version != "" && !validVersion().MatchString(t.Version):
		return fmt.Errorf("version %q does not start with a digit, or holds more than letters, digits and . + - ~", t.Version)
	case t.Version != "" && t.Comparison != relation.Exactly && field == relation.Provides:
		return errors.New(`it can have only an exact version, as in "foo = 1.2"`)
	}
	return nil
}

// Render implements relation.Syntax. The result can be a list with commas.
func (s Syntax) Render(e relation.Expression) string {
	if e.IsTerm() {
		return e.Deb()
	}
	var parts []string
	for _, operand := range e.Operands {
		parts = append(parts, s.Render(operand))
	}
	if e.Words[0] == "or" {
		return strings.Join(parts, " | ")
	}
	return strings.Join(parts, ", ")
}

// Within implements relation.Syntax. A deb has no "and" inside "or", so each
// relation rules out one gap.
func (s Syntax) Within(name string, spans []relation.Span) (relations []string) {
	var previous relation.Span
	for _, span := range append(spans, relation.Span{}) {
		if sides := s.Render(relation.Join("or", previous.End(name), span.Start(name))); sides != "" {
			relations = append(relations, sides)
		}
		previous = span
	}
	return relations
}
