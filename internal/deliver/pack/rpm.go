package pack

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/emit"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate"
)

type rpmDialect struct{ *Plan }

// capabilities spells a soname and its version nodes as rpm's elfdeps does.
func (w rpmDialect) capabilities(soname string, nodes []string) []string {
	marker, all := "", []string{soname}
	if arch.Named(w.Record.Arch).Class == elf.ELFCLASS64 {
		marker, all = "(64bit)", []string{soname + "()(64bit)"}
	}
	for _, node := range nodes {
		// Distributions do not provide this one, so requiring it could never be met.
		if node != "GLIBC_PRIVATE" {
			all = append(all, soname+"("+node+")"+marker)
		}
	}
	return all
}

func (w rpmDialect) require(d relocate.Decision) []string {
	if rules.For(d.Soname).Deb == "musl" {
		return nil // distributions disagree on what musl is called
	}
	relations := w.capabilities(d.Soname, d.SymbolVersions)
	if d.RPM != "" {
		return append(relations, w.constrain(d.RPM, d, manifest.RPM, true)...)
	}
	return append(relations, w.constrain(relations[0], d, manifest.RPM, false)...)
}

func (w rpmDialect) offer(pkg *emit.Package, d relocate.Decision) error {
	object, err := w.read(d.Path)
	if err != nil {
		return err
	}
	var nodes []string
	for _, def := range object.Defs {
		if !def.Base {
			nodes = append(nodes, def.Name)
		}
	}
	pkg.Provides = append(pkg.Provides, w.capabilities(object.Soname, nodes)...)
	return nil
}

func (w rpmDialect) read(name string) (*ldso.Object, error) {
	root := vfs.NewRoot(w.Tree)
	entry, err := root.Resolve("/" + name)
	if err != nil {
		return nil, err
	}
	return ldso.ReadObject(root, entry)
}

func (w rpmDialect) finish(pkg *emit.Package) {
	needsGNUHash := slices.ContainsFunc(w.Record.Files, func(file manifest.File) bool {
		if file.Link != "" || file.Mode&0o100 == 0 && !strings.Contains(file.Path, ".so") {
			return false
		}
		object, err := w.read(file.Path)
		return err == nil && object.IsDynamic() && !arch.UsesMusl(&object.Linkage) && object.HasTag(elf.DT_GNU_HASH) && !object.HasTag(elf.DT_HASH)
	})
	if needsGNUHash {
		pkg.Depends = append(pkg.Depends, "rtld(GNU_HASH)")
	}
	for _, list := range []*[]string{&pkg.Depends, &pkg.Recommends, &pkg.Suggests, &pkg.Provides} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
}
