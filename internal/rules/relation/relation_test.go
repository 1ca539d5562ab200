package relation_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/deliver/format/deb"
	"github.com/bundle/bundle/internal/deliver/format/rpm"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/manifest"
)

func TestPackageVersion(t *testing.T) {
	for version, want := range map[string]string{
		"1.2.3": "1.2.3", "v1.2.3": "1.2.3", "b10694": "10694", "b1069400": "1069400", "2024.01.05": "2024.01.05",
		"2024-01-05": "2024.01.05", "20240105": "20240105", "20240105a": "20240105+a", "REL_16_2": "16.2",
		"release-1.2": "1.2", "sdl2-2.30.1": "2.30.1", "v1-2.3": "1.2.3", "1.2-": "1.2", "1..2": "1.2",
		"v1.2.3-rc1": "1.2.3~rc1", "1.2.3-RC.1": "1.2.3~rc1", "1.0rc1": "1.0~rc1", "3.13.0a1": "3.13.0~a1",
		"1.0.dev3": "1.0~dev3", "1.0-SNAPSHOT": "1.0~snapshot", "1.0~x": "1.0~x", "1.0-rc1-dev": "1.0~rc1~dev",
		"1.0.post1": "1.0+post1", "9.6p1": "9.6+p1", "1.0-patch-2": "1.0+patch2", "1.1.1w": "1.1.1+w",
		"1.0-precise": "1.0+precise", "1.0+build-dev": "1.0+builddev", "1.0^2": "1.0+b2", "1.0-3a4b5c6": "1.0+g3a4b5c6",
		"v1.2-5-gabc1234": "1.2+git5.gabc1234", "v1.2-5-g1234567-dirty": "1.2+git5.g1234567dirty",
		"v1.2-rc1-5-gabc1234": "1.2~rc1+git5.gabc1234", "b10694-2-gabc1234": "10694+git2.gabc1234",
		"3a4b5c6": "0~g3a4b5c6", "abc1234-dirty": "0~gabc1234dirty", "main": "0~main", "rc1": "0~rc1",
		"v1.0.1-next": "1.0.1~next", "1.0.1-M1": "1.0.1~M1", "1.0.1-2": "1.0.1~~2", "2024.01.05-2": "2024.01.05.2",
		"v1.0.1-0.20260101000000-1a2b3c4d5e6f": "1.0.1~~0.20260101000000+g1a2b3c4d5e6f",
	} {
		if got := relation.PackageVersion(version); got != want {
			t.Errorf("%s: got %s, want %s", version, got, want)
		}
	}
}

// rpmOrders returns rpm's own comparison of each pair.
func rpmOrders(w *testkit.Workspace, pairs [][2]string) []string {
	var script strings.Builder
	for _, pair := range pairs {
		fmt.Fprintf(&script, "io.write(rpm.vercmp(%q, %q), ' ')\n", pair[0], pair[1])
	}
	w.Write("compare.lua", script.String())
	return strings.Fields(w.Sh(`rpm --eval '%{lua: dofile("compare.lua")}'`))
}

func TestVersionsSortAsProjectsMeanThem(t *testing.T) {
	w := testkit.New(t, "dpkg", "rpm")
	history := strings.Fields(`3a4b5c6 0.0.1 v1.2.3-0.20260101000000-abcdef123456 v1.2.3-alpha v1.2.3-alpha.1 v1.2.3-alpha.beta v1.2.3-beta.2 v1.2.3-beta.10 v1.2.3-rc1 v1.2.3-rc1-3-gfff1234
		v1.2.3-RC2 v1.2.3 v1.2.3-9-gfff1234 v1.2.3-9-gfff1234-dirty v1.2.3-10-g0001234 1.2.3.post1 1.2.3.1 1.2.4a1 1.2.4b1
		1.2.4 1.2.4p1 1.2.4p2 1.10 1.10a 1.10w 1.11 2024.01.05 2024-01-06 2024.10.01 b9999 b10694`)
	var pairs [][2]string
	var script strings.Builder
	for i := range len(history) - 1 {
		a, b := relation.PackageVersion(history[i])+"-1", relation.PackageVersion(history[i+1])+"-1"
		pairs = append(pairs, [2]string{a, b})
		fmt.Fprintf(&script, "dpkg --compare-versions %s lt %s || echo %[1]s is not before %[2]s\n", a, b)
	}
	if complaints := w.Sh(script.String()); complaints != "" {
		t.Error("dpkg:", complaints)
	}
	if orders := rpmOrders(w, pairs); !slices.Equal(orders, slices.Repeat([]string{"-1"}, len(pairs))) {
		t.Errorf("rpm orders %v as %v", pairs, orders)
	}
}

func FuzzPackageVersion(f *testing.F) {
	for _, seed := range []string{"v1.2.3-rc1", "a-1-gabcd", "--1-gabcd", "x_^~", "", "é1é"} {
		f.Add(seed)
	}
	valid := regexp.MustCompile(`^\d([A-Za-z0-9]|[.+~]{1,2}[A-Za-z0-9])*$`)
	f.Fuzz(func(t *testing.T, version string) {
		if got := relation.PackageVersion(version); !valid.MatchString(got) {
			t.Errorf("%q gives %q", version, got)
		}
	})
}

