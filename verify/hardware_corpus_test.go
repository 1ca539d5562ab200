//go:build corpus

package verify_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// A distribution's files run on its oldest processors, so nearly every finding
// about their instructions is a false alarm.
func TestCorpusRaisesFewAlarmsAboutInstructions(t *testing.T) {
	report, err := verify.CheckPaths(t.Context(), filepath.SplitList(os.Getenv("BUNDLE_CORPUS")), verify.Options{CPU: "x86-64-v2"})
	if err != nil {
		t.Fatal(err)
	}
	alarms, files := 0, report.Programs+report.Libraries
	for _, f := range report.Findings {
		if f.Code == code.ISALevel {
			alarms += max(len(f.Files), 1)
			t.Log(f.Verbose())
		}
	}
	if t.Logf("%d alarms in %d files", alarms, files); alarms*200 >= files {
		t.Error("that is one in 200 or more")
	}
}
