package text

import (
	"math"
	"strings"
	"testing"
	"unicode"

	"github.com/bundle/bundle/internal/base/testkit"
)

func check(t *testing.T, pairs [][2]string) {
	t.Helper()
	for _, pair := range pairs {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}

func TestCount(t *testing.T) {
	check(t, [][2]string{
		{Count(0, "symbol"), "0 symbols"}, {Count(1, "library"), "1 library"}, {Count(2, "default directory"), "2 default directories"},
		{Count(2, "key"), "2 keys"}, {Count(2, "patch"), "2 patches"}, {Count(2, "prefix"), "2 prefixes"}, {Count(2, "class"), "2 classes"},
	})
}

func TestSomeNeverHidesJustOne(t *testing.T) {
	items := []string{"a", "b", "c", "d"}
	check(t, [][2]string{{Some(nil, 2), ""}, {Some(items[:2], 2), "a, b"}, {Some(items[:3], 2), "a, b, c"}, {Some(items, 2), "a, b and 2 more"}})
}

func TestSize(t *testing.T) {
	check(t, [][2]string{
		{Size(0), "0 B"}, {Size(999), "999 B"}, {Size(1000), "1.0 kB"}, {Size(999_949), "999.9 kB"}, {Size(999_951), "1.0 MB"},
		{Size(749_210_000), "749.2 MB"}, {Size(4 << 30), "4.3 GB"}, {Size(math.MaxInt64), "9223372.0 TB"},
	})
}

func TestPrintable(t *testing.T) {
	const plain = `größe "a" 日本 \ ` + "\ufffd"
	check(t, [][2]string{
		{Printable(plain), plain}, {Printable("a\x1b[2J\r\n\t"), `a\x1b[2J\r\n\t`},
		{Printable("caf\xe9"), `caf\xe9`}, {Printable("\u202e\u009b"), `\u202e\u009b`},
	})
}

func FuzzPrintable(f *testing.F) {
	f.Add("a\x1b\xff\u202e")
	f.Fuzz(func(t *testing.T, s string) {
		got := Printable(s)
		if strings.ContainsFunc(got, unicode.IsControl) || Printable(got) != got {
			t.Errorf("%q became %q", s, got)
		}
	})
}

func TestShellWordSurvivesTheShell(t *testing.T) {
	w := testkit.New(t, "bash")
	w.Write("matched-by-a-glob", "")
	for _, word := range []string{"", "a b", "it's", "'", "*", "a*b", "~", "#a", "$HOME", "`a`", "a;b", "a\nb", `a\b`, "{a,b}", "a>=1", "größe", "\xff"} {
		check(t, [][2]string{{w.Sh("printf '<%s>' " + ShellWord(word) + " end"), "<" + word + "><end>"}})
	}
	check(t, [][2]string{{ShellWord("--path=/lib/libstdc++.so.6"), "--path=/lib/libstdc++.so.6"}})
}

func TestClosest(t *testing.T) {
	choices := []string{"name", "vendor", "version", "external", "external_path", "RUNPATH"}
	for word, want := range map[string]string{
		"naem": "name", "VENDOR": "vendor", "verxion": "version", "externals": "external", "external-path": "external_path",
		"runpth": "RUNPATH", "": "", "zzz": "", "homepage": "", strings.Repeat("name", 10_000): "",
	} {
		check(t, [][2]string{{Closest(word, choices), want}})
	}
}
