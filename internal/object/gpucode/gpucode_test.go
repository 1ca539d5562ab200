package gpucode

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/object/elffile"
)

func readFile(t testing.TB, r io.ReaderAt, size int64) Code {
	t.Helper()
	f, err := elffile.Read(r, size)
	if err != nil {
		t.Fatal(err)
	}
	code, err := Read(r, f)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func readBuilt(t *testing.T, w *testkit.Workspace, name string) Code {
	t.Helper()
	data := w.Read(name)
	return readFile(t, bytes.NewReader(data), int64(len(data)))
}

// listed words code as cuobjdump lists it, with a line for each kind of image.
// cuobjdump leaves out the f of a family's cubin.
func listed(code Code) string {
	var lines []string
	compiled, ptx := code.Architectures()
	for _, arch := range compiled {
		lines = append(lines, strings.TrimSuffix(arch.String(), string(Family))+".cubin\n")
	}
	for _, arch := range ptx {
		lines = append(lines, arch.String()+".ptx\n")
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "")
}

const cuobjdump = `cuobjdump --list-elf --list-ptx %s | grep -oE 'sm_[0-9]+[af]?\.(cubin|ptx)$' | sort -u`

func TestFatBinariesMatchCuobjdump(t *testing.T) {
	w := testkit.New(t, "ptxas", "fatbinary", "cuobjdump", "gcc")
	w.Sh(`
for sm in 52 75 90a 100f 120; do
  { printf '.version 8.8\n.target sm_%s\n.address_size 64\n' $sm; printf '.visible .entry k%s() { ret; }\n' {1..9}; } >$sm.ptx
  ptxas -arch sm_$sm $sm.ptx -o $sm.cubin
done
elf() { for sm; do echo --image3=kind=elf,sm=$sm,file=$sm.cubin; done; }
fatbinary --create=a -64 $(elf 52 75) --image3=kind=ptx,sm=75,file=75.ptx
fatbinary --create=b -64 --compress-all --compress-mode=size $(elf 90a 100f 120) --image3=kind=ptx,sm=100f,file=100f.ptx
printf '.section .nv_fatbin,"a"\n.balign 8\n.incbin "%s"\n' a b a >gpu.s
gcc -shared -Wa,--noexecstack gpu.s -o lib.so`)
	code := readBuilt(t, w, "lib.so")
	if got, want := listed(code), w.Sh(fmt.Sprintf(cuobjdump, "lib.so")); got != want {
		t.Errorf("read\n%s, and cuobjdump lists\n%s", got, want)
	}
	want := "[{[{sm_52 false 1.7 false} {sm_75 false 1.7 false} {sm_75 true 8.8 false}] 2} " +
		"{[{sm_90a false 1.7 true} {sm_100f false 1.8 true} {sm_100f true 8.8 true} {sm_120 false 1.8 true}] 1}]"
	if got := fmt.Sprint(code); got != want {
		t.Errorf("read %s\nwant %s", got, want)
	}
	if len(code.Of(NVIDIA)) != 2 || len(code.Of(AMD)) != 0 {
		t.Errorf("the code is not all NVIDIA's: %v", code)
	}
}

func TestOffloadBundlesFromClang(t *testing.T) {
	w := testkit.New(t, "clang-14", "clang-offload-bundler-14", "gcc")
	w.Write("k.hip", `extern "C" int hipLaunchKernel(const void *, struct dim3, struct dim3, void **, unsigned long, struct ihipStream_t *);
struct dim3 { unsigned x, y, z; };
__attribute__((global)) void NAME(int *p) { *p = 1; }`)
	w.Sh(`hip() { clang-14 -x hip -nogpulib -nogpuinc -fhip-new-launch-api -fPIC -c k.hip "$@"; }
hip -DNAME=a -o a.o --offload-arch=gfx90a:xnack- --offload-arch=gfx1030
hip -DNAME=b -o b.o --offload-arch=gfx906:sramecc+:xnack+
gcc -shared a.o b.o -o lib.so`)
	code := readBuilt(t, w, "lib.so")
	compiled, _ := code.Architectures()
	if got, want := fmt.Sprint(len(code), compiled), "2 [gfx906:sramecc+:xnack+ gfx90a:xnack- gfx1030]"; got != want {
		t.Errorf("read %s, want %s", got, want)
	}
}

func encode(values ...uint64) (b []byte) {
	for _, value := range values {
		b = binary.LittleEndian.AppendUint64(b, value)
	}
	return b
}

func entry(kind, sm uint64) []byte {
	return encode(kind|entryHeaderSize<<32, 8, 0, 7|1<<16|sm<<32, 0, 0, 0)
}

func fatBinary(entries ...[]byte) []byte {
	payload := slices.Concat(entries...)
	return append(encode(fatMagic|fatVersion<<32|fatHeaderSize<<48, uint64(len(payload))), payload...)
}

func offloadBundle(ids ...string) []byte {
	b := append([]byte(bundleMagic), encode(uint64(len(ids)))...)
	for _, id := range ids {
		b = slices.Concat(b, encode(0, 0, uint64(len(id))), []byte(id))
	}
	return b
}

func compressedBundle(version, method uint16, plain []byte) []byte {
	var packed bytes.Buffer
	var w io.WriteCloser = zlib.NewWriter(&packed)
	if method == methodZstd {
		w, _ = zstd.NewWriter(&packed)
	}
	_, _ = w.Write(plain)
	_ = w.Close()
	size, unpacked := uint64(packed.Len()), uint64(len(plain))
	sizes := map[uint16][]byte{1: encode(unpacked)[:4], 2: encode(24 + size | unpacked<<32), 3: encode(32+size, unpacked)}
	return slices.Concat([]byte(compressedMagic), encode(uint64(version) | uint64(method)<<16)[:4], sizes[version], encode(0), packed.Bytes())
}

func readSection(vendor Vendor, data []byte) (Code, error) {
	var bundles bundleReader
	defer bundles.close()
	read := bundles.read
	if vendor == NVIDIA {
		read = readFatBinary
	}
	var found collector
	err := found.addSection(&section{SectionReader: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))}, read)
	return found.code, err
}

