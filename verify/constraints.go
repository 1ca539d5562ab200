package verify

import (
	"fmt"
	"path"
	"strings"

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

// A libraryVersion is a library's release, and how that is known.
type libraryVersion struct{ version, source string }

func (d *deployment) versionOf(name string, o *load.Object) libraryVersion {
	if o.MachO != nil {
		return libraryVersion{o.MachO.ID.Current.String(), "its LC_ID_DYLIB"}
	}
	known, _ := d.versions.Get(o.Real, func() (libraryVersion, error) {
		if version := origin.FileVersion(name, o.Real); version != "" {
			return libraryVersion{version, "its file name"}, nil
		}
		if profile := d.View.Profile; profile != nil && profile.Libraries[o.Real] != nil {
			return libraryVersion{profile.Libraries[o.Real].PackageVersion, "its package " + profile.Libraries[o.Real].Package}, nil
		}
		if pkg := d.packages().Owners([]string{o.Real})[o.Real]; pkg != nil {
			return libraryVersion{pkg.Upstream, "its package " + pkg.Name}, nil
		}
		return libraryVersion{}, nil
	})
	return known
}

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
		case found.version == "" || !strings.ContainsAny(found.version[:1], "0123456789"):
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
	}
}
