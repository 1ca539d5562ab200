package apk

import (
	"testing"

	"github.com/bundle/bundle/internal/rules/relation"
)

func TestVersionsInApkSyntax(t *testing.T) {
	for version, want := range map[string]string{
		"1.2.3": "1.2.3", "v1.2.0-rc.1": "1.2.0_rc1", "1.0-beta2": "1.0_beta2", "1.0.0-alpha.1.2": "1.0.0_alpha1_p2",
		"1.1.1w": "1.1.1w", "9.6p1": "9.6_p1", "1.2.3-4-gabc1234": "1.2.3_git4", "1.0+build.5": "1.0_p5",
		"2.0-dev": "2.0_alpha", "b7880": "7880", "0a1b2c3d": "0_alpha",
	} {
		if got := respell(relation.PackageVersion(version)); got != want || !isVersion(got) {
			t.Errorf("%s becomes %s, want %s", version, got, want)
		}
	}
}
