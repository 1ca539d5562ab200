package subject

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/load/ldso"
)

// joinParts unpacks the archive of each part over that of its main package, if
// both were named. The two are then one subject.
func joinParts(ctx context.Context, inventories []*Inventory, store *ldso.Store) (joined []*Inventory, _ error) {
	grown := map[*Inventory]bool{}
	for _, part := range inventories {
		i := slices.IndexFunc(inventories, part.isPartOf)
		if i < 0 {
			joined = append(joined, part)
			continue
		}
		grown[inventories[i]] = true
		for name, node := range part.Archive.Tree.All() {
			if err := inventories[i].Archive.Tree.Put(name, node); err != nil {
				return nil, fmt.Errorf("%s: %w", part.Name, err)
			}
		}
	}
	for i, inv := range joined {
		if !grown[inv] {
			continue
		}
		again, err := inv.scan(ctx, store)
		if err != nil {
			return nil, err
		}
		joined[i] = again
	}
	return joined, nil
}

func (inv *Inventory) isPartOf(main *Inventory) bool {
	isArchiveOfOne := func(i *Inventory) bool { return i.Archive != nil && !i.IsPackage() && len(i.Bundles) == 1 }
	if !isArchiveOfOne(inv) || !isArchiveOfOne(main) || path.Ext(inv.Name) != path.Ext(main.Name) {
		return false
	}
	part, whole := inv.Bundles[0], main.Bundles[0]
	return part.PartOf == whole.Name && part.Dir == whole.Dir && part.OS == whole.OS && part.Arch == whole.Arch
}
