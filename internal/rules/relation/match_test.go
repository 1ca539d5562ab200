package relation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func TestCompareRPMAgreesWithRPM(t *testing.T) {
	w, random := testkit.New(t, "rpm"), rand.New(rand.NewPCG(1, 2))
	part := func() string {
		words := []string{"0", "1", "01", "2", "10", "a", "rc", "B", ".", ".", "_", "+", "~", "^"}
		text := "1"
		for range random.IntN(4) {
			text += words[random.IntN(len(words))]
		}
		return text
	}
	version := func() string { return []string{"", "", "", "0:", "1:"}[random.IntN(5)] + part() + "-" + part() }
	var pairs [][2]string
	var script strings.Builder
	for range 1000 {
		pairs = append(pairs, [2]string{version(), version()})
		fmt.Fprintf(&script, "print(rpm.vercmp(%q, %q), '')\n", pairs[len(pairs)-1][0], pairs[len(pairs)-1][1])
	}
	w.Write("compare.lua", script.String())
	answers := strings.Fields(w.Sh(`rpm --eval '%{lua: dofile("compare.lua")}'`))
	if len(answers) != len(pairs) {
		t.Fatalf("rpm says %q", answers)
	}
	for i, pair := range pairs {
		if got := fmt.Sprint(CompareRPM(pair[0], pair[1])); got != answers[i] {
			t.Errorf("%s against %s: got %s, and rpm says %s", pair[0], pair[1], got, answers[i])
		}
	}
}
