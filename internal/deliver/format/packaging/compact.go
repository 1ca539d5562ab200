package packaging

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/rules/relation"
)

// CompactSyntax is how apk and pacman write relations: one package each, as in foo>=1.2.
type CompactSyntax struct {
	// Fields lists those that the format has.
	Fields []relation.Field
	// Version respells a version that is in the form of [relation.PackageVersion].
	Version func(string) string
	// IsVersion reports whether the format can hold a version as it is.
	IsVersion func(string) bool
}

var compactName = text.Pattern(`^\w[\w@.+:-]*$`)

// Check implements relation.Syntax.
func (s CompactSyntax) Check(field relation.Field, e relation.Expression) error {
	switch {
	case !slices.Contains(s.Fields, field):
		return fmt.Errorf("it has nothing like %s", field)
	case !e.IsTerm():
		return errors.New("it has no alternatives or conditions, so give each package its own entry")
	case !compactName().MatchString(e.Name):
		return fmt.Errorf("%q is not a package name", e.Name)
	case e.Version != "" && !s.IsVersion(s.respell(e.Version)):
		return fmt.Errorf("it cannot hold the version %q", e.Version)
	case e.Version != "" && field == relation.Provides && e.Comparison != relation.Exactly:
		return errors.New(`it can have only an exact version, as in "foo = 1.2"`)
	}
	return nil
}

func (s CompactSyntax) respell(version string) string {
	if s.IsVersion(version) {
		return version
	}
	return s.Version(version)
}

// Render implements relation.Syntax.
func (s CompactSyntax) Render(e relation.Expression) string {
	if e.Version == "" {
		return e.Name
	}
	return e.Name + string(e.Comparison) + s.respell(e.Version)
}

// Within implements relation.Syntax. Without "or" there can be only one span.
func (s CompactSyntax) Within(name string, spans []relation.Span) (relations []string) {
	if len(spans) != 1 {
		return nil
	}
	for _, bound := range []relation.Expression{spans[0].Start(name), spans[0].End(name)} {
		if bound.Name != "" {
			relations = append(relations, s.Render(bound))
		}
	}
	return relations
}