const gfx90a = "hipv4-amdgcn-amd-amdhsa--gfx90a"

func TestCompressedBundles(t *testing.T) {
	for version := uint16(1); version <= 3; version++ {
		var data []byte
		for i, id := range []string{gfx90a, "hip-amdgcn-amd-amdhsa-gfx11-generic", "hip-spirv64-amd-amdhsa--amdgcnspirv", gfx90a} {
			data = append(data, make([]byte, i*bundleAlignment-len(data))...)
			data = append(data, compressedBundle(version, uint16(min(i, methodZstd)), offloadBundle("host-x86_64-unknown-linux-gnu-", id))...)
		}
		code, err := readSection(AMD, data)
		compiled, _ := code.Architectures()
		if got := fmt.Sprint(compiled, err); got != "[gfx90a amdgcnspirv gfx11-generic] <nil>" || code[0].Count != 2 {
			t.Errorf("version %d: read %s", version, got)
		}
	}
}

func changed(data []byte, offset int, values ...byte) []byte {
	data = slices.Clone(data)
	copy(data[offset:], values)
	return data
}

func TestDamageIsAnError(t *testing.T) {
	fat, bundle := fatBinary(entry(kindCubin, 80)), offloadBundle(gfx90a)
	packed := compressedBundle(2, methodZstd, bundle)
	var varied []byte
	for i := range uint64(combinationLimit + 1) {
		varied = append(varied, fatBinary(entry(kindCubin, 10+i%100), entry(kindPTX, 10+i/100))...)
	}
	for _, c := range []struct {
		vendor Vendor
		data   []byte
		want   string
	}{
		{NVIDIA, fat[:10], "cut off"},
		{NVIDIA, fat[:len(fat)-1], "does not fit in its section"},
		{NVIDIA, slices.Concat(fat, bundle), "at offset 72: no fat binary starts here"},
		{NVIDIA, changed(fat, 4, 2), "unknown version 2"},
		{NVIDIA, changed(fat, 20, 0), "does not fit in its fat binary"},
		{NVIDIA, changed(fat, 24, bytes.Repeat([]byte{0xff}, 8)...), "does not fit in its fat binary"},
		{NVIDIA, fatBinary(entry(kindCubin, 1<<20)), "impossible architecture"},
		{NVIDIA, fatBinary(entry(0x80, 80)), "unknown kind 128"},
		{NVIDIA, fatBinary(bytes.Repeat(entry(kindCubin, 80), imageLimit+1)), "limit of 256 images"},
		{NVIDIA, bytes.Repeat(fatBinary(), moduleLimit+1), "limit of 65536 modules"},
		{NVIDIA, varied, "limit of 1024 combinations"},
		{AMD, fat, "no offload bundle starts here"},
		{AMD, bundle[:len(bundle)-1], "unexpected EOF"},
		{AMD, changed(bundle, 30, 1), "limit of 256 images"},
		{AMD, changed(bundle, 47, 1), "does not fit in its offload bundle"},
		{AMD, changed(bundle, 55, 1), "limit of 256 bytes"},
		{AMD, offloadBundle(gfx90a + "\x1b"), `unknown target "` + gfx90a + `\x1b"`},
		{AMD, packed[:len(packed)-1], "does not fit in its section"},
		{AMD, changed(packed, 4, 9), "unknown version 9"},
		{AMD, changed(packed, 6, 9), "unknown method 9"},
		{AMD, changed(packed, 24, 0x28, 0xb5, 0x2f, 0xfd, 0, 0xa0), "exceed"}, // a window of 1 GiB
	} {
		if _, err := readSection(c.vendor, c.data); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestCodeForTheLinkerIsPassedOver(t *testing.T) {
	code, err := readSection(NVIDIA, slices.Concat(fatBinary(entry(kindLTO, 75)), fatBinary(entry(kindLTO, 75), entry(kindCubin, 80))))
	if got := listed(code); err != nil || got != "sm_80.cubin\n" {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestParseGPU(t *testing.T) {
	for name, want := range map[string]string{
		"sm_75": "sm_75", " SM86": "sm_86", "8.9": "sm_89", "12.0": "sm_120", "100": "sm_100", "sm_90a": "sm_90", "compute_80": "sm_80",
		"gfx90a": "gfx90a", "gfx1100": "gfx1100", "gfx90a:xnack-:sramecc+": "gfx90a:sramecc+:xnack-",
		"": "", "T4": "", "sm_7": "", "sm_7500": "", "gfx": "", "gfx11-generic": "", "gfx90a:fast+": "",
	} {
		if got, err := ParseGPU(name); (err != nil) != (want == "") || got.String() != want {
			t.Errorf("%q gives %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestParseDriver(t *testing.T) {
	for version, want := range map[string]Branch{"535.183.01": 535, "575": 575, "R550": 550, "12.4": 0, "": 0, "535.x": 0, "+535": 0} {
		if got, err := ParseDriver(version); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d, %v; want %d", version, got, err, want)
		}
	}
}

func fuzzSection(f *testing.F, vendor Vendor, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		code, err := readSection(vendor, data)
		if err == nil && len(code.Of(vendor)) != len(code) {
			t.Errorf("a section of %s holds %v", vendor, code)
		}
	})
}

func FuzzFatBinary(f *testing.F) {
	fuzzSection(f, NVIDIA, slices.Concat(fatBinary(entry(kindCubin, 80), entry(kindPTX, 90)), encode(0), fatBinary(entry(kindLTO, 75))))
}

func FuzzOffloadBundle(f *testing.F) {
	plain := offloadBundle("host-x86_64-unknown-linux", gfx90a+":xnack+")
	fuzzSection(f, AMD, plain, compressedBundle(1, methodZlib, plain), compressedBundle(2, methodZstd, plain), compressedBundle(3, methodZstd, plain))
}
