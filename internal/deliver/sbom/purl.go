package sbom

import (
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/manifest"
)

// packageURL returns a package's purl, or "". A record does not name the
// distribution, so the namespace is what the version's suffix tells.
func packageURL(from *manifest.Origin) string {
	url := packageurl.PackageURL{Name: from.Package, Version: from.Version}
	switch origin.Manager(from.Manager) {
	case origin.Dpkg:
		url.Type, url.Namespace = packageurl.TypeDebian, "debian"
		if strings.Contains(from.Version, "ubuntu") {
			url.Namespace = "ubuntu"
		}
	case origin.RPM:
		url.Type = packageurl.TypeRPM
		if strings.Contains(from.Version, ".fc") {
			url.Namespace = "fedora"
		}
		if epoch, rest, found := strings.Cut(from.Version, ":"); found {
			url.Version, url.Qualifiers = rest, packageurl.Qualifiers{{Key: "epoch", Value: epoch}}
		}
	case origin.Conda:
		url.Type = packageurl.TypeConda
	}
	if url.Type == "" || url.Name == "" {
		return ""
	}
	return url.String()
}
