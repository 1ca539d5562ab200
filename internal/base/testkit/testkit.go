// Package testkit lets tests build their binaries from source, and judge
// results with outside tools.
package testkit

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Need skips the test if a tool is missing. In CI that is a failure.
func Need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			Unavailable(t, tool+" is not installed; scripts/test installs it")
		}
	}
}

// Unavailable skips a test that this machine cannot run. In CI that is a failure.
func Unavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Workspace is a temporary directory to build in.
type Workspace struct {
	Dir string
	t   testing.TB
}

// New returns an empty workspace for a test that needs the given tools.
func New(t testing.TB, tools ...string) *Workspace {
	t.Helper()
	Need(t, tools...)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return &Workspace{dir, t}
}

// Path returns the absolute path of a file in the workspace.
func (w *Workspace) Path(name string) string { return filepath.Join(w.Dir, name) }

// Write creates a file, and the directories above it.
func (w *Workspace) Write(name, content string) {
	w.t.Helper()
	err := os.MkdirAll(filepath.Dir(w.Path(name)), 0o755)
	if err = errors.Join(err, os.WriteFile(w.Path(name), []byte(content), 0o644)); err != nil {
		w.t.Fatal(err)
	}
}

// Read returns a file's bytes.
func (w *Workspace) Read(name string) []byte {
	w.t.Helper()
	data, err := os.ReadFile(w.Path(name))
	if err != nil {
		w.t.Fatal(err)
	}
	return data
}

// Sh runs a bash script in the workspace, and returns all that it printed. The
// test ends if the script fails.
func (w *Workspace) Sh(script string) string {
	w.t.Helper()
	output, ok := w.Try(script)
	if !ok {
		w.t.Fatalf("%s\nfailed:\n%s", script, output)
	}
	return output
}

// Try is Sh for a script that may fail.
func (w *Workspace) Try(script string) (output string, ok bool) {
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = w.Dir
	cmd.Env = append(cmd.Environ(), "LC_ALL=C", "LD_LIBRARY_PATH=")
	printed, err := cmd.CombinedOutput()
	return string(printed), err == nil
}
