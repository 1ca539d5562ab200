package relation

import (
	"cmp"
	"slices"
	"strings"
)

// A choice is one entry of a deb's list: any of its terms satisfies it.
type choice []term

// MergeDeb sorts a deb's relations and drops each one that another implies, as
// dpkg-shlibdeps does.
func MergeDeb(relations []string) []string {
	var choices []choice
	for _, list := range relations {
		for entry := range strings.SplitSeq(list, ",") {
			if entry = strings.TrimSpace(entry); entry != "" {
				choices = append(choices, parseChoice(entry))
			}
		}
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return slices.CompareFunc(a, b, compareTerms) })

	// A choice can imply only those that name its first package.
	byFirstName := map[string][]int{}
	for i, c := range choices {
		byFirstName[c[0].name] = append(byFirstName[c[0].name], i)
	}
	var merged []string
	dropped := make([]bool, len(choices))
	for i, c := range choices {
		var parts []string
		for _, t := range c {
			parts = append(parts, t.deb())
			dropped[i] = dropped[i] || impliedByAnother(choices, byFirstName[t.name], dropped, i)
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
		e, err := parse(text)
		if err != nil || e.words != nil {
			e.term = term{name: strings.TrimSpace(text)}
		}
		c = append(c, e.term)
	}
	return c
}

func compareTerms(a, b term) int {
	order := []comparison{anyVersion, atLeast, above, exactly, below, atMost}
	if c := cmp.Or(cmp.Compare(a.name, b.name), slices.Index(order, a.comparison)-slices.Index(order, b.comparison)); c != 0 {
		return c
	}
	return CompareDeb(a.version, b.version)
}

func (c choice) implies(other choice) bool {
	return !slices.ContainsFunc(c, func(t term) bool { return !slices.ContainsFunc(other, t.implies) })
}

func (t term) implies(other term) bool {
	if t.name != other.name || t.comparison == anyVersion || other.comparison == anyVersion {
		return t.name == other.name && other.comparison == anyVersion
	}
	order := CompareDeb(t.version, other.version)
	if order == 0 {
		// Each sign stands for a part of the range: "<=" holds "<" and "=".
		return strings.Contains(string(other.comparison), string(t.comparison))
	}
	towards, away := ">", "<"
	if order < 0 {
		towards, away = away, towards
	}
	return strings.Contains(string(other.comparison), towards) && !strings.Contains(string(t.comparison), away)
}
