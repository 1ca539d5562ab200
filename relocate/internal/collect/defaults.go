package collect

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// inheritRecord takes over what an earlier bundle among the inputs was packed
// with, so that packing it again loses no constraint or plugin.
// It reports whether the file is a record or a receipt, which is not shipped.
func (c *collector) inheritRecord(top, file, place string) (bool, error) {
	if path.Dir(place) != manifest.RecordDir || path.Ext(place) != ".json" {
		return false, nil
	}
	if strings.HasSuffix(place, "@receipt.json") {
		c.bundle.Explain(file, plan.LeftOut, "it is the receipt of an earlier install")
		return true, nil
	}
	record, err := subject.ReadRecord(c.build.Root, file)
	if errors.Is(err, manifest.ErrNotRecord) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("%s: %w", file, err)
	}
	c.bundle.Explain(file, plan.LeftOut, "the new record takes over what it says")
	c.records = append(c.records, record)
	for _, library := range record.Libraries {
		if library.Class == manifest.Declared {
			c.build.Declared = append(c.build.Declared, manifest.External{Name: path.Base(library.Soname), Version: library.Constraint, Optional: library.Optional})
		}
	}
	for _, plugin := range record.Plugins {
		c.build.Plugins = append(c.build.Plugins, manifest.Plugin{Path: path.Join(top, plugin.Path), Host: path.Join(top, plugin.Host), Group: plugin.Group})
	}
	c.build.Recipes = append(c.build.Recipes, record.Recipes...)
	c.build.Packages = append(c.build.Packages, record.Packages...)
	r := c.request
	r.ExternalPath = lists.AppendNew(r.ExternalPath, record.ExternalPath...)
	r.AllowUndefined = lists.AppendNew(r.AllowUndefined, record.AllowUndefined...)
	r.Accept = slices.Concat(r.Accept, record.Accept)
	return true, nil
}

// genericName matches directories that every project has. As a bundle's name,
// one would make an install take another project for an earlier version.
var genericName = regexp.MustCompile(`(?i)^(_?build(dir|[-_.].*)?|cmake-build-.*|bin|lib|src|obj|out(put)?|dist|target|debug|release|stag(e|ing)|_?install|prefix|destdir|\.libs|\w+-\w+-linux-\w+)$`)

func (c *collector) defaultNameAndVersion(paths []string) (name, version string) {
	switch {
	case len(c.records) == 1:
		return c.records[0].Name, c.records[0].Version
	case len(c.build.Trees) > 0:
		name, version = buildtree.Project(c.build.Root, c.build.Trees[0])
	}
	if (&manifest.Manifest{Version: version}).Validate() != nil {
		version = ""
	}
	switch {
	case name != "" || len(paths) == 0:
	case c.request.FromInstall:
		name = path.Base(c.build.Trees[0])
	default:
		given, entry, _ := c.build.Locate(paths[0])
		for c.request.Installing && entry.Info.IsDir() && genericName.MatchString(path.Base(given)) && path.Dir(given) != "/" {
			given = path.Dir(given)
		}
		name, _, _ = strings.Cut(strings.TrimSuffix(strings.TrimSuffix(path.Base(given), ".app"), ".dylib"), ".so")
	}
	name = strings.Trim(regexp.MustCompile(`[^A-Za-z0-9_.+]+`).ReplaceAllString(name, "-"), "-.+")
	return name[:min(len(name), 100)], version
}

func (c *collector) fillDefaults(paths []string) {
	r := c.request
	if len(r.Formats) == 0 {
		r.Formats = manifest.Formats{manifest.TarGz}
	}
	packages := lists.Filter(r.Formats, manifest.Format.HasPrefix)
	name, version := c.defaultNameAndVersion(paths)
	if r.Version == "" && version == "" && len(packages) > 0 {
		c.bundle.Warn(code.DefaultVersion, "the package gets version 0.0.0, as none was given or found in the build", "add --version")
	}
	r.Name = cmp.Or(r.Name, name, "bundle")
	r.Version = cmp.Or(r.Version, version, "0.0.0")
	r.FixedPrefix = r.Prefix != "" || len(packages) == len(r.Formats)
	for _, tree := range c.build.Installed {
		r.Prefix = cmp.Or(r.Prefix, tree.Prefix)
	}
	r.Prefix = path.Clean(cmp.Or(r.Prefix, "/usr"))
}
