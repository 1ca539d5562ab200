package relation_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/manifest"
)

func constraint(t *testing.T, text string) manifest.Constraint {
	t.Helper()
	c, err := manifest.ParseConstraint(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFromConstraint(t *testing.T) {
	for _, c := range []struct{ constraint, deb, rpm string }{
		{"", "pp", "pp"},
		{"*", "pp", "pp"},
		{">=12.4.0", "pp (>= 12.4)", "pp >= 12.4"},
		{"^12.4", "pp (>= 12.4), pp (<< 13~)", "(pp >= 12.4 with pp < 13~)"},
		{"<=12.4", "pp (<< 12.5~)", "pp < 12.5~"},
		{">12.4", "pp (>= 12.5)", "pp >= 12.5"},
		{"!=12.4.1", "pp (<< 12.4.1~) | pp (>= 12.4.2)", "(pp < 12.4.1~ or pp >= 12.4.2)"},
		{"10.x || >=20", "pp (>= 10), pp (<< 11~) | pp (>= 20)", "((pp >= 10 with pp < 11~) or pp >= 20)"},
		{">2, <1", "pp (<< 0~)", "pp < 0~"},
	} {
		for format, want := range map[manifest.Format]string{manifest.Deb: c.deb, manifest.RPM: c.rpm} {
			if got, exact := relation.FromConstraint("pp", "", constraint(t, c.constraint), syntaxes[format]); strings.Join(got, ", ") != want || !exact {
				t.Errorf("%q for %s: got %q, %v; want %s", c.constraint, format, got, exact, want)
			}
		}
	}
}

func TestFromConstraintSaysWhenItLoosens(t *testing.T) {
	for pkg, format := range map[string]manifest.Format{
		"aa | bb": manifest.Deb, "aa (>= 1)": manifest.Deb,
		"libcublas.so.12()(64bit)": manifest.RPM, "libcublas.so.12": manifest.RPM, "/usr/bin/x": manifest.RPM,
	} {
		if got, exact := relation.FromConstraint(pkg, "", constraint(t, ">=12.4"), syntaxes[format]); exact || got != nil {
			t.Errorf("%s for %s: got %q, %v", pkg, format, got, exact)
		}
	}
	if got, exact := relation.FromConstraint("libcublas.so.12", "", constraint(t, ">=12.4"), syntaxes[manifest.Deb]); !exact || got[0] != "libcublas.so.12 (>= 12.4)" {
		t.Errorf("a virtual deb: got %q, %v", got, exact)
	}
}

func randomConstraint(random *rand.Rand) string {
	version := func() string {
		return pick(random, "0", "1", "9", "1.x", "0.0", "0.1", "1.0", "1.9", "1.1.x", "0.0.0", "0.0.1", "0.1.1", "1.0.0", "1.1.0", "1.1.9", "v1.1", "*")
	}
	var groups []string
	for range 1 + random.IntN(3) {
		var parts []string
		for range 1 + random.IntN(2) {
			parts = append(parts, pick(random, "", "=", "!=", ">", "<", ">=", "<=", "=>", "=<", "~", "~>", "^")+version())
		}
		groups = append(groups, pick(random, strings.Join(parts, ", "), strings.Join(parts, " "), version()+" - "+version()))
	}
	return strings.Join(groups, " || ")
}

// holds evaluates a relation on one package, given how its version compares.
func holds(e relation.Expression, compare func(bound string) int) bool {
	switch {
	case e.Words == nil:
		return e.Version == "" || strings.Contains(string(e.Comparison), []string{"<", "=", ">"}[compare(e.Version)+1])
	case e.Words[0] == "or":
		return slices.ContainsFunc(e.Operands, func(o relation.Expression) bool { return holds(o, compare) })
	}
	return !slices.ContainsFunc(e.Operands, func(o relation.Expression) bool { return !holds(o, compare) })
}

func dpkgOrders(w *testkit.Workspace, pairs [][2]string) []string {
	var script strings.Builder
	// No bound equals a version with a revision.
	for _, pair := range pairs {
		fmt.Fprintf(&script, "dpkg --compare-versions %s lt %s && echo -1 || echo 1\n", pair[0], pair[1])
	}
	w.Write("compare.sh", script.String())
	return strings.Fields(w.Sh("sh compare.sh"))
}

func TestRelationsAllowWhatTheConstraintAllows(t *testing.T) {
	w, random := testkit.New(t, "dpkg", "rpm"), rand.New(rand.NewPCG(3, 3))
	versions := strings.Fields(`0 0.0.0 0.0.1 0.0.2 0.1 0.1.1.5 0.1.2 0.2.0 1 1.0.0.0 1.0.1 1.1 1.1.0 1.1.8 1.1.9w 1.1.9.3
		1.1.10 1.2 1.9.0 1.9+dfsg 1.10 2.0 9 9.9.9 10`)
	var constraints []manifest.Constraint
	for range 2000 {
		constraints = append(constraints, constraint(t, randomConstraint(random)))
	}
	for format, judge := range map[manifest.Format]func(*testkit.Workspace, [][2]string) []string{manifest.Deb: dpkgOrders, manifest.RPM: rpmOrders} {
		orders := map[[2]string]int{}
		var translated []relation.Expression
		for _, c := range constraints {
			relations, _ := relation.FromConstraint("pp", "", c, syntaxes[format])
			var all []relation.Expression
			for _, written := range relations {
				e, err := relation.Parse(written)
				if err != nil {
					t.Fatal(err)
				}
				all = append(all, e)
			}
			translated = append(translated, relation.Join("and", all...))
			for _, bound := range regexp.MustCompile(`\d[\d.~]*`).FindAllString(strings.Join(relations, " "), -1) {
				for _, version := range versions {
					orders[[2]string{version + "-1", bound}] = 0
				}
			}
		}
		pairs := slices.Collect(maps.Keys(orders))
		for i, answer := range judge(w, pairs) {
			orders[pairs[i]], _ = strconv.Atoi(answer)
		}
		for i, c := range constraints {
			for _, version := range versions {
				if got := holds(translated[i], func(bound string) int { return orders[[2]string{version + "-1", bound}] }); got != c.Allows(version) {
					t.Fatalf("%s: %q became %s, which says %v of %s", format, c, syntaxes[format].Render(translated[i]), got, version)
				}
			}
		}
	}
}
