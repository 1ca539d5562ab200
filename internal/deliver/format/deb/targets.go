package deb

// A symbols file gives the versions of the system that it is on: Debian 12's turns
// sysconf@GLIBC_2.2.5 into libc6 (>= 2.34), which Debian 11 cannot meet, although
// the program runs there. So where the targets are known, they are asked.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/inspect/installable"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/relation"
)

// A debTarget is a target that has dpkg's database.
type debTarget struct {
	database *pkgmeta.Database
	// files is nil if the target is known by a profile.
	files *origin.Database
	// holders maps the sonames that are not shipped to their packages, and paths to their files.
	holders map[string]*pkgmeta.Installed
	paths   map[string]string
}

func debTargets(p *packaging.Package) (targets []debTarget) {
	wanted := map[string]bool{}
	for _, library := range p.Libraries {
		wanted[library.Soname] = !library.Class.IsShipped()
	}
	for _, system := range p.Targets {
		t := debTarget{database: system.View.Installed(pkgmeta.Deb), holders: map[string]*pkgmeta.Installed{}, paths: map[string]string{}}
		if t.database == nil {
			continue
		}
		if system.View.Profile == nil {
			t.files = origin.Open(vfs.NewRoot(system.View.FS), "")
		}
		for _, pkg := range t.database.Packages {
			if pkg.Arch != p.Machine.Deb {
				continue
			}
			for file := range pkg.Paths() {
				// lib32 holds the libraries of another architecture, in packages of this one.
				if name, dir := path.Base(file), path.Dir(file); wanted[name] && rules.IsSystemDir(dir) && !strings.HasSuffix(dir, "32") {
					t.holders[name], t.paths[name] = pkg, file
				}
			}
		}
		targets = append(targets, t)
	}
	return targets
}

// relationsFor returns what brings a library on this target, given what does on the build host.
func (t debTarget) relationsFor(d plan.Decision, onHost []string) []string {
	holder, file, rule := t.holders[d.Soname], t.paths[d.Soname], rules.For(d.Soname)
	if holder != nil && t.files != nil {
		if owner := t.files.Owners([]string{file})[file]; owner != nil && owner.Manager == origin.Dpkg {
			if relations := t.files.DebDepends(owner, d.Soname, d.Symbols); relations != nil {
				return relations
			}
		}
	}
	isRenamed := holder != nil && !slices.ContainsFunc(onHost, func(text string) bool { return firstName(text) == holder.Name })
	switch {
	case rule.IsPlatform() && !installable.Meets(t.database, onHost):
		return []string{withMinimum(rule.Deb, d)}
	case rule.IsPlatform(), holder == nil, t.database.Generic && onHost != nil:
		// The library's symbols were not checked there, so nothing shows that an older one would do.
		return onHost
	case t.database.Generic:
		return []string{holder.Name}
	case isRenamed || !installable.Meets(t.database, onHost):
		checked, _ := relation.CutRelease(holder.Version)
		return []string{fmt.Sprintf("%s (>= %s)", holder.Name, checked)}
	}
	return onHost
}

func firstName(text string) string {
	e, _ := relation.Parse(text)
	return e.Name
}

// followTargets returns relations that hold on every target. Where each has one
// of its own, any of those will do.
func (p providers) followTargets(d plan.Decision, onHost []string) []string {
	var lists [][]string
	for _, t := range p.targets {
		if relations := t.relationsFor(d, onHost); relations != nil {
			lists = append(lists, relation.MergeDeb(relations))
		}
	}
	if len(lists) == 0 {
		return onHost
	}
	var choices []relation.Term
	for _, list := range lists {
		e, err := relation.Parse(list[0])
		if err != nil || len(list) > 1 || !e.IsTerm() || e.Comparison != relation.AtLeast && e.Comparison != relation.AnyVersion {
			return lists[0] // the check of the package tells if another target cannot meet these
		}
		switch i := slices.IndexFunc(choices, func(t relation.Term) bool { return t.Name == e.Name }); {
		case i < 0:
			choices = append(choices, e.Term)
		case !choices[i].AllowsDeb(e.Version):
			choices[i] = e.Term
		}
	}
	var spelled []string
	for _, choice := range choices {
		spelled = append(spelled, choice.Deb())
	}
	return []string{strings.Join(spelled, " | ")}
}

// holderOf names the package that holds a library: on the targets, or else on the
// build host. Where the targets differ, it is a choice.
func (p providers) holderOf(d plan.Decision) string {
	var names []string
	for _, t := range p.targets {
		if holder := t.holders[d.Soname]; holder != nil && !slices.Contains(names, holder.Name) {
			names = append(names, holder.Name)
		}
	}
	if len(names) == 0 && p.isFromDpkg(d) {
		return p.owners[d.Source].Name
	}
	return strings.Join(names, " | ")
}
