// Command bundle packs a build's binaries so that they still run after they are
// moved, and verifies that they will.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
)

func main() {
	ballast := tuneCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	status := run(ctx, os.Args, os.Stdout, os.Stderr)
	stop()
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

// tuneCollector spares small jobs most collections, with a ballast that is never
// touched and so costs no memory, and makes large jobs collect before they double.
func tuneCollector() []byte {
	const ballastSize, softLimit = 24 << 20, 180 << 20
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softLimit + ballastSize)
	}
	return make([]byte, ballastSize)
}
