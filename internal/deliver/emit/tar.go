package emit

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
)

// entries are an archive's names and nodes, each directory before what it holds.
type entries = iter.Seq2[string, *vfs.Node]

// below yields the directory top, and then the entries inside it.
func below(top string, inner ...entries) entries {
	return func(yield func(string, *vfs.Node) bool) {
		if !yield(top, vfs.NewDir()) {
			return
		}
		for _, list := range inner {
			for name, node := range list {
				if !yield(top+"/"+name, node) {
					return
				}
			}
		}
	}
}

// tarball returns the writer of a tarball that holds tree below top, if any.
func (e *emitter) tarball(format manifest.Format, top string, tree *vfs.Tree) func(context.Context, io.Writer) error {
	method, all := gzipMethod, tree.All()
	if format == manifest.TarZst {
		method = zstdMethod
	}
	if top != "" {
		all = below(top, all)
	}
	return func(ctx context.Context, w io.Writer) error {
		return e.writeTar(ctx, w, method.atDefaultLevel(), all, func(w io.Writer, _ string, node *vfs.Node) error {
			return e.copyContent(ctx, w, node)
		})
	}
}

// writeTar leaves the bytes of regular files to body. It writes GNU's format,
// the only one with long names and large files that dpkg reads.
func (e *emitter) writeTar(ctx context.Context, w io.Writer, c compression, all entries, body func(w io.Writer, name string, node *vfs.Node) error) error {
	return c.compress(ctx, w, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		for name, node := range all {
			header := tar.Header{
				Format: tar.FormatGNU, Name: name, Mode: int64(vfs.UnixMode(node.Mode)), ModTime: e.time,
				Uname: cmp.Or(node.Owner, "root"), Gname: cmp.Or(node.Group, "root"),
			}
			switch {
			case node.Mode.IsDir():
				header.Typeflag, header.Name = tar.TypeDir, name+"/"
			case node.IsLink():
				header.Typeflag, header.Linkname = tar.TypeSymlink, node.Link
			default:
				header.Typeflag, header.Size = tar.TypeReg, node.Size()
			}
			if err := archive.WriteHeader(&header); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			err := context.Cause(ctx)
			if err == nil && header.Typeflag == tar.TypeReg {
				err = body(archive, name, node)
			}
			if err != nil {
				return err
			}
		}
		return archive.Close()
	})
}
