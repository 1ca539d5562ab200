package gpucode

import (
	"fmt"
	"strconv"
	"strings"
)

// Branch is the first number of an NVIDIA driver's version, which decides what
// code it loads: 535 for 535.183.01. The zero Branch is an unknown one.
type Branch int

// ParseDriver reads a driver's version.
func ParseDriver(version string) (Branch, error) {
	const lowest = 100 // less is a version of CUDA or ROCm
	numbers := strings.TrimLeft(strings.TrimSpace(version), "rR")
	first, _, _ := strings.Cut(numbers, ".")
	branch, err := strconv.Atoi(first)
	if err != nil || branch < lowest || strings.Trim(numbers, "0123456789.") != "" {
		return 0, fmt.Errorf("%.64q is not the version of an NVIDIA driver, such as 535.183; "+
			"`nvidia-smi --query-gpu=driver_version --format=csv` prints a machine's", version)
	}
	return Branch(branch), nil
}
