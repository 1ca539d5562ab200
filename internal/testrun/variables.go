package testrun

// To learn whether a variable moves a file, it is set to a path that does not
// exist. If the program then looks for PROBE/fonts/a.flf where it had looked for
// /usr/share/app/fonts/a.flf, the variable stands for /usr/share/app.

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/sandbox"
	"github.com/bundle/bundle/internal/inspect/embedded"
)

// probeName is where in the bundle a variable points while it is being tried.
const probeName = ".probe"

// moveIntoBundle replaces each step outside the bundle by one inside, where it can.
func (s *search) moveIntoBundle(ctx context.Context) error {
	for i, outside := range s.steps {
		if outside.kind != shipAtSamePath {
			continue
		}
		if err := s.findVariable(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) findVariable(ctx context.Context, index int) error {
	unit := s.steps[index].named
	misses := slices.DeleteFunc(slices.Clone(s.missed), func(m miss) bool { return !vfs.Contains(unit, m.named) })
	replaced := func(by step) []step { return slices.Replace(slices.Clone(s.steps), index, index+1, by) }
	variables, err := s.host.Variables(ctx, s.Files, misses[0].named)
	if err != nil {
		return err
	}
	for _, v := range variables[:min(len(variables), maxVariables)] {
		if slices.ContainsFunc(s.steps, func(other step) bool { return other.setting.Name == v.Name }) {
			continue
		}
		probed, err := s.try(ctx, replaced(step{setting: embedded.Setting{Name: v.Name, Path: probeName}}))
		if err != nil {
			return err
		}
		for _, meaning := range s.meanings(probed.Lookups, unit, misses) {
			for _, inside := range s.stepsWith(v.Name, meaning, unit) {
				if adopted, err := s.adopt(ctx, replaced(inside)); adopted || err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// meanings returns the paths of the build host that the probed variable may stand for.
func (s *search) meanings(lookups []sandbox.Lookup, unit string, misses []miss) (meanings []string) {
	const most = 4
	isRead := false
	for _, lookup := range lookups {
		added, isProbe := strings.CutPrefix(path.Clean(lookup.Path), path.Join(s.Top, probeName))
		isRead = isRead || isProbe
		for _, m := range misses {
			if start, fits := strings.CutSuffix(m.named, added); isProbe && fits && !slices.Contains(meanings, start) {
				meanings = append(meanings, start)
			}
		}
	}
	// The longer the part that the program added, the less it can be chance.
	slices.SortStableFunc(meanings, func(a, b string) int { return len(a) - len(b) })
	meanings = meanings[:min(len(meanings), most)]
	// A program may look at the directory first, and give up there.
	if isRead && !slices.Contains(meanings, unit) {
		meanings = append(meanings, unit)
	}
	return meanings
}

// stepsWith lists the ways to have a unit in the bundle, with a variable set to
// where its meaning then lies. The bundle may have the unit already.
func (s *search) stepsWith(variable, meaning, unit string) (steps []step) {
	if vfs.Contains(meaning, unit) && !s.host.IsShared(meaning) {
		unit = meaning
	}
	add := func(source, destination string) {
		if value := path.Join(destination, vfs.Relative(unit, meaning)); destination != "" && !strings.HasPrefix(value, "..") {
			steps = append(steps, step{named: unit, source: source, destination: destination, setting: embedded.Setting{Name: variable, Path: value}})
		}
	}
	source := s.host.Source(unit)
	add("", s.placeOf(source))
	add(source, s.host.Destination(s.privateDir(), unit))
	return steps
}
