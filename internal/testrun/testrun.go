// Package testrun runs the user's commands on a bundle, in a sandbox, and works
// out what a command that fails was missing.
//
// The verdict comes from one plain run. Only after a failure does the command run
// again, traced, which a sandbox allows as it keeps nothing from run to run.
package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/host/sandbox"
	"github.com/bundle/bundle/internal/inspect/embedded"
	"github.com/bundle/bundle/verify"
)

// defaultTimeLimit is what one command may take, unless the user says otherwise.
const defaultTimeLimit = 2 * time.Minute

// The places of the sandbox.
const (
	treeDir    = sandbox.Dir + "/tree"
	workDir    = sandbox.Dir + "/work"
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Options says what to run, and where.
type Options struct {
	// Commands holds the words of each. Leading ones such as NAME=VALUE set variables.
	Commands [][]string
	// Roots are the systems to run on. With none, a bare one is made.
	Roots     []Root
	TimeLimit time.Duration
}

// An outcome is how one command did in one root.
type outcome struct {
	Command string
	// Root is empty for the bare one.
	Root string
	*sandbox.Result
	// Diagnosis is set after a failure.
	Diagnosis *diagnosis
}

// Run runs each command in each root, and enters the results in a report. A
// command that fails is no error.
func Run(ctx context.Context, s *Subject, options Options, report *verify.Report) error {
	outcomes, err := runAll(ctx, s, options)
	for _, o := range outcomes {
		o.addTo(report)
	}
	return err
}

func runAll(ctx context.Context, s *Subject, options Options) (outcomes []outcome, _ error) {
	if s.Arch == nil {
		return nil, fmt.Errorf("%w: only Linux programs can be tested", sandbox.ErrUnavailable)
	}
	here, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("the working directory: %w", err)
	}
	host := embedded.NewHost(s.HostRoot, s.Sysroot, s.Files)
	for prefix, dir := range s.Staged {
		host.AddStaged(prefix, dir)
	}
	roots, err := s.chooseRoots(options.Roots)
	if err != nil {
		return nil, err
	}
	layers := []sandbox.Layer{{At: workDir, Source: here}}
	if s.image == nil {
		layers = slices.Insert(layers, 0, s.Layer)
	}
	for _, root := range roots {
		box, err := sandbox.New(ctx, sandbox.Spec{System: root.layers, Layers: layers, Arch: s.Arch})
		if err != nil {
			return nil, err
		}
		for _, words := range options.Commands {
			test := &test{Subject: s, host: host, box: box}
			o, err := test.run(ctx, words, cmp.Or(options.TimeLimit, defaultTimeLimit))
			if err != nil {
				return nil, errors.Join(err, box.Close())
			}
			o.Root = root.name
			outcomes = append(outcomes, o)
		}
		if err := box.Close(); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

// A test is one command in one sandbox.
type test struct {
	*Subject
	host    *embedded.Host
	box     *sandbox.Sandbox
	command sandbox.Command
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

func (t *test) run(ctx context.Context, words []string, limit time.Duration) (o outcome, err error) {
	o.Command = text.JoinWords(words)
	t.command = sandbox.Command{Dir: workDir, TimeLimit: limit, Env: []string{"PATH=" + strings.Join(append(t.programDirs(), systemPath), ":")}}
	for _, word := range words {
		word = strings.ReplaceAll(word, "{root}", t.Top)
		if t.command.Args == nil && assignment.MatchString(word) {
			t.command.Env = withVariable(t.command.Env, word)
		} else {
			t.command.Args = append(t.command.Args, word)
		}
	}
	if err := t.checkProgram(); err != nil {
		return o, fmt.Errorf("the test %s %w", text.ShellWord(o.Command), err)
	}
	if o.Result, err = t.box.Run(ctx, t.command); err != nil || o.Failure == "" {
		return o, err
	}
	o.Diagnosis, err = t.diagnose(ctx)
	return o, err
}

// checkProgram refuses a command that would run the build, and so say nothing of the bundle.
func (t *test) checkProgram() error {
	if len(t.command.Args) == 0 {
		return errors.New("names no program")
	}
	program := t.command.Args[0]
	given, err := os.Stat(program)
	if err != nil || !strings.Contains(program, "/") || path.IsAbs(program) {
		return nil //nolint:nilerr // it is then no file of the working directory
	}
	for _, file := range t.Files {
		if source, err := os.Stat(file.Source); err == nil && os.SameFile(given, source) {
			return fmt.Errorf("would run the build's own file; write {root}/%s for the packed one", file.Name)
		}
	}
	return nil
}

// withVariable returns an environment in which NAME=VALUE replaces an earlier NAME.
func withVariable(env []string, setting string) []string {
	name, _, _ := strings.Cut(setting, "=")
	others := slices.DeleteFunc(slices.Clone(env), func(earlier string) bool { return strings.HasPrefix(earlier, name+"=") })
	return append(others, setting)
}
