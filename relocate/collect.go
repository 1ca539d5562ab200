package relocate

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// A collection is what the inputs hold.
type collection struct {
	*job
	inputs   []Input
	binaries []*binary
	arch     *arch.Arch
	// files holds what has its place from the start: kept trees and contents.
	files *layout
	// outside holds, from "/", what is not below the prefix.
	outside *vfs.Tree
	// packageFiles holds, from "/", the contents that are for one kind of package.
	packageFiles map[manifest.Format]*vfs.Tree
	buildTrees   []string
	keptRoots    []keptRoot

	// records are those of earlier bundles among the inputs.
	records         []*manifest.Record
	recordedPlugins []recordedPlugin

	excluder   *excluder
	candidates []candidate
}

// A candidate is a file that may be a binary.
type candidate struct {
	source vfs.Entry
	given  string // how it was reached, with its last link not followed
	dest   string // if it is kept
	named  bool   // the user asked for this very file
	extra  bool   // it is listed under contents
}

func collect(ctx context.Context, j *job) (*collection, error) {
	c := &collection{job: j, files: newLayout(), outside: vfs.NewTree(), excluder: newExcluder(j)}
	c.buildTrees = slices.Clone(j.staged.buildTrees)
	paths, err := c.expandInputs()
	if err != nil {
		return nil, err
	}
	for _, name := range paths {
		if err := c.addInput(ctx, name); err != nil {
			return nil, err
		}
	}
	c.fillDefaults(paths)
	if err := cmp.Or(c.addContents(ctx), c.findBinaries(ctx)); err != nil {
		return nil, err
	}
	return c, c.chooseArchitecture(paths)
}

// glob expands a pattern of the manifest. A file of that very name comes first.
func (c *collection) glob(pattern string) (matches []string, err error) {
	if _, err := os.Lstat(c.Path(pattern)); err == nil || !strings.ContainsAny(pattern, "*?[{") {
		return []string{c.Path(pattern)}, nil
	}
	base, rest := doublestar.SplitPattern(pattern)
	names, err := doublestar.Glob(os.DirFS(c.Path(base)), rest, doublestar.WithNoFollow())
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid glob", pattern)
	}
	slices.Sort(names)
	top, _ := vfs.RealPath(c.Path(base))
	for _, name := range names {
		if !c.excluder.skipsAbove(top, path.Join(top, name)) {
			matches = append(matches, c.Path(base)+"/"+name)
		}
	}
	return matches, nil
}

