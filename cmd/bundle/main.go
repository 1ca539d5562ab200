// Command bundle packs a build's binaries so that they still run after they are
// moved, and verifies that they will.
package main

import (
	"os"
	"runtime"
)

func main() {
	ballast := tuneCollector()
	ctx := untilSignal()
	status := run(ctx, os.Args, os.Stdout, os.Stderr)
	dieIfSignalled(ctx)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
