package relocate

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// origins says where the files that are not the user's own come from.
type origins struct {
	packages map[string]*origin.Package // by path on this machine
	vendored map[*binary]*manifest.Origin
}

// traceOrigins finds each outside library's package, and adds the licence texts
// of those that are shipped to the tree.
func traceOrigins(j *job, tree *layout, c *closure) (*origins, error) {
	vendored := slices.DeleteFunc(slices.Clone(c.binaries), func(b *binary) bool { return b.class != manifest.Vendored })
	var paths []string
	for _, b := range vendored {
		paths = append(paths, b.source.Path)
	}
	for _, lib := range c.libraries {
		if lib.class == manifest.Declared && lib.source.Info != nil {
			paths = append(paths, lib.source.Path)
		}
	}
	database := origin.Open(j.root, j.sysroot)
	o := &origins{database.Owners(paths), map[*binary]*manifest.Origin{}}
	var unknown []string
	for _, b := range vendored {
		pkg, from := o.packages[b.source.Path], new(manifest.Origin)
		if pkg != nil {
			from.Manager, from.Package, from.Version = string(pkg.Manager), pkg.Name, pkg.Version
		}
		license := database.License(pkg, b.source.Path)
		for _, file := range license.Files {
			dir := cmp.Or(from.Package, path.Base(b.dest))
			if file.Common {
				dir = "common"
			}
			dest, node := tree.landing(path.Join("share/doc", j.Name, "licenses", dir, file.Name)), fileNode(file.Entry)
			if node.Mode = 0o644; tree.Get(dest) == nil {
				if err := tree.put(dest, node, file.Entry.Path); err != nil {
					return nil, err
				}
			}
			from.LicenseFiles = append(from.LicenseFiles, dest)
		}
		if from.License, o.vendored[b] = license.Name, from; len(license.Files) == 0 {
			unknown = append(unknown, b.dest)
		}
	}
	if len(unknown) > 0 {
		j.findings = append(j.findings, verify.Finding{
			Code: code.UnknownLicense, Severity: verify.Warning, File: unknown[0], Files: unknown,
			Message: fmt.Sprintf("no licence text was found for %s", text.Count(len(unknown), "vendored library")),
			Fix:     "check that you may ship them, and add their licences under contents; or leave them to the target with --external",
		})
	}
	return o, nil
}

// versionOf returns a library's version by its file name, or else its package.
func (o *origins) versionOf(name, file string) string {
	if version := origin.FileVersion(name, file); version != "" || o.packages[file] == nil {
		return version
	}
	return o.packages[file].Upstream
}
