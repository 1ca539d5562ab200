package starter

import (
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/bundle/bundle/manifest"
)

func FuzzFromNFPM(f *testing.F) {
	for _, seed := range []string{
		"name: a\nvendor: b\nrpm: ~", "contents: [&a {src: a, dst: /opt/a/b}, {<<: *a, type: ghost}]", "depends: &a [*a]",
		"overrides: {deb: {contents: 1}}", "- a", "", "\"a\\nb\": 1", "description: |\n  a\n   b\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		document, _, err := FromNFPM(data, manifest.Manifest{})
		if err != nil {
			return
		}
		if err := yaml.Unmarshal([]byte(document), new(yaml.Node)); err != nil {
			t.Errorf("%q became %q: %v", data, document, err)
		}
	})
}
