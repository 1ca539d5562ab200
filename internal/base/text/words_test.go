package text

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSplitWordsAgreesWithTheShell(t *testing.T) {
	pieces := []string{"a", "b=c", " ", "\t", "'", `"`, `\`, "$", "*", "|", "é", "\\\n"}
	random := rand.New(rand.NewPCG(1, 2))
	var script, want strings.Builder
	for range 5000 {
		command := "x "
		for range random.IntN(8) {
			command += pieces[random.IntN(len(pieces))]
		}
		command += " z"
		if words, err := SplitWords(command); err == nil {
			script.WriteString("printf '<%s>' " + command + "\n")
			want.WriteString("<" + strings.Join(words, "><") + ">")
		}
	}
	shell := exec.Command("sh")
	shell.Stdin = strings.NewReader(script.String())
	if got, err := shell.Output(); err != nil || string(got) != want.String() || want.Len() < 5000 {
		t.Errorf("the shell differs (%v):\n%.500s\n%.500s", err, got, want.String())
	}
}

func TestSplitWordsRefuses(t *testing.T) {
	for _, command := range []string{"", " ", "a 'b", `a "b`, "a > b", "a && b", "a $HOME", `a "$HOME"`, "a *.txt", "a\nb"} {
		if words, err := SplitWords(command); err == nil {
			t.Errorf("%q gave %q", command, words)
		}
	}
}

func FuzzSplitWords(f *testing.F) {
	f.Add(`a "b c" '' \'`)
	f.Fuzz(func(t *testing.T, command string) {
		words, err := SplitWords(command)
		if err != nil {
			return
		}
		if again, err := SplitWords(JoinWords(words)); err != nil || !slices.Equal(again, words) {
			t.Errorf("%q became %q: %v", words, again, err)
		}
	})
}

func TestLastLines(t *testing.T) {
	want := []string{"(2 earlier lines; -v shows more)", "    c", "d"}
	if got := LastLines("a\nb\n\tc\r\nd", 2); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
