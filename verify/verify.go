// Package verify tells whether programs and libraries will load on a target,
// and if not, why. It models the loader, and never runs what it checks.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/manifest"
)

// Target is a system to check against.
type Target struct{ opened *target.Target }

// OpenTarget opens "host", a built-in name such as "debian:12", a root
// directory, a rootfs or image tarball, an OCI layout, a captured profile,
// a release of macOS such as "macos:13", or a macOS SDK.
func OpenTarget(ctx context.Context, name string) (*Target, error) {
	opened, err := target.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Target{opened}, nil
}

// Close releases the target's files.
func (t *Target) Close() error { return t.opened.Close() }

// Options adjusts a check. What a bundle's own record says applies as well.
type Options struct {
	// Targets defaults to this host, in this process's environment.
	Targets []*Target
	// Prefix is where a tree will be installed. By default it may be anywhere.
	Prefix string
	// Strict makes warnings fail too.
	Strict bool
	// Accept turns findings into notes.
	Accept []manifest.Acceptance
	// CleanEnvironment leaves LD_LIBRARY_PATH and LD_PRELOAD out of this host's verdict.
	CleanEnvironment bool

	// External gives version constraints, and marks libraries as optional.
	External []manifest.External
	// AssumeDriver makes an absent driver a note.
	AssumeDriver bool
	// AllowUndefined holds globs of symbols that the caller vouches for.
	AllowUndefined []string
	// Plugins holds globs of files that are loaded by dlopen, and PluginHost the
	// program in whose scope that happens.
	Plugins    []string
	PluginHost string
	// Link names the libraries that users of a static archive link too, as -l does.
	Link []string

	// StandIns, if not nil, makes this the check that precedes shipping. It maps
	// the names of libraries that the tree leaves to its target, and of the
	// interpreter, to the build's copies on this machine. The tree must load with
	// nothing but those, and a declared library that a target lacks is reported
	// as a prerequisite. No target is checked by default.
	StandIns map[string]string
}

// Check checks every program and library of a tree, whose files must implement
// io.ReaderAt. An error means that the check could not be done; a tree without
// any binary is one.
func Check(ctx context.Context, tree fs.FS, options Options) (*Report, error) {
	return check(ctx, &subject.Set{Subjects: []*subject.Subject{{FS: tree}}}, options)
}

// CheckPaths is [Check] for files, directories, tarballs, zips, debs, rpms and
// static archives. On this host, files and directories are judged where they lie.
func CheckPaths(ctx context.Context, paths []string, options Options) (*Report, error) {
	set, err := subject.Open(ctx, paths)
	if err != nil {
		return nil, err
	}
	report, err := check(ctx, set, options)
	if err := errors.Join(err, set.Close()); err != nil {
		return nil, err
	}
	return report, nil
}

// A run is one call of Check.
type run struct {
	Options
	store       *ldso.Store
	inventories []*subject.Inventory
	archives    []string
	// usedPatterns holds the patterns of the options that matched something.
	usedPatterns patternSet
}

func check(ctx context.Context, set *subject.Set, options Options) (*Report, error) {
	patterns := manifest.Manifest{External: options.External, AllowUndefined: options.AllowUndefined, Plugins: options.Plugins, Prefix: options.Prefix, Accept: options.Accept}
	if err := patterns.Validate(); err != nil {
		return nil, err
	}
	r := &run{Options: options, store: new(ldso.Store), archives: set.StaticArchives}
	report := NewReport(options.Strict)
	if err := r.scan(ctx, set, report); err != nil {
		return nil, err
	}
	targets, err := r.targets(ctx)
	if err != nil {
		return nil, err
	}
	if report.acceptances, err = r.acceptances(); err != nil {
		return nil, err
	}
	findings, err := r.checkRecords(ctx)
	if err != nil {
		return nil, err
	}
	var perTarget [][]Finding
	for _, t := range targets {
		found, basis, err := r.checkTarget(ctx, t)
		if err != nil {
			return nil, err
		}
		if perTarget = append(perTarget, found); t != nil {
			report.Targets = append(report.Targets, Verdict{Target: t.Name, Basis: string(basis), OK: true})
		}
	}
	report.Add(slices.Concat(findings, mergeCommon(perTarget), r.unusedPatterns())...)
	r.addFloor(report)
	r.addMacFloor(report)
	return report, nil
}

