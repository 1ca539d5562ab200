package sbom

import (
	"net/url"
	"strings"

	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/manifest"
)

// packageURL returns a package's purl, or "". A record does not name the
// distribution, so the namespace is what the version's suffix tells.
func packageURL(from *manifest.Origin) string {
	var kind, qualifiers string
	version := from.Version
	switch origin.Manager(from.Manager) {
	case origin.Dpkg:
		if kind = "deb/debian"; strings.Contains(version, "ubuntu") {
			kind = "deb/ubuntu"
		}
	case origin.RPM:
		if kind = "rpm"; strings.Contains(version, ".fc") {
			kind = "rpm/fedora"
		}
		if epoch, rest, found := strings.Cut(version, ":"); found {
			version, qualifiers = rest, "?epoch="+escape(epoch)
		}
	case origin.Conda:
		kind = "conda"
	}
	if kind == "" || from.Package == "" {
		return ""
	}
	if version != "" {
		version = "@" + escape(version)
	}
	return "pkg:" + kind + "/" + escape(from.Package) + version + qualifiers
}

// escape encodes all but letters, digits and . - _ ~ :
func escape(text string) string {
	return strings.NewReplacer("+", "%20", "%3A", ":").Replace(url.QueryEscape(text))
}
