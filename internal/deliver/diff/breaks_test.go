package diff

import (
	"strings"
	"testing"

	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

func withGPUs(driver string, compiled []string, ptx ...manifest.PTXFloor) *release {
	floor := manifest.GPUFloor{Vendor: "NVIDIA", Compiled: compiled, PTX: ptx, Driver: &manifest.DriverFloor{Version: driver}}
	return &release{report: &verify.Report{Hardware: &manifest.Hardware{GPUs: []manifest.GPUFloor{floor}}}}
}

func TestLostGPUs(t *testing.T) {
	before := withGPUs("525", []string{"sm_75", "sm_80"})
	throughPTX := manifest.PTXFloor{GPUs: []string{"sm_80"}, Later: true, Driver: manifest.DriverFloor{Version: "575"}}
	for name, c := range map[string]struct {
		after *release
		want  string
	}{
		"one more":       {withGPUs("525", []string{"sm_75", "sm_80", "sm_90"}), ""},
		"one fewer":      {withGPUs("525", []string{"sm_80"}), "can run: NVIDIA sm_75"},
		"none":           {&release{report: new(verify.Report)}, "can run: NVIDIA sm_75, NVIDIA sm_80"},
		"a newer driver": {withGPUs("580", []string{"sm_75", "sm_80"}), "sm_75 needs 580 and not 525"},
		"only PTX":       {withGPUs("525", []string{"sm_75"}, throughPTX), "driver: NVIDIA sm_80 needs 575 and not 525"},
	} {
		findings := lostGPUs(before, c.after)
		if c.want == "" && len(findings) == 0 {
			continue
		}
		if len(findings) != 1 || c.want == "" || !strings.Contains(findings[0].Message, c.want) {
			t.Errorf("%s: got %v, want %q", name, findings, c.want)
		}
	}
	if got := withGPUs("525", nil, throughPTX).hardware()["NVIDIA GPUs: PTX with driver 575"]; got != "sm_80 later ones" {
		t.Errorf("the PTX is described as %q", got)
	}
}
