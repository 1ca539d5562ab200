package relation_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/rules/relation"
)

func TestMergeAgreesWithDpkg(t *testing.T) {
	w, random := testkit.New(t, "dpkg-shlibdeps", "perl"), rand.New(rand.NewPCG(2, 2))
	var lists, got []string
	for range 300 {
		var relations []string
		for range 1 + random.IntN(6) {
			relation := pick(random, "aa", "aa1", "aa-b")
			if random.IntN(4) > 0 {
				relation += fmt.Sprintf(" (%s %s)", pick(random, ">=", ">=", ">>", "=", "<<", "<="), pick(random, "2", "10", "10~", "1:1"))
			}
			relations = append(relations, relation)
		}
		lists, got = append(lists, strings.Join(relations, ", ")), append(got, strings.Join(relation.MergeDeb(relations), ", "))
	}
	w.Write("lists", strings.Join(lists, "\n"))
	want := strings.Split(w.Sh(`perl -MDpkg::Deps -MDpkg::Deps::KnownFacts -nle '$d = deps_parse($_, host_arch => "amd64", build_arch => "amd64");
		$d->simplify_deps(Dpkg::Deps::KnownFacts->new); $d->sort; print $d' lists`), "\n")
	for i := range lists {
		if got[i] != want[i] {
			t.Errorf("%s: got %s, want %s", lists[i], got[i], want[i])
		}
	}
}

func TestMergeWithAlternatives(t *testing.T) {
	got := relation.MergeDeb([]string{"zz | aa", "cc | bb (>= 1), dd (<< 2~) | dd (>= 3)", "bb (>= 2)", "zz | aa", "dd (>= 1)", ""})
	if want := []string{"bb (>= 2)", "dd (>= 1)", "dd (<< 2~) | dd (>= 3)", "zz | aa"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzMerge(f *testing.F) {
	f.Add("aa (>= 1) | bb, (cc or dd)")
	f.Fuzz(func(t *testing.T, written string) {
		if once, twice := relation.MergeDeb([]string{written}), relation.MergeDeb([]string{written, written}); len(once) != len(twice) {
			t.Errorf("%q gives %q, and twice %q", written, once, twice)
		}
	})
}
