package layout

import (
	"io/fs"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

func fakeBinary(t *testing.T, role plan.Role, from string) *plan.Binary {
	t.Helper()
	info, err := fs.Stat(fstest.MapFS{"file": {}}, "file")
	if err != nil {
		t.Fatal(err)
	}
	file := &elffile.File{Kind: elffile.Library}
	file.Soname = path.Base(from)
	return &plan.Binary{File: plan.File{Source: from, Role: role}, Entry: vfs.Entry{Path: from, Info: info}, ELF: &ldso.Object{File: file}}
}

func TestPrefix(t *testing.T) {
	for _, c := range []struct {
		name, library string
		neededAs      string // or else it is a plugin of the program
		keptAt        string
		private       bool
		want          string
	}{
		{name: "a library is private", library: "/b/c/libx.so.1.2", neededAs: "libx.so.1", want: "bin/app lib/n/libx.so.1>libx.so.1.2 lib/n/libx.so.1.2"},
		{name: "a kept library stays", library: "/p/lib/libx.so", neededAs: "libx.so", keptAt: "lib/libx.so", want: "bin/app lib/libx.so"},
		{name: "private libraries move", library: "/p/lib32/libx.so", neededAs: "libx.so", keptAt: "lib32/libx.so", private: true, want: "bin/app lib/n/libx.so"},
		{name: "only public ones move", library: "/p/lib/d/libx.so", neededAs: "libx.so", keptAt: "lib/d/libx.so", private: true, want: "bin/app lib/d/libx.so"},
		{name: "a plugin keeps a usual offset", library: "/a/b/lib/app/m.so", want: "bin/app lib/app/m.so"},
		{name: "a program moves with the plugin beside it", library: "/a/b/bin/m.so", want: "bin/app>../lib/n/app lib/n/app lib/n/m.so"},
		{name: "a program moves far enough down", library: "/a/b/mods/m.so", want: "bin/app>../lib/n/bin/app lib/n/bin/app lib/n/mods/m.so"},
		{name: "a distant plugin is private", library: "/x/y/z/m.so", want: "bin/app lib/n/m.so"},
	} {
		t.Run(c.name, func(t *testing.T) {
			bundle := plan.New(&plan.Request{Manifest: manifest.Manifest{Name: "n", PrivateLibs: c.private}})
			program, library := fakeBinary(t, plan.RoleProgram, "/a/b/bin/app"), fakeBinary(t, plan.RoleLibrary, c.library)
			bundle.Binaries = []*plan.Binary{program, library}
			if c.neededAs != "" {
				program.Needs = []*plan.Need{{Library: &plan.Library{Name: c.neededAs, Provider: library}}}
			} else {
				library.Plugin = &plan.Plugin{FoundAt: c.library, Openers: []*plan.Binary{program}}
			}
			if c.keptAt != "" {
				library.Path, library.Kept = c.keptAt, true
				if err := bundle.Tree.Add(c.keptAt, &vfs.Node{Content: vfs.Bytes(nil)}, c.library); err != nil {
					t.Fatal(err)
				}
			}
			if err := Prefix(t.Context(), &source.Build{Root: vfs.NewRoot(vfs.NewTree())}, bundle); err != nil {
				t.Fatal(err)
			}
			var got []string
			for file, node := range bundle.Tree.Files() {
				got = append(got, strings.TrimSuffix(file.Path+">"+node.Link, ">"))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
			if file := bundle.Tree.File(program.Path); file.Role != plan.RoleProgram || len(file.Needs) != len(program.Needs) {
				t.Errorf("the tree describes the program as %+v", file)
			}
		})
	}
}
