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

func randomIdentifiers(random *rand.Rand) string {
	var identifiers []string
	for range 1 + random.IntN(3) {
		identifiers = append(identifiers, pick(random,
			"0", "1", "9", "10", "a", "a0", "a1", "ab", "alpha", "b", "beta", "dev", "g", "ga", "git", "git2", "M1", "next",
			"p1", "pre", "preview", "rc", "RC1", "rc0", "rc9", "x-y", "1x", "3a4b5c6", "abcdef0", "20260101000000-1a2b3c4d5e6f"))
	}
	return strings.Join(identifiers, ".")
}

// requireOrders asks both tools how each pair sorts. want holds -1, 0 or 1 for each.
func requireOrders(t *testing.T, pairs [][2]string, want []int) {
	t.Helper()
	w := testkit.New(t, "dpkg", "rpm")
	var script strings.Builder
	for i, order := range rpmOrders(w, pairs) {
		if order != fmt.Sprint(want[i]) {
			t.Errorf("rpm orders %s as %s, want %d", pairs[i], order, want[i])
		}
		fmt.Fprintf(&script, "dpkg --compare-versions %s %s %s || echo not %[1]s %[2]s %[3]s\n", pairs[i][0], []string{"lt", "eq", "gt"}[want[i]+1], pairs[i][1])
	}
	w.Write("compare.sh", script.String())
	if complaints := w.Sh("sh compare.sh"); complaints != "" {
		t.Error("dpkg:", complaints)
	}
}

func TestEverySemverPrereleaseSortsBeforeItsRelease(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	var pairs [][2]string
	for range 100 {
		version := relation.PackageVersion("v1.2.3-" + randomIdentifiers(random) + pick(random, "", "", "+"+randomIdentifiers(random)))
		pairs = append(pairs, [2]string{"1.2.2-1", version + "-1"}, [2]string{version + "-1", "1.2.3-1"})
	}
	requireOrders(t, pairs, slices.Repeat([]int{-1}, len(pairs)))
}

// If both tools agree on each neighbour in a sorted list, they agree on every pair.
func TestDpkgAndRPMOrderAnyTwoVersionsAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	var versions []string
	for range 600 {
		version := pick(random, "1.0", "1.0", "1.0.0", "1.0.0", "v1.00", "")
		for range random.IntN(3) {
			version += pick(random, "", ".", "-", "+", "~", "^", "_") + randomIdentifiers(random)
		}
		versions = append(versions, relation.PackageVersion(version+pick(random, "", "", "", "-2-g0a1b2c3", "-2-gabc1234-dirty"))+"-1")
	}
	slices.Sort(versions)
	versions = slices.Compact(versions)
	slices.SortStableFunc(versions, relation.CompareDeb)
	var pairs [][2]string
	var want []int
	for i := range len(versions) - 1 {
		pairs = append(pairs, [2]string{versions[i], versions[i+1]})
		want = append(want, relation.CompareDeb(versions[i], versions[i+1]))
	}
	requireOrders(t, pairs, want)
}
