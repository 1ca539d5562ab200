package verify

import (
	"slices"

	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/load"
)

// isPartAlone reports whether a bundle is a part that is checked without its
// main package. An installed part has no such excuse.
func (d *deployment) isPartAlone(bundle *subject.Bundle) bool {
	if bundle == nil || bundle.PartOf == "" || d.Archive == nil || d.IsImage() {
		return false
	}
	return !slices.ContainsFunc(d.Bundles, func(other *subject.Bundle) bool { return other.Name == bundle.PartOf })
}

func (d *deployment) isInPart(o *load.Object) bool {
	bundle, _ := d.recorded(o.Real)
	return bundle != nil && bundle.PartOf != ""
}

// isLeftToMainPackage reports whether a need would be met by a main package that is not at hand.
func (in *inspection) isLeftToMainPackage(by *load.Object, need *load.Need) bool {
	bundle, _ := in.recorded(by.Real)
	if !in.isPartAlone(bundle) {
		return false
	}
	library := bundle.Library(need.Soname())
	return library != nil && library.InMainPackage
}
