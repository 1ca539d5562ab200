// Package sandbox runs a command in a root of its own, with this machine out of
// sight and no network. It needs no privileges, and never runs a command unconfined.
//
// Linux lets any user create a user namespace, and inside it mount file systems
// and change the root. Go cannot run code between fork and exec, so the work is
// done by a second copy of the running program, called the supervisor. This
// package's init function recognises that copy and never returns to it, so a
// program that imports the package has nothing to set up. The supervisor is
// process 1 of the sandbox: when it exits, the kernel ends all that is left.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
)

// The places that every sandbox has, beside /proc, /sys, /dev and /tmp.
const (
	// Dir hides whatever the system has there, and is free for the caller's layers.
	Dir = "/sandbox"
	// Home is empty and writable.
	Home = Dir + "/home"
)

// The command runs as nobody, who has no privileges and whom most systems know.
const (
	userID   = 65534
	userName = "nobody"
	hostName = "localhost"
)

// ErrUnavailable is wrapped by the errors that say why this machine has no sandbox.
var ErrUnavailable = errors.New("no sandbox is possible here")

// A Layer puts files at a path of the sandbox, read-only. Its directories are
// merged with those of earlier layers, and its other files replace theirs.
type Layer struct {
	At string
	// Source is a file or directory of this machine. It is used if Tree is nil.
	Source string
	Tree   *vfs.Tree
}

// Spec describes a sandbox.
type Spec struct {
	// System makes up the root. Its /proc, /sys, /dev and /tmp are replaced.
	System []Layer
	// Layers lie on top of that.
	Layers []Layer
	// Arch is that of the programs. If it is not this machine's, they run under qemu.
	Arch *arch.Arch
}

// Sandbox is a root in which commands can run. No run leaves a trace for the next.
type Sandbox struct {
	scratch        string
	system, layers []Layer // all with a Source
	emulator       *emulator
}

// Command is a program to run.
type Command struct {
	// Args[0] is looked up in the PATH of Env, unless it holds a slash.
	Args []string
	// Env is the whole environment, but for HOME, USER and LOGNAME.
	Env       []string
	Dir       string
	TimeLimit time.Duration
	// Trace asks for Result.Lookups. It slows the command, and lets signals
	// interrupt calls that they otherwise would not.
	Trace bool
	// Layers are added for this run only. They need a Source.
	Layers []Layer
}

// Result is how a command ended.
type Result struct {
	// Failure says how, as in "exited with status 3". It is empty after status 0.
	Failure  string
	TimedOut bool
	// NotFound is set if the program, or its interpreter, does not exist.
	NotFound bool
	// Output is the end of what went to stdout and stderr, and Dropped the
	// number of bytes before that.
	Output  []byte
	Dropped int64
	// Lookups lists the paths that the command and its children asked for, in order.
	Lookups []Lookup
	// TraceError says why a trace that was asked for could not be made.
	TraceError string
}

// Lookup is an absolute path of the sandbox that a program tried to open,
// examine or run. It is as the program spelled it, and may hold "..".
type Lookup struct {
	Path  string
	Found bool
}

// New prepares a sandbox. Trees are written to a temporary directory, which
// Close removes.
func New(ctx context.Context, spec Spec) (*Sandbox, error) {
	if err := checkSupport(); err != nil {
		return nil, err
	}
	emulator, err := findEmulator(spec.Arch)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "bundle-sandbox-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{scratch: scratch, emulator: emulator}
	if err := s.store(ctx, spec); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sandbox) store(ctx context.Context, spec Spec) error {
	if err := checkExecutable(s.scratch); err != nil {
		return err
	}
	if err := os.Mkdir(s.mountPoint(), 0o700); err != nil {
		return err
	}
	defaults, err := defaultFiles()
	if err != nil {
		return err
	}
	all := slices.Concat([]Layer{{At: "/etc", Tree: defaults}}, spec.System, spec.Layers)
	for i, layer := range all {
		if layer.Tree == nil {
			continue
		}
		all[i] = Layer{At: layer.At, Source: filepath.Join(s.scratch, fmt.Sprint("layer", i))}
		if err := layer.Tree.WriteDir(ctx, all[i].Source, time.Time{}); err != nil {
			return err
		}
	}
	s.system, s.layers = all[:1+len(spec.System)], all[1+len(spec.System):]
	if s.emulator != nil {
		s.layers = append(s.layers, Layer{At: emulatorPath, Source: s.emulator.Source})
	}
	return nil
}

func (s *Sandbox) mountPoint() string { return filepath.Join(s.scratch, "root") }

// defaultFiles holds what every running system has in /etc, and an image may lack.
func defaultFiles() (*vfs.Tree, error) {
	tree := vfs.NewTree()
	for name, content := range map[string]string{
		"passwd": fmt.Sprintf("root:x:0:0::/root:/bin/sh\n%s:x:%d:%[2]d::%s:/bin/sh\n", userName, userID, Home),
		"group":  fmt.Sprintf("root:x:0:\n%s:x:%d:\n", userName, userID),
		"hosts":  fmt.Sprintf("127.0.0.1 %s\n::1 %[1]s\n", hostName),
	} {
		if err := tree.Put(name, &vfs.Node{Mode: 0o644, Content: vfs.Bytes([]byte(content))}); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// Run runs a command to its end. An error means that it could not be confined,
// or that ctx was cancelled.
func (s *Sandbox) Run(ctx context.Context, command Command) (*Result, error) {
	mounts, err := planMounts(s.system, slices.Concat(s.layers, command.Layers))
	if err != nil {
		return nil, err
	}
	command.Env = slices.Concat(command.Env, []string{"HOME=" + Home, "USER=" + userName, "LOGNAME=" + userName})
	return supervise(ctx, &request{
		MountPoint: s.mountPoint(), Mounts: mounts, Emulator: s.emulator,
		Args: command.Args, Env: command.Env, Dir: command.Dir, TimeLimit: command.TimeLimit, Trace: command.Trace,
	})
}

// A request is what the supervisor is told.
type request struct {
	MountPoint string
	Mounts     []mount
	Emulator   *emulator

	Args, Env []string
	Dir       string
	TimeLimit time.Duration
	Trace     bool
}

// Close removes the temporary files.
func (s *Sandbox) Close() error {
	// An image may have read-only directories.
	err := filepath.WalkDir(s.scratch, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return os.Chmod(name, 0o700)
		}
		return err
	})
	return errors.Join(err, os.RemoveAll(s.scratch))
}
