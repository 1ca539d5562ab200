package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A stoppedError is the cause of a context that a signal has ended.
type stoppedError struct{ signal syscall.Signal }

func (e stoppedError) Error() string { return e.signal.String() + " signal received" }

// untilSignal returns a context that ends when the program is told to stop. A
// signal that the caller ignores, as nohup does a hangup, stays ignored.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	received := make(chan os.Signal, 1)
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(received, s)
		}
	}
	go func() { cancel(stoppedError{(<-received).(syscall.Signal)}) }()
	return ctx
}

// dieIfSignalled ends the program by the signal that ended ctx. A shell stops a
// script only if its command died so; an exit status would let the script go on.
func dieIfSignalled(ctx context.Context) {
	if stopped, ok := errors.AsType[stoppedError](context.Cause(ctx)); ok {
		signal.Reset(stopped.signal)
		_ = syscall.Kill(os.Getpid(), stopped.signal)
		time.Sleep(time.Second) // another thread may be the one to get it
	}
}
