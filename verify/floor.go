package verify

import (
	"maps"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
)

// addFloor works out the oldest platform that the subjects load on, from the
// version nodes that they want of libraries which they do not bring along.
func (r *run) addFloor(report *Report) {
	floors, meets := map[string]*Requirement{}, slices.Clone(target.Builtins())
	for _, inventory := range r.inventories {
		shipped := map[string]bool{}
		for _, m := range inventory.Members {
			shipped[m.Soname] = !m.Outside
		}
		for _, m := range inventory.Members {
			if !target.HasBuiltins(m.Arch) || arch.UsesMusl(&m.Linkage) {
				meets = nil
			}
			for _, need := range m.Needs {
				if !rules.For(need.File).IsPlatform() || shipped[need.File] {
					continue
				}
				for _, version := range need.Versions {
					if !version.Weak {
						raiseFloor(floors, need.File, version.Name, inventory.Label(m.Name), m)
						meets = slices.DeleteFunc(meets, func(b *target.Builtin) bool { return !b.Defines(m.Arch, version.Name) })
					}
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(floors)) {
		floor := floors[name]
		floor.Files, floor.Symbols = distinct(floor.Files), distinct(floor.Symbols)
		report.Floor = append(report.Floor, *floor)
	}
	for _, builtin := range meets {
		if len(floors) > 0 {
			report.Meets = append(report.Meets, builtin.Name)
		}
	}
}

func raiseFloor(floors map[string]*Requirement, soname, node, label string, m *subject.Member) {
	name, release := glibc, rules.Release(node)
	if rules.For(soname).Kind != rules.Libc {
		name = rules.Stem(path.Base(soname)) + " of GCC"
	}
	floor := floors[name]
	switch {
	case release == "":
		return
	case floor == nil || rules.CompareNumbers(release, floor.Version) > 0:
		floor = &Requirement{Name: name, Version: release}
		floors[name] = floor
	case release != floor.Version:
		return
	}
	floor.Files, floor.Symbols = append(floor.Files, label), append(floor.Symbols, importsAt(m.Imports, node)...)
}
