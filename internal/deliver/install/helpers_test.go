package install

import (
	"context"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

const versions = `
	for v in 1 2; do
		mkdir -p $v/{bin,lib,etc,share}
		echo "int value(void) { return $v; }" | gcc -shared -fPIC -xc - -o $v/lib/libv.so.$v -Wl,-soname,libv.so.$v
		echo "int same(void) { return $v; }" | gcc -shared -fPIC -xc - -o $v/lib/libsame.so -Wl,-soname,libsame.so
		echo "int late(void) { return $v; }" | gcc -shared -fPIC -xc - -o $v/lib/plugin.so
		gcc -DVERSION=$v app.c $v/lib/libv.so.$v $v/lib/libsame.so -o $v/bin/app -Wl,-rpath,'$ORIGIN/../lib'
		ln -s libv.so.$v $v/lib/libv.so
		echo $v > $v/etc/app.conf
		echo same > $v/share/same
	done`

// kindChanges has the versions change every kind of entry into every other.
const kindChanges = `
	mkdir -p 1/share/{gone/deep,dir-to-file,dir-to-link} 2/share/{new/deep,file-to-dir,link-to-dir} {1,2}/share/target
	touch 1/share/{gone/deep/f,dir-to-file/f,dir-to-link/f,file-to-dir} 2/share/{new/deep/f,file-to-dir/f,link-to-dir/f,dir-to-file} {1,2}/share/target/f
	ln -s target 1/share/link-to-dir
	ln -s target 2/share/dir-to-link`

// program exits with its version, or with 9 if its libraries or its late plugin are another's.
const program = `
	#include <dlfcn.h>
	#include <unistd.h>
	int value(void), same(void);
	int main(void) {
		usleep(200);
		void *plugin = dlopen("plugin.so", RTLD_NOW);
		int (*late)(void) = plugin ? dlsym(plugin, "late") : 0;
		return late && late() == VERSION && value() == VERSION && same() == VERSION ? VERSION : 9;
	}`

// newWorkspace holds the directory artifacts v1 and v2 of one bundle, app.
func newWorkspace(t *testing.T) *testkit.Workspace { return workspaceOf(t, versions+kindChanges) }

func workspaceOf(t *testing.T, script string) *testkit.Workspace {
	w := testkit.New(t, "gcc")
	w.Write("app.c", program)
	w.Sh(script)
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

// perform installs the artifact in a directory, which "--versioned" and "--keep=1" may
// follow. It rolls app back for "rollback", and uninstalls it for "".
func perform(ctx context.Context, p *Prefix, what string) error {
	switch what {
	case "":
		_, err := p.Uninstall(ctx, "app", Options{})
		return err
	case "rollback":
		return outcome(p.Rollback(ctx, "app", "", Options{}))
	}
	dir, flags, _ := strings.Cut(what, " --")
	options := Options{Versioned: strings.Contains(flags, "versioned")}
	if strings.Contains(flags, "keep=1") {
		options.Keep = 1
	}
	b, err := OpenArtifact(ctx, dir)
	if err != nil {
		return err
	}
	defer b.Close()
	return outcome(p.Install(ctx, b, options))
}

// runApp returns the exit status of the program in a prefix, or -1 if it does not start.
func runApp(prefix string) int {
	cmd := exec.Command(prefix + "/bin/app")
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode()
}

func outcome(result *Result, err error) error {
	if err == nil && !result.Report.OK {
		return relocate.ErrUnverified
	}
	return err
}

// snapshot describes everything below the directory root. It starts no process, as it runs after every operation.
func snapshot(w *testkit.Workspace) string {
	var state strings.Builder
	_ = filepath.Walk(w.Path("root"), func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			fmt.Fprintln(&state, err)
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content = w.Read(vfs.Relative(w.Dir, name))
		}
		link, _ := os.Readlink(name)
		fmt.Fprintf(&state, "%s %v %s %x\n", name, info.Mode(), link, crc32.ChecksumIEEE(content))
		return nil
	})
	return state.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
