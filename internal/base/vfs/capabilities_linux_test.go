package vfs

import (
	"os"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func TestCapabilitiesAgreeWithSetcap(t *testing.T) {
	w := testkit.New(t, "setcap", "getcap")
	if os.Geteuid() != 0 {
		testkit.Unavailable(t, "setcap needs root")
	}
	all := []string{"cap_chown,cap_bpf=ep", "cap_kill=ip cap_net_raw=p cap_syslog=i", "="}
	for _, name := range capabilityNames {
		all = append(all, "cap_"+name+"=eip")
	}
	for _, text := range all {
		w.Sh("rm -rf theirs ours; touch theirs; setcap '" + text + "' theirs")
		if got := ReadCapabilities(w.Path("theirs")); got != text {
			t.Errorf("read %q as %q", text, got)
		}
		tree := NewTree()
		if err := tree.Put("file", &Node{Mode: 0o755, Content: Bytes(nil), Capabilities: text, Owner: "daemon"}); err != nil {
			t.Fatal(err)
		}
		if err := tree.WriteDir(t.Context(), w.Path("ours"), tree.root.Time); err != nil {
			t.Fatal(err)
		}
		w.Sh("setcap -v '" + text + "' ours/file; test $(stat -c %U ours/file) = daemon")
	}
}

func FuzzCapabilities(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x02\x00\x20"))
	f.Add([]byte("cap_chown=ep"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = EncodeCapabilities(string(data))
		text := DecodeCapabilities(data)
		attribute, err := EncodeCapabilities(text)
		if again := DecodeCapabilities(attribute); err != nil || again != text && text != "" {
			t.Errorf("%q became %q, %v", text, again, err)
		}
	})
}
