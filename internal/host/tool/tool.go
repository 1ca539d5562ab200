// Package tool runs the few outside programs that the user can ask for.
package tool

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/bundle/bundle/internal/base/text"
)

const (
	keptBytes  = 1 << 20
	shownLines = 30
)

// Run runs a command and returns the last megabyte of its output, whose end is
// also part of any error. A nil env is this process's. Cancelling ends the
// command and all that it has started.
func Run(ctx context.Context, env []string, command ...string) ([]byte, error) {
	var output tail
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, &output, &output
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err == nil:
		return output, nil
	}
	var words []string
	for _, word := range command {
		words = append(words, text.ShellWord(word))
	}
	return output, fmt.Errorf("`%s` failed: %w%s", strings.Join(words, " "), err, output.lastLines())
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	if *t = append(*t, p...); len(*t) > 2*keptBytes {
		*t = append((*t)[:0], (*t)[len(*t)-keptBytes:]...)
	}
	return len(p), nil
}

func (t tail) lastLines() string {
	lines := bytes.FieldsFunc(t, func(r rune) bool { return r == '\n' || r == '\r' })
	var shown strings.Builder
	for _, line := range lines[max(len(lines)-shownLines, 0):] {
		shown.WriteString("\n  " + strings.ReplaceAll(string(line), "\t", " "))
	}
	return shown.String()
}
