package deb

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format/packaging"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/verify"
)

// providers finds the packages that hold the libraries which are not shipped.
type providers struct {
	*packaging.Package
	database *origin.Database
	owners   map[string]*origin.Package
	targets  []debTarget
}

func newProviders(p *packaging.Package) providers {
	root, sysroot := vfs.NewRoot(vfs.Host), ""
	if p.Request.Sysroot != "" {
		sysroot, _ = vfs.RealPath(p.Request.Path(p.Request.Sysroot))
		root = vfs.NewRoot(vfs.HostWithSysroot(sysroot))
	}
	var paths []string
	for _, d := range p.Libraries {
		if !d.Class.IsShipped() && d.Source != "" {
			paths = append(paths, d.Source)
		}
	}
	database := origin.Open(root, strings.TrimSuffix(sysroot, "/"))
	return providers{p, database, database.Owners(paths), debTargets(p)}
}

// relationsFor asks the manifest, then dpkg's own records, on the targets or else
// on this host, then the built-in rules.
func (p providers) relationsFor(d plan.Decision) []string {
	rule := rules.For(d.Soname)
	if d.Deb != "" {
		return p.Constrain(d.Deb, d, p.follows(d.Deb, d))
	}
	if rule.Kind == rules.Driver {
		return []string{virtualName(d.Soname)} // not the builder's exact driver package
	}
	if relations := p.followTargets(d, p.fromDpkg(d)); relations != nil {
		if !d.Constraint.IsZero() {
			holder := cmp.Or(p.holderOf(d), relations[0])
			relations = append(relations, p.Constrain(holder, d, p.follows(holder, d))...)
		}
		if rule.Kind == rules.Libc {
			relations = append(relations, withMinimum(rule.Deb, d)) // dpkg's records miss nodes without symbols
		}
		return relations
	}
	switch {
	case rule.IsPlatform():
		return append(p.Constrain(rule.Deb, d, false), withMinimum(rule.Deb, d))
	case rule.Deb != "":
		return p.Constrain(strings.Replace(rule.Deb, "SONAME", virtualName(d.Soname), 1), d, rule.Versioned)
	case p.isFromDpkg(d):
		// A package's private library has no shlibs entry, and no promise of stability.
		owner := p.owners[d.Source]
		return append(p.Constrain(owner.Name, d, p.follows(owner.Name, d)), fmt.Sprintf("%s (>= %s)", owner.Name, owner.Version))
	}
	f := verify.Finding{
		Code: code.UnknownPackage, Severity: verify.Error, Library: d.Soname,
		Message: fmt.Sprintf("the deb has to depend on %s, but no package is known to hold it", d.Soname),
		Fix:     fmt.Sprintf("name one in bundle.yaml, as in `external: [{name: %s, deb: PACKAGE}]`; or ship the library with --vendor", d.Soname),
	}
	if d.Optional {
		f.Severity, f.Message = verify.Warning, fmt.Sprintf("the deb cannot recommend %s, as no package is known to hold it", d.Soname)
	}
	p.Findings = append(p.Findings, f)
	return nil
}

// isFromDpkg leaves out a cross toolchain's packages, which are not the target's.
func (p providers) isFromDpkg(d plan.Decision) bool {
	owner := p.owners[d.Source]
	return owner != nil && owner.Manager == origin.Dpkg && !strings.HasSuffix(owner.Name, "-cross")
}

func (p providers) fromDpkg(d plan.Decision) []string {
	if !p.isFromDpkg(d) {
		return nil
	}
	return p.database.DebDepends(p.owners[d.Source], d.Soname, d.Symbols)
}

// follows reports whether a package's version is the library's. Only the build's
// own copy can show that it is not.
func (p providers) follows(name string, d plan.Decision) bool {
	owner := p.owners[d.Source]
	if owner == nil || owner.Name != name && name != p.holderOf(d) {
		return true
	}
	return d.Version != "" && strings.HasPrefix(strings.TrimPrefix(owner.Version, relation.Epoch(owner.Version)), d.Version)
}

// virtualName is a soname as a package name.
func virtualName(soname string) string {
	return regexp.MustCompile(`[^a-z0-9.+]`).ReplaceAllString(strings.ToLower(soname), "-")
}

// withMinimum returns a relation on the release that has all the needed version nodes.
func withMinimum(name string, d plan.Decision) string {
	minimum := rules.OldestRelease(d.SymbolVersions)
	if minimum == "" {
		return name
	}
	return fmt.Sprintf("%s (>= %s)", name, minimum)
}

var shlibsName = text.Pattern(`^([\w.+-]+)\.so\.([\w.+-]+)$|^([\w.+-]+)-(\d[\w.+-]*)\.so$`)

// shlibs tells the packages that link to our public libraries what to depend on.
func (d *deb) shlibs() (lines []byte) {
	for _, library := range d.Public {
		if parts := shlibsName().FindStringSubmatch(library.Soname); parts != nil {
			lines = fmt.Appendf(lines, "%s %s %s (>= %s)\n", cmp.Or(parts[1], parts[3]), cmp.Or(parts[2], parts[4]), d.name, d.fullVersion)
		}
	}
	return lines
}
