package apk

// An apk is two gzip streams, which together hold one tar archive: first the
// control files without an end mark, and then the payload. .PKGINFO has the
// SHA-256 of the compressed payload, and each header the SHA-1 of its file.

import (
	"archive/tar"
	"context"
	"crypto/sha1"
	"fmt"
	"io"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/deliver/format/tarball"
)

// As in a deb or rpm, an upgrade runs the install scripts too.
var scriptNames = map[packaging.Phase][]string{
	packaging.PreInstall: {".pre-install", ".pre-upgrade"}, packaging.PostInstall: {".post-install", ".post-upgrade"},
	packaging.PreRemove: {".pre-deinstall"}, packaging.PostRemove: {".post-deinstall"},
}

func (a *apk) write(ctx context.Context, out *format.Output) error {
	return out.Spool(ctx, a.writePayload, func(payload *vfs.Content) error {
		digest, err := payload.SHA256(ctx)
		if err != nil {
			return err
		}
		if err := out.Compress(ctx, a.Compression, func(s *compress.Stream) error { return a.writeControl(s, digest) }); err != nil {
			return err
		}
		return payload.CopyTo(ctx, out)
	})
}

func (a *apk) writeControl(w io.Writer, payloadDigest string) error {
	archive := tar.NewWriter(w)
	add := func(name string, mode int64, content string) error {
		header := &tar.Header{Format: tar.FormatUSTAR, Name: name, Mode: mode, Size: int64(len(content)), ModTime: a.Time}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.WriteString(archive, content)
		return err
	}
	if err := add(".PKGINFO", 0o644, strings.Join(a.pkgInfo, "\n")+"\ndatahash = "+payloadDigest+"\n"); err != nil {
		return err
	}
	for _, phase := range packaging.Phases {
		if a.Scripts[phase] == "" {
			continue
		}
		for _, name := range scriptNames[phase] {
			if err := add(name, 0o755, a.Scripts[phase]); err != nil {
				return err
			}
		}
	}
	return archive.Flush()
}

func (a *apk) writePayload(ctx context.Context, out *format.Output) error {
	return out.Compress(ctx, a.Compression, func(stream *compress.Stream) error {
		archive := tar.NewWriter(stream)
		for name, node := range a.Root.All() {
			err := a.writeHeader(ctx, archive, name, node)
			if err == nil && node.Content != nil {
				stream.StartFile(node.Content)
				err = out.Copy(ctx, archive, node)
			}
			if err != nil {
				return err
			}
		}
		return archive.Close()
	})
}

func (a *apk) writeHeader(ctx context.Context, archive *tar.Writer, name string, node *vfs.Node) error {
	header := tarball.Header(name, node, a.Time)
	header.Format = tar.FormatPAX
	if !node.Mode.IsDir() {
		content, digest := node.Content, sha1.New()
		if node.IsLink() {
			content = vfs.Bytes([]byte(node.Link))
		}
		if err := content.CopyTo(ctx, digest); err != nil {
			return err
		}
		if header.PAXRecords == nil {
			header.PAXRecords = map[string]string{}
		}
		header.PAXRecords["APK-TOOLS.checksum.SHA1"] = fmt.Sprintf("%x", digest.Sum(nil))
	}
	if err := archive.WriteHeader(header); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
