package archive

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/stanza"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

var debSuffixes = map[Compression]string{Uncompressed: "", Gzip: ".gz", Zstd: ".zst", XZ: ".xz", Bzip2: ".bz2", LZMA: ".lzma"}

func isDeb(head []byte) bool { return bytes.HasPrefix(head, []byte(arMagic+"debian-binary")) }

func (u *unpacker) readDeb(in source) (*Archive, error) {
	members, err := ReadAr(in, in.Size())
	if err != nil {
		return nil, err
	}
	// dpkg passes over members that start with "_", and stops after the data.
	members = slices.DeleteFunc(members, func(m Member) bool { return strings.HasPrefix(m.Name, "_") })
	if len(members) < 3 {
		return nil, errors.New("the deb lacks control.tar or data.tar; the file is truncated or damaged")
	}
	version, err := in.slice(members[0].Offset, members[0].Size).head()
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(version, []byte("2.")) {
		return nil, fmt.Errorf("the deb has the unknown format %.20q", bytes.TrimSpace(version))
	}
	deb := &Archive{Kind: Deb}
	control, err := u.readDebMember(deb, in, members[1], "control.tar")
	if err != nil {
		return nil, err
	}
	if deb.Package, err = u.readControl(control); err != nil {
		return nil, fmt.Errorf("the control file: %w", err)
	}
	deb.Tree, err = u.readDebMember(deb, in, members[2], "data.tar")
	return deb, err
}

func (u *unpacker) readDebMember(deb *Archive, in source, member Member, stem string) (*vfs.Tree, error) {
	b, tar := u.newBuilder(), in.slice(member.Offset, member.Size)
	u.expectTars(tar.content)
	err := u.withStream(tar, func(s *stream) error {
		if want := stem + debSuffixes[s.compression]; member.Name != want { // dpkg goes by the name
			return fmt.Errorf("by its place and content it should be %s", want)
		}
		if !slices.Contains(deb.Compressions, s.compression) {
			deb.Compressions = append(deb.Compressions, s.compression)
		}
		return s.readTar(b)
	})
	if err != nil {
		return nil, fmt.Errorf("member %.200q: %w", member.Name, err)
	}
	return b.tree, nil
}

func (u *unpacker) readControl(control *vfs.Tree) (pkg pkgmeta.Package, err error) {
	node := control.Get("control")
	if node == nil || node.Content == nil {
		return pkg, errors.New("it is missing")
	}
	text, err := u.readDocument(node.Content)
	if err != nil {
		return pkg, err
	}
	for fields := range stanza.All(text) {
		pkg = pkgmeta.FromControl(fields)
		break
	}
	if pkg.Name == "" {
		return pkg, errors.New("it names no package")
	}
	script := func(name string) string {
		data, _ := vfs.NewRoot(control).ReadFile("/"+name, maxDocumentSize)
		return string(data)
	}
	pkg.RunsLdconfig = pkgmeta.CallsLdconfig(script("triggers") + "\n" + script("postinst"))
	pkg.PreInstall = script("preinst")
	return pkg, nil
}
