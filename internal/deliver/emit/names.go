package emit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/deliver/relation"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/manifest"
)

// OutputDir returns where the artifacts of a manifest go.
func OutputDir(m *manifest.Manifest) string { return m.Path(cmp.Or(m.Output, "dist")) }

// PackageName returns the nearest name to name that the format allows.
func PackageName(name string, format manifest.Format) string {
	forbidden := `[^A-Za-z0-9_.+-]+`
	switch format {
	case manifest.RPM:
	case manifest.Deb:
		name, forbidden = strings.ToLower(name), `[^a-z0-9.+-]+`
	default:
		return name
	}
	name = regexp.MustCompile(forbidden).ReplaceAllString(name, "-")
	// apt reads a trailing dash as a request to remove the package.
	name = cmp.Or(strings.TrimRight(strings.TrimLeft(name, ".+-"), "-"), "package")
	if format == manifest.Deb && len(name) < 2 {
		name += "-pkg"
	}
	return name
}

// Names returns the names that [Write] gives a job without Debug and Extras.
func Names(m *manifest.Manifest, os, arch string) []string {
	var names []string
	for _, format := range distinctFormats(m) {
		names = append(names, artifactName(m, format, os, arch))
	}
	if slices.ContainsFunc(m.Formats, func(f manifest.Format) bool { return f != manifest.Dir }) {
		names = append(names, checksumsName(m))
	}
	return names
}

func distinctFormats(m *manifest.Manifest) (formats []manifest.Format) {
	for _, format := range m.Formats {
		if !slices.Contains(formats, format) {
			formats = append(formats, format)
		}
	}
	return formats
}

func artifactName(m *manifest.Manifest, format manifest.Format, os, archName string) string {
	switch format {
	case manifest.Dir:
		return topDir(m)
	case manifest.Deb:
		return fmt.Sprintf("%s_%s_%s.deb", PackageName(m.Name, format), versionRelease(m), packageArch(archName, format))
	case manifest.RPM:
		return fmt.Sprintf("%s-%s.%s.rpm", PackageName(m.Name, format), versionRelease(m), packageArch(archName, format))
	}
	return fmt.Sprintf("%s_%s_%s_%s.%s", m.Name, m.Version, os, archName, format)
}

func topDir(m *manifest.Manifest) string { return m.Name + "-" + m.Version }

func checksumsName(m *manifest.Manifest) string { return m.Name + "_" + m.Version + "_checksums.txt" }

func release(m *manifest.Manifest) string { return cmp.Or(m.Release, "1") }

func versionRelease(m *manifest.Manifest) string {
	return relation.PackageVersion(m.Version) + "-" + release(m)
}

func packageArch(name string, format manifest.Format) string {
	switch a := arch.Named(name); {
	case a == nil:
		return name
	case format == manifest.Deb:
		return a.Deb
	default:
		return a.RPM
	}
}
