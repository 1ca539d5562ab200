package verify

// A library that is found may still be found by luck. These checks are about
// how it was found, and what would change that.

import (
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
)

const packFix = "run `bundle pack` on the build, which gives each file a search path relative to itself"

// luck is the severity of loading by luck, which is not good enough to ship.
func (in *inspection) luck() Severity {
	if in.target == nil {
		return Error
	}
	return Warning
}

func (in *inspection) checkRoute(by *ldso.Loaded, need *ldso.Need) {
	name, provider, step := need.Name, need.Provider, need.Last()
	s := sighting{key: name, severity: in.luck(), library: name}
	if rules.For(name).Kind == rules.Libc {
		return
	}
	own, dir := in.namesInTree()[path.Base(name)], path.Dir(name)
	if step.Owner != nil {
		dir = step.Entry
	}
	switch {
	case own != "" && in.Files == nil && !in.isOurs(provider) && !in.isSameFile(own, provider):
		s.code = code.OutsideTree
		s.word = says(fmt.Sprintf("%s is loaded from %s, not from the tree's own %s", name, in.show(provider.Path), in.Label(own)), packFix)
	case need.Via == ldso.ViaLoaded:
		// A plugin may rely on what its host has.
		if provider == in.Main() || slices.Index(in.Scope, provider) < in.Base || in.findsAlone(by, name) {
			return
		}
		s.code, s.key = code.LoadOrder, name+by.Real
		s.word = says(fmt.Sprintf("%s finds %s only because %s has loaded it first", in.label(by), name, in.label(provider.Parent)), packFix)
	case need.Via == ldso.ViaLibraryPath:
		if in.foundWithoutEnvironment(by, name) {
			return
		}
		s.code = code.LibraryPath
		s.word = says(fmt.Sprintf("%s is found only through LD_LIBRARY_PATH, in %s", name, step.Dir), packFix)
	case need.Via == ldso.ViaPath && ldso.IsRelative(name):
		in.usesWorkDir(by, "the needed library "+name)
		return
	case buildtree.LooksLike(in.root(), dir):
		s.code, s.key = code.BuildPath, dir
		s.word = says(fmt.Sprintf("%s is loaded from the build directory %s, and will be missed once that is gone", path.Base(name), dir), packFix)
	default:
		return
	}
	in.report(by, s)
}

// findsAlone reports whether an object would find a library if nothing had
// loaded it yet.
func (in *inspection) findsAlone(by *ldso.Loaded, name string) bool {
	return in.Find(by, name).Path != ""
}

func (in *inspection) isSameFile(name string, l *ldso.Loaded) bool {
	return in.root().Real(in.Path(name)) == l.Real
}

func (in *inspection) foundWithoutEnvironment(by *ldso.Loaded, name string) bool {
	return in.WithoutLibraryPath().Find(by, name).Path != ""
}

func (in *inspection) checkSearchPath(l *ldso.Loaded) {
	entries := l.SearchPath()
	i := slices.IndexFunc(entries, func(entry string) bool { return ldso.IsRelative(entry) && (entry != "" || in.Libc == ldso.Glibc) })
	switch {
	case i < 0 || len(entries) == 1 && entries[0] == "":
	case entries[i] != "":
		in.usesWorkDir(l, fmt.Sprintf("the search path entry %q", entries[i]))
	default:
		in.usesWorkDir(l, "an empty search path entry")
	}
}

func (in *inspection) usesWorkDir(l *ldso.Loaded, what string) {
	in.report(l, sighting{code: code.WorkingDirectory, key: what, severity: in.luck(), word: says(
		what+" makes the loader look in the working directory, where anyone may have put a library", packFix)})
}

// checkCopies looks for private libraries that collide with the target's own.
func (in *inspection) checkCopies() {
	first := map[string]*ldso.Loaded{}
	for i, l := range in.Scope[1:] {
		rule := rules.For(path.Base(l.Path))
		if rule.Kind == rules.Libc {
			continue
		}
		family := rule.Family
		if family == "" {
			family = rules.Stem(l.Path)
		}
		other, isNew := first[family], i+1 >= in.Base
		if other == nil {
			first[family] = l
		} else if isNew && (rule.Family != "" || in.isOurs(l) != in.isOurs(other)) {
			in.report(l.Parent, sighting{code: code.DuplicateLibrary, key: family, severity: Warning, library: path.Base(l.Path), word: says(
				fmt.Sprintf("%s and %s meet in one process, each with its own state", in.label(other), in.label(l)),
				"link everything against one of them; to use the target's, pack with --external")})
		}
		if isNew && in.isOurs(l) && (rule.Kind != rules.Ordinary || rule.Family != "") {
			in.checkShadowing(l, rule)
		}
	}
}

// checkShadowing compares a private library with the target's own, which the
// target's other libraries were built for, but will not get in this process.
func (in *inspection) checkShadowing(l *ldso.Loaded, rule *rules.Rule) {
	theirs, file := in.FindDefault(l.Soname)
	if _, inTree := in.NameAt(in.root().Real(file)); theirs == nil || theirs == l.Object || inTree && in.Files == nil {
		return
	}
	s := sighting{key: l.Soname, severity: Warning, library: l.Soname}
	fix := "leave it to the target: pack with --external " + text.ShellWord(l.Soname)
	if rule.Kind == rules.Runtime {
		var newer []string
		for _, def := range theirs.Defs {
			if _, number := rules.SplitNode(def.Name); number != "" && !l.Defines(def.Name) {
				newer = append(newer, def.Name)
			}
		}
		if len(newer) > 0 {
			s.code, s.word = code.ShadowedRuntime, says(fmt.Sprintf(
				"%s is older than the one on %s, which has %s; drivers that need those will not load", in.label(l), in.where(), text.Some(newer, 2)), fix)
			in.report(l, s)
		}
		return
	}
	for _, user := range in.Scope {
		if !in.isOurs(user) && slices.Contains(user.Needed, l.Soname) {
			s.code, s.word = code.DuplicateLibrary, says(fmt.Sprintf(
				"%s gets the private %s in place of %s, which it was built for", in.label(user), in.label(l), in.show(file)), fix)
			in.report(user, s)
			return
		}
	}
}