func (c *collection) expandInputs() (paths []string, _ error) {
	if c.staged.roots != nil {
		return c.staged.roots, nil
	}
	for _, pattern := range c.Inputs {
		matches, err := c.glob(pattern)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("%s: the pattern matches no file", c.Path(pattern))
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

// locate returns a file's absolute path with its last link kept, and the file.
func (j *job) locate(name string) (string, vfs.Entry, error) {
	dir, base := filepath.Split(name)
	real, err := vfs.RealPath(dir + ".")
	var entry vfs.Entry
	if err == nil {
		entry, err = j.root.Resolve(real + "/" + base)
	}
	if err != nil {
		return "", entry, fmt.Errorf("%s: %w", name, err)
	}
	return path.Join(real, base), entry, nil
}

func (c *collection) addInput(ctx context.Context, name string) error {
	given, entry, err := c.locate(name)
	switch {
	case err != nil:
		return err
	case entry.Path == c.excluder.output && entry.Info.IsDir():
		return fmt.Errorf("%s: it is both an input and the output directory; choose another with -o", name)
	case c.excluder.skips(path.Dir(given), given):
		return nil
	case entry.Info.IsDir():
		return c.addDirectory(ctx, name, entry.Path)
	case !entry.Info.Mode().IsRegular():
		return fmt.Errorf("%s: not a regular file or a directory", name)
	}
	if program := buildtree.Unwrap(c.root, entry.Path); program != entry.Path {
		return c.addInput(ctx, program)
	}
	c.inputs = append(c.inputs, Input{Path: name})
	c.noteBuildTree(path.Dir(entry.Path))
	c.candidates = append(c.candidates, candidate{source: entry, given: given, named: true})
	return nil
}

func (c *collection) noteBuildTree(dir string) {
	if top := buildtree.Above(c.root, dir); top != "" && !slices.Contains(c.buildTrees, top) {
		c.buildTrees = append(c.buildTrees, top)
	}
}

func (c *collection) addDirectory(ctx context.Context, name, dir string) error {
	prefix, installed := c.installedPrefix(dir)
	layout := c.Layout
	if layout == "" && installed {
		layout = manifest.Keep
	}
	c.inputs = append(c.inputs, Input{Path: name, Layout: cmp.Or(layout, manifest.Collect)})
	c.noteBuildTree(dir)
	if layout == manifest.Keep {
		return c.keep(ctx, dir, prefix)
	}
	return c.walk(ctx, dir, func(file string, entry fs.DirEntry) error {
		if entry.IsDir() {
			if buildtree.IsDebrisDir(c.root, file) || c.root.Real(path.Join(file, manifest.RecordDir)) != "" {
				return fs.SkipDir
			}
			return nil
		}
		// A link that leads out of the directory names someone else's file.
		source, err := c.root.Resolve(file)
		if err == nil && source.Info.Mode().IsRegular() && vfs.Contains(dir, source.Path) && !buildtree.IsDebrisFile(file) && !c.excluder.skips(dir, source.Path) {
			c.candidates = append(c.candidates, candidate{source: source, given: file})
		}
		return nil
	})
}

// walk visits what lies below dir and is not excluded, by absolute path.
func (c *collection) walk(ctx context.Context, dir string, visit func(file string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", file, vfs.Cause(err))
		case file == dir:
			return nil
		case !c.excluder.skips(dir, file):
			return cmp.Or(context.Cause(ctx), visit(file, entry))
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

func (c *collection) findBinaries(ctx context.Context) error {
	read, err := parallel.Map(ctx, c.candidates, func(found candidate) (*binary, error) { return c.readBinary(found.source) })
	collected, passedOver := map[string]*binary{}, []string(nil)
	for i, b := range read {
		found := c.candidates[i]
		if b != nil {
			b.named, b.extra = found.named, found.extra
		}
		switch {
		case b == nil && found.named:
			err = cmp.Or(err, c.addLooseFile(found))
		case b == nil && found.dest == "" && !strings.Contains(found.given, ".framework/") && buildtree.Above(c.root, path.Dir(found.given)) == "":
			passedOver = append(passedOver, vfs.Relative(c.excluder.base, found.given))
		case b == nil:
		case found.dest != "":
			b.dest, b.kept, c.binaries = found.dest, true, append(c.binaries, b)
		case collected[b.source.Path] == nil:
			collected[b.source.Path], c.binaries = b, append(c.binaries, b)
			fallthrough
		default:
			first := collected[b.source.Path]
			first.aliases = append(first.aliases, path.Base(found.given))
		}
	}
	if len(passedOver) > 0 {
		c.findings = append(c.findings, verify.Finding{
			Code: code.LeftOut, Severity: verify.Note, Files: passedOver, Fix: "to take every file, add --layout keep",
			Message: "only programs and libraries were collected, and not " + text.Count(len(passedOver), "other file"),
		})
	}
	return err
}

// addLooseFile finds a place for a file that was named, and is not ours to relocate.
func (c *collection) addLooseFile(found candidate) error {
	dir := "share/" + c.Name
	switch ext := path.Ext(found.given); {
	case ext == ".a" || ext == ".o" || strings.Contains(path.Base(found.given), ".so"):
		dir = c.privateDir()
	case found.source.Info.Mode()&0o111 != 0:
		dir = "bin"
	}
	return c.files.put(dir+"/"+path.Base(found.given), fileNode(found.source), found.source.Path)
}

// buildDirs lists the directories that will be gone when the tree is used.
func (c *collection) buildDirs() []string {
	dirs := slices.Clone(c.buildTrees)
	for _, input := range c.inputs {
		dir, err := vfs.RealPath(input.Path)
		if err == nil && input.Layout == manifest.Collect && buildtree.Above(c.root, dir) == "" {
			dirs = appendNew(dirs, dir)
		}
	}
	return dirs
}
