package install

import (
	"errors"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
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

func TestVersionedReceiptV1(t *testing.T) {
	w := testkit.New(t)
	w.Write("root/prefix/share/bundle/app@receipt.json", sample(t, "receipt-v1-versioned.json"))
	w.Sh(`cd root/prefix; mkdir -p bin .bundle-versions/app/1.2-0badcafe; echo old | tee module .bundle-versions/app/1.2-0badcafe/app
		ln -s 1.2-0badcafe .bundle-versions/app/current; ln -s ../.bundle-versions/app/current/app bin/app`)
	p := &Prefix{Dir: w.Path("root/prefix")}
	receipts, err := p.List(t.Context())
	if err != nil || receipts[0].treeDir() != ".bundle-versions/app/1.2-0badcafe" || receipts[0].Modulefile.Path != "module" {
		t.Fatalf("got %+v, %v", receipts, err)
	}
	must(t, perform(t.Context(), p, ""))
	if left := w.Sh("find root"); left != "root\n" {
		t.Errorf("left:\n%s", left)
	}
}

func TestJournalV1WithSwitch(t *testing.T) {
	for state, want := range map[string]string{
		"ln -s 2 .bundle-install.new0; ln -s 1 current": "./conf\n./current\n./stale\n1\nold\n",
		"ln -s 2 current": "./conf\n./current\n2\nnew\n",
	} {
		w := testkit.New(t)
		w.Write(".bundle-install.swapping", sample(t, "journal-v1-switch.json"))
		w.Sh("echo old | tee conf stale; echo new > .bundle-install.new1; " + state)
		_, err := (&Prefix{Dir: w.Dir}).List(t.Context())
		if got := w.Sh("find . -mindepth 1 | sort; readlink current; cat conf"); err != nil || got != want {
			t.Errorf("%s: %v\n%s", state, err, got)
		}
	}
}

func FuzzReceipt(f *testing.F) {
	for _, name := range []string{"receipt-v1.json", "receipt-v1-versioned.json"} {
		data, _ := os.ReadFile("../../../testdata/formats/" + name)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		tree := vfs.NewTree()
		must(t, tree.Put("app@receipt.json", &vfs.Node{Content: vfs.Bytes(data)}))
		r, err := readReceipt(vfs.NewRoot(tree), "/app@receipt.json")
		if err == nil && r.IsVersioned() && path.Dir(r.treeDir()) != versionsDir+"/app" {
			t.Errorf("the version lies in %s", r.treeDir())
		}
	})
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
		{receipt, `{"schema":1,"bundle":"app","versions":[{"id":".."}],"current":".."}`, "cannot be a version's directory"},
		{receipt, `{"schema":1,"bundle":"app","current":"1"}`, "not among those kept"},
		{receipt, `{"schema":1,"bundle":"app","modulefile":{"path":"../m"}}`, "not inside the prefix"},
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
