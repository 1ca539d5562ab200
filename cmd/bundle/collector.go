package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	ballastSize = 24 << 20
	softLimit   = ballastSize + 180<<20
)

// tuneCollector spares small jobs most collections, with a ballast that is never
// touched and so costs no memory, and makes large jobs collect before they double.
func tuneCollector() (ballast []byte) {
	if os.Getenv("GOMEMLIMIT") == "" {
		followLiveHeap(0)
	}
	return make([]byte, ballastSize)
}

// followLiveHeap runs again after each collection. A job that needs more than the
// limit would otherwise spend half of its time collecting.
func followLiveHeap(int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(softLimit, int64(live[0].Value.Uint64())*9/8))
	runtime.AddCleanup(new([64]byte), followLiveHeap, 0)
}
