package resolve

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/relocate/internal/source"
)

// rpathDirs returns the directories of this machine that a binary's rpaths name.
func rpathDirs(b *plan.Binary) (dirs []string) {
	for _, slice := range b.MachO.Slices {
		for _, entry := range slice.RPaths {
			if token, rest, _ := strings.Cut(entry, "/"); token == "@loader_path" || token == "@executable_path" && b.IsProgram() {
				entry = path.Dir(b.Source) + "/" + rest
			}
			if path.IsAbs(entry) {
				dirs = lists.AppendNew(dirs, entry)
			}
		}
	}
	return dirs
}

// inSDKs returns a test of whether an SDK among the targets has a system library.
func inSDKs(request *plan.Request) func(string, machofile.Arch) bool {
	var sdks []*dyld.SDK
	for _, name := range request.Targets {
		// Verification reports a target that cannot be opened.
		if dir, err := source.RealDir(request.Path(name)); err == nil {
			if sdk, err := dyld.OpenSDK(vfs.Dir(dir)); err == nil {
				sdks = append(sdks, sdk)
			}
		}
	}
	return func(name string, arch machofile.Arch) bool {
		return slices.ContainsFunc(sdks, func(sdk *dyld.SDK) bool { return sdk.Has(name, arch) })
	}
}

// redirectMachO returns the file to load, given the one that dyld found.
func (f *finder) redirectMachO(by *dyld.Loaded, name, found string) string {
	real, leaf := f.real(found), dyld.LeafName(name)
	if dyld.IsSystemPath(name) || f.isInput[real] {
		return found
	}
	if file := f.prefer(leaf, by.Real, real); file != "" || f.isOwn(real) || dyld.IsSystemPath(found) && real == "" {
		return cmp.Or(file, found)
	}
	var files []string
	for _, dir := range f.libraryPath {
		files = append(files, dir+"/"+leaf)
	}
	if f.build.Sysroot != "" && path.IsAbs(name) {
		files = append(files, f.build.Sysroot+name)
	}
	files = append(files, found, f.seen[leaf])
	// A plugin may rely on its host's rpaths, and a bare name on the working directory.
	for _, dir := range f.programDirs {
		files = append(files, dir+"/"+strings.TrimPrefix(name, "@rpath/"))
	}
	if !path.IsAbs(name) {
		files = append(files, path.Dir(by.Real)+"/"+name)
	}
	return cmp.Or(f.firstUsable(files), found)
}

// shipFramework ships the whole framework that a binary lies in, if it does.
func (r *resolver) shipFramework(ctx context.Context, b *plan.Binary) error {
	end := strings.LastIndex(b.Source, ".framework/")
	if end < 0 || b.Kept {
		return nil
	}
	tree, top := r.bundle.Tree, b.Source[:end+len(".framework")]
	framework := tree.Destination(path.Join(r.bundle.Request.PrivateDir(), path.Base(top)))
	return r.build.Walk(ctx, top, func(file string, entry fs.DirEntry) error {
		place := tree.Destination(path.Join(framework, vfs.Relative(top, file)))
		node, found, err := source.ReadNode(file, entry)
		if err != nil {
			return err
		}
		if node.Content != nil {
			inner, err := r.build.ReadBinary(found)
			if err != nil {
				return err
			}
			if inner != nil && inner.MachO != nil {
				inner, _ = r.shipFile(found, b.Class)
				inner.Path, inner.Kept, inner.Framework = place, true, framework
			}
		}
		return tree.Add(place, node, file)
	})
}
