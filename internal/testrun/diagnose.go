package testrun

// Shipping a missed file helps only if the program then finds it, so the advice
// is tried out. Each missed file is mounted where it was looked for, and the
// command runs again, which may uncover the next. Once the command passes, what
// it does not need is dropped. What it needs from outside the bundle is then
// moved inside, if some variable keeps the command passing.

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/sandbox"
	"github.com/bundle/bundle/internal/inspect/embedded"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/rules"
)

// The bounds of the search for a remedy.
const (
	searchTime       = 30 * time.Second
	maxRounds        = 12
	maxStepsPerRound = 8
	maxVariables     = 16
)

// A diagnosis is what a failed command was missing.
type diagnosis struct {
	// Missed lists the files that it looked for in vain and that this machine has.
	Missed []string
	// NeedsSystem is set if one of them is a program that every real system has.
	NeedsSystem bool
	Remedy      embedded.Remedy
	// Confirmed is set if the command passed with the remedy's files and variables.
	Confirmed bool
	// Fixed lists the missed paths that the program could not be told to look for elsewhere.
	Fixed []string
	// TraceError says why nothing could be found out.
	TraceError string
}

type stepKind int

const (
	shipInTree stepKind = iota
	shipAtSamePath
	shipLibrary
)

// A step brings one file or directory within the program's reach.
type step struct {
	kind  stepKind
	named string
	// source is empty if nothing is to be added.
	source string
	// destination is a path of the bundle, for shipInTree.
	destination string
	setting     embedded.Setting
}

// errOutOfTime ends the search, and leaves what was found so far.
var errOutOfTime = errors.New("out of time")

// A search looks for the steps that make a test pass.
type search struct {
	*test
	deadline time.Time
	steps    []step
	passes   bool
	// missed holds the misses of all rounds.
	missed []miss
}

func (t *test) diagnose(ctx context.Context) (*diagnosis, error) {
	traced := t.command
	traced.Trace = true
	result, err := t.box.Run(ctx, traced)
	if err != nil {
		return nil, err
	}
	d, misses := &diagnosis{TraceError: result.TraceError}, t.misses(result.Lookups)
	for _, m := range misses {
		d.Missed = append(d.Missed, m.named)
		d.NeedsSystem = d.NeedsSystem || m.kind == rules.SystemPath && path.Base(path.Dir(m.named)) == "bin"
	}
	if result.Failure == "" {
		return d, nil // it fails only sometimes, so a pass would prove nothing
	}
	s := &search{test: t, deadline: time.Now().Add(searchTime)}
	if err := s.run(ctx, misses); err != nil && !errors.Is(err, errOutOfTime) {
		return nil, err
	}
	d.Confirmed = s.passes
	for _, step := range s.steps {
		s.describe(step, d)
	}
	return d, nil
}

func (s *search) run(ctx context.Context, misses []miss) error {
	if err := s.supply(ctx, misses); err != nil || !s.passes {
		return err
	}
	if err := s.dropNeedless(ctx); err != nil {
		return err
	}
	return s.moveIntoBundle(ctx)
}

// supply adds steps until the command passes, or misses nothing new.
func (s *search) supply(ctx context.Context, misses []miss) error {
	for range maxRounds {
		before := len(s.steps)
		for _, m := range misses {
			if m.kind != rules.SystemPath && !s.covers(m) && len(s.steps) < before+maxStepsPerRound {
				s.steps = append(s.steps, s.stepFor(m))
			}
		}
		if len(s.steps) == before {
			return nil
		}
		s.missed = append(s.missed, misses...)
		result, err := s.try(ctx, s.steps)
		if err != nil {
			return err
		}
		s.passes = result.Failure == ""
		if s.passes {
			return nil
		}
		misses = s.misses(result.Lookups)
	}
	return nil
}

func (s *search) covers(m miss) bool {
	return slices.ContainsFunc(s.steps, func(earlier step) bool {
		return vfs.Contains(earlier.named, m.named) && (m.inTree != "" || earlier.kind != shipInTree || m.onPath)
	})
}

// dropNeedless tries the steps outside the bundle first, as those are the worse ones.
func (s *search) dropNeedless(ctx context.Context) error {
	slices.SortStableFunc(s.steps, func(a, b step) int { return cmp.Compare(a.kind, b.kind) })
	for i := len(s.steps) - 1; i >= 0 && len(s.steps) > 1; i-- {
		if _, err := s.adopt(ctx, slices.Delete(slices.Clone(s.steps), i, i+1)); err != nil {
			return err
		}
	}
	return nil
}

