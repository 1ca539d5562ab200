//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"runtime"
)

func checkSupport() error {
	return fmt.Errorf("%w: it needs Linux's namespaces, and this is %s", ErrUnavailable, runtime.GOOS)
}

func checkExecutable(string) error { return nil }

func supervise(context.Context, *request) (*Result, error) { return nil, checkSupport() }
