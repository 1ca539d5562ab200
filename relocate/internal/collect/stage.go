package collect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/host/installstep"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// stageInstalls replaces the inputs by what their install steps install, if that
// is asked for.
func (c *collector) stageInstalls(ctx context.Context, names []string) (staged []string, err error) {
	if !c.request.FromInstall {
		c.hintAtInstallRules(names)
		return names, nil
	}
	if c.request.Layout == manifest.Collect {
		return nil, errors.New("--from-install keeps the layout that the build installs; leave out --layout collect")
	}
	steps := make([]*installstep.Step, len(names))
	for i, name := range names {
		if steps[i], err = c.installStep(name); err != nil {
			return nil, err
		}
	}
	c.request.Layout = manifest.Keep
	c.request.Contents = slices.Clip(c.request.Contents) // the array is the caller's
	for i, step := range steps {
		top, err := c.stage(ctx, step)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", names[i], err)
		}
		staged = append(staged, top)
		c.bundle.Inputs = append(c.bundle.Inputs, plan.Input{Path: names[i], Layout: manifest.Keep})
	}
	return staged, nil
}

func (c *collector) hintAtInstallRules(names []string) {
	for _, name := range names {
		dir, err := source.RealDir(name)
		if err != nil || c.request.Layout != "" {
			continue
		}
		if step := installstep.At(c.build.Root, dir); step != nil && step.Top == dir && step.HasRules() {
			c.bundle.Note(code.InstallRules, name+" has install rules, and only its programs and libraries were collected",
				"add --from-install to take what the build installs: headers, manual pages and data too")
		}
	}
}

func (c *collector) installStep(name string) (*installstep.Step, error) {
	_, entry, err := c.build.Locate(name)
	if err != nil {
		return nil, err
	}
	root := c.build.Root
	if step := installstep.At(root, entry.Path); step != nil {
		return step, nil
	}
	err = fmt.Errorf("%s: --from-install needs a directory that CMake or Meson has configured, or one with a Makefile", name)
	if top := buildtree.Above(root, entry.Path); top != "" && installstep.At(root, top) != nil {
		err = fmt.Errorf("%w; name %s", err, text.ShellWord(top))
	}
	return nil, err
}

// stage runs an install step, and returns the directory that holds its prefix.
func (c *collector) stage(ctx context.Context, step *installstep.Step) (string, error) {
	scratch, err := c.build.Scratch.Dir()
	if err != nil {
		return "", err
	}
	destdir := fmt.Sprintf("%s/stage%d", scratch, len(c.build.Staged))
	prefix, err := step.Run(ctx, destdir)
	if err != nil {
		return "", err
	}
	top := path.Join(destdir, prefix)
	c.build.Staged[top] = prefix
	c.bundle.ConfiguredPrefixes = lists.AppendNew(c.bundle.ConfiguredPrefixes, prefix)
	c.noteBuildTree(step.Top)
	// The step has written to the build tree, and a Root remembers what it saw.
	c.build.Root = vfs.NewRoot(c.build.Root.FS())
	if err := relativizeLinks(destdir, top); err != nil {
		return "", err
	}
	if err := c.listOutside(destdir, prefix); err != nil {
		return "", err
	}
	return top, c.restoreSearchPaths(ctx, top, step.Top)
}

// relativizeLinks rewrites the absolute links that stay below top.
func relativizeLinks(destdir, top string) error {
	return filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := os.Readlink(file)
		if err != nil || !path.IsAbs(target) {
			return err
		}
		target = path.Clean(target)
		if !vfs.Contains(destdir, target) {
			target = path.Join(destdir, target)
		}
		if !vfs.Contains(top, target) || !source.Exists("/", target) {
			return nil
		}
		return errors.Join(os.Chmod(path.Dir(file), 0o755), os.Remove(file), os.Symlink(vfs.Relative(path.Dir(file), target), file))
	})
}

