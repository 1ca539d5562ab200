package verify

import (
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/inspect/hardware"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/object/gpucode"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/rules/compat"
)

func isDriver(need load.Need) bool { return need.Name == compat.CUDADriver }

// checkDriver follows an object's need for NVIDIA's driver library, whether it
// links that or opens it, and notes which copy is loaded.
func checkDriver(in *inspection, o *load.Object) {
	var need *load.Need
	if i := slices.IndexFunc(o.Needs, isDriver); i >= 0 {
		need = &o.Needs[i]
	} else if hardware.OpensDriver(o.Image.ELF) && !in.linksDriver() {
		need = in.openDriver(o)
	} else {
		return
	}
	if need.Provider != nil && !isStandIn(need.Provider.Real) {
		in.drivers = append(in.drivers, need.Provider)
	}
	for _, constraint := range in.declaration(o, need).constraints {
		if in.GPUDriver != "" && !constraint.Allows(in.GPUDriver) {
			in.report(o, problem{code: code.VersionConstraint, cause: "named driver" + constraint.String(), severity: Error, library: need.Name,
				message: fmt.Sprintf("%s must be %s, and the driver named is %s", need.Name, constraint, in.GPUDriver)})
		}
	}
}

func (in *inspection) linksDriver() bool {
	return slices.ContainsFunc(in.Objects, func(o *load.Object) bool { return slices.ContainsFunc(o.Needs, isDriver) })
}

// openDriver checks the dlopen of the driver as other checks do a NEEDED entry.
func (in *inspection) openDriver(by *load.Object) *load.Need {
	_, need := in.OpenByName(by, compat.CUDADriver)
	switch {
	case need.Provider == nil:
		p := in.judgeAbsence(by, need)
		if p.code != code.BadLibrary && p.severity != Note && in.declaration(by, need).optional {
			p = problem{code: code.AbsentLibrary, cause: need.Name + " if optional", severity: Note, library: need.Name,
				message: fmt.Sprintf("%s is not on %s, so no GPU is used; it is declared as optional", need.Name, in.where())}
		}
		word := p.word
		p.word = func(f *Finding, all []*problem) {
			if word != nil {
				word(f, all)
			}
			f.Nearby = append(f.Nearby, "no NEEDED entry shows this: CUDA's runtime opens it, and fails without it")
		}
		in.report(by, p)
	case !isStandIn(need.Provider.Real) || in.Target.IsBare():
		checkStub(in, by, need)
		checkConstraints(in, by, need)
	}
	return need
}

// loadedDriver returns the version in the file name of the driver library that
// gets loaded, or "". That library compiles PTX, and with NVIDIA's forward
// compatibility package it is newer than the kernel's module.
func (d *deployment) loadedDriver() string {
	for _, o := range d.drivers {
		version := origin.FileVersion(compat.CUDADriver, o.Real)
		if _, err := gpucode.ParseDriver(version); err == nil {
			return version
		}
	}
	return ""
}
