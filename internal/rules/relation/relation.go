// Package relation holds what packages say of versions and of each other, apart
// from how any one format spells it.
package relation

import "slices"

// Syntax is how one format writes relations.
type Syntax interface {
	// Check refuses what the format cannot say in a field.
	Check(Field, Expression) error
	Render(Expression) string
	// Within returns relations that together hold for just the spans' versions
	// of a package, or nil if the format cannot say that.
	Within(name string, spans []Span) []string
}

// Field is a kind of relation, under its name in the manifest.
type Field string

// The fields that every format has.
const (
	Depends    Field = "depends"
	Recommends Field = "recommends"
	Suggests   Field = "suggests"
	Conflicts  Field = "conflicts"
	Replaces   Field = "replaces"
	Provides   Field = "provides"
)

// Comparison is spelled as in rpm.
type Comparison string

// The comparisons.
const (
	AnyVersion Comparison = ""
	AtLeast    Comparison = ">="
	Above      Comparison = ">"
	Exactly    Comparison = "="
	Below      Comparison = "<"
	AtMost     Comparison = "<="
)

// Term names one package or capability.
type Term struct {
	Name       string
	Comparison Comparison
	Version    string
}

// Expression is a term, or operands with one of rpm's words between each two.
type Expression struct {
	Term
	Operands []Expression
	Words    []string
}

// IsTerm reports whether the expression has no operands.
func (e Expression) IsTerm() bool { return e.Words == nil }

// Join puts a word between the operands that are not zero.
func Join(word string, operands ...Expression) Expression {
	operands = slices.DeleteFunc(operands, func(e Expression) bool { return e.IsTerm() && e.Name == "" })
	switch len(operands) {
	case 0:
		return Expression{}
	case 1:
		return operands[0]
	}
	return Expression{Operands: operands, Words: slices.Repeat([]string{word}, len(operands)-1)}
}
