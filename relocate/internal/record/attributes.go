package record

import (
	"cmp"
	"io/fs"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

// attributesOf returns what not every format can hold of a node. With these in
// the record, install gets them from any artifact.
func attributesOf(node *vfs.Node) (a manifest.Attributes) {
	a.Owner, a.Group = node.Accounts()
	if node.IsSetID() {
		a.Owner, a.Group = cmp.Or(a.Owner, "root"), cmp.Or(a.Group, "root")
	}
	a.Capabilities = node.Capabilities
	if !node.Time.IsZero() {
		a.Time = node.Time.Unix()
	}
	return a
}

func unusualDirs(tree *plan.Tree) (dirs []manifest.File) {
	for name, node := range tree.All() {
		if !node.Mode.IsDir() {
			continue
		}
		if attributes := attributesOf(node); node.Mode != vfs.NewDir().Mode || attributes != (manifest.Attributes{}) {
			dirs = append(dirs, manifest.File{Path: name, Mode: manifest.Mode(node.Mode &^ fs.ModeDir), Attributes: attributes})
		}
	}
	return dirs
}
