package resolve

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
)

// addVariants ships the builds of each library for newer processors. The loader
// prefers those where it can, so without them the bundle would be slower.
func (r *resolver) addVariants(context.Context) error {
	for _, b := range slices.Clone(r.bundle.Binaries) {
		if b.ELF == nil || b.Kept || b.Role != plan.RoleLibrary {
			continue
		}
		dir := path.Join(path.Dir(b.Source), rules.HwcapsDir)
		for _, level := range r.build.Root.ReadDir(dir) {
			file := path.Join(dir, level.Name(), cmp.Or(b.Soname(), path.Base(b.Source)))
			variant, err := r.finder.library(file)
			if err != nil {
				return err
			}
			if variant == nil || r.build.Exclude.Skips(path.Dir(b.Source), file) || !vfs.Contains(dir, variant.Source) {
				continue
			}
			if _, err := r.shipFile(variant.Entry, b.Class); err != nil {
				return err
			}
		}
	}
	return nil
}
