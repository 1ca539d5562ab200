// Package tarball writes compressed tar archives, as artifacts or inside others.
package tarball

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
)

// Format is a tarball with one kind of compression.
type Format struct{ Method compress.Method }

// Prepare implements format.Format.
func (f Format) Prepare(job format.Job) (*format.Artifact, error) {
	return f.Artifact(job, "", vfs.Below(job.TopDir(), job.Tree.All())), nil
}

// Artifact returns a tarball of any entries. Its name has label after the architecture.
func (f Format) Artifact(job format.Job, label string, entries vfs.Entries) *format.Artifact {
	write := func(ctx context.Context, out *format.Output) error {
		body := func(w io.Writer, _ string, node *vfs.Node) error { return out.Copy(ctx, w, node) }
		return out.Compress(ctx, f.Method.Default(), func(s *compress.Stream) error { return Write(ctx, s, job.Time, entries, body) })
	}
	return &format.Artifact{Name: job.FileName(label + ".tar" + f.Method.Suffix()), Compression: f.Method.Default(), Write: write}
}

// Write leaves the bytes of regular files to body. It writes GNU's format, the
// only one with long names and large files that dpkg reads. Only an entry with
// capabilities needs pax.
func Write(ctx context.Context, stream *compress.Stream, date time.Time, entries vfs.Entries, body func(w io.Writer, name string, node *vfs.Node) error) error {
	archive := tar.NewWriter(stream)
	for name, node := range entries {
		if err := archive.WriteHeader(Header(name, node, date)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		err := context.Cause(ctx)
		if err == nil && node.Content != nil {
			stream.StartFile(node.Content)
			err = body(archive, name, node)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// Header describes a node in GNU's format.
func Header(name string, node *vfs.Node, date time.Time) *tar.Header {
	h := &tar.Header{
		Format: tar.FormatGNU, Name: name, Mode: int64(vfs.UnixMode(node.Mode)), ModTime: node.TimeOr(date),
	}
	h.Uname, h.Uid = account(node, node.Owner, node.UID)
	h.Gname, h.Gid = account(node, node.Group, node.GID)
	if node.Capabilities != "" {
		attribute, _ := vfs.EncodeCapabilities(node.Capabilities) // the text came from such an attribute
		h.Format, h.PAXRecords = tar.FormatPAX, map[string]string{"SCHILY.xattr." + vfs.CapabilityAttribute: string(attribute)}
	}
	switch {
	case node.Mode.IsDir():
		h.Typeflag, h.Name = tar.TypeDir, name+"/"
	case node.IsLink():
		h.Typeflag, h.Linkname = tar.TypeSymlink, node.Link
	default:
		h.Typeflag, h.Size = tar.TypeReg, node.Size()
	}
	return h
}

// account returns the name and the number to store. Where the name is unknown,
// tar and dpkg go by the number, which must not make a file setuid root.
func account(node *vfs.Node, name string, id int) (string, int) {
	const nobody = 65534
	switch {
	case id != 0:
		return name, id
	case name == "" || name == "root":
		return "root", 0
	case node.IsSetID():
		return name, nobody
	}
	return name, 0
}
