package rewrite

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

func TestSearchPath(t *testing.T) {
	for _, c := range []struct {
		name             string
		libraries, needs string // places in the tree
		old, oldDirs     string
		absolute         bool
		want             string
	}{
		{name: "one entry a directory", libraries: "lib/n/a lib/n/b", needs: "lib/n/a lib/n/b", want: "$ORIGIN/../lib/n"},
		{name: "beside the program", libraries: "bin/a", needs: "bin/a", want: "$ORIGIN"},
		{name: "absolute for a privileged program", libraries: "lib/a", needs: "lib/a", absolute: true, want: "/opt/n/lib"},
		{name: "a right entry keeps its spelling", libraries: "lib/a", needs: "lib/a", old: "${ORIGIN}/../lib/ /build", want: "${ORIGIN}/../lib/"},
		{name: "the needed copy comes first", libraries: "x/a x/b y/b", needs: "x/a y/b", want: "$ORIGIN/../y $ORIGIN/../x"},
		{name: "no order serves", libraries: "x/a x/b y/a y/b", needs: "x/a y/b", want: "error"},
		{name: "a colon cannot be written", libraries: "x:y/a", needs: "x:y/a", want: "error"},
		{name: "dlopen follows a directory that moved", libraries: "lib/n/a", oldDirs: "/build", want: "$ORIGIN/../lib/n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			host, bundle := vfs.NewTree(), plan.New(&plan.Request{Manifest: manifest.Manifest{Prefix: "/opt/n"}})
			program := &plan.Binary{File: plan.File{Path: "bin/app", Role: plan.RoleProgram}, ELF: &ldso.Object{File: new(elffile.File)}}
			program.ELF.RunPath, program.OldDirs = strings.Fields(c.old), strings.Fields(c.oldDirs)
			bundle.Binaries = []*plan.Binary{program}
			err := errors.Join(host.Put("build", vfs.NewDir()), bundle.Tree.Put("bin", vfs.NewDir()))
			for _, place := range strings.Fields(c.libraries) {
				library := &plan.Binary{File: plan.File{Path: place, Source: "/build/" + path.Base(place)}}
				bundle.Binaries = append(bundle.Binaries, library)
				err = errors.Join(err, bundle.Tree.Put(place, &vfs.Node{Content: vfs.Bytes([]byte(place))}))
				if slices.Contains(strings.Fields(c.needs), place) {
					program.Needs = append(program.Needs, &plan.Need{Library: &plan.Library{Name: path.Base(place), Provider: library}})
				}
			}
			if err != nil {
				t.Fatal(err)
			}
			got, err := newRouter(&source.Build{Root: vfs.NewRoot(host)}, bundle).searchPath(program, c.absolute)
			if err != nil {
				got = []string{"error"}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, %v; want %s", got, err, c.want)
			}
		})
	}
}
