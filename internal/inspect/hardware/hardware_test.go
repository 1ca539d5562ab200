package hardware

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/object/gpucode"
)

// file builds a File from modules such as "86 90a 120z ptx80/8.8" or "gfx90a".
// A z marks zstd, and a version after a cubin is that of its format.
func file(name string, modules ...string) *File {
	f := &File{Name: name, Soname: name}
	for _, module := range modules {
		var images []gpucode.Image
		for word := range strings.FieldsSeq(module) {
			image := gpucode.Image{Version: gpucode.Version{Major: 1, Minor: 7}}
			word, version, _ := strings.Cut(word, "/")
			_, _ = fmt.Sscanf(version, "%d.%d", &image.Version.Major, &image.Version.Minor)
			word, image.PTX = strings.CutPrefix(word, "ptx")
			word, image.Zstd = strings.CutSuffix(word, "z")
			image.Arch = gpucode.Arch{Vendor: gpucode.AMD, Processor: word}
			if number := strings.TrimRight(word, "af"); !strings.HasPrefix(word, "gfx") {
				sm, _ := strconv.Atoi(number)
				image.Arch = gpucode.Arch{Vendor: gpucode.NVIDIA, SM: sm, Variant: gpucode.Variant(word[len(number):])}
			}
			images = append(images, image)
		}
		f.GPU = append(f.GPU, gpucode.Module{Images: images, Count: 1})
	}
	return f
}

func plugin(f *File) *File {
	f.Plugins = []string{f.Name}
	return f
}

func summary(problems []Problem) string {
	var lines []string
	for _, p := range problems {
		lines = append(lines, fmt.Sprintf("%s[%s]: %s | %s", [...]string{"error", "warning", "note"}[p.Gravity], p.Code, p.Message, p.Fix))
	}
	return strings.Join(lines, "\n")
}

// check wants no problem, or exactly one with each of the parts of want that … separates.
func check(t *testing.T, problems []Problem, want string) {
	t.Helper()
	got := summary(problems)
	if len(problems) != min(len(want), 1) {
		t.Errorf("got %q, want %q", got, want)
	}
	for part := range strings.SplitSeq(want, "…") {
		if !strings.Contains(got, part) {
			t.Errorf("got %q, want %q in it", got, part)
		}
	}
}

func TestJudgeGPUs(t *testing.T) {
	llama := file("ggml", "86 89 120a ptx80/8.8")
	cudart := &File{Name: "app", Needed: []string{"libcudart.so.13"}}
	for _, c := range []struct {
		file    *File
		gpus    string
		foundOn string
		driver  gpucode.Branch
		want    string
	}{
		{llama, "sm_86 sm_89 sm_120", "", 535, ""},
		{llama, "sm_90", "", 575, ""},
		{llama, "sm_75", "", 575, "error[gpu-architecture]: ggml has no code for sm_75, only for sm_86, sm_89, sm_120a, and PTX for sm_80 | add 75 to CMAKE_CUDA_ARCHITECTURES"},
		{llama, "sm_90", "", 570, "error[gpu-driver]…only through PTX 8.8…575…add 90 to CMAKE_CUDA_ARCHITECTURES"},
		{llama, "sm_121", "", 0, "note[gpu-driver]…575"},
		{llama, "sm_86", "", 470, "error[gpu-driver]…525 or later for CUDA 12"},
		{llama, "", "", 470, "error[gpu-driver]…525"},
		{llama, "", "", 525, ""},
		{llama, "gfx90a", "", 0, "error[gpu-architecture]…any other GPU from AMD…--offload-arch=gfx90a"},
		{llama, "gfx90a", "node", 0, ""},
		{llama, "sm_75", "node", 0, "error[gpu-architecture]…the sm_75 of node"},
		{llama, "sm_61 sm_86", "node", 0, "warning[gpu-architecture]…sm_61"},
		{plugin(file("ggml", "86")), "sm_75", "", 0, "warning[gpu-architecture]…optional plugin"},
		{file("only-ptx", "ptx75/8.8"), "", "", 570, "error[gpu-driver]…575"},
		{file("future", "ptx75/99.0"), "sm_90", "", 615, "error[gpu-driver]"},
		{file("future", "ptx75/99.0"), "sm_90", "", 999, "warning[unchecked-hardware]…PTX 99.0"},
		{file("zstd", "86z ptx86/8.8"), "sm_86", "", 535, "warning[gpu-driver]…550…--compress-mode"},
		{file("zstd", "86z ptx86/8.8"), "sm_86", "", 470, "error[gpu-driver]…525"},
		{file("static", "86"), "sm_86", "", 470, "warning[unchecked-hardware]…which CUDA"},
		{file("static", "86/1.8"), "sm_86", "", 575, "error[gpu-driver]…580"},
		{file("own", "75 80", "80"), "sm_75", "", 0, "error[gpu-architecture]…in 1 of its 2"},
		{file("own", "80 90", "90a"), "sm_80", "", 0, "warning[gpu-architecture]…if they are called"},
		{file("libcublasLt.so.12", "75 80", "80", "ptx52/8.8"), "sm_75", "", 535, ""},
		{file("libcublasLt.so.13", "75 80"), "sm_70", "", 0, "error[gpu-architecture]…a release of libcublasLt.so.13"},
		{file("hip", "gfx908"), "gfx90a", "", 0, "error[gpu-architecture]…CMAKE_HIP_ARCHITECTURES"},
		{cudart, "", "", 575, "error[gpu-driver]…580"},
		{cudart, "sm_75", "", 580, "warning[unchecked-hardware]…from elsewhere"},
		{&File{Name: "bad", GPUError: errors.New("cut off")}, "", "", 0, "warning[unchecked-hardware]…cut off"},
	} {
		g := GPUs{FoundOn: c.foundOn, Driver: c.driver}
		for name := range strings.FieldsSeq(c.gpus) {
			device, _ := gpucode.ParseGPU(name)
			g.Devices = append(g.Devices, device)
		}
		check(t, g.Judge([]*File{c.file}), c.want)
	}
	check(t, GPUs{FoundOn: "node", Unknown: []string{"7777"}}.Judge([]*File{llama}), "warning[unchecked-hardware]…7777")
}

