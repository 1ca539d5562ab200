package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bundle/bundle/internal/base/vfs"
)

const (
	// supervisorName is the argv[0] by which the second copy knows its job.
	supervisorName = "bundle-sandbox-supervisor"
	// setupTime is what the supervisor may take beyond the command's time limit.
	setupTime  = time.Minute
	keptOutput = 64 << 10

	namespaceHint = "user namespaces may be forbidden, by a container's settings, by the sysctl user.max_user_namespaces, " +
		"or by kernel.apparmor_restrict_unprivileged_userns"
)

// A reply is what the supervisor answers.
type reply struct {
	Result Result
	// SetupError is set if the command was not started for want of a sandbox.
	SetupError string
}

func checkSupport() error {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	for _, setting := range info.Settings {
		// The running program would then be another, which has no supervisor in it.
		if setting.Key == "-buildmode" && setting.Value != "exe" && setting.Value != "pie" {
			return fmt.Errorf("%w: this code was built with -buildmode=%s, and has to be a program", ErrUnavailable, setting.Value)
		}
	}
	return nil
}

// checkExecutable refuses a directory whose programs would fail in any sandbox.
func checkExecutable(dir string) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return err
	}
	if stat.Flags&unix.ST_NOEXEC != 0 {
		return fmt.Errorf("%w: %s is mounted noexec; set TMPDIR to another directory", ErrUnavailable, os.TempDir())
	}
	return nil
}

// supervise starts the supervisor in new namespaces, and waits for its reply.
func supervise(ctx context.Context, r *request) (*Result, error) {
	var question, answer bytes.Buffer
	if err := gob.NewEncoder(&question).Encode(r); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, r.TimeLimit+setupTime)
	defer cancel()
	output := new(tail)
	cmd := exec.CommandContext(limited, "/proc/self/exe")
	cmd.Args = []string{supervisorName}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &question, &answer, output
	cmd.SysProcAttr = namespaces()

	// The kernel sends Pdeathsig when the starting thread ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w: creating namespaces: %w; %s", ErrUnavailable, vfs.Cause(err), namespaceHint)
	}
	err := cmd.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	// The program's own init functions may have printed something first.
	_, encoded, _ := bytes.Cut(answer.Bytes(), []byte(supervisorName))
	var got reply
	if err := errors.Join(err, gob.NewDecoder(bytes.NewReader(encoded)).Decode(&got)); err != nil {
		return nil, fmt.Errorf("the sandbox ended without a result: %w\n%s", err, output.kept)
	}
	if got.SetupError != "" {
		return nil, fmt.Errorf("%w: %s", ErrUnavailable, got.SetupError)
	}
	got.Result.Output, got.Result.Dropped = output.kept, output.dropped
	return &got.Result, nil
}

// namespaces makes the supervisor root, which gives it privileges inside them only.
func namespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getegid(), Size: 1}},
		Setsid:      true, // away from the user's terminal
		Pdeathsig:   syscall.SIGKILL,
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	kept    []byte
	dropped int64
}

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if excess := len(t.kept) - keptOutput; excess > 0 {
		t.kept = t.kept[excess:]
		t.dropped += int64(excess)
	}
	return len(p), nil
}
