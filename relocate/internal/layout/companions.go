package layout

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
)

// besideOpeners finds the own libraries that nothing links to, and that lie beside
// a program which calls dlopen. The program may open them by their position, so
// the two stay together: it enters their directory in programDirs.
func (p *placer) besideOpeners(binaries []*plan.Binary) map[*plan.Binary]bool {
	linked, hasOpener := map[*plan.Binary]bool{}, map[string]bool{}
	for _, b := range binaries {
		opens := b.CallsDlopen()
		for _, n := range b.Needs {
			linked[n.Provider] = true
			opens = opens || n.Class == manifest.Own && n.Provider.CallsDlopen()
		}
		if b.IsProgram() && !b.Kept && opens {
			hasOpener[path.Dir(b.Source)] = true
		}
	}
	beside := map[*plan.Binary]bool{}
	for _, b := range binaries {
		if dir := path.Dir(b.Source); hasOpener[dir] && b.Role == plan.RoleLibrary && b.Class == manifest.Own && !b.Kept && !linked[b] {
			beside[b] = true
			p.programDirs[dir] = cmp.Or(p.programDirs[dir], p.request.PrivateDir())
		}
	}
	return beside
}

// A sonameIn is the name that a library has in a directory of the build.
type sonameIn struct{ dir, soname string }

// plainBuilds maps each variant of a library for newer processors to the library itself.
func plainBuilds(binaries []*plan.Binary) map[*plan.Binary]*plan.Binary {
	byName, plain := map[sonameIn]*plan.Binary{}, map[*plan.Binary]*plan.Binary{}
	nameIn := func(dir string, b *plan.Binary) sonameIn {
		return sonameIn{dir, cmp.Or(b.Soname(), path.Base(b.Source))}
	}
	for _, b := range binaries {
		byName[nameIn(path.Dir(b.Source), b)] = b
	}
	for _, b := range binaries {
		if above := path.Dir(path.Dir(b.Source)); path.Base(above) == rules.HwcapsDir {
			plain[b] = byName[nameIn(path.Dir(above), b)]
		}
	}
	return plain
}

// dirOfVariant returns the directory that a variant moves to, or "" if it stays.
func (p *placer) dirOfVariant(variant, plain *plan.Binary) (string, error) {
	if err := p.place(plain); err != nil || variant.Kept && !p.moved[plain] {
		return "", err
	}
	return path.Join(path.Dir(plain.Path), rules.HwcapsDir, path.Base(path.Dir(variant.Source))), nil
}

// addSonameLink lets a program that is linked against a moved library find it,
// unless the name led to another library in the build, or is taken.
func (p *placer) addSonameLink(build *source.Build, b *plan.Binary) error {
	soname := b.Soname()
	if !p.moved[b] || b.Role != plan.RoleLibrary || soname == "" || strings.Contains(soname, "/") {
		return nil
	}
	name := path.Join(path.Dir(b.Path), soname)
	if old := build.Root.Real(path.Dir(b.Source) + "/" + soname); p.tree.Get(name) != nil || old != "" && old != b.Source {
		return nil
	}
	return p.tree.AddLink(name, b)
}

// fileName returns the name that a binary gets in dir. That is its own, unless a
// different library has that and this one is needed by another, as Bazel's are.
func (p *placer) fileName(b *plan.Binary, dir string) string {
	name := path.Base(cmp.Or(b.Path, b.Source))
	if p.tree.Get(p.tree.Destination(path.Join(dir, name))) != nil && !b.Kept && b.Plugin == nil && len(p.neededAs[b]) > 0 && !slices.Contains(p.neededAs[b], name) {
		b.Aliases = lists.Filter(b.Aliases, func(alias string) bool { return alias != name })
		return p.neededAs[b][0]
	}
	return name
}

// giveLinksRoles gives each link the role of its file. A name that only the linker
// uses, such as libz.so, is for development.
func giveLinksRoles(bundle *plan.Bundle, neededAs map[*plan.Binary][]string) {
	byPath := map[string]*plan.Binary{}
	for _, b := range bundle.Placed() {
		byPath[b.Path] = b
	}
	for file, node := range bundle.Tree.Files() {
		if !node.IsLink() || file.Role != plan.RoleData {
			continue
		}
		b, name := byPath[bundle.Tree.Real(file.Path)], path.Base(file.Path)
		if b == nil {
			continue
		}
		file.Role = b.Role
		isLinkName := path.Ext(name) == ".so" || path.Ext(name) == ".dylib" && strings.Count(name, ".") == 1
		if isLinkName && b.IsPublic() && b.Plugin == nil && name != b.Soname() && !slices.Contains(neededAs[b], name) {
			file.Role = plan.RoleDev
		}
	}
}
