package pack

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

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

type debDialect struct {
	*Plan
	database *origin.Database
	owners   map[string]*origin.Package
}

func newDebDialect(p *Plan) debDialect {
	root, sysroot := vfs.NewRoot(vfs.Host), ""
	if p.Manifest.Sysroot != "" {
		sysroot, _ = vfs.RealPath(p.Manifest.Path(p.Manifest.Sysroot))
		root = vfs.NewRoot(vfs.HostWithSysroot(sysroot))
	}
	var paths []string
	for _, d := range p.Libraries {
		if !d.Class.IsShipped() && d.Source != "" {
			paths = append(paths, d.Source)
		}
	}
	database := origin.Open(root, strings.TrimSuffix(sysroot, "/"))
	return debDialect{p, database, database.Owners(paths)}
}

// require asks the manifest, then dpkg's own records, then the built-in rules.
func (w debDialect) require(d relocate.Decision) []string {
	rule := rules.For(d.Soname)
	if d.Deb != "" {
		return w.constrain(d.Deb, d, manifest.Deb, w.follows(d.Deb, d))
	}
	if rule.Kind == rules.Driver {
		return []string{virtualName(d.Soname)} // not the builder's exact driver package
	}
	if relations := w.fromDpkg(d); relations != nil {
		if owner := w.owners[d.Source]; owner != nil && !d.Constraint.IsZero() {
			relations = append(relations, w.constrain(owner.Name, d, manifest.Deb, w.follows(owner.Name, d))...)
		}
		if rule.Kind == rules.Libc {
			relations = append(relations, withMinimum(rule.Deb, d)) // dpkg's records miss nodes without symbols
		}
		return relations
	}
	switch {
	case rule.IsPlatform():
		return append(w.constrain(rule.Deb, d, manifest.Deb, false), withMinimum(rule.Deb, d))
	case rule.Deb != "":
		return w.constrain(strings.Replace(rule.Deb, "SONAME", virtualName(d.Soname), 1), d, manifest.Deb, rule.Versioned)
	case w.isFromDpkg(d):
		// A package's private library has no shlibs entry, and no promise of stability.
		owner := w.owners[d.Source]
		return append(w.constrain(owner.Name, d, manifest.Deb, w.follows(owner.Name, d)), fmt.Sprintf("%s (>= %s)", owner.Name, owner.Version))
	}
	f := verify.Finding{
		Code: code.UnknownPackage, Severity: verify.Error, Library: d.Soname,
		Message: fmt.Sprintf("the deb has to depend on %s, but no package is known to hold it", d.Soname),
		Fix:     fmt.Sprintf("name one in bundle.yaml, as in `external: [{name: %s, deb: PACKAGE}]`; or ship the library with --vendor", d.Soname),
	}
	if d.Optional {
		f.Severity, f.Message = verify.Warning, fmt.Sprintf("the deb cannot recommend %s, as no package is known to hold it", d.Soname)
	}
	w.Report.Add(f)
	return nil
}

// isFromDpkg leaves out a cross toolchain's packages, which are not the target's.
func (w debDialect) isFromDpkg(d relocate.Decision) bool {
	owner := w.owners[d.Source]
	return owner != nil && owner.Manager == origin.Dpkg && !strings.HasSuffix(owner.Name, "-cross")
}

func (w debDialect) fromDpkg(d relocate.Decision) []string {
	if !w.isFromDpkg(d) {
		return nil
	}
	return w.database.DebDepends(w.owners[d.Source], d.Soname, d.Symbols)
}

// follows reports whether a package's version is the library's. Only the build's
// own copy can show that it is not.
func (w debDialect) follows(name string, d relocate.Decision) bool {
	owner := w.owners[d.Source]
	if owner == nil || owner.Name != name {
		return true
	}
	return strings.HasPrefix(owner.Version, d.Version) && d.Version != "" && !strings.Contains(owner.Version, ":")
}

// virtualName is a soname as a package name.
func virtualName(soname string) string {
	return regexp.MustCompile(`[^a-z0-9.+]`).ReplaceAllString(strings.ToLower(soname), "-")
}

// withMinimum returns a relation on the release that has all the needed version nodes.
func withMinimum(name string, d relocate.Decision) string {
	minimum := ""
	for _, node := range d.SymbolVersions {
		if release := rules.Release(node); rules.CompareNumbers(release, minimum) > 0 {
			minimum = release
		}
	}
	if minimum == "" {
		return name
	}
	return fmt.Sprintf("%s (>= %s)", name, minimum)
}

var shlibsName = regexp.MustCompile(`^([\w.+-]+)\.so\.([\w.+-]+)$|^([\w.+-]+)-(\d[\w.+-]*)\.so$`)

func (w debDialect) offer(pkg *emit.Package, d relocate.Decision) error {
	if parts := shlibsName.FindStringSubmatch(d.Soname); parts != nil {
		version := relation.PackageVersion(w.Manifest.Version)
		if w.Manifest.Epoch != "" {
			version = w.Manifest.Epoch + ":" + version
		}
		pkg.Shlibs = append(pkg.Shlibs, fmt.Sprintf("%s %s %s (>= %s)",
			cmp.Or(parts[1], parts[3]), cmp.Or(parts[2], parts[4]), emit.PackageName(w.Manifest.Name, manifest.Deb), version))
	}
	return nil
}

func (debDialect) finish(pkg *emit.Package) {
	for _, list := range []*[]string{&pkg.Depends, &pkg.Recommends, &pkg.Suggests} {
		*list = relation.MergeDeb(*list)
	}
}
