package relocate

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/verify"
)

// inheritRecord takes over what an earlier bundle among the inputs was packed
// with, so that packing it again loses no constraint or plugin.
func (c *collection) inheritRecord(top, file string) error {
	record, err := subject.ReadRecord(c.root, file)
	if errors.Is(err, manifest.ErrNotRecord) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	c.records = append(c.records, record)
	for _, library := range record.Libraries {
		if library.Class == manifest.Declared {
			c.inherited = append(c.inherited, manifest.External{Name: path.Base(library.Soname), Version: library.Constraint, Optional: library.Optional})
		}
	}
	for _, plugin := range record.Plugins {
		c.recordedPlugins = append(c.recordedPlugins, recordedPlugin{path.Join(top, plugin.Path), plugin.Group})
	}
	c.ExternalPath = appendNew(slices.Clone(c.ExternalPath), record.ExternalPath...)
	c.AllowUndefined = appendNew(slices.Clone(c.AllowUndefined), record.AllowUndefined...)
	c.Accept = slices.Concat(c.Accept, record.Accept)
	return nil
}

// A recordedPlugin is a file that an earlier record calls a plugin.
type recordedPlugin struct{ path, group string }

// genericName matches directories that every project has. As a bundle's name,
// one would make an install take another project for an earlier version.
var genericName = regexp.MustCompile(`(?i)^(_?build(dir|[-_.].*)?|cmake-build-.*|bin|lib|src|obj|out(put)?|dist|target|debug|release|stag(e|ing)|_?install|prefix|destdir|\.libs|\w+-\w+-linux-\w+)$`)

func (c *collection) defaultNameAndVersion(paths []string) (name, version string) {
	switch {
	case len(c.records) == 1:
		return c.records[0].Name, c.records[0].Version
	case len(c.buildTrees) > 0:
		name, version = buildtree.Project(c.root, c.buildTrees[0])
	}
	if (&manifest.Manifest{Version: version}).Validate() != nil {
		version = ""
	}
	if name = cmp.Or(name, c.staged.name); name == "" && len(paths) > 0 {
		given, entry, _ := c.locate(paths[0])
		for c.installing && entry.Info.IsDir() && genericName.MatchString(path.Base(given)) && path.Dir(given) != "/" {
			given = path.Dir(given)
		}
		name, _, _ = strings.Cut(strings.TrimSuffix(path.Base(given), ".dylib"), ".so")
	}
	name = strings.Trim(regexp.MustCompile(`[^A-Za-z0-9_.+]+`).ReplaceAllString(name, "-"), "-.+")
	return name[:min(len(name), 100)], version
}

func (c *collection) fillDefaults(paths []string) {
	name, version := c.defaultNameAndVersion(paths)
	if len(c.Formats) == 0 {
		c.Formats = manifest.Formats{manifest.TarGz}
	}
	if c.Version == "" && version == "" && slices.ContainsFunc(c.Formats, manifest.Format.IsPackage) {
		c.say(verify.Warning, code.DefaultVersion, "the package gets version 0.0.0, as none was given or found in the build", "add --version")
	}
	c.Name, c.Version, c.Output = cmp.Or(c.Name, name, "bundle"), cmp.Or(c.Version, version, "0.0.0"), cmp.Or(c.Output, defaultOutput)
	onlyPackages := !slices.ContainsFunc(c.Formats, func(f manifest.Format) bool { return !f.IsPackage() })
	c.fixedPrefix = c.Prefix != "" || onlyPackages
	for _, root := range c.keptRoots {
		c.Prefix = cmp.Or(c.Prefix, root.prefix)
	}
	c.Prefix = path.Clean(cmp.Or(c.Prefix, "/usr"))
}
