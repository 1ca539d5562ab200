// Package collect is the first pass. It reads the inputs, finds the binaries
// among them, and fills in the defaults that depend on them.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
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
	build, err := source.Open(&request.Manifest, request.Output)
	if err != nil {
		return nil, nil, err
	}
	c := &collector{build: build, bundle: plan.New(&request), request: &request}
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
	c.noteInput(plan.Input{Path: name}, entry.Path)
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
	prefix, installed := c.installedPrefix(dir)
	if c.request.Layout == manifest.Keep || c.request.Layout == "" && installed {
		c.noteInput(plan.Input{Path: name, Layout: manifest.Keep}, dir)
		return c.keep(ctx, dir, prefix)
	}
	c.noteInput(plan.Input{Path: name, Layout: manifest.Collect}, dir)
	return c.build.Walk(ctx, dir, func(file string, entry fs.DirEntry) error {
		if entry.IsDir() && c.build.HoldsNoProducts(file) {
			return fs.SkipDir
		}
		target, err := c.build.Root.Resolve(file)
		if err != nil || !target.Info.Mode().IsRegular() || buildtree.IsDebrisFile(file) {
			return nil
		}
		// A link that leads out of the directory names someone else's file.
		if vfs.Contains(dir, target.Path) && !c.build.Exclude.Skips(dir, target.Path) {
			c.candidates = append(c.candidates, candidate{entry: target, given: file})
		}
		return nil
	})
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
				binaries = append(binaries, inputBinary{Binary: b, named: found.named})
			}
			first := &binaries[index[id]]
			first.listed = found.listed
			if !first.Kept {
				first.Aliases = append(first.Aliases, path.Base(found.given))
			}
		case found.named:
			if err := c.addLooseFile(found); err != nil {
				return nil, err
			}
		case found.place == "" && !strings.Contains(found.given, ".framework/") && buildtree.Above(c.build.Root, path.Dir(found.given)) == "":
			passedOver = append(passedOver, vfs.Relative(c.build.Exclude.Base, found.given))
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
