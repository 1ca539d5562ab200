package verify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/inspect/diagnose"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// A library that is found may still be found only by chance. These checks are
// about how it was found, and what would change that.

// fragile is the severity of loading by chance, which is not good enough to ship.
func (in *inspection) fragile() Severity {
	if in.Target.IsBare() {
		return Error
	}
	return Warning
}

func checkRoute(in *inspection, by *load.Object, need *load.Need) {
	name, provider := need.Name, need.Provider
	if rules.For(name).Kind == rules.Libc || need.Route == load.ByStub {
		return
	}
	p := problem{cause: name, severity: in.fragile(), library: name}
	own, dir := in.namesInTree()[path.Base(name)], path.Dir(name)
	if need.Route == load.BySearchPath {
		dir = need.Entry
	}
	bypassesOwn := own != "" && in.Files == nil && !in.isOurs(provider) && in.root.Real(in.Path(own)) != provider.Real
	// No search path of ours reaches the needs of the target's own libraries.
	isForTarget := provider.Parent != nil && !in.isOurs(provider.Parent) && provider.Route != load.ByEnvironment
	switch {
	case bypassesOwn && isForTarget && !in.isOurs(by):
		return
	case bypassesOwn && isForTarget:
		p.code, p.severity = code.OutsideTree, Warning
		p.message = fmt.Sprintf("%s gets %s in place of the tree's own %s, as %s has loaded that first", in.label(by), in.show(provider.Path), in.Label(own), in.label(provider.Parent))
		p.fix = fmt.Sprintf("leave it to the target too, with --external %s; or ship %s, with --vendor", text.ShellWord(name), cmp.Or(provider.Parent.Image.Soname(), path.Base(provider.Parent.Path)))
	case bypassesOwn:
		p.code = code.OutsideTree
		p.message = fmt.Sprintf("%s is loaded from %s, not from the tree's own %s", name, in.show(provider.Path), in.Label(own))
		if need.Route == load.ByEnvironment {
			p.message += ", because of " + need.Via()
			p.fix = in.unhideFix(need)
		}
	case need.Route == load.AlreadyLoaded:
		// A plugin may rely on what its host has.
		if provider == in.Main() || provider.Index < in.Base || in.Find(by, name) != "" {
			return
		}
		p.code, p.cause = code.LoadOrder, name+by.Real
		p.message = fmt.Sprintf("%s finds %s only because %s has loaded it first", in.label(by), name, in.label(provider.Parent))
	case need.Route == load.ByEnvironment:
		if in.FindWithoutEnvironment(by, name) != "" {
			return
		}
		p.code = code.LibraryPath
		p.message = fmt.Sprintf("%s is found only through %s, in %s", name, need.Via(), path.Dir(provider.Path))
		if library := in.recordedLibrary(by.Real, name); library != nil && library.Class == manifest.Declared {
			p.fix = "if every target has it there, pack with --external-path " + text.ShellWord(path.Dir(provider.Path))
		}
	case need.Route == load.ByPath && by.Image.IsRelative(name):
		in.reportWorkDir(by, "the needed library "+name)
		return
	case need.Route != load.ByRedirect && buildtree.LooksLike(in.root, dir):
		p.code, p.cause = code.BuildPath, dir
		p.message = fmt.Sprintf("%s is loaded from the build directory %s, and will be missed once that is gone", path.Base(name), dir)
	default:
		return
	}
	p.fix = cmp.Or(p.fix, diagnose.PackFix(in.isPacked(by)))
	in.report(by, p)
}

// unhideFix is the remedy for a library that the environment puts before the one meant.
func (in *inspection) unhideFix(need *load.Need) string {
	fix := fmt.Sprintf("take %s out of %s", text.ShellWord(need.Entry), need.Via())
	if in.ELF != nil && in.ELF.Libc == ldso.Glibc {
		fix += "; or pack the build with --force-rpath, as an RPATH is searched first"
	}
	return fix
}

