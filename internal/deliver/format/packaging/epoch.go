package packaging

import (
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/object/pkgmeta"
	"github.com/bundle/bundle/internal/rules/relation"
)

// epochOf returns the epoch that a package has on the targets, or else on this
// host. An epoch outranks the rest of a version, so a relation without it would
// compare nothing else. agreed is false if the targets differ.
func (p *Package) epochOf(name string) (epoch string, agreed bool) {
	format := pkgmeta.Format(p.dialect.Format)
	var epochs []string
	for _, t := range p.Targets {
		if pkg := t.View.Installed(format).Named(name); pkg != nil {
			epochs = append(epochs, relation.Epoch(pkg.Version))
		}
	}
	if len(epochs) > 0 {
		return epochs[0], len(slices.Compact(epochs)) == 1
	}
	if pkg := origin.Open(vfs.NewRoot(vfs.Host), "").Installed(format).Named(name); pkg != nil {
		return relation.Epoch(pkg.Version), true
	}
	return "", true
}
