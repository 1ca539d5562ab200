package main

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
)

func inCheckout(t *testing.T, w *testkit.Workspace, script string) string {
	t.Helper()
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	w.Write("checkout", checkout)
	return w.Sh("CHECKOUT=$(<checkout)\n" + script)
}

func TestReleasedDebPacksAndVerifies(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "dpkg-deb", "rpm", "man")
	inCheckout(t, w, `"$CHECKOUT/scripts/release" v1.2.3 out linux/`+runtime.GOARCH)
	if files := w.Sh("dpkg-deb -c out/*.deb; rpm -qlp out/*.rpm"); strings.Contains(files, "bin/bundle\n") {
		t.Errorf("a package claims Bundler's name:\n%s", files)
	}
	output := w.Sh(`dpkg-deb -x out/*.deb root; b=root/usr/bin/binbundle
		$b --version; $b pack /bin/tar -q; $b verify dist/*.tar.gz; $b verify root
		$b explain --help; man --warnings -l root/usr/share/man/man1/binbundle-pack.1.gz`)
	for _, want := range []string{"binbundle version v1.2.3", "ok: checked", "  binbundle explain missing-library", "--self-contained"} {
		if !strings.Contains(output, want) || strings.Contains(output, "troff:") {
			t.Errorf("no %q, or a warning, in:\n%s", want, output)
		}
	}
}

func TestAnotherModuleUsesTheLibrary(t *testing.T) {
	t.Parallel()
	w := testkit.New(t, "gcc")
	output := inCheckout(t, w, `bash "$CHECKOUT/testdata/src/build.sh" build
		mkdir user; cd user; cp "$CHECKOUT"/{go.sum,testdata/library/main.go} .
		sed 's|^module .*|module example.org/user|' "$CHECKOUT/go.mod" >go.mod
		go mod edit -require github.com/bundle/bundle@v0.0.0 -replace github.com/bundle/bundle="$CHECKOUT"
		go run . ../build/bin/app ../moved; cd ..; rm -r build; moved/bin/app`)
	if !strings.HasSuffix(output, "loads on debian:13: true\nanswer 42\n") {
		t.Errorf("unexpected output:\n%s", output)
	}
}
