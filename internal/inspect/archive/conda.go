package archive

import (
	"fmt"
	"io/fs"

	"github.com/bundle/bundle/internal/base/vfs"
)

// A conda package is a tarball with info/index.json, or a zip that holds its
// files in one tarball and that information in another.

func isCondaTarball(tree *vfs.Tree) bool {
	return tree.Get("info/index.json") != nil && (tree.Get("info/paths.json") != nil || tree.Get("info/files") != nil)
}

// readConda returns the zip itself if that is no conda package.
func (u *unpacker) readConda(zip *Archive) (*Archive, error) {
	payloads, _ := fs.Glob(zip.Tree, "pkg-*.tar.zst")
	if len(payloads) != 1 || zip.Tree.Get("metadata.json") == nil || zip.Tree.Get(payloads[0]).Content == nil {
		return zip, nil
	}
	b, payload := u.newBuilder(), zip.Tree.Get(payloads[0]).Content
	u.expectTars(payload)
	err := u.withSource(payload, func(in source) error {
		return u.withStream(in, func(s *stream) error { return s.readTar(b) })
	})
	if err != nil {
		return nil, fmt.Errorf("member %.200q: %w", payloads[0], err)
	}
	return &Archive{Kind: Conda, Tree: b.tree}, nil
}
