package stanza

import (
	"slices"
	"strings"
	"testing"
)

const sample = "\nPackage: a\ndepends: b,\n c,\n\td\n \nprose\n\n# note\nPackage: e\r\nDepends:\r\n f\r\n\r\nPackage: g\n\n indented prose"

func TestStanzas(t *testing.T) {
	var got []string
	for s := range All([]byte(sample)) {
		got = append(got, s.Field("Package")+"="+strings.Join(List(s.Field("Depends")), ", ")+"="+s.FirstLine("Depends"))
	}
	if want := []string{"a=b, c, d=b,", "==", "e=f=", "g=="}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzStanzas(f *testing.F) {
	f.Add(sample)
	f.Add("-----BEGIN PGP SIGNED MESSAGE-----\n")
	f.Fuzz(func(t *testing.T, text string) {
		for s := range All([]byte(text)) {
			if field := s.Field("Package"); len(field) > len(text) {
				t.Errorf("got %q", field)
			}
		}
	})
}
