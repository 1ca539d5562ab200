package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

// TestMain is also the process that is killed: KILL_AT=N test PREFIX ARTIFACT.
func TestMain(m *testing.M) {
	n, err := strconv.ParseInt(os.Getenv("KILL_AT"), 10, 64)
	if err != nil {
		os.Exit(m.Run())
	}
	var count atomic.Int64
	p := &Prefix{Dir: os.Args[1], beforeChange: func() error {
		if count.Add(1) >= n {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		return nil
	}}
	if os.Args[2] == "list" {
		_, err = p.List(context.Background())
	} else {
		err = perform(context.Background(), p, os.Args[2])
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// The versioned trials install small trees. While those are only being written under
// hidden names, as in the plain trials, they skip operations. The tag slow undoes both.
var (
	versionedTrees  = versions + "\nrm -r {1,2}/{share,lib/libv.so}"
	versionedStride = 7
)

// A trial is one change, with the two states that it may end in.
type trial struct {
	*testkit.Workspace
	t             *testing.T
	dir, artifact string
	before, after string
	// alwaysRuns is set if the program has to work at every moment.
	alwaysRuns bool
	// Of the first staged operations, only one in stride is tried.
	staged, stride int
}

func (tr *trial) next(n int) int { return max(n+1, min(n+tr.stride, tr.staged)) }

func eachTrial(t *testing.T, run func(*trial)) {
	for _, c := range []struct {
		name       string
		from       []string
		to         string
		alwaysRuns bool
	}{
		{"install", nil, "v1", false},
		{"upgrade", []string{"v1"}, "v2", false},
		{"uninstall", []string{"v1"}, "", false},
		{"versioned-install", nil, "v1 --versioned", false},
		{"versioned-upgrade-and-prune", []string{"v1 --versioned"}, "v2 --keep=1", true},
		{"conversion", []string{"v1"}, "v2 --versioned", true},
		{"rollback", []string{"v1", "v2 --versioned"}, "rollback", true},
		{"versioned-uninstall", []string{"v1 --versioned"}, "", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			script, stride := versions+kindChanges, 1
			if isVersioned := c.alwaysRuns || strings.HasPrefix(c.name, "versioned"); isVersioned {
				script, stride = versionedTrees, versionedStride
			}
			w := workspaceOf(t, script)
			tr := &trial{Workspace: w, t: t, dir: w.Path("root/prefix"), artifact: c.to, alwaysRuns: c.alwaysRuns, stride: stride}
			w.Write("root/prefix/bin/other", "not ours")
			for _, from := range c.from {
				must(t, perform(t.Context(), &Prefix{Dir: tr.dir}, w.Path(from)))
				w.Write("root/prefix/etc/app.conf", "edited")
			}
			if strings.HasPrefix(c.to, "v") {
				tr.artifact = w.Path(c.to)
			}
			w.Sh("cp -a root start")
			tr.before = snapshot(w)
			var staged atomic.Int64
			must(t, perform(t.Context(), &Prefix{Dir: tr.dir, beforeChange: func() error {
				if _, err := os.Lstat(tr.dir + "/" + string(staging)); err == nil {
					staged.Add(1)
				}
				return nil
			}}, tr.artifact))
			tr.staged = int(staged.Load())
			if tr.after = snapshot(w); tr.after == tr.before {
				t.Fatal("nothing changed")
			}
			run(tr)
		})
	}
}

func (tr *trial) reset() { tr.Sh("rm -r root; cp -a start root") }

// recovered runs the program, lets the next run recover, and reports whether the change was made.
func (tr *trial) recovered(n int) (made bool) {
	if tr.alwaysRuns {
		if status := runApp(tr.dir); status != 1 && status != 2 {
			tr.t.Fatalf("operation %d: before any recovery, the program exits with %d", n, status)
		}
	}
	_, err := (&Prefix{Dir: tr.dir}).List(tr.t.Context())
	state := snapshot(tr.Workspace)
	if err != nil || state != tr.before && state != tr.after {
		tr.t.Fatalf("operation %d: %v; the prefix is a mixture:\n%s\nit was:\n%s", n, err, state, tr.before)
	}
	if state == tr.after {
		tr.reset()
	}
	return state == tr.after
}

func TestEachOperationFails(t *testing.T) {
	eachTrial(t, func(tr *trial) {
		tr.reset()
		// A lasting fault defeats the rollback too, which the next run then does.
		for _, lasting := range []bool{false, true} {
			for n, fired := 1, true; fired; n = tr.next(n) {
				var count atomic.Int64
				err := perform(t.Context(), &Prefix{Dir: tr.dir, beforeChange: func() error {
					if now := int(count.Add(1)); now == n || lasting && now > n {
						return syscall.ENOSPC
					}
					return nil
				}}, tr.artifact)
				if err != nil && (!errors.Is(err, syscall.ENOSPC) || !lasting && snapshot(tr.Workspace) != tr.before) {
					tr.t.Fatalf("operation %d: %v; not rolled back:\n%s", n, err, snapshot(tr.Workspace))
				}
				if made := tr.recovered(n); made != (err == nil) {
					tr.t.Fatalf("operation %d: made is %v, and the error %v", n, made, err)
				}
				if fired = int(count.Load()) >= n; !fired {
					tr.t.Logf("%d operations", n-1)
				}
			}
		}
	})
}

// kill reports whether the process got as far as its nth operation.
func (tr *trial) kill(n int, what string) bool {
	cmd := exec.Command(os.Args[0], tr.dir, what)
	cmd.Env = append(os.Environ(), fmt.Sprint("KILL_AT=", n))
	output, err := cmd.CombinedOutput()
	if err != nil && !strings.Contains(err.Error(), "killed") {
		tr.t.Fatalf("operation %d: %v: %s", n, err, output)
	}
	return err != nil
}

func TestKilledAtEachOperation(t *testing.T) {
	eachTrial(t, func(tr *trial) {
		tr.reset()
		outcomes, lastUndone := map[bool]int{}, 0
		for n := 1; tr.kill(n, tr.artifact); n = tr.next(n) {
			made := tr.recovered(n)
			if outcomes[made]++; !made {
				lastUndone = n
			}
		}
		if tr.t.Logf("%d undone, %d finished", outcomes[false], outcomes[true]); len(outcomes) != 2 {
			tr.t.Fatal("both outcomes should occur")
		}
		// Recovery has the most to undo just before the commit, and is killed in turn.
		tr.reset()
		for n, killed := 1, true; killed; n += tr.stride {
			tr.kill(lastUndone, tr.artifact)
			if killed = tr.kill(n, "list"); tr.recovered(n) {
				tr.t.Fatalf("operation %d of the recovery: the change was made", n)
			}
		}
		// Just after a switch, it has the most to finish.
		for n, killed := 1, tr.alwaysRuns; killed; n++ {
			tr.kill(lastUndone+1, tr.artifact)
			if killed = tr.kill(n, "list"); !tr.recovered(n) {
				tr.t.Fatalf("operation %d of the recovery: the change was undone", n)
			}
		}
	})
}

func TestFailedInstallLeavesNoPrefix(t *testing.T) {
	w := newWorkspace(t)
	for n := int64(1); ; n++ {
		var count atomic.Int64
		ctx, cancel := context.WithCancel(t.Context())
		err := perform(ctx, &Prefix{Dir: w.Path("new/prefix"), beforeChange: func() error {
			if count.Add(1) != n {
				return nil
			} else if n%2 == 0 {
				return syscall.EIO
			}
			cancel()
			return nil
		}}, w.Path("v1"))
		if cancel(); err == nil {
			w.Sh("new/prefix/bin/app || test $? = 1")
			return
		}
		if _, statErr := os.Lstat(w.Path("new")); statErr == nil {
			t.Fatalf("operation %d: %v; left:\n%s", n, err, w.Sh("find new"))
		}
	}
}

func TestConcurrentChangesDoNotMix(t *testing.T) {
	w := newWorkspace(t)
	w.Sh("mkdir -p root/prefix")
	p, whole := &Prefix{Dir: w.Path("root/prefix")}, map[string]bool{}
	for _, version := range []string{"v1", "v2"} {
		must(t, perform(t.Context(), p, w.Path(version)))
		whole[snapshot(w)] = true
	}
	for range 5 {
		var runs sync.WaitGroup
		for _, version := range []string{"v1", "v2", "v1", "v2"} {
			runs.Go(func() {
				if err := perform(t.Context(), p, w.Path(version)); err != nil {
					t.Error(err)
				}
			})
		}
		if runs.Wait(); !whole[snapshot(w)] {
			t.Fatalf("a mixture:\n%s", snapshot(w))
		}
	}
}

func TestWaitingCanBeInterrupted(t *testing.T) {
	dir := t.TempDir()
	held, err := (&Prefix{Dir: dir}).open(t.Context(), false)
	must(t, err)
	defer held.close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := (&Prefix{Dir: dir, Tell: func(string) { cancel() }}).List(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
