package install

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/manifest"
)

func sample(t *testing.T, name string) string {
	data, err := os.ReadFile("../../../testdata/formats/" + name)
	must(t, err)
	return string(data)
}

func TestReceiptV1(t *testing.T) {
	w, receipt := testkit.New(t), sample(t, "receipt-v1.json")
	w.Write("root/prefix/share/bundle/app@receipt.json", receipt)
	w.Sh("cd root/prefix; mkdir bin etc; echo old | tee bin/app etc/app.conf; ln -s app bin/alias")
	must(t, perform(t.Context(), &Prefix{Dir: w.Path("root/prefix")}, ""))
	if left := w.Sh("find root"); left != "root\n" {
		t.Errorf("left:\n%s", left)
	}
	if _, err := manifest.ParseRecord([]byte(receipt)); !errors.Is(err, manifest.ErrNotRecord) {
		t.Errorf("as a record: %v", err)
	}
}

func TestJournalV1(t *testing.T) {
	for phase, want := range map[string]string{
		"swapping": "./bin\n./bin/app\n./etc\n./etc/app.conf\nold\n",
		"done":     "./bin\n./bin/app\n./doc\nnew\n",
	} {
		w := testkit.New(t)
		w.Write(".bundle-install."+phase, sample(t, "journal-v1.json"))
		w.Sh("mkdir bin etc doc; echo new > bin/app; echo old | tee bin/.bundle-install.old0 etc/.bundle-install.old2")
		_, err := (&Prefix{Dir: w.Dir}).List(t.Context())
		if got := w.Sh("find . -mindepth 1 | sort; cat bin/app"); err != nil || got != want {
			t.Errorf("%s: %v\n%s", phase, err, got)
		}
	}
}

func TestBadStoredFilesAreRefused(t *testing.T) {
	const receipt, journal = "share/bundle/app@receipt.json", ".bundle-install.done"
	for _, c := range []struct{ name, content, want string }{
		{receipt, `{"schema":1,`, "damaged"},
		{receipt, `null`, "damaged"},
		{receipt, `{"schema":2,"files":7}`, "upgrade bundle"},
		{receipt, `{"schema":1,"bundle":"other"}`, `receipt of "other"`},
		{receipt, `{"schema":1,"bundle":"app","dirs":["../empty"]}`, "not inside the prefix"},
		{journal, `{"schema":1,"emptied":["../empty"]}`, "not inside the prefix"},
		{journal, `{"schema":1,"steps":[{"path":"a","stash":"..","old":true}]}`, "not inside the prefix"},
	} {
		w := testkit.New(t)
		w.Write("root/prefix/"+c.name, c.content)
		w.Sh("mkdir root/empty")
		before := snapshot(w)
		err := perform(t.Context(), &Prefix{Dir: w.Path("root/prefix")}, "")
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.name) || snapshot(w) != before {
			t.Errorf("%s: got %v", c.content, err)
		}
	}
}
