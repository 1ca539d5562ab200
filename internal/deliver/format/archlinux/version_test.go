package archlinux

import (
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/rules/relation"
)

func TestPacmanSortsVersionsAsTheyAreMeant(t *testing.T) {
	w := testkit.New(t, "vercmp")
	ascending := []string{
		"0.9", "1.0.0-0.20240101000000-abcdef123456", "1.0.0-alpha", "1.0.0-alpha.1", "1.0.0-beta.2", "1.0.0-beta.11",
		"1.0.0-rc.1", "1.0.0", "1.0.0-5-gabc1234", "1.0.1", "1.1.1", "1.1.1w", "1.1.2",
	}
	for i := 1; i < len(ascending); i++ {
		older, newer := respell(relation.PackageVersion(ascending[i-1])), respell(relation.PackageVersion(ascending[i]))
		if order := strings.TrimSpace(w.Sh("vercmp " + older + " " + newer)); order != "-1" || !validVersion().MatchString(newer) {
			t.Errorf("vercmp %s %s gives %s", older, newer, order)
		}
	}
}
