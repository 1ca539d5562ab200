package emit

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/blakesmith/ar"
	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/klauspost/compress/gzip"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/relation"
	"github.com/bundle/bundle/manifest"
)

func maintainer(m *manifest.Manifest) string {
	return cmp.Or(strings.TrimSpace(m.Maintainer), "Unspecified <unspecified@example.invalid>")
}

func (e *emitter) controlArchive(ctx context.Context, inventory *debInventory) (*vfs.Content, error) {
	control, err := e.controlFile(inventory.installedKiB)
	if err != nil {
		return nil, err
	}
	files := vfs.NewTree()
	add := func(name string, mode fs.FileMode, data []byte) {
		if len(data) > 0 && err == nil {
			err = files.Put(name, &vfs.Node{Mode: mode, Content: vfs.Bytes(data)})
		}
	}
	add("control", 0o644, control)
	add("md5sums", 0o644, inventory.md5sums.Bytes())
	add("conffiles", 0o644, inventory.conffiles.Bytes())
	p := e.Packages[manifest.Deb]
	if len(p.Shlibs) > 0 {
		add("shlibs", 0o644, []byte(strings.Join(p.Shlibs, "\n")+"\n"))
	}
	if p.Ldconfig {
		add("triggers", 0o644, []byte("activate-noawait ldconfig\n"))
	}
	for phase, script := range e.packaging[manifest.Deb].scripts {
		add(string(phase), 0o755, []byte(script))
	}
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	err = e.writeTar(ctx, &archive, gzipMethod.atDefaultLevel(), below(".", files.All()), func(w io.Writer, _ string, node *vfs.Node) error {
		return node.Content.CopyTo(ctx, w)
	})
	return vfs.Bytes(archive.Bytes()), err
}

// controlFile has nfpm build a deb without files, and takes its control file.
func (e *emitter) controlFile(installedKiB int64) ([]byte, error) {
	m := e.Manifest
	relations := func(f field) []string { return e.relations(manifest.Deb, f) }
	info := &nfpm.Info{
		Name: PackageName(m.Name, manifest.Deb), Platform: "linux", MTime: e.time,
		Epoch: m.Epoch, Version: relation.PackageVersion(m.Version), VersionSchema: "none", Release: release(m),
		Section: cmp.Or(strings.TrimSpace(m.Section), "misc"), Priority: strings.TrimSpace(m.Priority),
		Maintainer: maintainer(m), Homepage: strings.TrimSpace(m.Homepage), Description: description(m),
		Overridables: nfpm.Overridables{
			Depends: relations(depends), Recommends: relations(recommends), Suggests: relations(suggests),
			Conflicts: relations(conflicts), Replaces: relations(replaces), Provides: relations(provides),
			Deb: nfpm.Deb{
				Arch: packageArch(e.Arch, manifest.Deb), Compression: string(noMethod),
				Predepends: relations(predepends), Breaks: relations(breaks),
			},
		},
	}
	var empty bytes.Buffer
	if err := deb.Default.Package(info, &empty); err != nil {
		return nil, err
	}
	members := ar.NewReader(&empty)
	for range []string{"debian-binary", "control.tar.gz"} {
		if _, err := members.Next(); err != nil {
			return nil, err
		}
	}
	unzipped, err := gzip.NewReader(members)
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(unzipped)
	if _, err := files.Next(); err != nil {
		return nil, err
	}
	control, err := io.ReadAll(files)
	const sizeLine = "\nInstalled-Size: %d\n"
	return bytes.Replace(control, fmt.Appendf(nil, sizeLine, 0), fmt.Appendf(nil, sizeLine, installedKiB), 1), err
}

// debianDocs returns the changelog and copyright file that Debian's policy asks
// of a package in /usr, and their directories, as far as the package lacks them.
func (e *emitter) debianDocs() (entries, error) {
	m, root, docs := e.Manifest, e.Packages[manifest.Deb].Root, vfs.NewTree()
	missing := func(yield func(string, *vfs.Node) bool) {
		for name, node := range docs.All() {
			if root.Get(name) == nil && !yield(name, node) {
				return
			}
		}
	}
	name := PackageName(m.Name, manifest.Deb)
	dir := "usr/share/doc/" + name
	for above := dir; above != "."; above = path.Dir(above) {
		if node := root.Get(above); node != nil && !node.Mode.IsDir() {
			return missing, nil
		}
	}
	if path.Clean(cmp.Or(m.Prefix, "/usr")) != "/usr" {
		return missing, nil
	}
	changelog, err := e.changelog(name)
	if err == nil {
		err = docs.Put(dir+"/changelog.Debian.gz", &vfs.Node{Mode: 0o644, Content: changelog})
	}
	if err == nil && m.License != "" {
		err = docs.Put(dir+"/copyright", &vfs.Node{Mode: 0o644, Content: copyright(m)})
	}
	return missing, err
}

func (e *emitter) changelog(name string) (*vfs.Content, error) {
	m := e.Manifest
	version := versionRelease(m)
	if m.Epoch != "" {
		version = m.Epoch + ":" + version
	}
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	w.ModTime = time.Unix(0, 0)
	_, err = fmt.Fprintf(w, "%s (%s) unstable; urgency=medium\n\n  * Package version %s.\n\n -- %s  %s\n",
		name, version, m.Version, maintainer(m), e.time.Format(time.RFC1123Z))
	err = cmp.Or(err, w.Close())
	return vfs.Bytes(packed.Bytes()), err
}

// copyright states the licence, and points to those texts that Debian installs.
func copyright(m *manifest.Manifest) *vfs.Content {
	text := fmt.Appendf(nil, "Upstream-Name: %s\nLicense: %s\n", m.Name, m.License)
	common := regexp.MustCompile(`\b(Apache-2\.0|MPL-(1\.1|2\.0)|GFDL(-1\.[23])?|LGPL(-(2\.1|2|3))?|GPL(-[123])?)`).FindAllString(m.License, -1)
	slices.Sort(common)
	for _, license := range slices.Compact(common) {
		text = fmt.Appendf(text, "\nOn Debian systems the text of %s is in /usr/share/common-licenses/%[1]s\n", license)
	}
	return vfs.Bytes(text)
}
