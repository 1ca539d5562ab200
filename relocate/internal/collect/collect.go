// Package collect is the first pass. It reads the inputs, finds the binaries
// among them, and fills in the defaults that depend on them.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/object/macbundle"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

const defaultOutput = "dist"

type collector struct {
	build  *source.Build
	bundle *plan.Bundle
	// request is the bundle's. It is final once its defaults are filled in.
	request    *plan.Request
	candidates []candidate
	// records are those of earlier bundles among the inputs.
	records []*manifest.Record
	trees   map[source.InstalledTree]*keptTree
	// guessedLinks were pointed into the tree by a guess, and storeLinks replaced by their files.
	guessedLinks, storeLinks []string
	// prebuilt lists the modules for other systems.
	prebuilt []string
}

// A candidate is a file that may be a binary.
type candidate struct {
	entry  vfs.Entry
	given  string // how it was reached, with its last link not followed
	place  string // in the tree, if it is kept
	named  bool   // the user asked for this very file
	listed bool   // it is under contents
}

// Inputs returns a bundle with the files that keep their places, and the binaries
// among the inputs. The caller removes the build's scratch directory.
func Inputs(ctx context.Context, request plan.Request) (*source.Build, *plan.Bundle, error) {
	request.Output = cmp.Or(request.Output, defaultOutput)
	output := request.Output
	if request.Installing {
		output = ""
	}
	build, err := source.Open(&request.Manifest, output)
	if err != nil {
		return nil, nil, err
	}
	c := &collector{build: build, bundle: plan.New(&request), request: &request, trees: map[source.InstalledTree]*keptTree{}}
	if err := c.collect(ctx); err != nil {
		return nil, nil, errors.Join(err, build.Scratch.Remove())
	}
	return build, c.bundle, nil
}

func (c *collector) collect(ctx context.Context) error {
	paths, err := c.expand(c.request.Inputs...)
	if err != nil {
		return err
	}
	if paths, err = c.stageInstalls(ctx, paths); err != nil {
		return err
	}
	for _, name := range paths {
		if err := c.addInput(ctx, name); err != nil {
			return err
		}
	}
	c.fillDefaults(paths)
	if err := c.addContents(ctx); err != nil {
		return err
	}
	c.reportLinks()
	c.noteExcluded()
	found, err := c.findBinaries(ctx)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return fmt.Errorf("%s: no program or shared library found", cmp.Or(strings.Join(paths, ", "), "contents"))
	}
	return c.chooseSystem(c.inheritPortable(found))
}