func TestJudgeMarkedLevel(t *testing.T) {
	for _, c := range []struct {
		marked cpucode.Level
		cpu    CPU
		want   string
	}{
		{cpucode.X86V3, CPU{Level: cpucode.X86V3, Exact: true}, ""},
		{cpucode.X86V3, CPU{Level: cpucode.X86V2, Exact: true}, "error[isa-level]…the one named is x86-64-v2"},
		{cpucode.X86V3, CPU{Level: cpucode.X86V2, Exact: true, Of: "node"}, "error[isa-level]…node has x86-64-v2"},
		{cpucode.X86V2, CPU{Level: cpucode.X86V1, Of: "debian:12"}, "warning[isa-level]…debian:12 may have an older one"},
		{cpucode.X86V3, CPU{Level: cpucode.X86V1}, "warning[isa-level]…--cpu x86-64-v3"},
		{cpucode.X86V2, CPU{Level: cpucode.X86V1}, "note[isa-level]"},
	} {
		check(t, c.cpu.Judge([]*File{{Name: "app", Marked: c.marked}}), c.want)
	}
	check(t, CPU{}.Judge([]*File{{Name: "app", CPUError: errors.New("cut off")}}), "warning[unchecked-hardware]…cut off")
}

func TestFloor(t *testing.T) {
	for want, files := range map[string][]*File{
		"null":                              {{Name: "app", Marked: cpucode.X86V1}},
		"{cpu:{level:x86-64-v3,files:[b]}}": {{Name: "a", Marked: cpucode.X86V2}, {Name: "b", Marked: cpucode.X86V3}},
		"{gpus:[{vendor:NVIDIA,driver:{version:525,reason:CUDA 12,files:[app]}}]}": {{Name: "app", Needed: []string{"libcudart.so.12"}}},
		"{gpus:[{vendor:NVIDIA,compiled:[sm_86,sm_89,sm_120]," +
			"ptx:[{gpus:[sm_80,sm_90,sm_100,sm_103,sm_121],later:true,driver:{version:575,reason:PTX 8.8,files:[ggml]}}]," +
			"files:[ggml],driver:{version:525,reason:CUDA 12,files:[ggml,libcublas.so.12]}}]}": {
			file("ggml", "86 120a ptx80/8.8"), file("libcublas.so.12", "70 80", "90 100 120 ptx120/8.7"),
		},
		"{gpus:[{vendor:NVIDIA,files:[a,b]}]}": {file("a", "75"), file("b", "90")},
		"{gpus:[{vendor:AMD,plugin:a,compiled:[gfx90a],files:[a]},{vendor:AMD,plugin:b,compiled:[gfx1200,gfx1201],files:[b]}]}": {
			plugin(file("a", "gfx90a")), plugin(file("b", "gfx12-generic")),
		},
	} {
		floor := Floor(files)
		if floor != nil {
			floor.Code = nil
		}
		encoded, _ := json.Marshal(floor)
		if got := strings.ReplaceAll(string(encoded), `"`, ""); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
