package relocate

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

func (r *resolver) resolveELF(ctx context.Context) error {
	// Programs come first, as a library may owe its search path to one. Plugins
	// come before the libraries that nothing needs, as they are among those.
	for _, pass := range []func() error{
		func() error { return r.loadEach(ctx, (*binary).isProgram) },
		r.addNamedPlugins,
		r.addRuledPlugins,
		func() error { return r.loadEach(ctx, r.isTopLibrary()) },
		r.addRuledPlugins,
		func() error { return r.loadEach(ctx, func(*binary) bool { return true }) },
		r.addRuledPlugins,
	} {
		if err := pass(); err != nil {
			return err
		}
	}
	return r.noteUnresolved(ctx)
}

// isTopLibrary picks the libraries that are neither needed nor plugins.
func (r *resolver) isTopLibrary() func(*binary) bool {
	needed := map[string]bool{}
	for _, b := range r.binaries {
		for _, name := range b.object.Needed {
			needed[name] = true
		}
	}
	return func(b *binary) bool { return !needed[b.object.Soname] && !rules.IsPlugin(b.source.Path) }
}

func (r *resolver) loadEach(ctx context.Context, wanted func(*binary) bool) error {
	for _, b := range slices.Clone(r.binaries) {
		if b.resolved || !b.object.IsDynamic() || !wanted(b) {
			continue
		}
		p := r.system.Load(b.source.Path, b.object, false)
		if err := cmp.Or(context.Cause(ctx), r.checkInterpreter(p), r.follow(b, p, p.Main())); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) checkInterpreter(p *ldso.Process) error {
	standard := r.inputs.arch.StandardInterpreter(&p.Main().Linkage)
	if p.Interpreter.Provider == nil {
		return fmt.Errorf("%s is for %s, and its loader %s is not in %s; give the root that it was built against with --sysroot",
			p.Main().Path, r.inputs.arch.Name, standard, cmp.Or(r.sysroot, "this system"))
	}
	r.standIn(standard, p.Interpreter.Provider)
	return nil
}

func (r *resolver) standIn(name string, l *ldso.Loaded) {
	if l != nil && r.standIns[name] == "" {
		r.standIns[name] = l.Real
	}
}

// follow decides about the needs of a shipped binary, which is l in the process.
func (r *resolver) follow(b *binary, p *ldso.Process, l *ldso.Loaded) error {
	if b.resolved {
		return nil
	}
	b.resolved, b.process, b.loaded, b.oldDirs = true, p, l, p.SearchDirs(l)
	b.inheritsRPath = l.SearchPath() == nil && slices.ContainsFunc(l.Chain(), func(a *ldso.Loaded) bool { return a.RunPath == nil && a.RPath != nil })
	for i := range l.Needs {
		if err := r.addNeed(b, p, &l.Needs[i], false); err != nil {
			return err
		}
	}
	if b.loaded == p.Main() {
		for _, other := range p.Scope {
			if rules.For(other.Soname).Kind == rules.Libc {
				r.standIn(other.Soname, other)
			}
		}
	}
	return r.followDlopenNotes(b)
}

func (r *resolver) addNeed(b *binary, p *ldso.Process, n *ldso.Need, opened bool) error {
	lib, err := r.libraryFor(p, n)
	if err != nil {
		return err
	}
	switch {
	case lib.source.Info == nil && n.Optional:
		return nil
	case lib.source.Info == nil && lib.class != manifest.Declared:
		r.reportMissing(p, b.loaded, n)
		return nil
	}
	b.needs = append(b.needs, &need{written: n.Name, library: lib, opened: opened, optional: n.Optional})
	if lib.provider != nil {
		return r.follow(lib.provider, p, n.Provider)
	}
	r.standInClosure(lib.name, n.Provider)
	return nil
}

// standInClosure records a library that is not shipped, and all that it loads.
func (r *resolver) standInClosure(name string, l *ldso.Loaded) {
	if l == nil || r.standIns[name] != "" {
		return
	}
	r.standIn(name, l)
	for _, n := range l.Needs {
		r.standInClosure(n.Name, n.Provider)
	}
}

// libraryFor returns the decision about a need, and ships what that calls for.
func (r *resolver) libraryFor(p *ldso.Process, n *ldso.Need) (*library, error) {
	name, from := r.describeNeed(p, n)
	key := [2]string{name, from.path}
	if known := r.decided[key]; known != nil {
		return known, nil
	}
	lib, err := r.decider.decide(name, from)
	if err != nil {
		return nil, err
	}
	if n.Provider != nil {
		lib.source, _ = r.root.Resolve(n.Provider.Real)
		lib.object = n.Provider.Object
		r.finder.remember(name, n.Provider.Path)
		if r.installing && lib.class == manifest.Declared {
			lib.foundIn = r.lentDirs(p, n.Provider)
		}
	}
	if lib.class.IsShipped() && n.Provider != nil {
		if lib.provider, err = r.binaryAt(lib.source, lib.class); err != nil {
			return nil, err
		}
	}
	if r.decided[key] = lib; n.Provider != nil || lib.class == manifest.Declared && !n.Optional {
		r.libraries = append(r.libraries, lib)
	}
	return lib, nil
}

// lentDirs lists where a declared library was found, and where its own needs
// were, through an RPATH that it inherited.
func (r *resolver) lentDirs(p *ldso.Process, declared *ldso.Loaded) (dirs []string) {
	for _, l := range p.Scope {
		dir := r.root.Real(path.Dir(l.Path))
		lent := l == declared && l.Via != ldso.ViaCache && l.Via != ldso.ViaDefault || l.Via == ldso.ViaRPath && slices.Contains(l.Chain(), declared)
		if lent && !rules.IsStub(l.Path) && !r.finder.isOwn(l.Real) && !p.IsDefaultDir(dir) {
			dirs = appendNew(dirs, dir)
		}
	}
	return dirs
}

// describeNeed returns the name that a need will have once it is no path, and
// where its library comes from.
func (r *resolver) describeNeed(p *ldso.Process, n *ldso.Need) (string, provenance) {
	name, l := path.Base(n.Name), n.Provider
	if l == nil {
		return name, provenance{}
	}
	if name != n.Name && l.Soname != "" {
		name = path.Base(l.Soname)
	}
	return name, provenance{
		path: l.Real, own: r.finder.isOwn(l.Real), isLoader: l == p.Interpreter.Provider, stub: rules.IsStub(l.Path),
		inDefaultDir: p.IsDefaultDir(path.Dir(l.Real)), bySystem: l.Via == ldso.ViaCache || l.Via == ldso.ViaDefault,
	}
}

func (r *resolver) reportMissing(p *ldso.Process, by *ldso.Loaded, n *ldso.Need) {
	if r.incomplete = true; r.missing[n.Name] {
		return
	}
	r.missing[n.Name] = true
	f := verify.Finding{
		Code: code.MissingLibrary, Severity: verify.Error, Library: n.Name, File: by.Real,
		Message:  n.Name + " was not found on the build host",
		Searched: n.Describe(by, func(l *ldso.Loaded) string { return path.Base(l.Path) }),
		Fix:      fmt.Sprintf("name its directory with --library-path, or leave it to the target with --external %s", text.ShellWord(path.Base(n.Name))),
	}
	for _, l := range by.Chain() {
		f.Chain = append(f.Chain, path.Base(l.Path))
	}
	doctor := &diagnose.Doctor{System: r.system, Setup: p.Setup, Show: func(file string) string { return file }}
	advice := doctor.Missing(by, n)
	if f.Nearby = advice.Nearby; advice.Copy != "" {
		f.Fix = "add --library-path " + text.ShellWord(path.Dir(advice.Copy))
	}
	if n.Fatal != nil {
		f.Code, f.Fix = code.BadLibrary, "replace or remove that file"
		f.Message = fmt.Sprintf("the loader stops at %s: %s", n.Fatal.Path, n.Fatal.Reason)
	}
	r.findings = append(r.findings, f)
}

// noteUnresolved records the lazily bound symbols that vendored files lack even
// at their origin, which shipping them makes no worse.
func (r *resolver) noteUnresolved(ctx context.Context) error {
	return parallel.Each(ctx, r.binaries, func(b *binary) error {
		if b.class != manifest.Vendored || b.loaded == nil || lacksLibrary(b.loaded) {
			return nil
		}
		for _, imp := range b.process.Bind(b.loaded).Unresolved {
			if imp.Lazy {
				b.unresolved = append(b.unresolved, imp.Name)
			}
		}
		slices.Sort(b.unresolved)
		return nil
	})
}

func lacksLibrary(l *ldso.Loaded) bool {
	return slices.ContainsFunc(l.Needs, func(n ldso.Need) bool { return n.Provider == nil })
}
