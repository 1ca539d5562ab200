package devices

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/bundle/bundle/internal/object/gpucode"
)

const (
	nvidiaDir   = "sys/bus/pci/drivers/nvidia/"
	amdDir      = "sys/class/kfd/kfd/topology/nodes/"
	versionFile = "proc/driver/nvidia/version"
)

func machine(files map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for name, content := range files {
		root[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return root
}

func TestRead(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"{[] [] }": {"sys/bus/pci/drivers/nouveau/0000:01:00.0/device": "0x2330\n"},
		"{[sm_75 sm_90] [7777] 535.183.01}": {
			versionFile:                       "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.183.01  Sun May 12 19:39:15 UTC 2024\nGCC version: 12.2.0\n",
			nvidiaDir + "0000:01:00.0/device": "0x2330\n",
			nvidiaDir + "0000:02:00.0/device": "0x2331\n",
			nvidiaDir + "0000:03:00.0/device": "0x1eb8\n",
			nvidiaDir + "0000:04:00.0/device": "0x7777\n",
			nvidiaDir + "bind":                "",
		},
		"{[] [] 580.65.06}": {versionFile: "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06  Release Build\n"},
		"{[gfx90a gfx1100] [] }": {
			amdDir + "0/properties": "cpu_cores_count 64\ngfx_target_version 0\n",
			amdDir + "1/properties": "simd_count 192\ngfx_target_version 110000\n",
			amdDir + "2/properties": "simd_count 440\ngfx_target_version 90010\nvendor_id 4098\n",
		},
	} {
		if got := fmt.Sprint(Read(machine(files))); got != want {
			t.Errorf("read %s, want %s", got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("0x2330\n", "gfx_target_version 90402\n", "Kernel Module 535.183.01")
	f.Fuzz(func(t *testing.T, device, properties, version string) {
		found := Read(machine(map[string]string{nvidiaDir + "0/device": device, amdDir + "0/properties": properties, versionFile: version}))
		for _, name := range found.Architectures {
			if _, err := gpucode.ParseGPU(name); err != nil {
				t.Error(err)
			}
		}
	})
}
