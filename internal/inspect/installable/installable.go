// Package installable tells whether packages would install on a system, as
// `dpkg -i` or `rpm -U` would judge them.
//
// A package manager asks four things. Is the package for this architecture? Does
// it conflict with one that is there, which it may be allowed to replace? Are its
// dependencies met afterwards, and those of the others still? And does another
// package own any of its paths? What the packages' scripts do is not modelled.
package installable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/rules/code"
)

// Candidate is a package that is to be installed.
type Candidate struct {
	pkgmeta.Package
	Format pkgmeta.Format
	// Label names it for the user.
	Label        string
	Files        *vfs.Tree // from "/"
	Compressions []archive.Compression
}

// Severity is spelled as that of a finding.
type Severity string

const (
	refusal Severity = "error"
	warning Severity = "warning"
	note    Severity = "note"
)

// Problem is something that stands in the way of a candidate, or that installing it changes.
type Problem struct {
	Code         string
	Severity     Severity
	Message, Fix string
	// Files lists the paths in question, if there are several.
	Files []string
}

// System is a target to install on.
type System struct {
	// Name is how a sentence calls it.
	Name string
	View *target.View
	// Reported lists the errors that the loader's verdict has already. Their
	// causes are not reported again.
	Reported []Reported
}

// Reported is a finding's code, and the soname that it is about.
type Reported struct{ Code, Library string }

// A trial is the installation of one candidate.
type trial struct {
	System
	*Candidate
	database *pkgmeta.Database
	root     *vfs.Root
	// self is the candidate, and before and after are the system's packages.
	self          *member
	before, after *state
	// departed lists the packages whose place the candidate takes.
	departed []*member
	problems []Problem
}

// Check judges a candidate that is installed in one go with some companions.
// judged is false if the system has no packages of that format.
func (s System) Check(ctx context.Context, candidate *Candidate, companions []*Candidate) (problems []Problem, judged bool) {
	t := &trial{System: s, Candidate: candidate, database: s.View.Installed(candidate.Format), root: vfs.NewRoot(s.View.FS)}
	t.checkCompression()
	if t.database == nil {
		return t.problems, false
	}
	if !t.acceptsArchitecture() {
		if !slices.ContainsFunc(s.Reported, func(r Reported) bool { return r.Code == code.WrongArchitecture }) {
			t.report(code.WrongArchitecture, refusal, "build it for "+t.database.Arches[0],
				"%s is for %s, and %s takes packages for %s", t.Label, t.Arch, s.Name, strings.Join(t.database.Arches, ", "))
		}
		return t.problems, true
	}
	t.install(companions)
	t.checkConflicts()
	t.checkDepends()
	t.checkDependents()
	t.checkPaths(ctx)
	return t.problems, true
}

func (t *trial) report(code string, severity Severity, fix, format string, arguments ...any) {
	t.problems = append(t.problems, Problem{Code: code, Severity: severity, Message: fmt.Sprintf(format, arguments...), Fix: fix})
}

func (t *trial) isDeb() bool { return t.Format == pkgmeta.Deb }

func (t *trial) checkCompression() {
	readable := target.Decompressors(t.View)[archive.Kind(t.Format)]
	for _, used := range t.Compressions {
		if len(readable) > 0 && used != archive.Uncompressed && !slices.Contains(readable, used) {
			t.report(code.UnsupportedCompression, refusal, "pack with --compression gzip",
				"%s is compressed with %s, which the package manager of %s cannot read", t.Label, used, t.Name)
			return
		}
	}
}

func (t *trial) acceptsArchitecture() bool {
	arches := t.database.Arches
	if len(arches) == 0 || t.IsForAnyArch() || slices.Contains(arches, t.Arch) {
		return true
	}
	isX86 := slices.Contains([]string{"i386", "i486", "i586", "i686"}, t.Arch)
	runsX86 := arches[0] == "i686" || strings.HasPrefix(arches[0], "x86_64")
	return !t.isDeb() && (isX86 && runsX86 || strings.HasPrefix(arches[0], t.Arch+"_v"))
}

// install works out which packages the system has afterwards. A candidate takes
// the place of its own earlier release, and of what it is allowed to replace.
func (t *trial) install(companions []*Candidate) {
	var installed, added []*member
	for _, pkg := range t.database.Packages {
		installed = append(installed, &member{Installed: pkg})
	}
	for _, c := range append([]*Candidate{t.Candidate}, companions...) {
		added = append(added, &member{Installed: &pkgmeta.Installed{Package: c.Package}, candidate: c})
	}
	t.self, t.before = added[0], t.newState(installed)
	both := t.newState(slices.Concat(installed, added))
	gone := map[*member]bool{}
	for _, m := range added {
		for _, old := range installed {
			if t.isUpgrade(old, m) || t.removes(both, m, old) {
				gone[old] = true
				t.reportDeparture(m, old)
			}
		}
	}
	kept := slices.DeleteFunc(slices.Clone(installed), func(m *member) bool { return gone[m] })
	t.after = t.newState(append(kept, added...))
}

func (t *trial) isUpgrade(old, m *member) bool {
	mayCoexist := !old.IsForAnyArch() && !m.IsForAnyArch()
	if t.isDeb() {
		mayCoexist = old.MultiArch == "same" && m.MultiArch == "same"
	}
	return old.Name == m.Name && (old.Arch == m.Arch || !mayCoexist)
}
