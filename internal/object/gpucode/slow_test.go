//go:build slow

package gpucode

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func readNamed(t testing.TB, name string) Code {
	file, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		t.Fatal(err)
	}
	return readFile(t, file, info.Size())
}

// scripts/test-slow installs the libraries, and lists them in BUNDLE_CUDA_LIBRARIES.
func TestRealLibrariesMatchCuobjdump(t *testing.T) {
	w := testkit.New(t, "cuobjdump")
	libraries := filepath.SplitList(os.Getenv("BUNDLE_CUDA_LIBRARIES"))
	if len(libraries) == 0 {
		testkit.Unavailable(t, "BUNDLE_CUDA_LIBRARIES is not set")
	}
	for _, name := range libraries {
		// cuBLAS 12.0 has the cuobjdump of 12.9 beside it, as that of 13.2 fails on it. For five of
		// its images that tool prints sm_50a or the like, though the suffix exists only from sm_90.
		want := w.Sh(fmt.Sprintf("PATH=%s/../tools:$PATH; "+cuobjdump+` | sed -E 's/^(sm_[5-8].)a/\1/' | sort -u`, filepath.Dir(name), name))
		if got := listed(readNamed(t, name)); got != want {
			t.Errorf("%s: read\n%s, and cuobjdump lists\n%s", name, got, want)
		}
	}
}

func TestCompressedBundlesFromClang(t *testing.T) {
	w := testkit.New(t, "clang-offload-bundler-22", "gcc")
	w.Sh(`head -c 300000 /dev/urandom >image
for version in 2 3; do
  COMPRESSED_BUNDLE_FORMAT_VERSION=$version clang-offload-bundler-22 --type=o --bundle-align=4096 --compress --output=$version \
    --targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx110$version --input=/dev/null --input=image
  [ "$(head -c 5 $version)" = "$(printf "CCOB\\$version")" ]
done
printf '.section .hip_fatbin,"a"\n.balign 4096\n.incbin "%s"\n' 2 3 >gpu.s
gcc -shared -Wa,--noexecstack gpu.s -o lib.so`)
	if compiled, _ := readBuilt(t, w, "lib.so").Architectures(); fmt.Sprint(compiled) != "[gfx1102 gfx1103]" {
		t.Errorf("read %v", compiled)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, name := range filepath.SplitList(os.Getenv("BUNDLE_CUDA_LIBRARIES")) {
		b.Run(filepath.Base(name), func(b *testing.B) {
			for b.Loop() {
				readNamed(b, name)
			}
		})
	}
}
