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
	"sync"

	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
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

	// GPUs, GPUDriver and CPU name hardware to check against, in place of what a
	// target has: architectures such as sm_75 or gfx90a, the version of NVIDIA's
	// driver, and a level such as x86-64-v2.
	GPUs           []string
	GPUDriver, CPU string

	// StandIns, if not nil, makes this the check that precedes shipping. It maps
	// the names of libraries that the tree leaves to its target, and of the
	// interpreter, to the build's copies on this machine. The tree must load with
	// nothing but those, and a declared library that a target lacks is reported
	// as a prerequisite. No target is checked by default.
	StandIns map[string]string
	// Signed says of such a tree that its signatures are final, and so are judged in full.
	Signed bool
}

// Check checks every program and library of a tree, whose files must implement
// io.ReaderAt. An error means that the check could not be done; a tree without
// any binary is one.
func Check(ctx context.Context, tree fs.FS, options Options) (*Report, error) {
	return checkSet(ctx, &subject.Set{Subjects: []*subject.Subject{{FS: tree}}}, options)
}

// CheckPaths is [Check] for files, directories, tarballs, zips, packages, images
// and static archives. On this host, files and directories are judged where they
// lie. Packages are installed together, and an image is judged against itself.
func CheckPaths(ctx context.Context, paths []string, options Options) (*Report, error) {
	rules.ReadAhead()
	set, err := subject.Open(ctx, paths)
	if err != nil {
		return nil, err
	}
	report, err := checkSet(ctx, set, options)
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
	usedPatterns sync.Map
	readCache
	// hardwareFloor is that of the first target which has one.
	hardwareFloor *manifest.Hardware

	// beforeShipping is set for a tree that is being packed. It is first loaded on
	// the bare target, its record has no hashes yet, and its declared libraries
	// are prerequisites. standInFiles then holds the stand-ins.
	beforeShipping bool
	standInFiles   fs.FS
}

func checkSet(ctx context.Context, set *subject.Set, options Options) (*Report, error) {
	patterns := manifest.Manifest{External: options.External, AllowUndefined: options.AllowUndefined, Plugins: options.Plugins, Prefix: options.Prefix, Accept: options.Accept}
	patterns.GPU, patterns.GPUDriver, patterns.CPU = options.GPUs, options.GPUDriver, options.CPU
	if err := patterns.Validate(); err != nil {
		return nil, err
	}
	r := &run{Options: options, store: new(ldso.Store), archives: set.StaticArchives, beforeShipping: options.StandIns != nil}
	report := NewReport(options.Strict)
	if err := r.scan(ctx, set, report); err != nil {
		return nil, err
	}
	targets, err := r.targets(ctx)
	if err != nil {
		return nil, err
	}
	if err := report.Accept(r.Accept...); err != nil {
		return nil, err
	}
	report.acceptances = append(report.acceptances, r.recordedAcceptances()...)
	findings, err := r.checkRecords(ctx)
	if err != nil {
		return nil, err
	}
	onTargets, err := r.checkTargets(ctx, targets, report)
	if err != nil {
		return nil, err
	}
	report.Add(slices.Concat(findings, onTargets, r.unusedPatterns(), listSkipped(set.Skipped))...)
	if err := r.checkPackages(ctx, report, targets); err != nil {
		return nil, err
	}
	r.addFloor(report)
	report.Hardware = r.hardwareFloor
	return report, nil
}

func (r *run) scan(ctx context.Context, set *subject.Set, report *Report) (err error) {
	if r.inventories, err = set.Scan(ctx, r.store); err != nil {
		return err
	}
	report.Libraries = len(set.StaticArchives)
	for _, inventory := range r.inventories {
		for _, m := range inventory.Members {
			if m.IsProgram() {
				report.Programs++
			} else if !m.Fallback {
				report.Libraries++
			}
		}
	}
	return nil
}

