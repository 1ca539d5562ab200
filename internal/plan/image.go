package plan

import (
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/manifest"
)

// Image is what a container image holds beneath the bundle. One field is set.
type Image struct {
	// Base is the image that the user named.
	Base *archive.Archive
	// System holds, from "/", the build's copies of the libraries that the bundle
	// leaves to its target. Libraries leads from each soname to its path there.
	System    *vfs.Tree
	Libraries map[string]string
}

// VendoredFiles returns the names of the files in the tree that are other
// people's: vendored libraries with their links and licences, and what recipes ship.
func (b *Bundle) VendoredFiles() map[string]bool {
	vendored := map[string]bool{}
	for _, library := range b.Libraries {
		if library.Class != manifest.Vendored {
			continue
		}
		vendored[library.Path] = true
		if library.Origin != nil {
			for _, text := range library.Origin.LicenseFiles {
				vendored[text] = true
			}
		}
	}
	for file, node := range b.Tree.Files() {
		if file.Recipe != "" || node.IsLink() && vendored[b.Tree.Real(file.Path)] {
			vendored[file.Path] = true
		}
	}
	return vendored
}
