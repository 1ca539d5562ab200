package deb

import (
	"bytes"
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/tarball"
)

// A deb is an ar archive of a version number, a control archive and a data
// archive. nfpm would hold the data in memory and compress it on one core, so it
// only renders the control file, and the rest is streamed here.

// An ar header has ten digits for a size.
const maxArMemberSize = 9_999_999_999

type arMember struct {
	name string
	*vfs.Content
}

// inventory is what the control archive says about the data archive.
type inventory struct {
	md5sums, conffiles bytes.Buffer
	installedKiB       int64
}

func (d *deb) write(ctx context.Context, out *format.Output) error {
	var files inventory
	writeData := func(ctx context.Context, out *format.Output) error { return d.writeData(ctx, out, &files) }
	return out.Spool(ctx, writeData, func(data *vfs.Content) error {
		if data.Size > maxArMemberSize {
			return fmt.Errorf("its files take %s, and a deb holds less than 10 GB; use another format", text.Size(data.Size))
		}
		control, err := d.controlArchive(ctx, out, &files)
		if err != nil {
			return err
		}
		members := []arMember{
			{"debian-binary", vfs.Bytes([]byte("2.0\n"))},
			{"control.tar.gz", control},
			{"data.tar" + d.Compression.Method.Suffix(), data},
		}
		if d.Signer != nil {
			signature, err := d.Signer.Sign(ctx, openpgp.ArmoredDetachSign, d.Time, members[0].Content, control, data)
			if err != nil {
				return err
			}
			members = append(members, arMember{"_gpgorigin", vfs.Bytes(signature)})
		}
		return d.writeAr(ctx, out, members)
	})
}

func (d *deb) writeData(ctx context.Context, out *format.Output, files *inventory) error {
	docs, err := d.debianDocs()
	if err != nil {
		return err
	}
	all := vfs.Below(".", d.Root.All(), docs)
	for _, node := range all {
		files.installedKiB += max(1, (node.Size()+1023)/1024)
	}
	hash := md5.New()
	body := func(w io.Writer, name string, node *vfs.Node) error {
		name = strings.TrimPrefix(name, "./")
		if node.Config != vfs.NotConfig {
			// dpkg keeps the digests of these itself.
			fmt.Fprintf(&files.conffiles, "/%s\n", name)
			return out.Copy(ctx, w, node)
		}
		hash.Reset()
		err := out.Copy(ctx, io.MultiWriter(w, hash), node)
		fmt.Fprintf(&files.md5sums, "%x  %s\n", hash.Sum(nil), name)
		return err
	}
	return out.Compress(ctx, d.Compression, func(s *compress.Stream) error { return tarball.Write(ctx, s, d.Time, all, body) })
}

func (d *deb) writeAr(ctx context.Context, w io.Writer, members []arMember) error {
	if _, err := io.WriteString(w, "!<arch>\n"); err != nil {
		return err
	}
	for _, m := range members {
		if _, err := fmt.Fprintf(w, "%-16s%-12d0     0     100644  %-10d`\n", m.name, d.Time.Unix(), m.Size); err != nil {
			return err
		}
		if err := m.CopyTo(ctx, w); err != nil {
			return err
		}
		if _, err := io.WriteString(w, "\n"[:m.Size%2]); err != nil {
			return err
		}
	}
	return nil
}
