package resolve

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
)

// standInLibc records the build's loader and C library, which a library may use
// without naming them.
func (r *resolver) standInLibc(p *ldso.Process) error {
	interpreter := p.Arch.StandardInterpreter(&p.Main().Linkage)
	if p.Interpreter.Provider == nil {
		return fmt.Errorf("%s is for %s, and its loader %s is not in %s; give the root that it was built against with --sysroot",
			p.Main().Path, r.bundle.Arch, interpreter, cmp.Or(r.build.Sysroot, "this system"))
	}
	standIns := r.bundle.StandIns
	standIns[interpreter] = cmp.Or(standIns[interpreter], p.Interpreter.Provider.Real)
	for _, l := range p.Scope {
		if rules.For(l.Soname).Kind == rules.Libc {
			standIns[l.Soname] = cmp.Or(standIns[l.Soname], l.Real)
		}
	}
	return nil
}

// noteSearchPath records what a binary's new search path has to preserve.
func noteSearchPath(b *plan.Binary, p *ldso.Process, l *ldso.Loaded) {
	hasRPath := func(l *ldso.Loaded) bool { return l.RunPath == nil && l.RPath != nil }
	// A RUNPATH would cut its dlopen calls off from the RPATH that they inherit.
	b.UsesRPath = hasRPath(l) || l.RunPath == nil && l.CallsDlopen() && slices.ContainsFunc(l.Chain(), hasRPath)
	// An RPATH also serves the dlopen calls of the libraries that it loads.
	if l.CallsDlopen() || l.RunPath == nil {
		b.OldDirs = p.SearchDirs(l)
	}
}

// dirsOfDeclared lists where a declared library was found, and where its own
// needs were found through an RPATH that it inherited.
func (r *resolver) dirsOfDeclared(p *ldso.Process, declared *ldso.Loaded) (dirs []string) {
	for _, l := range p.Scope {
		dir := r.build.Root.Real(path.Dir(l.Path))
		needsEntry := l == declared && l.Via != ldso.ViaCache && l.Via != ldso.ViaDefault
		inherited := l.Via == ldso.ViaRPath && slices.Contains(l.Chain(), declared)
		if (needsEntry || inherited) && !rules.IsStub(l.Path) && !r.finder.isOwn(l.Real) && !p.IsDefaultDir(dir) {
			dirs = lists.AppendNew(dirs, dir)
		}
	}
	return dirs
}

// followDlopenNotes treats what a binary says it opens like what it needs.
func (r *resolver) followDlopenNotes(ctx context.Context, b *plan.Binary, p *load.Process, o *load.Object) error {
	for _, note := range b.ELF.DlopenNotes() {
		if note.Priority == ldso.Suggested {
			continue
		}
		name := lists.Prefer(note.Sonames, func(name string) bool { return p.Find(o, name) != "" })[0]
		opened, need := p.OpenByName(o, name)
		need.Optional = note.Priority != ldso.Required
		if err := r.addNeed(ctx, b, opened, o, need, true); err != nil {
			return err
		}
	}
	return nil
}

// keepOpenableByName makes a plugin a need of whoever could open it by name alone,
// and of an opener that it lies too far from to be found by position.
func (r *resolver) keepOpenableByName(plugin *plan.Binary) {
	how := plugin.Plugin
	p, name := r.loaded[how.Host].Process.ELF, path.Base(how.FoundAt)
	for _, l := range p.Scope {
		opener := r.bySource[l.Real]
		if !r.isLoaded(opener) || opener == plugin || opener != how.Host && !l.CallsDlopen() {
			continue
		}
		found := p.WithoutRedirect().Find(l, name).Path
		byName := found != "" && r.build.Root.Real(found) == plugin.Source
		_, byPosition := how.OffsetFrom(opener)
		if byName || !byPosition && slices.Contains(how.Openers, opener) {
			openByName(opener, plugin, name)
		}
	}
}

// redirectELF returns the file to load in place of the loader's answer, or "".
func (f *finder) redirectELF(by *ldso.Loaded, name string, found *ldso.Search) string {
	if by == nil {
		return f.standardLoader(name, found)
	}
	base, real := path.Base(name), f.real(found.Path)
	if rules.For(base).Kind == rules.Libc || f.isInput[real] {
		return ""
	}
	if file := f.prefer(base, by.Real, real); file != "" || found.Path != "" || found.Fatal != nil {
		return file
	}
	return cmp.Or(f.fromWorkingDirectory(by, name), f.seen[base])
}

// standardLoader replaces an interpreter that only the build's machine had.
func (f *finder) standardLoader(name string, found *ldso.Search) string {
	switch {
	case found.Path != "":
		return ""
	case strings.HasPrefix(path.Base(name), "ld-musl-"):
		return f.build.Sysroot + arch.Named(f.bundle.Arch).MuslInterpreter()
	}
	return f.build.Sysroot + arch.Named(f.bundle.Arch).Interpreter
}

// fromWorkingDirectory tries relative names and search paths, from the
// directories that the build may have been run in.
func (f *finder) fromWorkingDirectory(by *ldso.Loaded, name string) string {
	var files []string
	for _, dir := range slices.Concat([]string{path.Dir(by.Real)}, f.build.Trees, []string{f.build.Exclude.Base}) {
		if strings.Contains(name, "/") && !path.IsAbs(name) {
			files = append(files, dir+"/"+name)
		}
		for _, entry := range by.SearchPath() {
			if !strings.Contains(name, "/") && ldso.IsRelative(entry) && entry != "" {
				files = append(files, dir+"/"+entry+"/"+name)
			}
		}
	}
	return f.firstUsable(files)
}
