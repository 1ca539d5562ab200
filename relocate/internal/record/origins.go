package record

import (
	"cmp"
	"path"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// origins says where the files that are not the user's own come from.
type origins struct {
	packages map[string]*origin.Package // by path on this machine
	vendored map[*plan.Binary]*manifest.Origin
	// others holds the packages of the files that are not vendored libraries.
	others []manifest.Package
}

// traceOrigins finds each outside library's package, and adds the licence texts
// of those that are shipped to the tree.
func traceOrigins(build *source.Build, bundle *plan.Bundle) (origins, error) {
	vendored := lists.Filter(bundle.Binaries, func(b *plan.Binary) bool { return b.Class == manifest.Vendored })
	foreign := foreignFiles(build, bundle)
	paths := sourcesOf(foreign)
	for _, b := range vendored {
		paths = append(paths, b.Source)
	}
	for _, lib := range bundle.Needed {
		if lib.Class == manifest.Declared && lib.Source.Info != nil {
			paths = append(paths, lib.Source.Path)
		}
	}
	database := origin.Open(build.Root, build.Sysroot)
	o := origins{packages: database.Owners(paths), vendored: map[*plan.Binary]*manifest.Origin{}}
	var unknown []string
	for _, b := range vendored {
		if earlier, ok := build.Origins[b.Source]; ok {
			earlier.Changes = lists.AppendNew(earlier.Changes, b.Changes...)
			o.vendored[b] = &earlier
			continue
		}
		pkg := o.packages[b.Source]
		from, err := shipLicense(bundle, pkg, database.License(pkg, b.Source), path.Base(b.Path))
		if err != nil {
			return o, err
		}
		from.Changes, o.vendored[b] = b.Changes, from
		if len(from.LicenseFiles) == 0 {
			unknown = append(unknown, b.Path)
		}
	}
	if len(unknown) > 0 {
		bundle.Say(verify.Finding{
			Code: code.UnknownLicense, Severity: verify.Warning, File: unknown[0], Files: unknown,
			Message: "no licence text was found for " + text.Count(len(unknown), "vendored library"),
			Fix:     "check that you may ship them, and add their licences under contents; or leave them to the target with --external",
		})
	}
	others, err := tracePackages(database, o.packages, bundle, foreign)
	o.others = append(inheritedPackages(build, bundle.Tree), others...)
	return o, err
}

// shipLicense adds a licence's texts to the tree, in a directory named after the
// package, or else after the subject. pkg may be nil.
func shipLicense(bundle *plan.Bundle, pkg *origin.Package, license origin.License, subject string) (*manifest.Origin, error) {
	from := &manifest.Origin{License: license.Name}
	if pkg != nil {
		from.Manager, from.Package, from.Version = string(pkg.Manager), pkg.Name, pkg.Version
	}
	for _, file := range license.Files {
		dir := cmp.Or(from.Package, subject)
		if file.Common {
			dir = "common"
		}
		name := bundle.Tree.Destination(path.Join("share/doc", bundle.Request.Name, "licenses", dir, file.Name))
		if bundle.Tree.Get(name) == nil {
			if err := bundle.Tree.Add(name, &vfs.Node{Mode: 0o644, Content: vfs.HostContent(file.Entry)}, file.Entry.Path); err != nil {
				return nil, err
			}
		}
		from.LicenseFiles = append(from.LicenseFiles, name)
	}
	return from, nil
}

// versionOf returns a library's version by its file name, or else its package.
func (o origins) versionOf(name, file string) string {
	if version := origin.FileVersion(name, file); version != "" || o.packages[file] == nil {
		return version
	}
	return o.packages[file].Upstream
}