// listOutside adds what was staged beside the prefix, such as /etc, to the
// request's contents.
func (c *collector) listOutside(destdir, prefix string) error {
	return filepath.WalkDir(destdir, func(file string, entry fs.DirEntry, err error) error {
		content := manifest.Content{Src: file, Dst: path.Join("/", vfs.Relative(destdir, file))}
		switch {
		case err != nil:
			return err
		case content.Dst == prefix:
			return fs.SkipDir
		case entry.IsDir() && vfs.Contains(content.Dst, prefix):
			return nil
		case entry.IsDir():
			err = fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			content.Type = manifest.TypeSymlink
			content.Src, err = os.Readlink(file)
		}
		c.request.Contents = append(c.request.Contents, content)
		return err
	})
}

// restoreSearchPaths gives the staged binaries the search paths of their
// originals in the build tree, for resolving only. The install step removed
// those, and nothing else says where the build's outside libraries are.
func (c *collector) restoreSearchPaths(ctx context.Context, top, buildTree string) error {
	byID, byName := map[string]ldso.AddedPath{}, map[string]ldso.AddedPath{}
	err := c.walkHeaders(ctx, buildTree, true, func(file string, h header) {
		built := ldso.AddedPath{Dirs: c.outsideDirs(h.searchPath, file, buildTree), AsRPath: h.isRPath}
		if _, known := byID[h.buildID]; h.buildID != "" && (!known || len(built.Dirs) > 0) {
			byID[h.buildID] = built
		}
		if len(built.Dirs) > 0 {
			byName[path.Base(file)] = built
		}
	})
	if err != nil {
		return err
	}
	return c.walkHeaders(ctx, top, false, func(file string, h header) {
		// A step that links anew changes the build ID, and one that renames keeps it.
		built, sameID := byID[h.buildID]
		if !sameID {
			built = byName[path.Base(file)]
		}
		c.build.AddedPaths[file] = built
		if h.isMachO { // the directories are searched for every binary
			c.request.LibraryPath = lists.AppendNew(c.request.LibraryPath, built.Dirs...)
		}
	})
}

// A header is what can be read of a binary without its symbols.
type header struct {
	buildID          string
	searchPath       []string
	isRPath, isMachO bool
}

// walkHeaders visits the files that may be programs or libraries. What cannot be
// read is reported when it is collected, or is not needed.
func (c *collector) walkHeaders(ctx context.Context, dir string, skipDebris bool, visit func(string, header)) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil || file == dir:
		case entry.IsDir() && skipDebris && buildtree.IsDebrisDir(c.build.Root, file):
			return fs.SkipDir
		case entry.Type().IsRegular():
			if info, err := entry.Info(); err == nil && (info.Mode()&0o111 != 0 || source.IsNamedLikeLibrary(file)) {
				visit(file, c.readHeader(vfs.Entry{Path: file, Info: info}))
			}
		}
		return context.Cause(ctx)
	})
}

func (c *collector) readHeader(entry vfs.Entry) (h header) {
	file, err := c.build.Root.Open(entry)
	if err != nil {
		return h
	}
	defer file.Close()
	if parsed, err := elffile.Read(file, entry.Info.Size()); err == nil {
		notes, _ := parsed.ReadNotes(file)
		return header{buildID: elffile.BuildID(notes), searchPath: parsed.SearchPath(), isRPath: parsed.RunPath == nil}
	}
	if parsed, err := machofile.Read(file, entry.Info.Size()); err == nil {
		h.isMachO = true
		for _, slice := range parsed.Slices {
			h.searchPath = append(h.searchPath, slice.RPaths...)
		}
	}
	return h
}

// outsideDirs returns the directories outside the build tree that a file's search path names.
func (c *collector) outsideDirs(searchPath []string, file, buildTree string) (dirs []string) {
	for _, dir := range searchPath {
		if rest, relative := ldso.CutOrigin(dir); relative {
			dir = path.Dir(file) + rest
		}
		if real := c.build.Root.Real(dir + "/."); path.IsAbs(dir) && real != "" && !vfs.Contains(buildTree, real) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
