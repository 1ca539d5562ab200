// Package resolve is the pass that finds what has to be shipped. It loads each
// input as the loader would have in the build, decides who supplies each library,
// and follows the needs of those that are shipped.
package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// ErrMissingLibrary means that the plan cannot go on. The findings say why.
var ErrMissingLibrary = errors.New("a library was not found")

type resolver struct {
	build    *source.Build
	bundle   *plan.Bundle
	linux    *ldso.System
	loader   load.Loader
	finder   *finder
	decider  *decider
	cookbook *cookbook

	bySource map[string]*plan.Binary
	// loaded holds each binary's place in the first process that had it.
	loaded   map[*plan.Binary]load.Host
	followed map[binaryImage]bool
	decided  map[libraryKey]*plan.Library
	missing  map[string]bool
	refused  map[string]bool // the sources of plugins that were left out
}

type binaryImage struct {
	binary *plan.Binary
	image  load.Image
}

type libraryKey struct {
	name, path            string
	system, weakAndAbsent bool
}

// Libraries adds to the bundle the libraries and plugins that its binaries need.
func Libraries(ctx context.Context, build *source.Build, bundle *plan.Bundle) error {
	r, err := newResolver(build, bundle)
	if err != nil {
		return err
	}
	// Programs come first, as a library may owe its search path to one. Plugins
	// come before the libraries that nothing needs, as they are among those.
	for _, step := range []func(context.Context) error{
		r.admitInputs,
		r.loadPrograms,
		r.addNamedPlugins,
		r.applyRecipes,
		r.loadUnneededLibraries,
		r.applyRecipes,
		r.loadRest,
		r.applyRecipes,
		r.addVariants,
		r.loadRest, // those, and other slices of the plugins
		r.addUnwinder,
		r.noteUnresolved,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if r.finder.ambiguity != nil {
		return r.finder.ambiguity
	}
	r.inheritPlugins()
	r.decider.reportUnused()
	r.reportUnusedRecipes()
	for _, pattern := range build.Exclude.Unused() {
		bundle.Warn(code.UnusedPattern, fmt.Sprintf("exclude %q matches no file", pattern), "")
	}
	slices.SortStableFunc(bundle.Needed, func(a, b *plan.Library) int { return cmp.Compare(a.Name, b.Name) })
	if len(r.missing) > 0 {
		return ErrMissingLibrary
	}
	return nil
}

func newResolver(build *source.Build, bundle *plan.Bundle) (*resolver, error) {
	f, err := newFinder(build, bundle)
	if err != nil {
		return nil, err
	}
	book, err := newCookbook(build, bundle)
	if err != nil {
		return nil, err
	}
	r := &resolver{
		build: build, bundle: bundle, finder: f, cookbook: book, decider: newDecider(bundle, build.Declared),
		bySource: map[string]*plan.Binary{}, loaded: map[*plan.Binary]load.Host{}, followed: map[binaryImage]bool{},
		decided: map[libraryKey]*plan.Library{}, missing: map[string]bool{}, refused: map[string]bool{},
	}
	r.linux = &ldso.System{
		Root: build.Root, Store: &build.ELF, Sysroot: build.Sysroot,
		LibraryPath: f.libraryPath, AddedPaths: build.AddedPaths, Redirect: f.redirectELF,
		LaunchOf: r.earlierLaunch, StubsIgnoreHost: true,
	}
	r.loader = load.Linux{System: r.linux}
	if bundle.OS == "darwin" {
		r.loader = load.MacOS{System: &dyld.System{Root: build.Root, Store: &build.MachO, Redirect: f.redirectMachO, Vouches: inSDKs(bundle.Request)}}
	}
	return r, nil
}

// admitInputs takes the own binaries, except those that are never shipped.
func (r *resolver) admitInputs(ctx context.Context) error {
	inputs := r.bundle.Binaries
	r.bundle.Binaries = nil
	for _, b := range inputs {
		if !b.IsProgram() {
			lib, err := r.decider.decide(cmp.Or(b.Soname(), path.Base(b.Source)), provenance{path: b.Source, own: true})
			if err != nil {
				return err
			}
			if !lib.Class.IsShipped() {
				r.bundle.Dropped = append(r.bundle.Dropped, b)
				r.bundle.Explain(b.Source, plan.LeftOut, lib.Reason)
				r.bundle.Note(code.LeftOut, fmt.Sprintf("%s is left out: %s", cmp.Or(b.Path, path.Base(b.Source)), lib.Reason), "")
				continue
			}
		}
		r.ship(b)
	}
	if len(r.bundle.Binaries) == 0 {
		return fmt.Errorf("%s: it is left to the target, so there is nothing to ship", inputs[0].Source)
	}
	return nil
}

func (r *resolver) ship(b *plan.Binary) {
	r.bundle.Binaries = append(r.bundle.Binaries, b)
	if r.bySource[b.Source] == nil {
		r.bySource[b.Source] = b
	}
}

// shipFile returns the binary that ships a file, and adds one if there is none.
func (r *resolver) shipFile(entry vfs.Entry, class manifest.Class) (*plan.Binary, error) {
	if b := r.bySource[entry.Path]; b != nil {
		return b, nil
	}
	b, err := r.build.ReadBinary(entry)
	if b == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s: not a shared library", entry.Path))
	}
	if r.build.Exclude.Skips(path.Dir(entry.Path), entry.Path) {
		r.bundle.Warn(code.UnusedPattern, entry.Path+" is excluded, but it is needed, and so is shipped", "to leave it to the target, declare it with --external")
	}
	b.Class = class
	r.ship(b)
	return b, nil
}

