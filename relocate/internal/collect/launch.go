package collect

import (
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/stub"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// inheritPortable keeps a portable input portable. Its glibc and its fallback
// libraries are no inputs: they are found and shipped anew, as the first time.
func (c *collector) inheritPortable(found []inputBinary) []inputBinary {
	var dirs []string
	for _, b := range found {
		if b.ELF == nil || b.ELF.Launch == nil || b.ELF.Launch.Glibc == nil {
			continue
		}
		if !c.request.Portable {
			c.request.Portable = true
			c.bundle.Note(code.EarlierStub, b.Source+" was packed with --portable, so this bundle is portable too", "")
		}
		config := &b.ELF.Launch.Config
		root := config.Root(b.Source)
		i := slices.IndexFunc(c.build.Launches, func(l ldso.Launch) bool { return l.RootDir == root && l.Glibc.Dir == config.Glibc.Dir })
		if i < 0 {
			i = len(c.build.Launches)
			c.build.Launches = append(c.build.Launches, ldso.Launch{Config: &stub.Config{Glibc: config.Glibc}, RootDir: root})
			dirs = append(dirs, path.Join(root, path.Dir(config.Glibc.Dir)))
			c.inheritOrigins(root)
		}
		c.build.Launches[i].AddLibraries(config.Libraries)
	}
	if len(dirs) == 0 {
		return found
	}
	for _, dir := range dirs {
		c.bundle.Explain(dir, plan.LeftOut, "what a portable bundle carries is chosen anew")
	}
	isCarried := func(source string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return vfs.Contains(dir, source) })
	}
	var carried []string
	for name := range c.bundle.Tree.All() {
		if isCarried(c.bundle.Tree.File(name).Source) {
			carried = append(carried, name)
		}
	}
	for _, name := range slices.Backward(carried) {
		c.bundle.Tree.Remove(name)
	}
	return slices.DeleteFunc(found, func(b inputBinary) bool { return isCarried(b.Source) })
}

// inheritOrigins notes where the fallback libraries of a bundle came from, which
// no package database knows of its copies.
func (c *collector) inheritOrigins(root string) {
	if c.build.Origins == nil {
		c.build.Origins = map[string]manifest.Origin{}
	}
	isAbsent := func(name string) bool { return c.bundle.Tree.Get(name) == nil }
	for _, record := range c.records {
		for _, library := range record.Libraries {
			if library.Fallback && library.Origin != nil && !slices.ContainsFunc(library.Origin.LicenseFiles, isAbsent) {
				c.build.Origins[path.Join(root, library.Path)] = *library.Origin
			}
		}
	}
}
