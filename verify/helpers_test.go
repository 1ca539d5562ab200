package verify_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/verify"
)

func checkOn(t *testing.T, name string, options verify.Options, paths ...string) *verify.Report {
	t.Helper()
	opened, err := verify.OpenTarget(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	options.Targets = append(options.Targets, opened)
	report, err := verify.CheckPaths(t.Context(), paths, options)
	if err := errors.Join(err, opened.Close()); err != nil {
		t.Fatal(err)
	}
	return report
}

// capture writes a profile of a root directory, and returns its path.
func capture(t *testing.T, root string) string {
	t.Helper()
	profile := must(must(target.Open(t.Context(), root)).Capture(t.Context(), target.CaptureOptions{Dirs: []string{"/opt", "/srv"}}))
	file := must(os.Create(filepath.Join(t.TempDir(), "profile")))
	if err := errors.Join(profile.Write(file), file.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}
