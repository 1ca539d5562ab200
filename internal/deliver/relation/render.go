package relation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/manifest"
)

var (
	debName    = pattern(`^[a-z0-9][a-z0-9+.-]+(:[a-z0-9][a-z0-9-]*)?$`)
	debVersion = pattern(`^(\d{1,9}:)?\d([A-Za-z0-9.+~-]*[A-Za-z0-9.+~])?$`)
	rpmName    = pattern(`^[A-Za-z0-9_/][!-~]*$`)
	rpmVersion = pattern(`^(\d{1,9}:)?[A-Za-z0-9._+~^]+(-[A-Za-z0-9._+~^]+)?$`)
)

// Render validates a relation written in either format's syntax, and returns it
// in the syntax of format. In a deb the result can be a list with commas.
func Render(relation string, format manifest.Format) (string, error) {
	e, err := parse(relation)
	if err != nil {
		return "", fmt.Errorf("relation %q is malformed: %w", relation, err)
	}
	check, render, other := expression.checkDeb, expression.deb, manifest.RPM
	if format == manifest.RPM {
		check, render, other = expression.checkRPM, expression.rpm, manifest.Deb
	}
	if err := check(e); err != nil {
		return "", fmt.Errorf("relation %q does not suit %s: %w; if it is meant for %s alone, put it under overrides.%[4]s", relation, format, err, other)
	}
	return render(e), nil
}

func (e expression) checkDeb() error {
	switch {
	case e.words == nil && !debName().MatchString(e.name):
		return fmt.Errorf("%q is not a package name of two or more lower-case letters, digits and . + -", e.name)
	case e.version != "" && !debVersion().MatchString(e.version):
		return fmt.Errorf("version %q does not start with a digit, or holds more than letters, digits and . + - ~", e.version)
	case e.words == nil:
		return nil
	}
	for _, operand := range e.operands {
		if err := operand.checkDeb(); err != nil {
			return err
		}
	}
	// "with" means "and" only while it bounds the version of one package.
	switch word := e.words[0]; {
	case word == "or" && strings.Contains(e.deb(), ","):
		return fmt.Errorf("it has no way to put %q inside %q", "and", word)
	case word == "or", word == "and":
	case word != "with" || slices.ContainsFunc(e.operands, func(o expression) bool { return o.name == "" || o.name != e.operands[0].name }):
		return fmt.Errorf("it has no way to say %q", word)
	}
	return nil
}

func (e expression) checkRPM() error {
	for _, operand := range e.operands {
		if err := operand.checkRPM(); err != nil {
			return err
		}
	}
	switch {
	case e.words == nil && !rpmName().MatchString(e.name):
		return fmt.Errorf("%q is not the name of a package, a capability or a file", e.name)
	case e.version != "" && !rpmVersion().MatchString(e.version):
		return fmt.Errorf("%q is not of the form [EPOCH:]VERSION[-RELEASE]", e.version)
	}
	return nil
}

func (e expression) deb() string {
	if e.words == nil {
		return e.term.deb()
	}
	var parts []string
	for _, operand := range e.operands {
		parts = append(parts, operand.deb())
	}
	if e.words[0] == "or" {
		return strings.Join(parts, " | ")
	}
	return strings.Join(parts, ", ")
}

func (t term) deb() string {
	switch t.comparison {
	case anyVersion:
		return t.name
	case above, below:
		return fmt.Sprintf("%s (%s%[2]s %s)", t.name, t.comparison, t.version)
	}
	return fmt.Sprintf("%s (%s %s)", t.name, t.comparison, t.version)
}

func (e expression) rpm() string {
	if e.words == nil {
		// A package of any architecture satisfies an rpm's relation anyway.
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", strings.TrimSuffix(e.name, ":any"), e.comparison, e.version))
	}
	parts := []string{e.operands[0].rpm()}
	for i, word := range e.words {
		parts = append(parts, word, e.operands[i+1].rpm())
	}
	return "(" + strings.Join(parts, " ") + ")"
}