func (r *resolver) loadPrograms(ctx context.Context) error {
	err := r.loadEach(ctx, (*plan.Binary).IsProgram)
	for _, program := range r.programs() {
		r.finder.programDirs = lists.AppendNew(r.finder.programDirs, program.OldDirs...)
	}
	return err
}

// loadUnneededLibraries loads those that are neither needed nor plugins.
func (r *resolver) loadUnneededLibraries(ctx context.Context) error {
	needed := map[string]bool{}
	for _, b := range r.bundle.Binaries {
		for _, image := range b.Images() {
			for _, name := range image.Needed() {
				needed[name] = true
			}
		}
	}
	return r.loadEach(ctx, func(b *plan.Binary) bool { return !needed[b.Soname()] && !rules.IsPlugin(b.Source) })
}

func (r *resolver) loadRest(ctx context.Context) error {
	return r.loadEach(ctx, func(*plan.Binary) bool { return true })
}

// loadEach also loads what is added on the way, so that every slice of a
// vendored file is followed, whether or not a program has that architecture.
func (r *resolver) loadEach(ctx context.Context, wanted func(*plan.Binary) bool) error {
	for i := 0; i < len(r.bundle.Binaries) && ctx.Err() == nil; i++ {
		b := r.bundle.Binaries[i]
		for _, image := range b.Images() {
			if r.followed[binaryImage{b, image}] || !wanted(b) {
				continue
			}
			if err := r.loadAlone(ctx, b, b.Source, image); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

// loadAlone starts a process for an image of b, by one of its paths.
func (r *resolver) loadAlone(ctx context.Context, b *plan.Binary, file string, image load.Image) error {
	p, err := r.loader.Load(file, image, false)
	if err != nil {
		return fmt.Errorf("%s: %w", b.Source, err)
	}
	if p.ELF != nil {
		if err := r.standInLibc(p.ELF); err != nil {
			return err
		}
	}
	return r.follow(ctx, b, p, p.Main())
}

// noteUnresolved records the lazily bound symbols that vendored files lack even
// in the build, which shipping them makes no worse.
func (r *resolver) noteUnresolved(ctx context.Context) error {
	return parallel.Each(ctx, r.bundle.Binaries, func(b *plan.Binary) error {
		at := r.loaded[b]
		if b.Class != manifest.Vendored || at.Process == nil || at.Caller.LacksLibrary() {
			return nil
		}
		for _, imp := range at.Process.Bind(at.Caller).Unresolved {
			if imp.Lazy {
				b.Unresolved = append(b.Unresolved, imp.Name)
			}
		}
		slices.Sort(b.Unresolved)
		return nil
	})
}
