package machofile

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/object/machofile/machotest"
)

func signatureOf(t *testing.T, data []byte) (*Signature, error) {
	t.Helper()
	return parse(t, data).Slices[0].ReadSignature(bytes.NewReader(data))
}

func TestLinkersSignatures(t *testing.T) {
	for _, c := range []machotest.Toolchain{machotest.Default, machotest.Chained} {
		w := machotest.New(t, c, "go")
		w.Sh(`dylib libx.dylib 'char big[20000] = {1};'`)
		w.GoProgram("prog", "arm64")
		for _, name := range []string{"libx.dylib", "prog"} {
			data := w.Read(name)
			judged, err := machotest.CheckSignature(data)
			if err != nil {
				t.Fatalf("%s: the checker refuses the linker's signature: %v", name, err)
			}
			signature, err := signatureOf(t, data)
			if err != nil || !signature.IsAdHoc() || signature.Identifier != judged.Identifier {
				t.Fatalf("%s: %+v, %v", name, signature, err)
			}
			place := parse(t, data).Slices[0].SignatureRange
			for _, offset := range []uint64{0x3000, place.Offset - 1, place.Offset + 200} {
				data[offset]++
				if _, err := machotest.CheckSignature(data); err == nil {
					t.Errorf("%s: the checker accepts a change at %d", name, offset)
				}
				if _, err := signatureOf(t, data); !errors.Is(err, ErrBadSignature) {
					t.Errorf("%s: a change at %d gives %v", name, offset, err)
				}
				data[offset]--
			}
		}
	}
}

func TestSignatureWithIdentity(t *testing.T) {
	const plist = "<key>yes</key>\n\t<true/><key>no</key><false/>"
	w := machotest.New(t, machotest.Default)
	w.Sh(`program prog 'int main() {}'`)
	resources := strings.Repeat("r", 32)
	forged := machotest.Signature{
		Identifier: "org.example.prog", Team: "TEAM", Flags: machotest.Hardened, Runtime: 0xe0000, ExecFlags: 0x41,
		Blobs:      map[uint32]string{machotest.Entitlements: plist, machotest.EntitlementsDER: "in der", machotest.CMS: "certificates"},
		FileHashes: map[uint32]string{machotest.Resources: resources},
	}
	w.Resign("prog", forged)
	data := w.Read("prog")
	signature, err := signatureOf(t, data)
	if err != nil {
		t.Fatal(err)
	}
	signature.bindings = nil // the tests of seals cover those
	equal(t, "signature", *signature, Signature{
		Identifier: "org.example.prog", TeamID: "TEAM", Flags: machotest.Hardened, Runtime: 0xe0000, ExecFlags: 0x41,
		Entitlements: []byte(plist), EntitlementsDER: []byte("in der"), ResourcesHash: []byte(resources),
	})
	equal(t, "ad hoc, hardened, yes, no",
		[]bool{signature.IsAdHoc(), signature.IsHardened(), signature.Grants("yes"), signature.Grants("no")}, []bool{false, true, true, false})

	for _, content := range []string{"<true/>", "in der"} {
		changed := bytes.Replace(data, []byte(content), bytes.ToUpper([]byte(content)), 1)
		if _, err := signatureOf(t, changed); !errors.Is(err, ErrBadSignature) || !strings.Contains(err.Error(), "special slot") {
			t.Errorf("changing %q gives %v", content, err)
		}
		if _, err := machotest.CheckSignature(changed); err == nil {
			t.Errorf("the checker accepts a change to %q", content)
		}
	}

	delete(forged.Blobs, machotest.CMS)
	w.Resign("prog", forged)
	if _, err := signatureOf(t, w.Read("prog")); !errors.Is(err, ErrBadSignature) {
		t.Errorf("an identity without a signer gives %v", err)
	}
}
