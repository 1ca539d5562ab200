package oci

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/plan"
)

// startEmpty begins an image without a base. Its first layer holds the system's
// libraries, and what programs expect of any system.
func (i *image) startEmpty(files *vfs.Tree) error {
	i.config = &v1.ConfigFile{OS: i.OS, Architecture: i.Arch, RootFS: v1.RootFS{Type: "layers"}}
	names := strings.Split(i.Request.Image.User, ":")
	for _, node := range files.All() {
		names = append(names, node.Owner, node.Group)
	}
	i.accounts = newAccounts(slices.Compact(names))
	passwd, group := i.accounts.files()

	nodes := maps.Collect(i.Image.System.All())
	nodes["tmp"] = &vfs.Node{Mode: fs.ModeDir | fs.ModeSticky | 0o777}
	for _, mountPoint := range []string{"dev", "proc", "sys"} {
		nodes[mountPoint] = vfs.NewDir()
	}
	generated := i.loaderConfiguration()
	generated["etc/passwd"], generated["etc/group"] = passwd, group
	generated["etc/nsswitch.conf"] = []byte("passwd: files\ngroup: files\nhosts: files dns\n")
	for name, data := range generated {
		if files.Get(name) == nil {
			nodes[name] = &vfs.Node{Mode: 0o644, Content: vfs.Bytes(data)}
		}
	}
	i.beneath = vfs.NewTree()
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if err := i.beneath.Put(name, nodes[name]); err != nil {
			return err
		}
	}
	if files.Get("etc/passwd") != nil {
		i.accounts = readAccounts(files)
	}
	i.layers = []*layer{{"system libraries", i.beneath, sharedLayerTime}}
	return nil
}

// loaderConfiguration tells the loader where every library is. Without /proc it
// cannot tell where a program lies, and so ignores the program's $ORIGIN.
func (i *image) loaderConfiguration() map[string][]byte {
	paths := maps.Clone(i.Image.Libraries)
	add := func(name, inTree string) {
		if paths[name] == "" && i.Tree.Real(inTree) != "" {
			paths[name] = path.Join(i.Request.Prefix, inTree)
		}
	}
	// What a program needs comes first, in case two libraries share a name.
	for file := range i.Tree.Files() {
		for _, need := range file.Needs {
			if need.Provider != nil && file.Role == plan.RoleProgram {
				add(need.Name, path.Join(need.Dir(), need.Name))
			}
		}
	}
	for _, library := range i.Libraries {
		if library.Path != "" && library.Public {
			add(library.Soname, path.Join(path.Dir(library.Path), library.Soname))
		}
	}
	var dirs []string
	for _, file := range paths {
		dirs = append(dirs, path.Dir(file))
	}
	slices.Sort(dirs)
	list := []byte(strings.Join(slices.Compact(dirs), "\n") + "\n")

	machine := arch.Named(i.Arch)
	switch {
	case i.Image.System.Get(vfs.Name(machine.MuslInterpreter())) != nil:
		return map[string][]byte{"etc/ld-musl-" + machine.Musl + ".path": list}
	case i.Image.System.Get(vfs.Name(machine.Interpreter)) != nil:
		// A GPU's container runtime runs ldconfig, which starts again from the list.
		return map[string][]byte{
			"etc/ld.so.cache": ldso.MarshalCache(paths, machine),
			"etc/ld.so.conf":  append(list, "include /etc/ld.so.conf.d/*.conf\n"...),
		}
	}
	return map[string][]byte{}
}
