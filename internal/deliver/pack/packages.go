package pack

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/emit"
	"github.com/bundle/bundle/internal/deliver/relation"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
	"github.com/bundle/bundle/verify"
)

// A dialect words what a package needs and offers in one format's terms.
type dialect interface {
	// require returns the relations that bring a library which is not shipped.
	require(d relocate.Decision) []string
	// offer announces a public library.
	offer(pkg *emit.Package, d relocate.Decision) error
	finish(pkg *emit.Package)
}

func (p *Plan) describePackage(format manifest.Format) (emit.Package, error) {
	root, err := p.Installed(format)
	if err != nil {
		return emit.Package{}, err
	}
	pkg := emit.Package{Root: vfs.TreeOf(root)}
	var words dialect = rpmDialect{p}
	if format == manifest.Deb {
		words = newDebDialect(p)
	}
	for _, d := range p.Libraries {
		switch {
		case d.Public:
			if pkg.Ldconfig, err = true, words.offer(&pkg, d); err != nil {
				return pkg, err
			}
		case d.Class.IsShipped():
		case rules.For(d.Soname).Kind == rules.Driver:
			// Containers get a driver without any package.
			pkg.Suggests = append(pkg.Suggests, words.require(d)...)
		case d.Optional:
			pkg.Recommends = append(pkg.Recommends, words.require(d)...)
		default:
			pkg.Depends = append(pkg.Depends, words.require(d)...)
		}
	}
	words.finish(&pkg)
	return pkg, nil
}

// constrain returns relations on a package that carry the library's constraint
// if the package's version follows the library's, and says so if they do not.
func (p *Plan) constrain(name string, d relocate.Decision, format manifest.Format, follows bool) []string {
	relations, exact := relation.FromConstraint(name, d.Constraint, format)
	if !follows {
		relations, exact = []string{name}, false
	}
	if !exact && !d.Constraint.IsZero() {
		p.Report.Add(verify.Finding{
			Code: code.LooseDependency, Severity: verify.Note, Library: d.Soname,
			Message: fmt.Sprintf("the %s depends on %s, whose version cannot stand for %s %s; only `bundle verify` enforces that", format, name, d.Soname, d.Constraint),
			Fix:     fmt.Sprintf("if a package has the library's version, name it with %s: in the manifest's external entry", format),
		})
	}
	return relations
}

// checkPathOwners warns if this host's own packages hold any of our paths, as
// the target's then likely do too.
func (p *Plan) checkPathOwners() {
	p.checkTopLevel()
	paths, ours := map[string]bool{}, map[string]bool{}
	for format, pkg := range p.Packages {
		ours[emit.PackageName(p.Manifest.Name, format)] = true
		for name, node := range pkg.Root.All() {
			paths["/"+name] = !node.Mode.IsDir()
		}
	}
	host := vfs.NewRoot(vfs.Host)
	maps.DeleteFunc(paths, func(name string, isFile bool) bool { return !isFile || host.Real(name) == "" })
	taken := map[string][]string{}
	for name, owner := range origin.Open(host, "").Owners(slices.Sorted(maps.Keys(paths))) {
		taken[owner.Name] = append(taken[owner.Name], name)
	}
	for _, owner := range slices.Sorted(maps.Keys(taken)) {
		// An earlier release of this very bundle is simply upgraded.
		if ours[owner] && host.Real(p.Manifest.Prefix+"/"+p.Record.Path()) != "" {
			continue
		}
		slices.Sort(taken[owner])
		p.Report.Add(verify.Finding{
			Code: code.PathConflict, Severity: verify.Warning, File: taken[owner][0],
			Message: fmt.Sprintf("the package %s of this host owns %s too", owner, text.Some(taken[owner], 2)),
			Fix:     "add --prefix /opt/" + p.Manifest.Name,
		})
	}
}

var standardEntries = []string{"bin", "games", "include", "lib", "lib32", "lib64", "libexec", "local", "sbin", "share", "src"}

// checkTopLevel warns of a tree that was not laid out to share a prefix.
func (p *Plan) checkTopLevel() {
	entries, _ := fs.ReadDir(p.Tree, ".")
	var unusual []string
	for _, entry := range entries {
		if !slices.Contains(standardEntries, entry.Name()) {
			unusual = append(unusual, "/usr/"+entry.Name())
		}
	}
	if len(unusual) > 0 && len(p.Packages) > 0 && p.Manifest.Prefix == "/usr" {
		p.Report.Add(verify.Finding{
			Code: code.PathConflict, Severity: verify.Warning, File: unusual[0],
			Message: "the package would create " + text.Some(unusual, 3),
			Fix:     "add --prefix /opt/" + p.Manifest.Name + ", or leave that out with --exclude",
		})
	}
}
