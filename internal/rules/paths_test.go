package rules

import (
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestPathRules(t *testing.T) {
	for _, rule := range pathRules() {
		if rule.Reason == "" || rule.Kind != NoisePath && rule.Kind != SystemPath && rule.Kind != OptionalPath {
			t.Errorf("%v needs a kind and a reason", rule)
		}
		for _, pattern := range rule.Paths {
			if !doublestar.ValidatePattern(pattern) {
				t.Errorf("%q is no glob", pattern)
			}
		}
	}
	for _, c := range []struct {
		prefix, inner string
		want          PathKind
	}{
		{"/usr", "share/locale", NoisePath},
		{"/opt/app", "share/locale/de/LC_MESSAGES/app.mo", NoisePath},
		{"/usr", "lib/x86_64-linux-gnu/gconv", SystemPath},
		{"/usr", "lib64/sasl2/libplain.so", OptionalPath},
		{"/", "etc/passwd", SystemPath},
		{"/", "etc/app.conf", OptionalPath},
		{"/usr", "share/terminfo", SystemPath},
		{"/opt/conda", "share/terminfo", NeededPath},
		{"/usr", "share/app", NeededPath},
	} {
		if got := ForPath(c.prefix, c.inner).Kind; got != c.want {
			t.Errorf("%s below %s is %q, want %q", c.inner, c.prefix, got, c.want)
		}
	}
	if !IsSharedDir("lib/aarch64-linux-gnu") || IsSharedDir("lib/aarch64-linux-gnu/app") {
		t.Error("only the library directory itself is shared")
	}
}
