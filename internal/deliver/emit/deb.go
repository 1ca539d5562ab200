package emit

import (
	"bytes"
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/manifest"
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

// debInventory is what the control archive says about the data archive.
type debInventory struct {
	md5sums, conffiles bytes.Buffer
	installedKiB       int64
}

func (e *emitter) writeDeb(ctx context.Context, w io.Writer) error {
	p := e.packaging[manifest.Deb]
	var inventory debInventory
	writeData := func(ctx context.Context, w io.Writer) error { return e.writeDebData(ctx, w, &inventory) }
	return e.stage.spool(ctx, writeData, func(data *vfs.Content) error {
		if data.Size > maxArMemberSize {
			return fmt.Errorf("its files take %s, and a deb holds less than 10 GB; use another format", text.Size(data.Size))
		}
		control, err := e.controlArchive(ctx, &inventory)
		if err != nil {
			return err
		}
		members := []arMember{
			{"debian-binary", vfs.Bytes([]byte("2.0\n"))},
			{"control.tar.gz", control},
			{"data.tar" + methods[p.compression.method].suffix, data},
		}
		if p.signer != nil {
			signature, err := p.signer.signArmored(ctx, members[0].Content, control, data)
			if err != nil {
				return err
			}
			members = append(members, arMember{"_gpgorigin", vfs.Bytes(signature)})
		}
		return e.writeAr(ctx, w, members)
	})
}

func (e *emitter) writeDebData(ctx context.Context, w io.Writer, inventory *debInventory) error {
	docs, err := e.debianDocs()
	if err != nil {
		return err
	}
	all := below(".", e.Packages[manifest.Deb].Root.All(), docs)
	for _, node := range all {
		inventory.installedKiB += max(1, (node.Size()+1023)/1024)
	}
	hash := md5.New()
	return e.writeTar(ctx, w, e.packaging[manifest.Deb].compression, all, func(w io.Writer, name string, node *vfs.Node) error {
		name = strings.TrimPrefix(name, "./")
		if node.Config != vfs.NotConfig {
			// dpkg keeps the digests of these itself.
			fmt.Fprintf(&inventory.conffiles, "/%s\n", name)
			return e.copyContent(ctx, w, node)
		}
		hash.Reset()
		err := e.copyContent(ctx, io.MultiWriter(w, hash), node)
		fmt.Fprintf(&inventory.md5sums, "%x  %s\n", hash.Sum(nil), name)
		return err
	})
}

func (e *emitter) writeAr(ctx context.Context, w io.Writer, members []arMember) error {
	if _, err := io.WriteString(w, "!<arch>\n"); err != nil {
		return err
	}
	for _, m := range members {
		if _, err := fmt.Fprintf(w, "%-16s%-12d0     0     100644  %-10d`\n", m.name, e.time.Unix(), m.Size); err != nil {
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
