package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bundle/bundle/internal/base/vfs"
)

func init() {
	if len(os.Args) != 1 || os.Args[0] != supervisorName || os.Getpid() != 1 {
		return
	}
	// A seccomp filter belongs to a thread, and the command is to inherit this one's.
	runtime.LockOSThread()
	var answer reply
	if err := serve(&answer.Result); err != nil {
		answer.SetupError = err.Error()
	}
	fmt.Print(supervisorName)
	if err := gob.NewEncoder(os.Stdout).Encode(answer); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// serve is the supervisor's whole job. After an error, no command has run.
func serve(result *Result) error {
	var r request
	if err := gob.NewDecoder(os.Stdin).Decode(&r); err != nil {
		return err
	}
	if err := closeInheritedFiles(); err != nil {
		return err
	}
	if err := enterRoot(&r); err != nil {
		return explainRefusal(err)
	}
	if err := setUpNetwork(); err != nil {
		return explainRefusal(fmt.Errorf("setting up the loopback interface: %w", err))
	}
	if err := os.Chdir(r.Dir); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("dropping privileges: %w", err)
	}
	trace := new(trace)
	if r.Trace {
		if err := trace.start(); err != nil {
			result.TraceError = err.Error()
		}
	}
	if pid, err := startCommand(&r); err != nil {
		result.Failure = fmt.Sprintf("could not be started (%v)", err)
		result.NotFound = errors.Is(err, os.ErrNotExist)
	} else {
		result.Failure, result.TimedOut = await(pid, r.TimeLimit)
	}
	result.Lookups = trace.lookups()
	return nil
}

func explainRefusal(err error) error {
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w; %s", err, namespaceHint)
	}
	return err
}

// closeInheritedFiles keeps from the command what the user's shell left open.
func closeInheritedFiles() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// setUpNetwork lets the command's processes talk to each other.
func setUpNetwork() error {
	if err := unix.Sethostname([]byte(hostName)); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, err := unix.NewIfreq("lo")
	if err == nil {
		loopback.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
	}
	return errors.Join(err, unix.Close(socket))
}

// unprivileged puts the command in a user namespace below the supervisor's. There
// it is an ordinary user, who cannot undo the mounts or reach into the supervisor.
func unprivileged() *syscall.SysProcAttr {
	ids := []syscall.SysProcIDMap{{ContainerID: userID, HostID: 0, Size: 1}}
	return &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
}

func startCommand(r *request) (pid int, err error) {
	program, err := findProgram(r.Args[0], r.Env)
	if err != nil {
		return 0, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer null.Close()
	attributes := &syscall.ProcAttr{Env: r.Env, Sys: unprivileged(), Files: []uintptr{null.Fd(), uintptr(unix.Stderr), uintptr(unix.Stderr)}}
	pid, err = syscall.ForkExec(program, r.Args, attributes)
	if err != nil && r.Emulator != nil && scriptInterpreter(program) == "" {
		// Before Linux 6.7, a namespace has no binfmt_misc of its own.
		return syscall.ForkExec(emulatorPath, slices.Concat([]string{emulatorPath, program}, r.Args[1:]), attributes)
	}
	if errors.Is(err, unix.ENOENT) {
		return 0, fmt.Errorf("its interpreter: %w", err)
	}
	return pid, err
}

func findProgram(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		_, err := os.Stat(name)
		return name, vfs.Cause(err)
	}
	for _, variable := range env {
		dirs, isPath := strings.CutPrefix(variable, "PATH=")
		if !isPath {
			continue
		}
		for dir := range strings.SplitSeq(dirs, ":") {
			if info, err := os.Stat(path.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				return path.Join(dir, name), nil
			}
		}
	}
	return "", fmt.Errorf("%s on PATH: %w", name, unix.ENOENT)
}

// await collects orphans, as process 1 must, until the command itself has ended.
func await(pid int, limit time.Duration) (failure string, timedOut bool) {
	var expired atomic.Bool
	time.AfterFunc(limit, func() {
		expired.Store(true)
		_ = unix.Kill(pid, unix.SIGKILL) // it may just have ended
	})
	for {
		var status unix.WaitStatus
		ended, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR), err == nil && ended != pid:
		case err != nil:
			return "could not be waited for: " + err.Error(), false
		case status.Signaled() && expired.Load():
			return fmt.Sprintf("was stopped after %v", limit), true
		case status.Signaled():
			return "was killed by " + unix.SignalName(status.Signal()), false
		case status.ExitStatus() != 0:
			return fmt.Sprint("exited with status ", status.ExitStatus()), false
		default:
			return "", false
		}
	}
}
