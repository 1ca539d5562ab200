package relocate

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/arch"
	"github.com/bundle/bundle/internal/buildtree"
	"github.com/bundle/bundle/internal/code"
	"github.com/bundle/bundle/internal/parallel"
	"github.com/bundle/bundle/internal/vfs"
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

	excluder   *excluder
	candidates []candidate
}

// A candidate is a file that may be a binary.
type candidate struct {
	source vfs.Entry
	given  string // how it was reached, with its last link not followed
	dest   string // if it is kept
	named  bool   // the user asked for this very file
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
	for _, pattern := range c.excluder.unused() {
		c.say(verify.Warning, code.UnusedPattern, fmt.Sprintf("exclude %q matches no file", pattern), "")
	}
	return c, c.chooseArchitecture(paths)
}

// glob expands a pattern of the manifest. A file of that very name comes first.
func (j *job) glob(pattern string) (matches []string, err error) {
	if _, err := os.Lstat(j.Path(pattern)); err == nil || !strings.ContainsAny(pattern, "*?[{") {
		return []string{j.Path(pattern)}, nil
	}
	base, rest := doublestar.SplitPattern(pattern)
	names, err := doublestar.Glob(os.DirFS(j.Path(base)), rest, doublestar.WithNoFollow())
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid glob", pattern)
	}
	slices.Sort(names)
	for _, name := range names {
		matches = append(matches, j.Path(base)+"/"+name)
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

func (c *collection) fillDefaults(paths []string) {
	var project, version string
	if len(c.buildTrees) > 0 {
		project, version = buildtree.Project(c.root, c.buildTrees[0])
	}
	project = cmp.Or(project, c.staged.name)
	if project == "" && len(paths) > 0 {
		given, _, _ := c.locate(paths[0])
		project, _, _ = strings.Cut(strings.TrimSuffix(path.Base(given), ".dylib"), ".so")
	}
	project = strings.Trim(regexp.MustCompile(`[^A-Za-z0-9_.+]+`).ReplaceAllString(project, "-"), "-.+")
	c.Name = cmp.Or(c.Name, project[:min(len(project), 100)], "bundle")
	if (&manifest.Manifest{Version: version}).Validate() != nil {
		version = ""
	}
	if len(c.Formats) == 0 {
		c.Formats = manifest.Formats{manifest.TarGz}
	}
	if c.Version == "" && version == "" && slices.ContainsFunc(c.Formats, manifest.Format.IsPackage) {
		c.say(verify.Warning, code.DefaultVersion, "the package gets version 0.0.0, as none was given or found in the build", "add --version")
	}
	c.Version, c.Output = cmp.Or(c.Version, version, "0.0.0"), cmp.Or(c.Output, defaultOutput)
	onlyPackages := !slices.ContainsFunc(c.Formats, func(f manifest.Format) bool { return !f.IsPackage() })
	c.fixedPrefix = c.Prefix != "" || onlyPackages
	for _, root := range c.keptRoots {
		c.Prefix = cmp.Or(c.Prefix, root.prefix)
	}
	c.Prefix = path.Clean(cmp.Or(c.Prefix, "/usr"))
}

func (c *collection) findBinaries(ctx context.Context) error {
	read, err := parallel.Map(ctx, c.candidates, func(found candidate) (*binary, error) { return c.readBinary(found.source) })
	collected := map[string]*binary{}
	for i, b := range read {
		switch found := c.candidates[i]; {
		case b == nil && found.named:
			err = cmp.Or(err, c.addLooseFile(found))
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

// chooseArchitecture goes by the dynamic binaries, Linux's first. In a tree, a
// static one of another architecture is data, and so is one of another system.
func (c *collection) chooseArchitecture(paths []string) error {
	if len(c.binaries) == 0 {
		return fmt.Errorf("%s: no program or shared library found", cmp.Or(strings.Join(paths, ", "), "contents"))
	}
	first := slices.MaxFunc(c.binaries, func(a, b *binary) int {
		weight := func(b *binary) int { return 4*btoi(b.isDynamic()) + 2*btoi(b.isProgram()) + btoi(b.object != nil) }
		return weight(a) - weight(b)
	})
	c.binaries = slices.DeleteFunc(c.binaries, func(b *binary) bool {
		return b.kept && ((b.macho == nil) != (first.macho == nil) || !b.isDynamic() && describeArch(b) != describeArch(first))
	})
	for _, b := range c.binaries {
		if describeArch(b) != describeArch(first) {
			return mixedArchitectures(first, describeArch(first), b, describeArch(b))
		}
	}
	if first.macho != nil {
		return c.chooseMachOArchitecture()
	}
	c.arch = arch.Of(&first.object.Header)
	c.os, c.archName = "linux", c.arch.Name
	return nil
}

func describeArch(b *binary) string {
	if b.macho != nil {
		return "macOS"
	}
	return arch.Describe(&b.object.Header)
}

// fits reports whether a library is for the same system as the inputs.
func (c *collection) fits(b *binary) bool {
	return b != nil && !b.isProgram() && describeArch(b) == describeArch(c.binaries[0])
}

func mixedArchitectures(a *binary, aFor string, b *binary, bFor string) error {
	return fmt.Errorf("mixed architectures: %s is for %s, and %s is for %s; pack them separately, or leave one out with --exclude",
		a.source.Path, aFor, b.source.Path, bFor)
}
