package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/internal/load"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// A declaration is what the record and the options say of a library.
type declaration struct {
	recorded    bool // a record leaves it to the target
	optional    bool
	constraints []manifest.Constraint
	// buildVersion is that of the copy which the build used.
	buildVersion string
}

func (d *deployment) declaration(by *load.Object, need *load.Need) (declared declaration) {
	add := func(constraint manifest.Constraint, optional bool) {
		declared.optional = declared.optional || optional
		if !constraint.IsZero() {
			declared.constraints = append(declared.constraints, constraint)
		}
	}
	if library := d.recordedLibrary(by.Real, need.Soname()); library != nil && !library.Class.IsShipped() {
		declared.recorded, declared.buildVersion = library.Class == manifest.Declared, library.Version
		add(library.Constraint, library.Optional)
	}
	for _, external := range d.External {
		if pattern := []string{external.Name}; rules.MatchAny(pattern, need.Name) || rules.MatchAny(pattern, path.Base(need.Name)) {
			d.usedPatterns.Store(external.Name, true)
			add(external.Version, external.Optional)
		}
	}
	return declared
}

// A libraryVersion is a library's version, and how that is known.
type libraryVersion struct{ version, source string }

const fromFileName = "its file name"

func (d *deployment) versionOf(name string, o *load.Object) libraryVersion {
	if o.MachO != nil {
		return libraryVersion{o.MachO.ID.Current.String(), "its LC_ID_DYLIB"}
	}
	if version := origin.FileVersion(name, o.Real); version != "" {
		return libraryVersion{version, fromFileName}
	}
	return d.packageVersion(o.Real)
}

// packageVersion returns the release of the package that holds a file, if any does.
func (d *deployment) packageVersion(real string) libraryVersion {
	known, _ := d.versions.Get(real, func() (libraryVersion, error) {
		if profile := d.View.Profile; profile != nil && profile.Libraries[real] != nil {
			return libraryVersion{profile.Libraries[real].PackageVersion, "its package " + profile.Libraries[real].Package}, nil
		}
		packages, file := d.packages, real
		if isStandIn(real) {
			packages, file = func() *origin.Database { return origin.Open(vfs.NewRoot(vfs.Host), "") }, d.show(real)
		}
		if pkg := packages().Owners([]string{file})[file]; pkg != nil {
			return libraryVersion{pkg.Upstream, "its package " + pkg.Name}, nil
		}
		return libraryVersion{}, nil
	})
	return known
}

// checkRelease warns where a constraint was compared with the number in a file's
// name, and that is not the release which the user is likely to mean.
func (in *inspection) checkRelease(by *load.Object, need *load.Need, constraint manifest.Constraint, number string) {
	name, release := need.Soname(), in.packageVersion(need.Provider.Real)
	p := problem{code: code.UnknownVersion, cause: name + constraint.String() + " release", severity: Warning, library: name,
		message: fmt.Sprintf("%s was compared with %s from the file name of %s, which is not its release", constraint, number, name),
		fix:     "write the constraint in the numbers of the file name; a package's release can be required with depends"}
	major, _, _ := strings.Cut(number, ".")
	switch {
	case startsWithDigit(release.version) && constraint.Allows(release.version) != constraint.Allows(number):
		p.nearby = []string{fmt.Sprintf("the release is %s, by %s", release.version, release.source)}
	case release.version != "" || !rules.For(name).ABINumbered:
		return
	}
	// A constraint that names the file's own major number is meant for the file name.
	numbers := strings.FieldsFunc(constraint.String(), func(r rune) bool { return r != '.' && !unicode.IsDigit(r) })
	if !slices.ContainsFunc(numbers, func(n string) bool { return n == major || strings.HasPrefix(n, major+".") }) {
		in.report(by, p)
	}
}

func startsWithDigit(version string) bool { return version != "" && unicode.IsDigit(rune(version[0])) }

// checkConstraints holds a library to the versions that were declared for it.
func checkConstraints(in *inspection, by *load.Object, need *load.Need) {
	declared, name := in.declaration(by, need), need.Soname()
	for _, constraint := range declared.constraints {
		found := in.versionOf(name, need.Provider)
		if found.version == "" && isStandIn(need.Provider.Real) {
			found = libraryVersion{declared.buildVersion, "its package"}
		}
		p := problem{cause: name + constraint.String(), library: name}
		switch file := in.show(need.Provider.Real); {
		case !startsWithDigit(found.version):
			p.code, p.severity = code.UnknownVersion, Warning
			p.message = fmt.Sprintf("%s must be %s, but neither the name of %s nor a package gives its version", name, constraint, file)
		case !constraint.Allows(found.version):
			p.code, p.severity = code.VersionConstraint, Error
			p.message = fmt.Sprintf("%s on %s is version %s, and must be %s", name, in.where(), found.version, constraint)
			p.nearby = []string{fmt.Sprintf("%s is loaded; the version is from %s", file, found.source)}
			p.fix = fmt.Sprintf("install a release of %s that is %s", name, constraint)
			if declared.buildVersion != "" && !in.Target.IsBare() {
				p.fix += "; the build used " + declared.buildVersion
			}
		default:
			p.code, p.severity = code.ConstraintMet, Note
			p.message = fmt.Sprintf("%s on %s is version %s, by %s, and meets %s", name, in.where(), found.version, found.source, constraint)
		}
		in.report(by, p)
		if found.source == fromFileName {
			in.checkRelease(by, need, constraint, found.version)
		}
	}
}
