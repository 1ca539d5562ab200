//go:build slow

package main

import (
	"os"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

// TestSlow runs the scenarios of testdata/slow, which pack real software and run it
// in minimal systems.
func TestSlow(t *testing.T) {
	cache := os.Getenv("BUNDLE_CACHE")
	if cache == "" {
		testkit.Unavailable(t, "scripts/test-slow installs what these need, and runs them")
	}
	runScenarios(t, "testdata/slow", []string{
		"DEBIAN12=" + cache + "/root-bookworm",
		"DEBIAN13=" + cache + "/root-trixie",
		"CONDA=" + cache + "/runtimes",
		"CONDA_MEDIA=" + cache + "/runtimes-media",
		"CONDA_SMALL=" + cache + "/runtimes-small",
		"CONDA_MKL=" + cache + "/runtimes-mkl",
		"CONDA_CUDA=" + cache + "/cuda-12.9",
	})
}
