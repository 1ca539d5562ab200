// Package sbom writes a bundle's record as a software bill of materials.
package sbom

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"

	"github.com/bundle/bundle/internal/host/origin"
	"github.com/bundle/bundle/manifest"
)

// CycloneDX returns a CycloneDX 1.6 document in JSON. The same record and time
// give the same bytes. The bundle is the main component, and stands for its own
// libraries too; every other library is a component that it depends on.
func CycloneDX(record *manifest.Record, when time.Time) ([]byte, error) {
	files := map[string]manifest.File{}
	for _, file := range record.Files {
		files[file.Path] = file
	}
	const mainRef = "bundle"
	components, refs, uses := []cdx.Component{}, []string{}, map[string]int{}
	for _, library := range record.Libraries {
		var component cdx.Component
		switch library.Class {
		case manifest.Own:
			continue
		case manifest.Vendored:
			component = vendored(library, hashOf(files, library.Path))
		default:
			component = supplied(library)
		}
		// One soname can be in a tree twice, and references must differ.
		uses[library.Soname]++
		component.Type, component.BOMRef = cdx.ComponentTypeLibrary, fmt.Sprintf("%s#%d", library.Soname, uses[library.Soname])
		components, refs = append(components, component), append(refs, component.BOMRef)
	}
	for i, pkg := range record.Packages {
		component := packaged(pkg)
		component.BOMRef = fmt.Sprintf("package#%d", i+1)
		components, refs = append(components, component), append(refs, component.BOMRef)
	}

	bom := cdx.NewBOM()
	bom.Components, bom.Dependencies = &components, &[]cdx.Dependency{{Ref: mainRef, Dependencies: &refs}}
	bom.Metadata = &cdx.Metadata{
		Timestamp: when.UTC().Format(time.RFC3339),
		Tools:     &cdx.ToolsChoice{Components: &[]cdx.Component{{Type: cdx.ComponentTypeApplication, Name: "bundle"}}},
		Component: &cdx.Component{
			BOMRef: mainRef, Type: cdx.ComponentTypeApplication, Name: record.Name, Version: record.Version,
			Properties: properties(property("os", record.OS), property("arch", record.Arch)),
		},
	}
	content, err := record.Marshal()
	if err != nil {
		return nil, err
	}
	bom.SerialNumber = uuid.NewSHA1(uuid.NameSpaceURL, append(content, bom.Metadata.Timestamp...)).URN()

	var out bytes.Buffer
	err = cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).EncodeVersion(bom, cdx.SpecVersion1_6)
	return out.Bytes(), err
}

// vendored names a library by its package, which is what advisories refer to.
func vendored(library manifest.Library, sha256 string) cdx.Component {
	from := cmp.Or(library.Origin, new(manifest.Origin))
	component := cdx.Component{
		Name:       cmp.Or(from.Package, library.Soname),
		Version:    cmp.Or(from.Version, library.Version),
		Scope:      cdx.ScopeRequired,
		PackageURL: packageURL(from),
	}
	list := []cdx.Property{
		property("class", string(library.Class)), property("soname", library.Soname),
		property("path", library.Path), property("original-sha256", from.SHA256),
	}
	for _, file := range from.LicenseFiles {
		list = append(list, property("license-file", file))
	}
	if library.Fallback {
		list = append(list, property("used", library.Reason))
	}
	if len(from.Changes) > 0 {
		component.Pedigree = &cdx.Pedigree{Notes: "Changed when it was packed: " + strings.Join(from.Changes, "; ") + "."}
	}
	component.Properties = properties(list...)
	if sha256 != "" {
		component.Hashes = &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: sha256}}
	}
	switch {
	case origin.IsSPDX(from.License):
		component.Licenses = &cdx.Licenses{{Expression: from.License}}
	case from.License != "":
		component.Licenses = &cdx.Licenses{{License: &cdx.License{Name: from.License}}}
	}
	return component
}

// packaged describes the programs and data that come from one package.
func packaged(pkg manifest.Package) cdx.Component {
	from := &manifest.Origin{Manager: pkg.Manager, Package: pkg.Name, Version: pkg.Version, License: pkg.License, LicenseFiles: pkg.LicenseFiles}
	component := vendored(manifest.Library{Class: manifest.Vendored, Origin: from}, "")
	component.Type, component.Name = cdx.ComponentTypeFile, cmp.Or(pkg.Name, pkg.Files[0])
	for _, file := range pkg.Files {
		*component.Properties = append(*component.Properties, property("path", file))
	}
	return component
}

// supplied gives no version, as the target's copy need not be the build's.
func supplied(library manifest.Library) cdx.Component {
	component := cdx.Component{Name: library.Soname, Description: "Supplied by the target; not in the bundle.", Scope: cdx.ScopeRequired}
	if library.Optional {
		component.Scope = cdx.ScopeOptional
	}
	component.Properties = properties(
		property("class", string(library.Class)), property("supplied-by", "target"),
		property("constraint", library.Constraint.String()), property("built-against", library.Version),
	)
	return component
}

// hashOf returns the hash of a shipped file, or of the one that it links to.
func hashOf(files map[string]manifest.File, name string) string {
	const maxLinks = 40
	for links := 0; files[name].Link != "" && links < maxLinks; links++ {
		name = path.Join(path.Dir(name), files[name].Link)
	}
	return files[name].SHA256
}

func property(name, value string) cdx.Property {
	return cdx.Property{Name: "bundle:" + name, Value: value}
}

// properties leaves out those without a value.
func properties(list ...cdx.Property) *[]cdx.Property {
	list = slices.DeleteFunc(list, func(p cdx.Property) bool { return p.Value == "" })
	return &list
}