// adopt takes other steps in place of the present ones, if the command passes with them.
func (s *search) adopt(ctx context.Context, steps []step) (bool, error) {
	result, err := s.try(ctx, steps)
	if err != nil || result.Failure != "" {
		return false, err
	}
	s.steps = steps
	return true, nil
}

func (s *search) stepFor(m miss) step {
	switch {
	case m.isLibrary():
		return step{kind: shipLibrary, named: m.named, source: m.source}
	case m.onPath:
		dir := path.Join(s.privateDir(), "bin")
		return step{named: m.named, source: m.source, destination: path.Join(dir, path.Base(m.named)), setting: embedded.Setting{Name: "PATH", Path: dir}}
	case m.inTree != "":
		return s.stepByPosition(m)
	}
	unit := s.host.Unit(m.named)
	return step{kind: shipAtSamePath, named: unit, source: s.host.Source(unit)}
}

// stepByPosition ships a file where it was looked for, with as much of its
// directory as belongs to it and is not in the bundle yet.
func (s *search) stepByPosition(m miss) step {
	unit, named, destination := s.host.Unit(m.named), m.named, m.inTree
	for named != unit && path.Dir(destination) != "." && path.Base(path.Dir(named)) == path.Base(path.Dir(destination)) {
		collides := func(file embedded.File) bool {
			inner, inside := vfs.Within(path.Dir(destination), file.Name)
			return inside && s.host.Source(path.Join(path.Dir(named), inner)) != ""
		}
		if slices.ContainsFunc(s.Files, collides) {
			break
		}
		named, destination = path.Dir(named), path.Dir(destination)
	}
	return step{named: named, source: s.host.Source(named), destination: destination}
}

// try runs the command, traced, as if the steps had been taken.
func (s *search) try(ctx context.Context, steps []step) (*sandbox.Result, error) {
	command := s.command
	command.Trace, command.TimeLimit = true, min(command.TimeLimit, time.Until(s.deadline))
	if command.TimeLimit <= 0 {
		return nil, errOutOfTime
	}
	for _, step := range steps {
		at := step.named
		switch step.kind {
		case shipInTree:
			at = path.Join(s.Top, step.destination)
		case shipLibrary:
			at = path.Join(bareLibraryDir, path.Base(step.named))
		}
		if step.source != "" {
			command.Layers = append(command.Layers, sandbox.Layer{At: at, Source: s.HostRoot.Real(step.source)})
			for _, link := range s.host.OutwardLinks(step.source) {
				command.Layers = append(command.Layers, sandbox.Layer{At: path.Join(at, link), Source: s.HostRoot.Real(path.Join(step.source, link))})
			}
		}
		if value := path.Join(s.Top, step.setting.Path); step.setting.Name == "PATH" {
			command.Env = withVariable(command.Env, "PATH="+strings.Join(slices.Concat([]string{value}, s.programDirs(), []string{systemPath}), ":"))
		} else if step.setting.Name != "" {
			command.Env = withVariable(command.Env, step.setting.Name+"="+value)
		}
	}
	return s.box.Run(ctx, command)
}

// describe adds a step to the diagnosis.
func (s *search) describe(step step, d *diagnosis) {
	remedy := &d.Remedy
	soname := path.Base(step.named)
	prefix, isInPlace := strings.CutSuffix(step.named, "/"+s.placeOf(step.source))
	switch {
	case step.source == "":
	case step.kind == shipAtSamePath && isInPlace:
		remedy.Prefix = cmp.Or(prefix, "/")
	case step.kind == shipInTree:
		remedy.Ship(s.host, step.source, step.destination)
	case step.kind == shipAtSamePath:
		remedy.Ship(s.host, step.source, step.named)
		d.Fixed = append(d.Fixed, step.named)
	case s.Record.Library(soname) != nil:
		remedy.Vendor = append(remedy.Vendor, soname)
	case !s.isNeededByAnother(soname):
		remedy.Plugins = append(remedy.Plugins, step.source)
	}
	if step.setting.Name != "" && !remedy.Sets(step.setting.Name) {
		remedy.Environment = append(remedy.Environment, step.setting)
	}
}

// isNeededByAnother reports whether packing another step's file brings a library along.
func (s *search) isNeededByAnother(soname string) bool {
	return slices.ContainsFunc(s.steps, func(other step) bool {
		entry, err := s.HostRoot.Resolve(other.source)
		if err != nil {
			return false
		}
		object, err := ldso.ReadObject(s.HostRoot, entry)
		return err == nil && slices.Contains(object.Needed, soname)
	})
}
