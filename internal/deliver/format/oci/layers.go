package oci

import (
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/verify"
)

// A layer is one that we write.
type layer struct {
	comment string
	files   *vfs.Tree
	time    time.Time
}

// The layers that releases share do not carry the time of a release.
var sharedLayerTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

const (
	vendoredLayer = "vendored libraries"
	ownLayer      = "own files"
)

func partLayer(part string) string { return "the part " + part }

// addLayers sorts the bundle's files into layers, and leaves out those that stay empty.
func (i *image) addLayers(files *vfs.Tree) error {
	order := []string{vendoredLayer}
	for _, part := range i.Request.Packages {
		order = append(order, partLayer(part.Name))
	}
	trees, layerOf := map[string]*vfs.Tree{}, i.layerChooser()
	var replaced []string
	for name, node := range files.All() {
		place := i.placeOf(name, node)
		switch earlier := i.beneath.Get(place); {
		case earlier != nil && earlier.Mode.IsDir() != node.Mode.IsDir():
			return fmt.Errorf("/%s is a directory in only one of the bundle and the image beneath it; add --prefix /opt/%s", text.Printable(place), i.Request.Name)
		case node.Mode.IsDir() && !node.Listed && (earlier != nil || hasEntries(files, name)):
			continue // it comes with what it holds
		case earlier != nil && !node.Mode.IsDir():
			replaced = append(replaced, "/"+place)
		}
		comment := layerOf(name)
		if trees[comment] == nil {
			trees[comment] = vfs.NewTree()
		}
		if err := i.put(trees[comment], files, name, node); err != nil {
			return err
		}
	}
	for _, comment := range order {
		if trees[comment] != nil {
			i.layers = append(i.layers, &layer{comment, trees[comment], sharedLayerTime})
		}
	}
	i.layers = append(i.layers, &layer{ownLayer, trees[ownLayer], i.Time})
	if len(replaced) > 0 {
		i.findings = append(i.findings, verify.Finding{
			Code: code.PathConflict, Severity: verify.Warning, File: replaced[0], Files: replaced,
			Message: fmt.Sprintf("the bundle replaces %s of the image beneath it", text.Count(len(replaced), "file")),
			Fix:     "add --prefix /opt/" + i.Request.Name + ", unless that is meant",
		})
	}
	return nil
}

func hasEntries(tree *vfs.Tree, dir string) bool {
	return len(vfs.NewRoot(tree).ReadDir("/"+dir)) > 0
}

// layerChooser returns a function that names the layer of a file, given from "/".
func (i *image) layerChooser() func(name string) string {
	vendored := i.VendoredFiles()
	return func(name string) string {
		inTree, ok := vfs.Within(i.Request.Prefix, "/"+name)
		switch {
		case !ok || i.Tree.Get(inTree) == nil:
			return ownLayer
		case i.Tree.File(inTree).Part != "":
			return partLayer(i.Tree.File(inTree).Part)
		case vendored[inTree]:
			return vendoredLayer
		}
		return ownLayer
	}
}

// placeOf follows the links of the image beneath, such as /lib to /usr/lib. A
// directory in a layer would replace the link, and hide all that is behind it.
func (i *image) placeOf(name string, node *vfs.Node) string {
	if name == "." {
		return name
	}
	place := path.Join(i.placeOf(path.Dir(name), vfs.NewDir()), path.Base(name))
	if earlier := i.beneath.Get(place); earlier != nil && earlier.IsLink() && node.Mode.IsDir() {
		if real := vfs.NewRoot(i.beneath).Real("/" + place); real != "" {
			return vfs.Name(real)
		}
	}
	return place
}

// put stores a file in a layer. The directories above it are unpacked with it,
// so they get the modes and owners that they already have.
func (i *image) put(layer, files *vfs.Tree, name string, node *vfs.Node) error {
	var above []string
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		above = append(above, dir)
	}
	for _, dir := range slices.Backward(above) {
		ours := files.Get(dir)
		place := i.placeOf(dir, ours)
		if layer.Get(place) != nil {
			continue
		}
		if earlier := i.beneath.Get(place); earlier != nil && !ours.Listed {
			ours = &vfs.Node{Mode: earlier.Mode, UID: earlier.UID, GID: earlier.GID}
		}
		if err := i.putOwned(layer, place, ours); err != nil {
			return err
		}
	}
	return i.putOwned(layer, i.placeOf(name, node), i.keepLink(name, node))
}

// keepLink rewrites a relative link that would lead elsewhere from its new place.
func (i *image) keepLink(name string, node *vfs.Node) *vfs.Node {
	if !node.IsLink() || path.IsAbs(node.Link) {
		return node
	}
	dir := path.Dir(i.placeOf(name, node))
	target := i.placeOf(vfs.Name(path.Join("/", path.Dir(name), node.Link)), node)
	if path.Join(dir, node.Link) == target {
		return node
	}
	return vfs.NewLink(vfs.Relative(dir, target))
}

// putOwned gives a node the numbers of its owners, since runtimes ignore the names.
func (i *image) putOwned(layer *vfs.Tree, place string, node *vfs.Node) (err error) {
	owned := *node
	if node.Owner != "" {
		owned.UID, err = i.accounts.users.number(node.Owner)
	}
	if node.Group != "" && err == nil {
		owned.GID, err = i.accounts.groups.number(node.Group)
	}
	if err != nil {
		return fmt.Errorf("/%s: %w", text.Printable(place), err)
	}
	return layer.Put(place, &owned)
}
