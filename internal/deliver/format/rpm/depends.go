package rpm

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules"
	"github.com/bundle/bundle/internal/rules/relation"
	"github.com/bundle/bundle/manifest"
)

// computeRelations adds what rpm's elfdeps would find.
func (r *rpm) computeRelations() error {
	r.Require(r.relationsFor)
	for _, library := range r.Public {
		object, err := r.read(library.Path)
		if err != nil {
			return err
		}
		var nodes []string
		for _, def := range object.Defs {
			if !def.Base {
				nodes = append(nodes, def.Name)
			}
		}
		r.Relations[relation.Provides] = append(r.Relations[relation.Provides], r.capabilities(object.Soname, nodes)...)
	}
	needsGNUHash := slices.ContainsFunc(r.Record.Files, func(file manifest.File) bool {
		if file.Link != "" || file.Mode&0o100 == 0 && !strings.Contains(file.Path, ".so") {
			return false
		}
		object, err := r.read(file.Path)
		return err == nil && object.IsDynamic() && !arch.UsesMusl(&object.Linkage) && object.HasTag(elf.DT_GNU_HASH) && !object.HasTag(elf.DT_HASH)
	})
	if needsGNUHash {
		r.Relations[relation.Depends] = append(r.Relations[relation.Depends], "rtld(GNU_HASH)")
	}
	return nil
}

func (r *rpm) relationsFor(library plan.Decision) []string {
	if rules.For(library.Soname).Deb == "musl" {
		return nil // distributions disagree on what musl is called
	}
	relations := r.capabilities(library.Soname, library.SymbolVersions)
	if library.RPM != "" {
		return append(relations, r.Constrain(library.RPM, library, true)...)
	}
	return append(relations, r.Constrain(relations[0], library, false)...)
}

// capabilities spells a soname and its version nodes.
func (r *rpm) capabilities(soname string, nodes []string) []string {
	marker, all := "", []string{soname}
	if r.Machine.Class == elf.ELFCLASS64 {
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

func (r *rpm) read(name string) (*ldso.Object, error) {
	root := vfs.NewRoot(r.Tree.Tree)
	entry, err := root.Resolve("/" + name)
	if err != nil {
		return nil, err
	}
	return ldso.ReadObject(root, entry)
}
