package relocate

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// A closure is all that is shipped, and the decision about all that it needs.
type closure struct {
	binaries  []*binary
	libraries []*library
	// dropped lists own binaries that are left out.
	dropped   []*binary
	keptRoots []keptRoot
	// standIns maps the names of what is not shipped to the build's copies.
	standIns map[string]string
	// incomplete is set if a library that would have to be shipped is missing.
	incomplete bool

	// tiedToPrefix is set once a binary has been given absolute paths.
	tiedToPrefix bool
	decisions    []Decision
}

// A resolver loads each input as the loader would have at the build, and
// follows the needs of whatever it decides to ship.
type resolver struct {
	*job
	*closure
	inputs  *collection
	system  *ldso.System
	finder  *finder
	decider *decider

	byPath  map[string]*binary
	decided map[[2]string]*library // by name and real path
	missing map[string]bool
	// scanned holds the binaries that the plugin rules have been tried on.
	scanned map[*binary]bool
	refused map[string]bool // the paths of plugins that were left out
}

func resolve(ctx context.Context, j *job, inputs *collection) (*closure, error) {
	r := &resolver{
		job: j, inputs: inputs, closure: &closure{keptRoots: inputs.keptRoots, standIns: map[string]string{}},
		byPath: map[string]*binary{}, decided: map[[2]string]*library{}, refused: map[string]bool{}, missing: map[string]bool{}, scanned: map[*binary]bool{},
	}
	r.decider = newDecider(j)
	if err := cmp.Or(r.setUpSystem(), r.admitInputs()); err != nil {
		return nil, err
	}
	resolveAll := r.resolveELF
	if j.os == "darwin" {
		resolveAll = r.resolveMachO
	}
	if err := resolveAll(ctx); err != nil || r.finder.ambiguity != nil {
		return nil, cmp.Or(err, r.finder.ambiguity)
	}
	r.inheritPlugins()
	r.decider.reportUnused()
	for _, pattern := range inputs.excluder.unused() {
		r.say(verify.Warning, code.UnusedPattern, fmt.Sprintf("exclude %q matches no file", pattern), "")
	}
	slices.SortStableFunc(r.libraries, func(a, b *library) int { return cmp.Compare(a.name, b.name) })
	return r.closure, nil
}

func (r *resolver) setUpSystem() error {
	r.system = &ldso.System{Root: r.root, Store: r.store, Sysroot: r.sysroot}
	for _, dir := range r.LibraryPath {
		real, err := realDir(r.Path(dir))
		if err != nil {
			return fmt.Errorf("library path %w", err)
		}
		r.system.LibraryPath = append(r.system.LibraryPath, real)
	}
	r.finder = newFinder(r.inputs)
	r.system.Redirect = r.finder.redirect
	return nil
}

// admitInputs takes the own binaries, except those that are never shipped.
func (r *resolver) admitInputs() error {
	for _, b := range r.inputs.binaries {
		if !b.isProgram() {
			decided, err := r.decider.decide(path.Base(cmp.Or(b.soname(), b.source.Path)), provenance{path: b.source.Path, own: true})
			if err != nil {
				return err
			}
			if !decided.class.IsShipped() {
				r.dropped = append(r.dropped, b)
				r.say(verify.Note, code.LeftOut, fmt.Sprintf("%s is left out: %s", cmp.Or(b.dest, path.Base(b.source.Path)), decided.reason), "")
				continue
			}
		}
		r.ship(b)
	}
	if len(r.binaries) == 0 {
		return fmt.Errorf("%s: it is left to the target, so there is nothing to ship", r.dropped[0].source.Path)
	}
	return nil
}

func (r *resolver) ship(b *binary) *binary {
	r.binaries = append(r.binaries, b)
	if r.byPath[b.source.Path] == nil {
		r.byPath[b.source.Path] = b
	}
	return b
}

func (r *resolver) binaryAt(source vfs.Entry, class manifest.Class) (*binary, error) {
	if b := r.byPath[source.Path]; b != nil {
		return b, nil
	}
	b, err := r.readBinary(source)
	if b == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s: not a shared library", source.Path))
	}
	if b.class = class; r.inputs.excluder.skips(path.Dir(source.Path), source.Path) {
		r.say(verify.Warning, code.UnusedPattern, source.Path+" is excluded, but it is needed, and so is shipped",
			"to leave it to the target, declare it with --external")
	}
	return r.ship(b), nil
}
