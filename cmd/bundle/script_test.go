package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"bundle": main})
}

// TestScript runs the scenarios of testdata/script, one directory per area.
func TestScript(t *testing.T) { runScenarios(t, "testdata/script", nil) }

// runScenarios runs the areas below a directory of the checkout, with further variables.
func runScenarios(t *testing.T, top string, variables []string) {
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	areas, err := filepath.Glob(filepath.Join(checkout, top, "*"))
	if err != nil || len(areas) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, dir := range areas {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir:                 dir,
				RequireExplicitExec: true,
				RequireUniqueNames:  true,
				Cmds:                map[string]func(*testscript.TestScript, bool, []string){"need": need, "status": status, "sh": shell},
				Setup: func(env *testscript.Env) error {
					env.Values[skipKey{}] = env.T()
					env.Setenv("LC_ALL", "C")
					env.Setenv("CHECKOUT", checkout)
					// Small sources that most scenarios build from.
					env.Setenv("SRC", checkout+"/testdata/src")
					env.Vars = append(env.Vars, variables...)
					return nil
				},
			})
		})
	}
}

// need skips the scenario unless the tools are installed; "root" stands for
// being root. In CI that is a failure.
func need(ts *testscript.TestScript, _ bool, tools []string) {
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); tool == "root" && os.Geteuid() == 0 || tool != "root" && err == nil {
			continue
		}
		if os.Getenv("CI") != "" {
			ts.Fatalf("%s is needed; scripts/test installs the tools", tool)
		}
		ts.Value(skipKey{}).(testscript.T).Skip(tool + " is needed")
	}
}

type skipKey struct{}

// status runs a command that must exit with a given status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

// shell runs its one argument with bash, stopping at the first failure.
func shell(ts *testscript.TestScript, negated bool, args []string) {
	if err := ts.Exec("bash", "-e", "-o", "pipefail", "-c", args[0]); (err != nil) != negated {
		ts.Fatalf("unexpected outcome: %v", err)
	}
}
