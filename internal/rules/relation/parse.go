package relation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

var comparisons = map[string]Comparison{
	">=": AtLeast, ">": Above, ">>": Above, "=": Exactly, "==": Exactly, "<": Below, "<<": Below, "<=": AtMost,
}

const (
	maxDepth       = 16
	operatorSigns  = "<>=!"
	relationSyntax = `write "foo", "foo >= 1.2" or "foo | bar", one to an entry`
)

// parser holds the text that is left to read.
type parser struct{ rest string }

// Parse reads a relation in deb's or rpm's syntax.
func Parse(text string) (Expression, error) {
	p := &parser{strings.Join(strings.Fields(text), " ")}
	var alternatives []Expression
	for more := true; more; more = p.accept("|") {
		next, err := p.operand(0)
		if err != nil {
			return Expression{}, err
		}
		alternatives = append(alternatives, next)
	}
	if p.rest != "" {
		return Expression{}, p.unexpected()
	}
	return Join("or", alternatives...), nil
}

func (p *parser) accept(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " "), token)
	return found
}

// take consumes the characters for which keep holds.
func (p *parser) take(keep func(rune) bool) string {
	start := strings.TrimLeft(p.rest, " ")
	p.rest = strings.TrimLeftFunc(start, keep)
	return start[:len(start)-len(p.rest)]
}

func (p *parser) unexpected() error {
	if p.rest == "" {
		return errors.New("it ends too soon; " + relationSyntax)
	}
	return fmt.Errorf("%q is out of place; %s", p.rest, relationSyntax)
}

func (p *parser) operand(depth int) (Expression, error) {
	if !p.accept("(") {
		t, err := p.term()
		return Expression{Term: t}, err
	}
	if depth == maxDepth {
		return Expression{}, fmt.Errorf("it has more than %d levels of parentheses", maxDepth)
	}
	var e Expression
	for {
		next, err := p.operand(depth + 1)
		if err != nil {
			return e, err
		}
		e.Operands = append(e.Operands, next)
		if p.accept(")") {
			if e.Words == nil {
				return next, nil
			}
			return e, nil
		}
		before, word := *p, "or"
		if !p.accept("|") {
			word = p.take(func(r rune) bool { return 'a' <= r && r <= 'z' })
		}
		if !mayFollow(e.Words, word) {
			return e, before.unexpected()
		}
		e.Words = append(e.Words, word)
	}
}

// mayFollow says which words rpm lets share one pair of parentheses.
func mayFollow(words []string, word string) bool {
	switch {
	case words == nil:
		return slices.Contains([]string{"and", "or", "with", "without", "if", "unless"}, word)
	case words[0] == "if" || words[0] == "unless":
		return word == "else" && len(words) == 1
	}
	return word == words[0] && word != "without"
}

func (p *parser) term() (Term, error) {
	t := Term{Name: p.name()}
	if t.Name == "" {
		return t, p.unexpected()
	}
	before := *p
	bracketed := p.accept("(")
	operator := p.take(func(r rune) bool { return strings.ContainsRune(operatorSigns, r) })
	if operator == "" && !bracketed {
		return t, nil
	}
	t.Comparison = comparisons[operator]
	t.Version = p.take(func(r rune) bool { return !strings.ContainsRune(" ()|,"+operatorSigns, r) })
	if t.Comparison == AnyVersion || t.Version == "" || bracketed && !p.accept(")") {
		return t, before.unexpected()
	}
	return t, nil
}

// name keeps the parentheses of a capability such as libc.so.6()(64bit), and
// stops at those of a version, as in foo(>= 1).
func (p *parser) name() string {
	p.rest = strings.TrimLeft(p.rest, " ")
	end := 0
	for ; end < len(p.rest) && !strings.ContainsRune(" )|,"+operatorSigns, rune(p.rest[end])); end++ {
		if p.rest[end] == '(' {
			length := strings.IndexAny(p.rest[end:], " )")
			if length < 0 || p.rest[end+length] == ' ' || strings.ContainsRune(operatorSigns, rune(p.rest[end+1])) {
				break
			}
			end += length
		}
	}
	name := p.rest[:end]
	p.rest = p.rest[end:]
	return name
}
