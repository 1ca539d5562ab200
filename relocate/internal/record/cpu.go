package record

import (
	"github.com/bundle/bundle/internal/inspect/hardware"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/plan"
)

// cpuFor returns the processor level that a bundle is meant for, or "" for any.
// One that is being installed is meant for this machine.
func cpuFor(bundle *plan.Bundle) string {
	r, a := bundle.Request, arch.Named(bundle.Arch)
	if r.CPU != "" || !r.Installing || bundle.OS != "linux" || !target.IsNative(a) {
		return r.CPU
	}
	return hardware.LevelOf(ldso.ThisMachine(), cpucode.BaselineOf(a.Machine)).String()
}
