package verify

import (
	"maps"
	"slices"
	"sync"

	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

// floors holds the oldest release of each part of the platform that will do.
type floors map[string]*Requirement

// raise notes that a file needs a release of a part, for some symbols.
func (all floors) raise(part, release, file string, symbols []string) {
	if all[part] == nil || rules.CompareNumbers(release, all[part].Version) > 0 {
		all[part] = &Requirement{Name: part, Version: release}
	}
	if floor := all[part]; release == floor.Version {
		floor.Files, floor.Symbols = append(floor.Files, file), append(floor.Symbols, symbols...)
	}
}

// addFloor works out the oldest platform that the subjects load on: from the
// version nodes that they want of libraries which they do not bring along, and
// from the macOS that their slices claim to run on.
func (r *run) addFloor(report *Report) {
	linux, macOS, meets := floors{}, floors{}, slices.Clone(target.Builtins())
	for _, inventory := range r.inventories {
		shipped := map[string]bool{}
		for _, m := range inventory.Members {
			if m.ELF != nil && !m.Fallback {
				shipped[m.ELF.Soname] = !m.Outside
			}
		}
		for _, m := range inventory.Members {
			if m.Portable != nil {
				continue
			}
			if m.ELF != nil {
				meets = linux.raiseByVersions(m, inventory.Label(m.Name), shipped, meets)
				continue
			}
			for _, slice := range m.MachO.Slices {
				if build, _ := slice.MacOS(); build.MinOS != 0 {
					macOS.raise("macOS", build.MinOS.String(), inventory.Label(m.Name), nil)
				}
			}
		}
	}
	for _, all := range []floors{linux, macOS} {
		for _, part := range slices.Sorted(maps.Keys(all)) {
			floor := all[part]
			floor.Files, floor.Symbols = distinct(floor.Files), distinct(floor.Symbols)
			report.Floor = append(report.Floor, *floor)
		}
	}
	for _, builtin := range meets {
		if len(linux) > 0 {
			report.Meets = append(report.Meets, builtin.Name)
		}
	}
}

// raiseByVersions notes what an ELF member needs, and returns those of the
// built-in targets that have it.
func (all floors) raiseByVersions(m *subject.Member, label string, shipped map[string]bool, targets []*target.Builtin) []*target.Builtin {
	if !target.HasBuiltins(m.Arch) || arch.UsesMusl(&m.ELF.Linkage) {
		targets = nil
	}
	for _, need := range m.ELF.Needs {
		rule, part := rules.For(need.File), glibc
		if rule.Kind != rules.Libc {
			part = rules.Stem(need.File) + " of GCC"
		}
		for _, version := range need.Versions {
			if version.Weak || !rule.IsPlatform() || shipped[need.File] {
				continue
			}
			symbols := sync.OnceValue(func() []string { return importsAt(m.ELF, need.File, version.Name) })
			targets = slices.DeleteFunc(targets, func(b *target.Builtin) bool { return !b.Defines(m.Arch, version.Name, symbols) })
			if release := rules.Release(version.Name); release != "" && (all[part] == nil || rules.CompareNumbers(release, all[part].Version) >= 0) {
				all.raise(part, release, label, symbols())
			}
		}
	}
	return targets
}