func (r *run) scan(ctx context.Context, set *subject.Set, report *Report) error {
	if len(set.Subjects)+len(set.StaticArchives) == 0 {
		return errors.New("there is no program or library to check")
	}
	report.Libraries = len(set.StaticArchives)
	for _, s := range set.Subjects {
		inventory, err := s.Scan(ctx, r.store)
		if err != nil {
			return err
		}
		programs, libraries := inventory.Count()
		if programs+libraries == 0 && len(inventory.Bundles) == 0 {
			return fmt.Errorf("%s: there is no program or library to check", cmp.Or(s.Name, s.FirstFile(), "the tree"))
		}
		report.Programs, report.Libraries = report.Programs+programs, report.Libraries+libraries
		r.inventories = append(r.inventories, inventory)
	}
	return nil
}

// targets lists what to check against. nil stands for a system that has nothing
// but the stand-ins.
func (r *run) targets(ctx context.Context) (targets []*target.Target, err error) {
	if r.StandIns != nil {
		targets = append(targets, nil)
	}
	for _, t := range r.Targets {
		if !slices.ContainsFunc(targets, func(other *target.Target) bool { return other != nil && other.Name == t.opened.Name }) {
			targets = append(targets, t.opened)
		}
	}
	if len(targets) > 0 {
		return targets, nil
	}
	host, err := target.Open(ctx, target.HostName)
	return []*target.Target{host}, err
}

func (r *run) checkTarget(ctx context.Context, t *target.Target) ([]Finding, target.Basis, error) {
	var sightings []*sighting
	var misplaced []Finding
	basis := target.Files
	for _, inventory := range r.inventories {
		seen, known, err := r.examineOn(ctx, inventory, t)
		if err != nil {
			return nil, "", err
		}
		if known == "" && len(inventory.Members)+len(inventory.MachO) > 0 {
			misplaced = append(misplaced, wrongSystem(inventory, t))
		}
		sightings, basis = append(sightings, seen...), cmp.Or(known, basis)
	}
	findings, err := explain(ctx, sightings)
	findings = append(findings, misplaced...)
	for _, name := range r.archives {
		var found []Finding
		if err == nil {
			found, basis, err = r.checkStaticArchive(ctx, name, t)
			findings = append(findings, found...)
		}
	}
	for i := range findings {
		if t != nil {
			findings[i].Target = t.Name
		}
	}
	return findings, basis, err
}

// examineOn checks those of a subject's binaries that are for the target's kind
// of system. It returns no basis if there are none.
func (r *run) examineOn(ctx context.Context, inventory *subject.Inventory, t *target.Target) (sightings []*sighting, basis target.Basis, err error) {
	macView := &target.View{FS: vfs.NewTree(), Basis: target.Assumed}
	if t != nil {
		macView = t.MacView()
	}
	// Beside Linux programs, Mach-O files are data unless the target is a Mac.
	isMac := t != nil && t.MacOS != nil
	if len(inventory.MachO) > 0 && macView != nil && (isMac || len(inventory.Members) == 0 || inventory.Files != nil) {
		if sightings, err = r.examineMachO(ctx, inventory, t, macView); err != nil {
			return nil, "", err
		}
		basis = macView.Basis
	}
	if isMac {
		return sightings, basis, nil
	}
	for _, a := range inventory.Architectures() {
		s, err := r.newScene(ctx, inventory, t, a)
		if err != nil {
			return nil, "", err
		}
		seen, err := s.examine(ctx)
		if err != nil {
			return nil, "", err
		}
		sightings, basis = append(sightings, seen...), cmp.Or(s.view.Basis, target.Files)
	}
	return sightings, basis, nil
}

// mergeCommon joins the findings of all targets. One that every target gives
// alike is about the tree, and stands once without a target.
func mergeCommon(perTarget [][]Finding) (merged []Finding) {
	counts := map[string]int{}
	for _, findings := range perTarget {
		for _, f := range findings {
			counts[f.String()]++
		}
	}
	for i, findings := range perTarget {
		for _, f := range findings {
			if len(perTarget) > 1 && counts[f.String()] == len(perTarget) {
				if f.Target = ""; i > 0 {
					continue
				}
			}
			merged = append(merged, f)
		}
	}
	return merged
}
