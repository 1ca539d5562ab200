package deb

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
	nfpmdeb "github.com/goreleaser/nfpm/v2/deb"
	"github.com/klauspost/compress/gzip"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/internal/deliver/format/tarball"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/manifest"
)

func maintainer(m *manifest.Manifest) string {
	return cmp.Or(strings.TrimSpace(m.Maintainer), "Unspecified <unspecified@example.invalid>")
}

func (d *deb) controlArchive(ctx context.Context, out *format.Output, inventory *inventory) (*vfs.Content, error) {
	control, err := d.controlFile(inventory.installedKiB)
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
	add("shlibs", 0o644, d.shlibs())
	if len(d.Public) > 0 {
		add("triggers", 0o644, []byte("activate-noawait ldconfig\n"))
	}
	for phase, script := range d.Scripts {
		add(string(phase), 0o755, []byte(script))
	}
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	body := func(w io.Writer, _ string, node *vfs.Node) error { return node.Content.CopyTo(ctx, w) }
	err = out.Into(&archive).Compress(ctx, compress.Gzip.Default(), func(s *compress.Stream) error {
		return tarball.Write(ctx, s, d.Time, vfs.Below(".", files.All()), body)
	})
	return vfs.Bytes(archive.Bytes()), err
}

func (d *deb) relations(field relation.Field) []string {
	if takesChoices(field) {
		return relation.MergeDeb(d.Relations[field])
	}
	return slices.Compact(slices.Sorted(slices.Values(d.Relations[field])))
}

// controlFile has nfpm build a deb without files, and takes its control file.
func (d *deb) controlFile(installedKiB int64) ([]byte, error) {
	m := &d.Request.Manifest
	summary, details, _ := strings.Cut(d.Description, "\n")
	info := &nfpm.Info{
		Name: d.name, Platform: "linux", MTime: d.Time,
		Epoch: m.Epoch, Version: d.Version, VersionSchema: "none", Release: d.Release,
		Section: cmp.Or(strings.TrimSpace(m.Section), "misc"), Priority: strings.TrimSpace(m.Priority),
		Maintainer: maintainer(m), Homepage: strings.TrimSpace(m.Homepage), Description: summary,
		Overridables: nfpm.Overridables{
			Depends: d.relations(relation.Depends), Recommends: d.relations(relation.Recommends), Suggests: d.relations(relation.Suggests),
			Conflicts: d.relations(relation.Conflicts), Replaces: d.relations(relation.Replaces), Provides: d.relations(relation.Provides),
			Deb: nfpm.Deb{
				Arch: d.Machine.Deb, Compression: string(compress.None),
				Predepends: d.relations(predepends), Breaks: d.relations(breaks),
			},
		},
	}
	var empty bytes.Buffer
	if err := nfpmdeb.Default.Package(info, &empty); err != nil {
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
	control = append(control, extendedDescription(details)...)
	const sizeLine = "\nInstalled-Size: %d\n"
	return bytes.Replace(control, fmt.Appendf(nil, sizeLine, 0), fmt.Appendf(nil, sizeLine, installedKiB), 1), err
}

// extendedDescription keeps each line's indentation, which nfpm would remove. dpkg
// shows a line with more than one leading space as it stands.
func extendedDescription(details string) (lines []byte) {
	for line := range strings.Lines(details) {
		line = strings.ReplaceAll(strings.TrimRight(line, " \t\n"), "\t", "    ")
		if strings.HasPrefix(line, ".") {
			line = " " + line // a leading dot is dpkg's own
		}
		lines = fmt.Appendf(lines, " %s\n", cmp.Or(line, "."))
	}
	return lines
}

// debianDocs returns the changelog and copyright file that Debian's policy asks
// of a package in /usr, and their directories, as far as the package lacks them.
func (d *deb) debianDocs() (vfs.Entries, error) {
	m, root, docs := &d.Request.Manifest, d.Root, vfs.NewTree()
	missing := func(yield func(string, *vfs.Node) bool) {
		for name, node := range docs.All() {
			if root.Get(name) == nil && !yield(name, node) {
				return
			}
		}
	}
	dir := "usr/share/doc/" + d.name
	for above := dir; above != "."; above = path.Dir(above) {
		if node := root.Get(above); node != nil && !node.Mode.IsDir() {
			return missing, nil
		}
	}
	if m.Prefix != "/usr" {
		return missing, nil
	}
	changelog, err := d.changelog()
	if err == nil {
		err = docs.Put(dir+"/changelog.Debian.gz", &vfs.Node{Mode: 0o644, Content: changelog})
	}
	if err == nil && m.License != "" {
		err = docs.Put(dir+"/copyright", &vfs.Node{Mode: 0o644, Content: copyright(m)})
	}
	return missing, err
}

func (d *deb) changelog() (*vfs.Content, error) {
	m := &d.Request.Manifest
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	w.ModTime = time.Unix(0, 0)
	_, err = fmt.Fprintf(w, "%s (%s-%s) unstable; urgency=medium\n\n  * Package version %s.\n\n -- %s  %s\n",
		d.name, d.fullVersion, d.Release, m.Version, maintainer(m), d.Time.Format(time.RFC1123Z))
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
