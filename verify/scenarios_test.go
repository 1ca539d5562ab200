package verify_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/verify"
)

type scenario struct {
	trial
	name, script string
	libc         libc
	starts       bool
	differs      bool
	release      string // a root with the C library for a scenario that has a system of its own
}

func (s *scenario) needsRoot() bool {
	return strings.Contains(s.script, "privileged") && os.Geteuid() != 0
}

// newScenarios returns a workspace to build scenarios in, and each scenario for each libc.
func newScenarios(t *testing.T) (kit *testkit.Workspace, scenarios []*scenario) {
	kit = newKit(t, "bwrap", "unshare", "patchelf", "ld.lld", "aarch64-linux-gnu-gcc", "s390x-linux-gnu-gcc")
	kit.Write("scenarios.sh", string(must(os.ReadFile("testdata/scenarios.sh"))))
	for _, file := range must(txtar.ParseFile("testdata/loader.txtar")).Files {
		words := strings.Fields(file.Name)
		for i, libc := range libcs {
			scenarios = append(scenarios, &scenario{
				name: words[0] + "/" + libc.name, script: string(file.Data), libc: libc,
				starts: words[1+i] == "runs", differs: libc.name == "musl" && len(words) > 3,
			})
		}
	}
	return kit, scenarios
}

func TestScenariosAgreeWithTheLoaders(t *testing.T) {
	kit, scenarios := newScenarios(t)
	failures := must(parallel.Map(t.Context(), scenarios, func(s *scenario) (error, error) { return s.buildAndRun(kit), nil }))
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			switch {
			case s.needsRoot():
				testkit.Unavailable(t, "only root can make a program that runs in secure mode")
			case failures[i] != nil:
				t.Fatal(failures[i])
			case s.started != s.starts:
				t.Errorf("the scenario is mislabelled: started=%v\n%s", s.started, s.stderr)
			}
			if !s.differs {
				s.compare(t)
			} else if checkOn(t, "host", verify.Options{}, s.program).OK == s.started {
				t.Error("verify now agrees with the loader; drop the mark, and the exception in docs/verify.md")
			}
		})
	}
}

func (s *scenario) buildAndRun(kit *testkit.Workspace) error {
	s.dir = kit.Path(s.name)
	s.program = s.dir + "/bin/app"
	settings := fmt.Sprintf("KIT=$PWD LIBC=%s LIBC_FILE=%s INTERPRETER=%s RELEASE=%s", s.libc.name, s.libc.file, s.libc.interpreter, s.release)
	if output, ok := kit.Try(fmt.Sprintf("%s; source scenarios.sh; mkdir -p %s; cd %[2]s\n%s", settings, s.name, s.script)); !ok {
		return fmt.Errorf("building it failed:\n%s", output)
	}
	environment, _ := os.ReadFile(s.dir + "/environment")
	s.environment = strings.Fields(string(environment))
	if _, err := os.Stat(s.dir + "/root"); err == nil {
		s.root = s.dir + "/root"
	}
	return s.run()
}