// targets lists what to check against.
func (r *run) targets(ctx context.Context) (targets []*target.Target, err error) {
	if r.beforeShipping {
		targets = append(targets, target.Bare())
		if r.standInFiles, err = standInTree(r.StandIns); err != nil {
			return nil, err
		}
	}
	for _, t := range r.Targets {
		if !slices.ContainsFunc(targets, func(other *target.Target) bool { return other.Name == t.opened.Name }) {
			targets = append(targets, t.opened)
		}
	}
	if len(targets) > 0 {
		return targets, nil
	}
	host, err := target.Open(ctx, target.HostName)
	return []*target.Target{host}, err
}

// checkTargets adds a verdict for each target, and one for each image, which is
// judged against itself alone.
func (r *run) checkTargets(ctx context.Context, targets []*target.Target, report *Report) ([]Finding, error) {
	judge := func(t *target.Target, inventories []*subject.Inventory, archives []string) ([]Finding, error) {
		found, basis, err := r.checkTarget(ctx, t, inventories, archives)
		isNew := !slices.ContainsFunc(report.Targets, func(v Verdict) bool { return v.Target == t.Name })
		if !t.IsBare() && isNew {
			report.Targets = append(report.Targets, Verdict{Target: t.Name, Basis: string(basis), OK: true})
		}
		return found, err
	}
	others := slices.DeleteFunc(slices.Clone(r.inventories), (*subject.Inventory).IsImage)
	if len(others)+len(r.archives) == 0 {
		targets = nil
	}
	var perTarget [][]Finding
	for _, t := range targets {
		found, err := judge(t, others, r.archives)
		if err != nil {
			return nil, err
		}
		perTarget = append(perTarget, found)
	}
	findings := mergeCommon(perTarget)
	for _, image := range r.inventories {
		if !image.IsImage() {
			continue
		}
		found, err := judge(target.OfImage(image.Name, image.Archive), []*subject.Inventory{image}, nil)
		if err != nil {
			return nil, err
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

func (r *run) checkTarget(ctx context.Context, t *target.Target, inventories []*subject.Inventory, archives []string) ([]Finding, target.Basis, error) {
	var problems []*problem
	var misplaced []Finding
	var examined []*deployment
	basis := target.Files
	for _, inventory := range inventories {
		deployments, err := r.deploy(ctx, inventory, t)
		if err != nil {
			return nil, "", err
		}
		if len(deployments) == 0 && len(inventory.Members) > 0 {
			misplaced = append(misplaced, wrongSystem(cmp.Or(inventory.Name, inventory.FirstFile()), t))
		}
		for _, d := range deployments {
			found, err := d.examine(ctx)
			if err != nil {
				return nil, "", err
			}
			problems, basis = append(problems, found...), d.View.Basis
		}
		examined = append(examined, deployments...)
	}
	unfit, err := r.checkHardware(ctx, t, examined)
	if err != nil {
		return nil, "", err
	}
	findings, err := explain(ctx, append(problems, unfit...))
	if err != nil {
		return nil, "", err
	}
	findings = append(findings, misplaced...)
	for _, name := range archives {
		var found []Finding
		if found, basis, err = r.checkStaticArchive(ctx, name, t); err != nil {
			return nil, "", err
		}
		findings = append(findings, found...)
	}
	for i := range findings {
		findings[i].Target = t.Name
	}
	return findings, basis, nil
}

// wrongSystem is the finding for a subject that has nothing for the target's kind of system.
func wrongSystem(name string, t *target.Target) Finding {
	f := Finding{Code: code.WrongArchitecture, Severity: Error, File: name, Message: t.Name + " does not run macOS binaries", Fix: "check against macos:VERSION or an SDK"}
	if t.MacOS != nil {
		f.Message, f.Fix = t.Name+" does not run Linux binaries", "check against a Linux target"
	}
	return f
}

func (r *run) unusedPatterns() (findings []Finding) {
	patterns := slices.Clone(r.Plugins)
	for _, external := range r.External {
		patterns = append(patterns, external.Name)
	}
	for _, pattern := range patterns {
		if _, used := r.usedPatterns.Load(pattern); !used {
			findings = append(findings, Finding{Code: code.UnusedPattern, Severity: Warning, Message: fmt.Sprintf("%q matches no library", pattern)})
		}
	}
	return findings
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
				if i > 0 {
					continue
				}
				f.Target = ""
			}
			merged = append(merged, f)
		}
	}
	return merged
}
