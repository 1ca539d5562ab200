package machopatch_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
	"github.com/bundle/bundle/machopatch"
)

const noRequirements = "\x00\x00\x00\x00"

func TestSigningKeepsWhatItCan(t *testing.T) {
	hashes := map[uint32]string{machotest.InfoPlist: strings.Repeat("i", 32), machotest.Resources: strings.Repeat("r", 32)}
	for name, old := range map[string]machotest.Signature{
		"plain":        {Flags: machotest.AdHoc},
		"in a bundle":  {Flags: machotest.AdHoc, FileHashes: hashes},
		"entitlements": {Flags: machotest.AdHoc, Blobs: map[uint32]string{machotest.Entitlements: "<plist/>"}},
		"identity": {
			Team: "TEAM", Flags: machotest.Hardened | 0x300, Runtime: 0xe0200, ExecFlags: 0x50, FileHashes: hashes,
			Blobs: map[uint32]string{
				machotest.Requirements: "by TEAM", machotest.Entitlements: "<plist/>", machotest.EntitlementsDER: "der",
				machotest.CMS: strings.Repeat("certificate", 500),
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := machotest.New(t, machotest.Default)
			w.Sh(`program prog 'int main() {}'`)
			old.Identifier, old.ExecFlags = "org.example.prog", old.ExecFlags|1
			w.Resign("prog", old)

			want := signatureOf(t, w.Read("prog"))
			want.Team, want.Flags = "", want.Flags|machotest.AdHoc
			want.Blobs[machotest.Requirements], want.Blobs[machotest.CMS] = noRequirements, ""
			p := patch(t, w, "prog", addRPath("/new"))
			equal(t, "signature", signatureOf(t, w.Read("out")), want)
			equal(t, "signings", p.Signings(), []machopatch.Signing{{Arch: "arm64", Identifier: old.Identifier, LostIdentity: old.Team != ""}})
			equal(t, "certificates left", bytes.Contains(w.Read("out"), []byte("certificate")), false)
		})
	}
}

func TestSignatureThatCannotBeKept(t *testing.T) {
	w := machotest.New(t, machotest.Default)
	w.Sh(`program prog 'int main() {}'`)
	for _, slot := range []uint32{machotest.Constraints, machotest.EntitlementsDER} {
		w.Resign("prog", machotest.Signature{Identifier: "prog", Flags: machotest.AdHoc, Blobs: map[uint32]string{slot: "rules"}})
		if _, _, err := tryPatch(w.Read("prog"), addRPath("/new")); err == nil || !strings.Contains(err.Error(), "would lose") {
			t.Errorf("slot %d gives %v", slot, err)
		}
	}
}

func TestUnsignedArmCodeIsSigned(t *testing.T) {
	for _, c := range []machotest.Toolchain{machotest.Default, machotest.Chained} {
		w := machotest.New(t, c, "llvm-otool-14")
		w.Sh(`dylib libx.dylib 'int f() {}' -no_adhoc_codesign -headerpad 0x100`)
		patch(t, w, "libx.dylib", addRPath("/new"))
		checkIntact(t, w, "libx.dylib", "out")
		equal(t, "identifier", signatureOf(t, w.Read("out")).Identifier, "libx.dylib")
		w.Sh("llvm-otool-14 -l out")

		if _, _, err := tryPatch(append(w.Read("libx.dylib"), "payload"...), addRPath("/new")); !errors.Is(err, machopatch.ErrTrailingData) {
			t.Errorf("appended data gives %v", err)
		}
	}
}

func TestApplesToolsAcceptTheResult(t *testing.T) {
	prefix := strings.TrimSuffix(machotest.Apple, "ld")
	w := machotest.New(t, machotest.Chained, prefix+"strip", prefix+"codesign_allocate", prefix+"install_name_tool")
	w.Sh(`dylib signed 'int f() {}'; dylib unsigned 'int f() {}' -no_adhoc_codesign`)
	for _, name := range []string{"signed", "unsigned"} {
		patch(t, w, name, addRPath("/new"))
		w.Sh(prefix + "codesign_allocate -i out -a arm64 8192 -o allocated; " + prefix + "install_name_tool -add_rpath /more out; " + prefix + "strip -x out")
	}
}

func TestInvalidSignatureIsReported(t *testing.T) {
	w := machotest.New(t, machotest.Default)
	w.Sh(`program prog 'char *s = "genuine"; int main() {}'; sed -i s/genuine/altered/ prog`)
	p := patch(t, w, "prog", addRPath("/new"))
	equal(t, "signings", p.Signings(), []machopatch.Signing{{Arch: "arm64", Identifier: "prog", WasInvalid: true}})
	signatureOf(t, w.Read("out"))
}

func TestSecondEditGrowsNothing(t *testing.T) {
	w := machotest.New(t, machotest.Default)
	w.Sh(`program prog 'int main() {}' -rpath /a`)
	set := func(path string) edit { return func(l *linkage) { l.RPaths[0] = path } }
	patch(t, w, "prog", set("/b"))
	once := w.Read("out")
	patch(t, w, "out", set("/a/longer/path"))
	patch(t, w, "out", set("/b"))
	equal(t, "same bytes", bytes.Equal(w.Read("out"), once), true)
}

func FuzzPatch(f *testing.F) {
	for _, c := range machotest.All {
		w := machotest.New(f, c, "llvm-lipo-14")
		w.Sh(`dylib lib 'int f() {}' -rpath /a; llvm-lipo-14 -create lib -output fat`)
		f.Add(w.Read("lib"), "/new")
		f.Add(w.Read("fat"), "@loader_path")
	}
	f.Fuzz(func(t *testing.T, data []byte, rpath string) {
		result, _, err := tryPatch(data, addRPath(rpath))
		if err != nil && strings.Contains(err.Error(), "would damage") {
			t.Fatal(err)
		}
		if _, again, err := tryPatch(result, addRPath("/again")); err == nil {
			for _, signing := range again.Signings() {
				if signing.WasInvalid && !bytes.Equal(result, data) && len(again.Signings()) == 1 {
					t.Fatal("the signature that was made is invalid")
				}
			}
		}
	})
}

// BenchmarkLargeDylib fails if all that one edit allocates, which bounds what it
// holds at any time, reaches 64 MiB.
func BenchmarkLargeDylib(b *testing.B) {
	const size, limit = 100_000_000, 64 << 20
	w := machotest.New(b, machotest.Default)
	w.Sh(`head -c 100000000 /dev/zero >data; dylib lib 'int f() {}' -sectcreate __DATA __big data`)
	source, err := os.Open(w.Path("lib"))
	if err != nil {
		b.Fatal(err)
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(size)
	b.ReportAllocs()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for b.Loop() {
		f, err := machopatch.NewFile(source, info.Size())
		if err != nil {
			b.Fatal(err)
		}
		want := f.Linkage()
		want[0].RPaths = []string{"@loader_path"}
		p, err := f.Patch(want)
		if err != nil {
			b.Fatal(err)
		}
		if n, err := io.Copy(io.Discard, p.Apply(source)); err != nil || n < size {
			b.Fatal(n, err)
		}
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / uint64(b.N); each >= limit {
		b.Errorf("one edit allocates %d bytes", each)
	}
}