// adviseHidden reports whether the environment has put another copy in place of
// the library that by would find by itself, and if so makes that the advice.
func (in *inspection) adviseHidden(f *Finding, by *load.Object, need *load.Need) bool {
	if need.Provider == nil || need.Provider.Route != load.ByEnvironment {
		return false
	}
	hidden := in.FindWithoutEnvironment(by, need.Name)
	if hidden == "" || in.root.Real(hidden) == need.Provider.Real {
		return false
	}
	// The first object to ask for the library is the one that searched for it.
	for _, first := range need.Provider.Parent.Needs {
		if first.Provider == need.Provider && first.Route == load.ByEnvironment {
			f.Library, f.Fix = need.Name, in.unhideFix(&first)
			f.Nearby = []string{fmt.Sprintf("%s is loaded through %s, and hides %s", in.show(need.Provider.Path), first.Via(), in.show(hidden))}
			return true
		}
	}
	return false
}

// checkSearchPath finds an entry that depends on the working directory.
func checkSearchPath(in *inspection, o *load.Object) {
	entries := o.Image.SearchPath()
	// Only glibc takes an empty entry for a directory, and only among others.
	emptyCounts := in.ELF != nil && in.ELF.Libc == ldso.Glibc && len(entries) > 1
	switch i := slices.IndexFunc(entries, func(entry string) bool { return o.Image.IsRelative(entry) && (entry != "" || emptyCounts) }); {
	case i < 0:
	case entries[i] == "":
		in.reportWorkDir(o, "an empty search path entry")
	default:
		in.reportWorkDir(o, fmt.Sprintf("the search path entry %q", entries[i]))
	}
}

func (in *inspection) reportWorkDir(o *load.Object, what string) {
	in.report(o, problem{code: code.WorkingDirectory, cause: what, severity: in.fragile(), fix: diagnose.PackFix(in.isPacked(o)),
		message: what + " makes the loader look in the working directory, where anyone may have put a library"})
}

// checkDuplicates finds two copies of a library in one process: a private one and
// the target's, or two of a family of which there should be only one.
func checkDuplicates(in *inspection, _ *load.Object) {
	first := map[string]*load.Object{}
	for _, o := range in.Objects[1:] {
		name := path.Base(o.Path)
		if o.MachO != nil { // the rules know libomp.5.dylib as libomp.so
			name, _, _ = strings.Cut(name, ".")
			name += ".so"
		}
		rule := rules.For(name)
		family := cmp.Or(rule.Family, rules.Stem(name))
		switch other := first[family]; {
		case rule.Kind == rules.Libc:
		case other == nil:
			first[family] = o
		case o.Index >= in.Base && (rule.Family != "" || in.isOurs(o) != in.isOurs(other)):
			in.report(o.Parent, problem{code: code.DuplicateLibrary, cause: family, severity: Warning, library: path.Base(o.Path),
				message: fmt.Sprintf("%s and %s meet in one process, each with its own state", in.label(other), in.label(o)),
				fix:     "link everything against one of them; to use the target's, pack with --external"})
		}
	}
}

// checkShadowing compares a private library with the target's own, which the
// target's other libraries were built for, but will not get in this process.
func checkShadowing(in *inspection, o *load.Object) {
	rule, soname := rules.For(path.Base(o.Path)), o.Image.Soname()
	if o == in.Main() || o.Route == load.ByStub || rule.Kind == rules.Libc || rule.Kind == rules.Ordinary && rule.Family == "" {
		return
	}
	theirs, file := in.ELF.FindDefault(soname)
	if _, inTree := in.NameAt(in.root.Real(file)); theirs == nil || theirs == o.Image.ELF || inTree && in.Files == nil {
		return
	}
	p := problem{cause: soname, severity: Warning, library: soname, fix: "leave it to the target: pack with --external " + text.ShellWord(soname)}
	if rule.Kind == rules.Runtime {
		var newer []string
		for _, def := range theirs.Defs {
			if _, number := rules.SplitNode(def.Name); number != "" && !o.ELF.Defines(def.Name) {
				newer = append(newer, def.Name)
			}
		}
		if len(newer) > 0 {
			p.code = code.ShadowedRuntime
			p.message = fmt.Sprintf("%s is older than the one on %s, which has %s; drivers that need those will not load", in.label(o), in.where(), text.Some(newer, 2))
			in.report(o, p)
		}
		return
	}
	for _, user := range in.Objects {
		if !in.isOurs(user) && slices.Contains(user.Image.Needed(), soname) {
			p.code = code.DuplicateLibrary
			p.message = fmt.Sprintf("%s gets the private %s in place of %s, which it was built for", in.label(user), in.label(o), in.show(file))
			in.report(user, p)
			return
		}
	}
}
