package rpm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules/relation"
)

// Syntax is how an rpm writes relations.
type Syntax struct{}

var (
	validName    = text.Pattern(`^[A-Za-z0-9_/][!-~]*$`)
	validVersion = text.Pattern(`^(\d{1,9}:)?[A-Za-z0-9._+~^]+(-[A-Za-z0-9._+~^]+)?$`)
	fileOrSoname = text.Pattern(`^/|\.so($|[.(])`)
)

// Check implements relation.Syntax.
func (s Syntax) Check(field relation.Field, e relation.Expression) error {
	for _, operand := range e.Operands {
		if err := s.Check(field, operand); err != nil {
			return err
		}
	}
	switch {
	case !e.IsTerm() && (field == relation.Provides || field == relation.Replaces):
		return errors.New("it must name a single package, so give each its own entry")
	case e.IsTerm() && !validName().MatchString(e.Name):
		return fmt.Errorf("%q is not the name of a package, a capability or a file", e.Name)
	case e.Version != "" && !validVersion().MatchString(e.Version):
		return fmt.Errorf("%q is not of the form [EPOCH:]VERSION[-RELEASE]", e.Version)
	}
	return nil
}

// Render implements relation.Syntax.
func (s Syntax) Render(e relation.Expression) string {
	if e.IsTerm() {
		// A package of any architecture satisfies an rpm's relation anyway.
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", strings.TrimSuffix(e.Name, ":any"), e.Comparison, e.Version))
	}
	parts := []string{s.Render(e.Operands[0])}
	for i, word := range e.Words {
		parts = append(parts, word, s.Render(e.Operands[i+1]))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

// Within implements relation.Syntax. A file or a soname takes no version.
func (s Syntax) Within(name string, spans []relation.Span) []string {
	if fileOrSoname().MatchString(name) {
		return nil
	}
	var choices []relation.Expression
	for _, span := range spans {
		choices = append(choices, relation.Join("with", span.Start(name), span.End(name)))
	}
	return []string{s.Render(relation.Join("or", choices...))}
}
