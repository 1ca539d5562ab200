package resolve

import (
	"context"
	"slices"

	"github.com/bundle/bundle/internal/inspect/hardware"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/compat"
)

// followDriver adds the need for NVIDIA's driver that no NEEDED entry shows: of a
// binary that opens it, or that links a CUDA runtime which is left to the target.
func (r *resolver) followDriver(ctx context.Context, b *plan.Binary, p *load.Process, o *load.Object) error {
	isDeclaredRuntime := func(n *plan.Need) bool {
		_, isRuntime := compat.CUDARuntime(n.Name)
		return isRuntime && n.Provider == nil
	}
	if !hardware.OpensDriver(b.ELF) && !slices.ContainsFunc(b.Needs, isDeclaredRuntime) {
		return nil
	}
	opened, need := p.OpenByName(o, compat.CUDADriver)
	if err := r.addNeed(ctx, b, opened, o, need, true); err != nil {
		return err
	}
	// The program starts without it, so the user may declare it optional.
	added := b.Needs[len(b.Needs)-1]
	added.Optional = added.External != nil && added.External.Optional
	return nil
}
