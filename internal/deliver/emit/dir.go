package emit

import (
	"context"
	"fmt"
	"os"
	"path"

	"github.com/bundle/bundle/manifest"
)

// writeDir stores the tree as a directory, and returns the size of its files.
func (e *emitter) writeDir(ctx context.Context, dir string) (size int64, err error) {
	if err := e.Tree.WriteDir(ctx, dir, e.time); err != nil {
		return 0, err
	}
	for _, node := range e.Tree.All() {
		if node.Content != nil {
			size += node.Size()
		}
	}
	if e.Progress != nil {
		e.Progress(size)
	}
	return size, nil
}

// checkReplaceable keeps an artifact from taking the place of the user's files.
// NAME-VERSION is also what source directories are called.
func (e *emitter) checkReplaceable(out output) error {
	name := e.stage.finalPath(out.name)
	info, _ := os.Lstat(name)
	record := path.Join(manifest.RecordDir, e.Manifest.Name+".json")
	switch {
	case info == nil:
	case out.write != nil && info.IsDir():
		return fmt.Errorf("cannot write %s: a directory has that name; move it, or choose another output directory", name)
	case out.write == nil && (!info.IsDir() || !exists(name+"/"+record)):
		return fmt.Errorf("%s exists, and is not an earlier artifact: it has no %s; move it, or choose another output directory", name, record)
	}
	return nil
}
