package install

import (
	"context"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

// Between them, the versions change every kind of entry into every other.
const versions = `
	for v in 1 2; do
		mkdir -p $v/{bin,lib,etc,share}
		echo "int value(void) { return $v; }" | gcc -shared -fPIC -xc - -o $v/lib/libv.so.$v -Wl,-soname,libv.so.$v
		echo 'int value(void); int main(void) { return value(); }' | gcc -xc - -xnone $v/lib/libv.so.$v -o $v/bin/app
		ln -s libv.so.$v $v/lib/libv.so
		echo $v > $v/etc/app.conf
		echo same > $v/share/same
	done
	mkdir -p 1/share/{gone/deep,dir-to-file,dir-to-link} 2/share/{new/deep,file-to-dir,link-to-dir} {1,2}/share/target
	touch 1/share/{gone/deep/f,dir-to-file/f,dir-to-link/f,file-to-dir} 2/share/{new/deep/f,file-to-dir/f,link-to-dir/f,dir-to-file} {1,2}/share/target/f
	ln -s target 1/share/link-to-dir
	ln -s target 2/share/dir-to-link`

// newWorkspace holds the directory artifacts v1 and v2 of one bundle, app.
func newWorkspace(t *testing.T) *testkit.Workspace {
	w := testkit.New(t, "gcc")
	w.Sh(versions)
	for _, version := range []string{"1", "2"} {
		tree, err := relocate.Plan(t.Context(), &manifest.Manifest{Name: "app", Version: version, Inputs: []string{w.Path(version)}})
		if err == nil {
			err = tree.WriteDir(t.Context(), w.Path("v"+version))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return w
}

// perform installs the artifact in dir, or uninstalls app if dir is empty.
func perform(ctx context.Context, p *Prefix, dir string) error {
	if dir == "" {
		_, err := p.Uninstall(ctx, "app", false)
		return err
	}
	b, err := OpenArtifact(ctx, dir)
	if err != nil {
		return err
	}
	defer b.Close()
	result, err := p.Install(ctx, b, Options{})
	if err == nil && !result.Report.OK {
		return relocate.ErrUnverified
	}
	return err
}

// snapshot describes everything below the directory root, as outside tools see it.
func snapshot(w *testkit.Workspace) string {
	return w.Sh(`cd root; find . -printf '%p %y %m %l\n' | sort; find . -type f -exec md5sum {} + | sort`)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
