package audit

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// Each case is a pass that changes a file, and says nothing of it.
func TestSilentChangesAreFound(t *testing.T) {
	for _, c := range []struct {
		name     string
		mode     fs.FileMode
		pass     func(*plan.Tree)
		want     plan.ChangeKind
		severity verify.Severity
	}{
		{"nothing", 0o644, func(*plan.Tree) {}, "", ""},
		{"removed", 0o644, func(t *plan.Tree) { t.Remove("file") }, plan.LeftOut, verify.Warning},
		{"opened", 0o600, func(t *plan.Tree) { t.Get("file").Mode = 0o644 }, plan.ChangedMode, verify.Warning},
		{"closed", 0o664, func(t *plan.Tree) { t.Get("file").Mode = 0o644 }, plan.ChangedMode, ""},
		{"setuid and opened", fs.ModeSetuid | 0o750, func(t *plan.Tree) { t.Get("file").Mode |= 0o001 }, plan.ChangedMode, verify.Error},
		{"edited", 0o644, func(t *plan.Tree) { t.Get("file").Content = vfs.Bytes(nil) }, plan.ChangedContent, verify.Warning},
		{"made a link", 0o644, func(t *plan.Tree) { *t.Get("file") = *vfs.NewLink("other") }, plan.ChangedType, verify.Warning},
		{"link turned", 0o644, func(t *plan.Tree) { t.Get("link").Link = "other" }, plan.ChangedLink, verify.Warning},
		{"link respelled", 0o644, func(t *plan.Tree) { t.Get("link").Link = "./file" }, plan.ChangedLink, ""},
		{"given capabilities", 0o755, func(t *plan.Tree) { t.Get("file").Capabilities = "cap_net_raw=ep" }, plan.ChangedCapabilities, verify.Warning},
	} {
		t.Run(c.name, func(t *testing.T) {
			build, bundle := collected(t, c.mode)
			c.pass(bundle.Tree)
			if err := Changes(t.Context(), build, bundle); err != nil {
				t.Fatal(err)
			}
			var kind plan.ChangeKind
			var severity verify.Severity
			for _, change := range bundle.Changes {
				kind += change.Kind
			}
			if len(bundle.Findings) > 0 {
				severity = bundle.Findings[0].Severity
			}
			if kind != c.want || severity != c.severity {
				t.Errorf("got %+v and %+v", bundle.Changes, bundle.Findings)
			}
		})
	}
}

func TestAnAccessControlListIsNamed(t *testing.T) {
	build, bundle := collected(t, 0o640)
	// The list lets user 1 read and the group do nothing, as Linux encodes that.
	acl, _ := hex.DecodeString("02000000" + "01000600ffffffff" + "0200040001000000" + "04000000ffffffff" + "10000400ffffffff" + "20000000ffffffff")
	if err := unix.Setxattr(bundle.Tree.File("file").Source, "system.posix_acl_access", acl, 0); err != nil {
		t.Skip("this file system has no access control lists:", err)
	}
	if err := Changes(t.Context(), build, bundle); err != nil {
		t.Fatal(err)
	}
	if len(bundle.Changes) != 1 || bundle.Changes[0].Kind != plan.ChangedAttributes || bundle.Findings[0].Severity != verify.Warning {
		t.Errorf("got %+v and %+v", bundle.Changes, bundle.Findings)
	}
}

// collected returns a plan that keeps a file with a mode, another file, and a link to the first.
func collected(t *testing.T, mode fs.FileMode) (*source.Build, *plan.Bundle) {
	t.Helper()
	w := testkit.New(t)
	w.Sh(fmt.Sprintf("chmod 755 .; echo 1 >file; echo 2 >other; chmod 644 other; chmod %o file; ln -s file link", vfs.UnixMode(mode)))
	request := &plan.Request{Manifest: manifest.Manifest{Dir: w.Dir, Formats: manifest.Formats{manifest.Dir}}}
	build, err := source.Open(&request.Manifest, "")
	if err != nil {
		t.Fatal(err)
	}
	bundle := plan.New(request)
	err = build.Walk(t.Context(), w.Dir, func(file string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		found := vfs.Entry{Path: file, Info: info}
		build.Originals = append(build.Originals, source.NewOriginal(found, entry.Name()))
		node, err := source.NormOfDir(w.Dir).Node(found)
		return errors.Join(err, bundle.Tree.Add(entry.Name(), node, file))
	})
	if err != nil {
		t.Fatal(err)
	}
	return build, bundle
}
