package resolve

import (
	"context"
	"fmt"
	"path"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// follow decides about the needs of a shipped binary, which is o in the process.
func (r *resolver) follow(ctx context.Context, b *plan.Binary, p *load.Process, o *load.Object) error {
	if r.followed[binaryImage{b, o.Image}] {
		return nil
	}
	r.followed[binaryImage{b, o.Image}] = true
	if !r.isLoaded(b) {
		r.loaded[b] = load.Host{Process: p, Caller: o}
	}
	if b.MachO != nil {
		b.OldDirs = rpathDirs(b)
		if err := r.shipFramework(ctx, b); err != nil {
			return err
		}
	}
	for i := range o.Needs {
		if err := r.addNeed(ctx, b, p, o, &o.Needs[i], false); err != nil {
			return err
		}
	}
	if b.ELF == nil {
		return nil
	}
	noteSearchPath(b, p.ELF, o.ELF)
	if err := r.followDriver(ctx, b, p, o); err != nil {
		return err
	}
	return r.followDlopenNotes(ctx, b, p, o)
}

func (r *resolver) isLoaded(b *plan.Binary) bool { return r.loaded[b].Process != nil }

// addNeed records a need of b, which is the object by in the process.
func (r *resolver) addNeed(ctx context.Context, b *plan.Binary, p *load.Process, by *load.Object, n *load.Need, opened bool) error {
	name, from := r.describeNeed(p, n)
	lib, err := r.libraryFor(name, from, p, n)
	switch {
	case err != nil:
		return err
	case n.Found() || from.system:
	case n.Optional && n.ELF != nil:
		return nil
	case lib.Class != manifest.Declared:
		return r.reportMissing(p, by, n)
	}
	r.bundle.Needed = lists.AppendNew(r.bundle.Needed, lib)
	b.Needs = append(b.Needs, &plan.Need{Written: n.Name, Library: lib, Opened: opened, Optional: n.Optional})
	if lib.Provider != nil {
		return r.follow(ctx, lib.Provider, p, n.Provider)
	}
	r.standIn(name, n.Provider)
	return nil
}

// describeNeed returns the name that a need will have once it is no path, and
// where its library comes from.
func (r *resolver) describeNeed(p *load.Process, n *load.Need) (name string, from provenance) {
	name = n.Soname()
	if n.MachO != nil {
		// One that only a later macOS has is left to the targets to judge.
		from.system = n.InSharedCache || dyld.IsSystemPath(n.Name) || !n.Found() && n.MachO.Search.TooNew != nil
		from.weakAndAbsent = n.Optional && !n.Found() && n.Unusable == nil
	}
	o := n.Provider
	if o == nil || from.system {
		return name, from
	}
	from.path, from.own, from.stub = o.Real, r.finder.isOwn(o.Real), rules.IsStub(o.Path)
	if o.ELF != nil {
		from.isLoader = o.ELF == p.ELF.Interpreter.Provider
		from.inDefaultDir = p.ELF.IsDefaultDir(path.Dir(o.Real))
		from.bySystem = o.Route == load.BySystem
		if name != n.Name && o.ELF.Soname != "" {
			name = path.Base(o.ELF.Soname)
		}
	}
	return name, from
}

// libraryFor returns the decision about a need, and ships what that calls for.
func (r *resolver) libraryFor(name string, from provenance, p *load.Process, n *load.Need) (*plan.Library, error) {
	key := libraryKey{name, from.path, from.system, from.weakAndAbsent}
	if known := r.decided[key]; known != nil {
		return known, nil
	}
	lib, err := r.decider.decide(name, from)
	if err != nil {
		return nil, err
	}
	r.decided[key] = lib
	if lib.Class == manifest.Declared && r.bundle.Request.Installing && n.ELF != nil && n.Provider != nil {
		lib.FoundIn = r.dirsOfDeclared(p.ELF, n.Provider.ELF)
	}
	if from.path == "" {
		return lib, nil
	}
	lib.Source, _ = r.build.Root.Resolve(from.path)
	lib.Image = n.Provider.Image
	r.finder.remember(name, n.Provider.Path)
	if lib.Class.IsShipped() {
		lib.Provider, err = r.shipFile(lib.Source, lib.Class)
	}
	if lib.Fallback && err == nil {
		lib.Provider.Fallback = true
	}
	return lib, err
}

// standIn records the build's copy of a library that is not shipped, and of all
// that it loads. Verification takes them for the target's.
func (r *resolver) standIn(name string, o *load.Object) {
	if o == nil || r.bundle.StandIns[name] != "" {
		return
	}
	r.bundle.StandIns[name] = o.Real
	for _, n := range o.Needs {
		if n.MachO != nil {
			n.Name = n.Soname()
		}
		r.standIn(n.Name, n.Provider)
	}
}

func (r *resolver) reportMissing(p *load.Process, by *load.Object, n *load.Need) error {
	if n.Unusable != nil && n.Unusable.Err != nil {
		return fmt.Errorf("%s: %w", n.Unusable.Path, vfs.Cause(n.Unusable.Err))
	}
	if !r.missing[n.Name] {
		r.missing[n.Name] = true
		m := diagnose.MissingAtBuild(r.linux, p, by, n)
		r.bundle.Say(verify.Finding{
			Code: verify.Code(m.Code), Severity: verify.Error, Library: n.Name, File: by.Real,
			Message: m.Message, Chain: m.Chain, Searched: m.Searched, Nearby: m.Nearby, Fix: m.Fix,
		})
	}
	return nil
}
