package compat

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/gpucode"
)

func TestRuns(t *testing.T) {
	nvidia := func(sm int, variant gpucode.Variant, ptx bool) gpucode.Image {
		return gpucode.Image{Arch: gpucode.Arch{Vendor: gpucode.NVIDIA, SM: sm, Variant: variant}, PTX: ptx}
	}
	amd := func(processor string, sramecc, xnack gpucode.Setting) gpucode.Image {
		return gpucode.Image{Arch: gpucode.Arch{Vendor: gpucode.AMD, Processor: processor, SRAMECC: sramecc, XNACK: xnack}}
	}
	for _, c := range []struct {
		image       gpucode.Image
		runs, fails string
	}{
		{nvidia(80, "", false), "sm_80 sm_86 sm_89", "sm_75 sm_87 sm_90 gfx90a"},
		{nvidia(87, "", false), "sm_87", "sm_86 sm_89"},
		{nvidia(80, "", true), "sm_80 sm_87 sm_120", "sm_75 gfx90a"},
		{nvidia(100, "a", false), "sm_100", "sm_103 sm_120"},
		{nvidia(100, "a", true), "sm_100", "sm_103 sm_120"},
		{nvidia(100, "f", true), "sm_100 sm_103", "sm_90 sm_101 sm_120"},
		{amd("gfx90a", "", ""), "gfx90a gfx90a:xnack+ gfx90a:sramecc-", "gfx908 gfx942 sm_90"},
		{amd("gfx90a", "", "-"), "gfx90a gfx90a:xnack-", "gfx90a:xnack+"},
		{amd("gfx90a", "", "+"), "gfx90a:xnack+", "gfx90a gfx90a:xnack-"},
		{amd("gfx906", "+", ""), "gfx906 gfx906:sramecc+", "gfx906:sramecc-"},
		{amd("gfx10-3-generic", "", ""), "gfx1030 gfx1036", "gfx1010 gfx1100"},
		{amd(gpucode.SPIRV, "", ""), "gfx942 gfx1201", "sm_90"},
	} {
		for want, names := range map[bool]string{true: c.runs, false: c.fails} {
			for name := range strings.FieldsSeq(names) {
				if device, err := gpucode.ParseGPU(name); err != nil || Runs(device, c.image) != want {
					t.Errorf("%v on %s: want %v (%v)", c.image, name, want, err)
				}
			}
		}
	}
}

func TestDrivers(t *testing.T) {
	for cuda, want := range map[string]gpucode.Branch{"10.2.89": 440, "11.0": 450, "11.8": 450, "12": 525, "12.9.79": 525, "13": 580} {
		if got := DriverForToolkit(cuda); got != (Driver{Branch: want}) {
			t.Errorf("CUDA %s needs %v, want %d", cuda, got, want)
		}
	}
	if got := DriverForPTX(gpucode.Version{Major: 8, Minor: 8}); got != (Driver{Branch: 575}) {
		t.Errorf("PTX 8.8 needs %v", got)
	}
	for _, future := range []Driver{DriverForPTX(gpucode.Version{Major: 99}), DriverForToolkit("99")} {
		if !future.AtLeast || future.Branch <= 615 {
			t.Errorf("a future release needs %v", future)
		}
	}
}

func TestPCIRangesMatchTheDatabase(t *testing.T) {
	data, err := os.ReadFile("/usr/share/misc/pci.ids")
	if err != nil {
		testkit.Unavailable(t, "pci.ids is not installed; scripts/test installs it")
	}
	chips := map[string]int{
		"GM107": 50, "GM204": 52, "GP100": 60, "GP102": 61, "GP108": 61, "GV100": 70, "TU104": 75, "TU116": 75, "TU117": 75,
		"GA100": 80, "GA102": 86, "GA107": 86, "AD102": 89, "AD107": 89, "GH100": 90, "GB100": 100, "GB202": 120,
	}
	_, nvidia, _ := strings.Cut(string(data), "\n10de ")
	nvidia, _, _ = strings.Cut(nvidia, "\n10df ")
	matched, unknown := 0, 0
	for _, row := range regexp.MustCompile(`(?m)^\t(\w{4})  (\w{5})\w* \[`).FindAllStringSubmatch(nvidia, -1) {
		id, _ := strconv.ParseUint(row[1], 16, 16)
		switch device, known := NVIDIAByPCI(uint16(id)); {
		case chips[row[2]] == 0:
		case !known:
			unknown++
		case device.SM != chips[row[2]]:
			t.Errorf("%s is a %s, and counts as %s", row[1], row[2], device)
		default:
			matched++
		}
	}
	if matched < 100*max(unknown, 1) {
		t.Errorf("%d devices are known, and %d are not", matched, unknown)
	}
}

func TestVariants(t *testing.T) {
	for file, want := range map[string]bool{
		"bin/libggml-cpu-haswell.so": true, "lib/glibc-hwcaps/x86-64-v3/libz.so.1": true, "libfaiss_avx2.so": true, "libmkl_def.so.2": true,
		"lib/libggml-cpu.so.0": false, "/apps/haswell/build-avx2/libz.so": false, "libsvelte.so": false,
	} {
		if (HasVariantName(file) || InVariantDir(file)) != want {
			t.Errorf("%s: want %v", file, want)
		}
	}
}
