package packaging

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goreleaser/nfpm/v2"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/rules/relation"
)

// Info returns what nfpm needs to describe the package. The description is cut
// to its first line, which is all that a .PKGINFO holds.
func (p *Package) Info(name, version string) *nfpm.Info {
	m := &p.Request.Manifest
	summary, _, _ := strings.Cut(p.Description, "\n")
	sorted := func(field relation.Field) []string {
		return slices.Compact(slices.Sorted(slices.Values(p.Relations[field])))
	}
	return &nfpm.Info{
		Name: name, Platform: "linux", MTime: p.Time, Version: version, VersionSchema: "none", Release: p.Release,
		Description: summary, Maintainer: strings.TrimSpace(m.Maintainer), Homepage: strings.TrimSpace(m.Homepage), License: m.License,
		Overridables: nfpm.Overridables{
			Depends: sorted(relation.Depends), Recommends: sorted(relation.Recommends), Suggests: sorted(relation.Suggests),
			Conflicts: sorted(relation.Conflicts), Replaces: sorted(relation.Replaces), Provides: sorted(relation.Provides),
		},
	}
}

// PkgInfo has nfpm build a package without files, and returns its .PKGINFO with
// the size of ours. The payload is not left to nfpm: for an apk it holds all of
// it in memory, and for pacman it drops the owners of files.
func (p *Package) PkgInfo(packager nfpm.Packager, info *nfpm.Info, decode func(io.Reader) (io.ReadCloser, error)) ([]string, error) {
	var empty bytes.Buffer
	if err := packager.Package(info, &empty); err != nil {
		return nil, err
	}
	stream, err := decode(&empty)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	members := tar.NewReader(stream)
	if _, err := members.Next(); err != nil {
		return nil, err
	}
	rendered, err := io.ReadAll(members)
	var size int64
	for _, node := range p.Root.All() {
		size += node.Size()
	}
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(rendered)), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "size = ") || strings.HasPrefix(line, "datahash = ")
	})
	return append(lines, fmt.Sprint("size = ", size)), err
}

// RefuseTopLevelDots fails for a file such as /.PKGINFO, which apk and pacman
// take for their own, and do not install.
func (p *Package) RefuseTopLevelDots() error {
	for _, entry := range vfs.NewRoot(p.Root).ReadDir("/") {
		if strings.HasPrefix(entry.Name(), ".") {
			return fmt.Errorf("/%s starts with a dot, which %s keeps for its own files; rename or exclude it", text.Printable(entry.Name()), p.dialect.Format)
		}
	}
	return nil
}
