package relocate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/host/installstep"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// staging is what running the build's install step has left.
type staging struct {
	// roots replaces the inputs, unless it is nil. inputs are those as the user named them.
	roots  []string
	inputs []Input
	// prefixes holds the prefix that each root was installed for.
	prefixes map[string]string
	// buildTrees are where the staged files were built; name is a default for the bundle.
	buildTrees []string
	name       string
}

// stageInstall replaces the inputs by what their install steps install.
func stageInstall(ctx context.Context, j *job) error {
	names, err := (&collection{job: j, excluder: newExcluder(j)}).expandInputs()
	switch {
	case err != nil:
		return err
	case !j.FromInstall:
		j.hintAtInstallRules(names)
		return nil
	case j.Layout == manifest.Collect:
		return errors.New("--from-install keeps the layout that the build installs; leave out --layout collect")
	}
	steps := make([]*installstep.Step, len(names))
	for i, name := range names {
		if steps[i], err = j.installStep(name); err != nil {
			return err
		}
	}
	j.Layout, j.staged.prefixes = manifest.Keep, map[string]string{}
	j.Contents, j.LibraryPath = slices.Clip(j.Contents), slices.Clip(j.LibraryPath) // they are the caller's
	for i, step := range steps {
		if err := j.stage(ctx, step); err != nil {
			return fmt.Errorf("%s: %w", names[i], err)
		}
		j.staged.inputs = append(j.staged.inputs, Input{Path: names[i], Layout: manifest.Keep})
	}
	return nil
}

func (j *job) hintAtInstallRules(names []string) {
	for _, name := range names {
		dir, err := realDir(name)
		if err != nil {
			continue
		}
		if step := installstep.At(j.root, dir); step != nil && step.Top == dir && j.Layout == "" && step.HasRules() {
			j.say(verify.Note, code.InstallRules, name+" has install rules, and only its programs and libraries were collected",
				"add --from-install to take what the build installs: headers, manual pages and data too")
		}
	}
}

func (j *job) installStep(name string) (*installstep.Step, error) {
	_, entry, err := j.locate(name)
	if err != nil {
		return nil, err
	}
	if step := installstep.At(j.root, entry.Path); step != nil {
		return step, nil
	}
	err = fmt.Errorf("%s: --from-install needs a directory that CMake or Meson has configured, or one with a Makefile", name)
	if top := buildtree.Above(j.root, entry.Path); top != "" && installstep.At(j.root, top) != nil {
		err = fmt.Errorf("%w; name %s", err, text.ShellWord(top))
	}
	return nil, err
}

func (j *job) stage(ctx context.Context, step *installstep.Step) error {
	scratch, err := j.scratch.dir()
	if err != nil {
		return err
	}
	stage := fmt.Sprintf("%s/stage%d", scratch, len(j.staged.roots))
	prefix, err := step.Run(ctx, stage)
	if err != nil {
		return err
	}
	root := path.Join(stage, prefix)
	s := &j.staged
	s.roots, s.prefixes[root] = append(s.roots, root), prefix
	s.buildTrees, s.name = appendNew(s.buildTrees, step.Top), cmp.Or(s.name, path.Base(step.Top))
	// The step has written to the build tree, and a Root remembers what it saw.
	j.root = vfs.NewRoot(j.root.FS())
	return cmp.Or(relativizeLinks(stage, prefix), j.listOutside(stage, prefix), j.restoreSearchPaths(ctx, root, step.Top))
}

// relativizeLinks rewrites the absolute links that stay within the prefix.
func relativizeLinks(stage, prefix string) error {
	root := path.Join(stage, prefix)
	return filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := os.Readlink(file)
		if err != nil || !path.IsAbs(target) {
			return err
		}
		if target = path.Clean(target); !vfs.Contains(stage, target) {
			target = path.Join(stage, target)
		}
		if _, err := os.Lstat(target); err == nil && vfs.Contains(root, target) {
			return cmp.Or(os.Chmod(path.Dir(file), 0o755), os.Remove(file), os.Symlink(vfs.Relative(path.Dir(file), target), file))
		}
		return nil
	})
}

// listOutside adds what was staged beside the prefix, such as /etc, to the
// manifest's contents.
func (j *job) listOutside(stage, prefix string) error {
	return filepath.WalkDir(stage, func(file string, entry fs.DirEntry, err error) error {
		content := manifest.Content{Src: file, Dst: path.Join("/", vfs.Relative(stage, file))}
		switch {
		case err != nil:
			return err
		case content.Dst == prefix:
			return fs.SkipDir
		case entry.IsDir() && vfs.Contains(content.Dst, prefix):
			return nil
		case entry.IsDir():
			j.Contents = append(j.Contents, content)
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			content.Type = manifest.TypeSymlink
			content.Src, err = os.Readlink(file)
		}
		j.Contents = append(j.Contents, content)
		return err
	})
}
