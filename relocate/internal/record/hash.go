package record

import (
	"cmp"
	"context"
	"slices"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

// A hashing computes the digests of the tree's binaries, and of the originals of
// the vendored ones, in the background.
type hashing struct {
	originals map[*plan.Binary]*vfs.Content
	done      chan error
}

func startHashing(ctx context.Context, bundle *plan.Bundle) *hashing {
	h := &hashing{originals: map[*plan.Binary]*vfs.Content{}, done: make(chan error, 1)}
	var contents []*vfs.Content
	for _, b := range bundle.Binaries {
		shipped := bundle.Tree.Get(b.Path).Content
		contents = append(contents, shipped)
		if b.Class == manifest.Vendored {
			h.originals[b] = cmp.Or(shipped.Original(), shipped)
			if h.originals[b] != shipped {
				contents = append(contents, h.originals[b])
			}
		}
	}
	// The largest first, so that no core is left alone with one at the end.
	slices.SortStableFunc(contents, func(a, b *vfs.Content) int { return cmp.Compare(b.Size, a.Size) })
	go func() {
		h.done <- parallel.Each(ctx, contents, func(content *vfs.Content) error {
			_, err := content.SHA256(ctx)
			return err
		})
	}()
	return h
}

// fillIn hashes the remaining files, and enters every digest in the record.
func (h *hashing) fillIn(ctx context.Context, record *manifest.Record, tree *plan.Tree, from origins) (err error) {
	if err := <-h.done; err != nil {
		return err
	}
	for b, origin := range from.vendored {
		if origin.SHA256 != "" {
			continue // from the record of an earlier bundle
		}
		if origin.SHA256, err = h.originals[b].SHA256(ctx); err != nil {
			return err
		}
	}
	files := make([]*manifest.File, len(record.Files))
	for i := range files {
		files[i] = &record.Files[i]
	}
	return parallel.Each(ctx, files, func(file *manifest.File) (err error) {
		if content := tree.Get(file.Path).Content; content != nil {
			file.SHA256, err = content.SHA256(ctx)
		}
		return err
	})
}
