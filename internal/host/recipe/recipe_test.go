package recipe

import (
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/rules"
)

func TestBuiltInRecipesAreValidAndGiveReasons(t *testing.T) {
	var names []string
	for _, r := range rules.Recipes() {
		if err := check(&r); err != nil || r.Reason == "" || slices.Contains(names, r.Name) {
			t.Errorf("%s: error %v, reason %q", r.Name, err, r.Reason)
		}
		names = append(names, r.Name)
	}
	if !slices.Contains(names, "qt6") {
		t.Errorf("the recipes are %q", names)
	}
}

func TestRecipesCanBeTurnedOffAndReplaced(t *testing.T) {
	recipes, err := Select(parse(t, `[{name: all, disabled: true}, {name: perl}, {name: git, when: mygit}, {name: own, when: libown.so}]`))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, namesOf(recipes), "git", "perl", "own")
	if git := recipes[0]; git.IsTriggeredBy("git") || !git.IsTriggeredBy("mygit") || git.BuiltIn {
		t.Errorf("the built-in recipe was not replaced: %+v", git)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for entries, want := range map[string]string{
		`{name: pyton, disabled: true}`:                                                            `did you mean "python"`,
		`{name: python, with: tkintr}`:                                                             `did you mean "tkinter"`,
		`[{name: a, when: x}, {name: a, when: y}]`:                                                 "defined twice",
		`{name: My App, when: x}`:                                                                  "lower-case",
		`{name: a, parts: {name: p, from: d}}`:                                                     "no trigger",
		`{name: a, when: "["}`:                                                                     "not a valid glob",
		`{name: a, when: x, parts: {name: p}}`:                                                     "needs from or stated",
		`{name: a, when: x, parts: {name: here, from: d}}`:                                         "that of a placeholder",
		`{name: a, when: x, parts: [{name: p, from: d}, {name: p, from: e}]}`:                      "two parts",
		`{name: a, when: x, parts: {name: p, from: d, to: ../../bin}}`:                             "plain path",
		`{name: a, when: x, parts: {name: p, from: d, to: /etc}}`:                                  "plain path",
		`{name: a, when: x, parts: {name: p, from: d, to: e, keep_position: true}}`:                "cannot be combined",
		`{name: a, when: x, parts: {name: p, from: "{prefx}/d"}}`:                                  `did you mean "prefix"`,
		`{name: a, when: x, parts: {name: p, from: d, rewrite: {in: f, pattern: "("}}}`:            "missing closing )",
		`{name: a, when: x, write: {file: ../../bin/qt.conf}}`:                                     "plain path",
		`{name: a, when: x, edits: {stated: /usr/x, text: y}}`:                                     "with a slash",
		`{name: a, when: x, environment: {name: "A=B"}}`:                                           "not the name of a variable",
		`{name: a, when: x, parts: {name: data, from: d}, environment: {name: A, value: "{dta}"}}`: `did you mean "data"`,
	} {
		if _, err := Select(parse(t, entries)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entries, err, want)
		}
	}
}