func TestCompareDebAgreesWithDpkg(t *testing.T) {
	w, random := testkit.New(t, "dpkg"), rand.New(rand.NewPCG(1, 1))
	version := func() string {
		return pick(random, "", "", "0:", "1:") + pick(random, "1", "01", "1.0", "10") + pick(random, "", "~", "~rc1", "+b", "a") + pick(random, "", "-0", "-1", "-1~x")
	}
	var script strings.Builder
	for range 200 {
		a, b := version(), version()
		fmt.Fprintf(&script, "dpkg --compare-versions %s %s %s || echo %[1]s %[2]s %[3]s\n", a, []string{"lt", "eq", "gt"}[relation.CompareDeb(a, b)+1], b)
	}
	if wrong := w.Sh(script.String()); wrong != "" {
		t.Error(wrong)
	}
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

var renderings = []struct{ written, deb, rpm string }{
	{"foo", "foo", "foo"},
	{" foo  (>= 1) ", "foo (>= 1)", "foo >= 1"},
	{"foo(>=1:2.0-3)", "foo (>= 1:2.0-3)", "foo >= 1:2.0-3"},
	{"foo>=1", "foo (>= 1)", "foo >= 1"},
	{"foo < 2~", "foo (<< 2~)", "foo < 2~"},
	{"foo (>> 2)", "foo (>> 2)", "foo > 2"},
	{"libstdc++6 == 2", "libstdc++6 (= 2)", "libstdc++6 = 2"},
	{"python3:any", "python3:any", "python3"},
	{"aa | bb (<= 2)", "aa | bb (<= 2)", "(aa or bb <= 2)"},
	{"(aa or bb >= 2 or cc)", "aa | bb (>= 2) | cc", "(aa or bb >= 2 or cc)"},
	{"(aa >= 1 with aa < 2)", "aa (>= 1), aa (<< 2)", "(aa >= 1 with aa < 2)"},
	{"(aa and (bb or cc))", "aa, bb | cc", "(aa and (bb or cc))"},
	{"((aa))", "aa", "aa"},
	{"(aa or (bb and cc))", "", "(aa or (bb and cc))"},
	{"(aa with bb)", "", "(aa with bb)"},
	{"(aa if bb else cc)", "", "(aa if bb else cc)"},
	{"libc.so.6(GLIBC_2.34)(64bit)", "", "libc.so.6(GLIBC_2.34)(64bit)"},
	{"(libz.so.1()(64bit) or perl(A::B) >= 1)", "", "(libz.so.1()(64bit) or perl(A::B) >= 1)"},
	{"font(:lang=en)", "", "font(:lang=en)"},
	{"/bin/sh", "", "/bin/sh"},
	{"SDL2", "", "SDL2"},
	{"foo >= v1", "", "foo >= v1"},
	{"foo = 1-2-3", "foo (= 1-2-3)", ""},
}

var syntaxes = map[manifest.Format]relation.Syntax{manifest.Deb: deb.Syntax{}, manifest.RPM: rpm.Syntax{}}

func render(written string, format manifest.Format) (string, error) {
	e, err := relation.Parse(written)
	if err == nil {
		err = syntaxes[format].Check(relation.Depends, e)
	}
	if err != nil {
		return "", err
	}
	return syntaxes[format].Render(e), nil
}

func TestRender(t *testing.T) {
	for _, c := range renderings {
		for format, want := range map[manifest.Format]string{manifest.Deb: c.deb, manifest.RPM: c.rpm} {
			got, err := render(c.written, format)
			if got != want || (err != nil) != (want == "") {
				t.Errorf("%q for %s: got %q, %v; want %q", c.written, format, got, err, want)
			}
		}
	}
	for _, malformed := range []string{
		"", "aa, bb", "aa bb", "aa 1.0", "aa >=", "aa != 1", "aa (1)", "aa (>= 1", "aa |", "aa\nDepends: bb", "aa (", "aa(",
		"(aa or bb and cc)", "(aa else bb)", "(aa", "()", "aa >= 1 < 2", "%{x}", "aa\x00", "aa [amd64]", strings.Repeat("(", 1<<20),
	} {
		for _, format := range []manifest.Format{manifest.Deb, manifest.RPM} {
			if got, err := render(malformed, format); err == nil {
				t.Errorf("%.40q for %s: got %q", malformed, format, got)
			}
		}
	}
}

func TestToolsReadWhatIsRendered(t *testing.T) {
	w := testkit.New(t, "dpkg-deb", "rpmspec")
	var debs, rpms []string
	for _, c := range renderings {
		debs, rpms = append(debs, c.deb), append(rpms, c.rpm)
	}
	isEmpty := func(s string) bool { return s == "" }
	debs, rpms = slices.DeleteFunc(debs, isEmpty), slices.DeleteFunc(rpms, isEmpty)
	w.Write("p/DEBIAN/control", "Package: pp\nVersion: 1\nArchitecture: all\nMaintainer: m\nDescription: d\nDepends: "+strings.Join(debs, ", ")+"\n")
	if got := w.Sh("chmod -R 755 p; dpkg-deb -b p p.deb >/dev/null; dpkg-deb -f p.deb Depends"); got != strings.Join(debs, ", ")+"\n" {
		t.Errorf("dpkg read %s", got)
	}
	w.Write("p.spec", "Name: p\nVersion: 1\nRelease: 1\nSummary: s\nLicense: l\nRequires: "+strings.Join(rpms, "\nRequires: ")+"\n%description\n")
	read := strings.Split(w.Sh("rpmspec -q --requires p.spec"), "\n")
	for _, relation := range rpms {
		if !slices.Contains(read, relation) {
			t.Errorf("%s is not among %q", relation, read)
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, c := range renderings {
		f.Add(c.written)
	}
	f.Fuzz(func(t *testing.T, written string) {
		for _, format := range []manifest.Format{manifest.Deb, manifest.RPM} {
			once, err := render(written, format)
			if err != nil || format == manifest.Deb && strings.Contains(once, ",") {
				continue
			}
			if twice, err := render(once, format); err != nil || twice != once {
				t.Errorf("%q gives %q, and that gives %q, %v", written, once, twice, err)
			}
		}
	})
}
