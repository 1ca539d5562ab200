package rpm

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/vfs"
)

func TestRPMOwnsNoSystemDirectory(t *testing.T) {
	for want, names := range map[bool]string{
		false: `usr usr/bin usr/lib usr/lib64 lib opt etc var/lib usr/local usr/local/bin usr/local/share/man/man1 usr/share/doc
			usr/share/man/de/man8 usr/lib/pkgconfig usr/lib/x86_64-linux-gnu usr/lib/arm-linux-gnueabihf/cmake usr/lib/.build-id/ab
			etc/sudoers.d etc/cron.daily usr/lib/systemd/system usr/share/locale/de/LC_MESSAGES usr/share/icons/hicolor/48x48/apps`,
		true: `usr/lib/demo usr/lib/demo/bin usr/share/doc/demo usr/share/bundle opt/demo opt/demo/bin opt/demo/share/man
			etc/demo etc/demo.d etc/demo/conf.d var/lib/demo usr/lib/cmake/demo usr/include/demo usr/local/lib/demo srv/demo`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := ownsDir(name, vfs.NewDir(), "demo"); got != want {
				t.Errorf("%s: owned is %v", name, got)
			}
		}
	}
	listed := &vfs.Node{Mode: fs.ModeDir | 0o755, Listed: true}
	if !ownsDir("etc/other.d", listed, "demo") || ownsDir("usr/bin", listed, "demo") {
		t.Error("listing a directory must claim it, unless it is the system's")
	}
}