// expand returns the files that patterns match. Each has to match some.
func (c *collector) expand(patterns ...string) (paths []string, _ error) {
	for _, pattern := range patterns {
		matches, err := c.build.Glob(pattern)
		if len(matches) == 0 {
			return nil, cmp.Or(err, fmt.Errorf("%s: the pattern matches no file", c.request.Path(pattern)))
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

func (c *collector) addInput(ctx context.Context, name string) error {
	given, entry, err := c.build.Locate(name)
	switch {
	case err != nil:
		return err
	case entry.Path == c.build.Exclude.Output && entry.Info.IsDir():
		return fmt.Errorf("%s: it is both an input and the output directory; choose another with -o", name)
	case c.build.Exclude.Skips(path.Dir(given), given):
		return nil
	case entry.Info.IsDir():
		return c.addDirectory(ctx, name, entry.Path)
	case !entry.Info.Mode().IsRegular():
		return fmt.Errorf("%s: not a regular file or a directory", name)
	}
	if program := buildtree.Unwrap(c.build.Root, entry.Path); program != entry.Path {
		return c.addInput(ctx, program)
	}
	c.warnOfLeavingApp(name, entry.Path)
	c.noteInput(plan.Input{Path: name}, entry.Path)
	c.noteOriginal(entry, "", nil)
	c.candidates = append(c.candidates, candidate{entry: entry, given: given, named: true})
	return nil
}

func (c *collector) noteInput(input plan.Input, real string) {
	if !c.request.FromInstall {
		c.bundle.Inputs = append(c.bundle.Inputs, input)
	}
	c.build.Inputs = append(c.build.Inputs, real)
	if top := buildtree.Above(c.build.Root, real); top != "" {
		c.noteBuildTree(top)
	} else if input.Layout == manifest.Collect {
		c.build.Temporary = lists.AppendNew(c.build.Temporary, real)
	}
}

func (c *collector) noteBuildTree(top string) {
	c.build.Trees = lists.AppendNew(c.build.Trees, top)
	c.build.Temporary = lists.AppendNew(c.build.Temporary, top)
}

func (c *collector) addDirectory(ctx context.Context, name, dir string) error {
	if c.isApp(dir) {
		c.noteInput(plan.Input{Path: name, Layout: manifest.Keep}, dir)
		return c.keepApp(ctx, dir)
	}
	prefix, installed := c.installedPrefix(dir)
	if c.request.Layout == manifest.Keep || c.request.Layout == "" && installed {
		c.noteInput(plan.Input{Path: name, Layout: manifest.Keep}, dir)
		tree := c.openTree(dir, prefix)
		return c.keepBelow(ctx, tree, dir, tree.placeOf)
	}
	c.noteInput(plan.Input{Path: name, Layout: manifest.Collect}, dir)
	return c.build.Walk(ctx, dir, func(file string, entry fs.DirEntry) error {
		if !entry.IsDir() || !c.isApp(file) {
			return c.pickOut(dir, file, entry)
		}
		if err := c.keepApp(ctx, file); err != nil {
			return err
		}
		return fs.SkipDir
	})
}

// pickOut makes a candidate of a file of the build tree dir, or says why not.
func (c *collector) pickOut(dir, file string, entry fs.DirEntry) error {
	if entry.IsDir() && !c.build.HoldsNoProducts(file) {
		return nil
	}
	target, _ := c.build.Root.Resolve(file) // a broken link has no Info, and is left out below
	found := target
	if target.Path != file {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		found.Path, found.Info = file, info
	}
	c.noteOriginal(found, "", nil)
	switch {
	case entry.IsDir():
		c.bundle.Explain(file, plan.LeftOut, "it holds by-products of the build, or an earlier bundle")
		return fs.SkipDir
	case target.Info == nil || !target.Info.Mode().IsRegular():
		c.bundle.Explain(file, plan.LeftOut, "only programs and libraries are collected")
	case buildtree.IsDebrisFile(c.build.Root, file):
		c.bundle.Explain(file, plan.LeftOut, "it is a by-product of the build, and nothing needs it")
	case !vfs.Contains(dir, target.Path):
		c.bundle.Explain(file, plan.LeftOut, "it leads out of the input, to someone else's file")
	case c.build.Exclude.Skips(dir, target.Path):
		c.bundle.Explain(file, plan.LeftOut, "it leads to a file that is excluded")
	default:
		c.candidates = append(c.candidates, candidate{entry: target, given: file})
	}
	return nil
}

// noteOriginal remembers a file of the inputs for the audit. node ships it, if it has a place.
func (c *collector) noteOriginal(found vfs.Entry, place string, node *vfs.Node) {
	c.build.Originals = append(c.build.Originals, source.NewOriginal(found, place))
	if node != nil && !node.IsLink() && node.Mode != found.Info.Mode() {
		c.bundle.Explain(found.Path, plan.ChangedMode, source.EvenedOut)
	}
}

// noteExcluded remembers the files that were passed over on request.
func (c *collector) noteExcluded() {
	for file, reason := range c.build.Exclude.Skipped {
		if info, err := os.Lstat(file); err == nil {
			c.noteOriginal(vfs.Entry{Path: file, Info: info}, "", nil)
			c.bundle.Explain(file, plan.LeftOut, reason)
		}
	}
	output := c.build.Exclude.Output
	if slices.ContainsFunc(c.build.Installed, func(tree source.InstalledTree) bool { return vfs.Contains(tree.Dir, output) }) {
		c.bundle.Note(code.LeftOut, output+" is left out, as it is the output directory", "to ship it, choose another with -o")
	}
}

// An inputBinary is a candidate that is a binary.
type inputBinary struct {
	*plan.Binary
	named, listed bool
}

func (c *collector) findBinaries(ctx context.Context) (binaries []inputBinary, _ error) {
	read, err := parallel.Map(ctx, c.candidates, func(found candidate) (*plan.Binary, error) { return c.build.ReadBinary(found.entry) })
	if err != nil {
		return nil, err
	}
	type identity struct{ source, place string }
	index := map[identity]int{}
	var passedOver []string
	for i, found := range c.candidates {
		b := read[i]
		switch {
		case b != nil:
			id := identity{b.Source, found.place}
			if _, seen := index[id]; !seen {
				index[id] = len(binaries)
				b.Path, b.Kept = found.place, found.place != ""
				if b.MachO != nil {
					b.App = macbundle.AppOf(b.Path)
				}
				binaries = append(binaries, inputBinary{Binary: b, named: found.named})
			}
			first := &binaries[index[id]]
			first.listed = found.listed
			if !first.Kept {
				first.Aliases = append(first.Aliases, path.Base(found.given))
			}
		case found.named:
			c.bundle.Explain(found.entry.Path, plan.ChangedMode, source.EvenedOut)
			if err := c.addLooseFile(found); err != nil {
				return nil, err
			}
		case found.place == "":
			c.bundle.Explain(found.given, plan.LeftOut, "only programs and libraries are collected")
			if !strings.Contains(found.given, ".framework/") && buildtree.Above(c.build.Root, path.Dir(found.given)) == "" {
				passedOver = append(passedOver, vfs.Relative(c.build.Exclude.Base, found.given))
			}
		}
	}
	if len(passedOver) > 0 {
		c.bundle.Say(verify.Finding{
			Code: code.LeftOut, Severity: verify.Note, Files: passedOver, Fix: "to take every file, add --layout keep",
			Message: "only programs and libraries were collected, and not " + text.Count(len(passedOver), "other file"),
		})
	}
	return binaries, nil
}

// addLooseFile finds a place for a file that was named, and is not ours to relocate.
func (c *collector) addLooseFile(found candidate) error {
	dir := "share/" + c.request.Name
	switch ext := path.Ext(found.given); {
	case ext == ".a" || ext == ".o" || strings.Contains(path.Base(found.given), ".so"):
		dir = c.request.PrivateDir()
	case found.entry.Info.Mode()&0o111 != 0:
		dir = "bin"
	}
	return c.bundle.Tree.Add(dir+"/"+path.Base(found.given), source.FileNode(found.entry), found.entry.Path)
}
