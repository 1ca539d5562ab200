package manifest

import (
	"reflect"
	"strings"
	"testing"
)

func TestEnvironmentHasAShortAndALongForm(t *testing.T) {
	got := must(Load("../testdata/formats/bundle-v1-launch.yaml")).Environment
	want := Environment{
		"DEMO_DATA":  {Value: "{root}/share/demo"},
		"DEMO_EMPTY": {},
		"PATH":       {Value: "{root}/bin", Mode: Prepend, Programs: List{"demo", "libexec/*"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestMistakesInTheEnvironmentAreNamed(t *testing.T) {
	for text, says := range map[string]string{
		"\n  A: {root}/share":             "needs quotes",
		"\n  A: {root}":                   "needs quotes",
		"[A=b]":                           "needs names with values",
		"\n  A: b\n  A: c":                "already set on line 2",
		"{A-B: c}":                        "not the name of a variable",
		`{A: "{ROOT}/x"}`:                 "is written {root}",
		`{A: "b\0"}`:                      "holds a NUL",
		"{A: {value: b, mode: overide}}":  `did you mean "override"`,
		"{A: {value: b, program: c}}":     `did you mean "programs"`,
		`{A: {value: b, programs: "[c"}}`: "not a valid glob",
	} {
		if _, err := Parse([]byte("environment: " + text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: wanted %q, got %v", text, says, err)
		}
	}
}
