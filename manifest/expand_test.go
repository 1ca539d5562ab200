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
