package archive

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// A layer deletes NAME with an entry .wh.NAME, and empties a directory with an
// entry .wh..wh..opq in it. Both hide only what earlier layers brought, wherever
// they stand in their own.
const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

// layer records the paths that the current layer has brought.
type layer map[string]layerState

type layerState uint8

const (
	untouched layerState = iota
	touched
	emptied // touched, and nothing older is left below it
)

func (l layer) touch(place string) {
	for ; l != nil && l[place] == untouched; place = path.Dir(place) {
		l[place] = touched
	}
}

func (b *builder) whiteout(marker string) error {
	dir, base := path.Dir(marker), path.Base(marker)
	if err := b.keepDir(dir); err != nil {
		return err
	}
	if base == opaqueMarker {
		return b.hideBelow(dir)
	}
	hidden := strings.TrimPrefix(base, whiteoutPrefix)
	if hidden == "" || hidden == "." || hidden == ".." {
		return errors.New("the whiteout names no file")
	}
	return b.hide(path.Join(dir, hidden))
}

func (b *builder) hide(place string) error {
	if b.layer[place] == untouched {
		b.tree.Remove(place)
		return nil
	}
	return b.hideBelow(place)
}

func (b *builder) hideBelow(dir string) error {
	if node := b.tree.Get(dir); node == nil || !node.Mode.IsDir() || b.layer[dir] == emptied {
		return nil
	}
	b.layer[dir] = emptied
	entries, err := fs.ReadDir(b.tree, dir)
	for _, entry := range entries {
		err = errors.Join(err, b.hide(path.Join(dir, entry.Name())))
	}
	return err
}
