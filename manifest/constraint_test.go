package manifest

import (
	"strings"
	"testing"
)

var constraints = []struct{ text, allowed, refused string }{
	{"", "1 unknown", ""},
	{">=12.4, <13", "12.4 12.4.5.8 12.9.2.10 12.10", "12.0.1.189 12 13 unknown"},
	{" >= 12.4\t<13 ", "12.4", "13.0"},
	{"^12.4", "12.4 12.99", "12.3.9 13"},
	{"~12.4.1", "12.4.1 12.4.9", "12.4 12.5"},
	{"12.x || 14", "12.0 14.2", "13"},
	{"<=12.4", "12.4.5", "12.5"},
	{">12.4", "12.5", "12.4.5"},
	{"!=2.1", "2.0 2.2", "2.1.3"},
	{"1.2 - 1.4", "1.2 1.4.9", "1.5"},
	{"=1.1.1", "1.1.1w 1.1.1.7", "1.1.0"},
	{">=2.40", "2.40-system 2.40+dfsg", "2.39-rc9"},
	{">=2024.1.5", "2024.01.05", "2024.01.04"},
	{">=550.54.08", "550.54.08 550.54.15", "550.54.07"},
}

func TestConstraintAllows(t *testing.T) {
	for _, c := range constraints {
		constraint := must(ParseConstraint(c.text))
		for want, versions := range map[bool]string{true: c.allowed, false: c.refused} {
			for version := range strings.FieldsSeq(versions) {
				if constraint.Allows(version) != want {
					t.Errorf("%q allows %s: want %v", c.text, version, want)
				}
			}
		}
	}
}

func TestMalformedConstraintsShowTheSyntax(t *testing.T) {
	for _, text := range []string{">=", "newest", ">=12.4.5.8", "12.4-13", ">=1.0-rc1", "1+a", ">=1 &&  <2", ">> 1", "1 ||", "≥12"} {
		_, err := ParseConstraint(text)
		checkError(t, text, err, constraintSyntax)
	}
}

func TestParseExternal(t *testing.T) {
	for declaration, want := range map[string][2]string{
		"*": {"*", ""}, " liba.so.1 ": {"liba.so.1", ""}, "libstdc++.so.6  >=6.0.30,  <7": {"libstdc++.so.6", ">=6.0.30, <7"},
		"liba.so.1>=2": {"liba.so.1", ">=2"}, "liba.so.1!=2": {"liba.so.1", "!=2"}, "liba.so.1\t^2": {"liba.so.1", "^2"},
		"liba.so.1^2": {"liba.so.1", "^2"}, "liba.so.1~2.1": {"liba.so.1", "~2.1"}, "lib[^a]*": {"lib[^a]*", ""},
	} {
		if got := must(ParseExternal(declaration)); got.Name != want[0] || got.Version.String() != want[1] {
			t.Errorf("%q: got %q and %q", declaration, got.Name, got.Version)
		}
	}
}

func FuzzConstraint(f *testing.F) {
	for _, c := range constraints {
		f.Add(c.text, c.allowed)
	}
	f.Fuzz(func(t *testing.T, text, version string) {
		if external, err := ParseExternal(text); err == nil && !strings.Contains(text, external.Name) {
			t.Errorf("%q declares %q", text, external.Name)
		}
		constraint, err := ParseConstraint(text)
		if err != nil {
			return
		}
		var stored Constraint
		if err := stored.UnmarshalText(must(constraint.MarshalText())); err != nil || stored.Allows(version) != constraint.Allows(version) {
			t.Errorf("%q changed when it was stored: %v", text, err)
		}
	})
}
