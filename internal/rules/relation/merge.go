package relation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A choice is one entry of a deb's list: any of its terms satisfies it.
type choice []Term

// MergeDeb sorts a deb's relations and drops each one that another implies, as
// dpkg-shlibdeps does.
func MergeDeb(relations []string) []string {
	var choices []choice
	for _, list := range relations {
		for entry := range strings.SplitSeq(list, ",") {
			entry = strings.TrimSpace(entry)
			if entry != "" {
				choices = append(choices, parseChoice(entry))
			}
		}
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return slices.CompareFunc(a, b, compareTerms) })

	// A choice can imply only those that name its first package.
	byFirstName := map[string][]int{}
	for i, c := range choices {
		byFirstName[c[0].Name] = append(byFirstName[c[0].Name], i)
	}
	var merged []string
	dropped := make([]bool, len(choices))
	for i, c := range choices {
		var parts []string
		for _, t := range c {
			parts = append(parts, t.Deb())
			dropped[i] = dropped[i] || impliedByAnother(choices, byFirstName[t.Name], dropped, i)
		}
		if !dropped[i] {
			merged = append(merged, strings.Join(parts, " | "))
		}
	}
	return merged
}

// impliedByAnother looks from the end, where the highest versions are.
func impliedByAnother(choices []choice, candidates []int, dropped []bool, i int) bool {
	for _, j := range slices.Backward(candidates) {
		if j != i && !dropped[j] && choices[j].implies(choices[i]) {
			return true
		}
	}
	return false
}

// parseChoice takes what it cannot read for a name, which keeps it as it is.
func parseChoice(entry string) (c choice) {
	for text := range strings.SplitSeq(entry, "|") {
		e, err := Parse(text)
		if err != nil || !e.IsTerm() {
			e.Term = Term{Name: strings.TrimSpace(text)}
		}
		c = append(c, e.Term)
	}
	return c
}

func compareTerms(a, b Term) int {
	order := []Comparison{AnyVersion, AtLeast, Above, Exactly, Below, AtMost}
	if c := cmp.Or(cmp.Compare(a.Name, b.Name), slices.Index(order, a.Comparison)-slices.Index(order, b.Comparison)); c != 0 {
		return c
	}
	return CompareDeb(a.Version, b.Version)
}

func (c choice) implies(other choice) bool {
	for _, t := range c {
		if !slices.ContainsFunc(other, t.implies) {
			return false
		}
	}
	return true
}

func (t Term) implies(other Term) bool {
	if t.Name != other.Name || t.Comparison == AnyVersion || other.Comparison == AnyVersion {
		return t.Name == other.Name && other.Comparison == AnyVersion
	}
	order := CompareDeb(t.Version, other.Version)
	if order == 0 {
		// Each sign stands for a part of the range: "<=" holds "<" and "=".
		return strings.Contains(string(other.Comparison), string(t.Comparison))
	}
	towards, away := ">", "<"
	if order < 0 {
		towards, away = away, towards
	}
	return strings.Contains(string(other.Comparison), towards) && !strings.Contains(string(t.Comparison), away)
}

// Deb spells the term as dpkg does.
func (t Term) Deb() string {
	switch t.Comparison {
	case AnyVersion:
		return t.Name
	case Above, Below:
		return fmt.Sprintf("%s (%s%[2]s %s)", t.Name, t.Comparison, t.Version)
	}
	return fmt.Sprintf("%s (%s %s)", t.Name, t.Comparison, t.Version)
}
