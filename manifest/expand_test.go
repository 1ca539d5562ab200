package manifest

import (
	"slices"
	"strings"
	"testing"
)

func TestVariablesExpandInVersionAndPaths(t *testing.T) {
	t.Setenv("TAG", "v1.10")
	t.Setenv("DIR", "a: [b] ${TAG}")
	m, err := Parse([]byte("version: ${TAG}\ninputs:\n - ${DIR}/bin\n - $${TAG}\n - $TAG\ndescription: costs ${NOTHING}\n"))
	if err != nil {
		t.Fatal(err)
	}
	if m.Version != "v1.10" || !slices.Equal(m.Inputs, List{"a: [b] ${TAG}/bin", "${TAG}", "$TAG"}) || m.Description != "costs ${NOTHING}" {
		t.Errorf("got %q, %q, %q", m.Version, m.Inputs, m.Description)
	}
}

func TestUnsetOrMalformedVariableIsAnError(t *testing.T) {
	t.Setenv("EMPTY", "")
	for value, want := range map[string]string{
		"${NOT_SET_ANYWHERE}": "line 2: output: the environment variable NOT_SET_ANYWHERE is not set",
		"${EMPTY}/dist":       "EMPTY is not set",
		"${A:-b}":             "is written ${NAME}",
		"${":                  "is written ${NAME}",
	} {
		if _, err := Parse([]byte("name: x\noutput: " + value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}

func TestVariablesExpandInAnyText(t *testing.T) {
	t.Setenv("WHO", "Team <team@example.org>")
	t.Setenv("LEVEL", "9")
	t.Setenv("ORIGIN", "")
	m := must(Parse([]byte("maintainer: ${WHO}\ncompression: zstd:${LEVEL}\ndepends: a >= ${LEVEL}\ndescription: ${LEVEL} ${NOTHING} ${ORIGIN}\nlicense: $LEVEL")))
	got := []string{m.Maintainer, m.Compression, m.Depends[0], m.Description, m.License}
	if want := []string{"Team <team@example.org>", "zstd:9", "a >= 9", "9 ${NOTHING} $ORIGIN", "$LEVEL"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if want := []string{
		"line 4: description: ${NOTHING} stays as written: the environment variable NOTHING is not set",
		"line 5: license: $LEVEL stays as written; for the variable's value, write ${LEVEL}",
	}; !slices.Equal(m.Warnings, want) {
		t.Errorf("got warnings %q", m.Warnings)
	}
}

func TestTildeIsTheHomeDirectory(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	m := must(Parse([]byte("inputs: [~/a, '~', a/~, ~no-such-user/a]\noutput: ~\ncontents: {src: ~/b, dst: ~/c}")))
	if want := (List{"/home/me/a", "/home/me", "a/~", "~no-such-user/a"}); !slices.Equal(m.Inputs, want) || m.Contents[0].Src != "/home/me/b" {
		t.Errorf("got %q and %+v", m.Inputs, m.Contents)
	}
	if len(m.Warnings) != 2 || !strings.Contains(m.Warnings[0], "line 2: output: ~ alone") || !strings.Contains(m.Warnings[1], "line 3: dst: ~") {
		t.Errorf("got warnings %q", m.Warnings)
	}
}
