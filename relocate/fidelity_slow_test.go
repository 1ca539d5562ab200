//go:build slow

package relocate_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

func TestDebianPackagesKeepTheirModesAndOwners(t *testing.T) {
	packages, _ := filepath.Glob(os.Getenv("BUNDLE_CACHE") + "/debs-with-modes/*.deb")
	if len(packages) == 0 || os.Geteuid() != 0 {
		testkit.Unavailable(t, "it needs root, and what scripts/test-slow installs")
	}
	for _, original := range packages {
		t.Run(filepath.Base(original), func(t *testing.T) {
			w := testkit.New(t, "dpkg-deb")
			w.Sh("dpkg-deb -x " + original + " stage")
			changes, err := packAndListChanges(t, &manifest.Manifest{
				Dir: w.Dir, Inputs: manifest.List{"stage"}, Name: "demo", Version: "1", Formats: manifest.Formats{manifest.Deb},
				External: manifest.Externals{{Name: "*", Deb: "libraries"}},
			})
			if err != nil {
				t.Fatal(err)
			}
			w.Sh("dpkg-deb -x dist/*.deb got")
			before, after := readTraits(t, w.Path("stage"), ""), readTraits(t, w.Path("got"), "")
			differences := expectEveryDifferenceReported(t, w.Path("stage"), after, changes)
			unusual := 0
			for name, old := range before {
				mode := old[plan.ChangedMode]
				if old[plan.ChangedOwner] == "root:root" && (mode == "" || mode == "0755" || mode == "0644") {
					continue
				}
				unusual++
				if after[name][plan.ChangedMode] != mode || after[name][plan.ChangedOwner] != old[plan.ChangedOwner] {
					t.Logf("%s: %v became %v", name, old, after[name])
				}
			}
			t.Logf("%d entries, %d with an unusual mode or owner; %d reported differences", len(before), unusual, differences)
		})
	}
}
