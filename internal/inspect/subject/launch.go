package subject

import (
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/stub"
)

// Portable is a tree in a subject whose programs carry their glibc.
type Portable struct {
	// config has the glibc, and every library that one of the programs may choose.
	config stub.Config
	root   string
	bundle *Bundle // nil if there is no record
}

// findPortable marks the members of portable trees, going by the programs' stubs.
func (inv *Inventory) findPortable() {
	var trees []*Portable
	for _, m := range inv.Members {
		if m.ELF == nil || m.ELF.Launch == nil || m.ELF.Launch.Glibc == nil {
			continue
		}
		config := m.ELF.Launch.Config
		root := config.Root(m.Name)
		i := slices.IndexFunc(trees, func(t *Portable) bool { return t.root == root && t.config.Glibc.Dir == config.Glibc.Dir })
		if i < 0 {
			bundle, _ := inv.Recorded(m.Name)
			i, trees = len(trees), append(trees, &Portable{stub.Config{Glibc: config.Glibc}, root, bundle})
		}
		m.Portable = trees[i]
		m.Portable.config.AddLibraries(config.Libraries)
	}
	// A library that the user names is checked as any program would load it.
	if inv.Files != nil {
		return
	}
	for _, tree := range trees {
		dirs := tree.config.Dirs()
		if tree.bundle != nil {
			dirs = append(dirs, tree.bundle.fallbackDirs()...)
		}
		for _, m := range inv.Members {
			inner, inTree := vfs.Within(tree.root, m.Name)
			if bundle, _ := inv.Recorded(m.Name); !inTree || m.IsProgram() || bundle != tree.bundle {
				continue
			}
			m.Portable = tree
			m.Fallback = m.Fallback || slices.ContainsFunc(dirs, func(dir string) bool { return vfs.Contains(dir, inner) })
		}
	}
}

func (b *Bundle) fallbackDirs() (dirs []string) {
	for _, library := range b.Libraries {
		if library.Fallback {
			dirs = append(dirs, path.Dir(library.Path))
		}
	}
	return dirs
}

// useLaunches has the libraries of a portable tree loaded as its programs would
// load them. Its fallback libraries count only where a stub chooses them.
func (m *Mount) useLaunches() {
	launches := map[string]ldso.Launch{}
	for _, member := range m.Binaries {
		if tree := member.Portable; tree != nil && !member.IsProgram() {
			launches[m.System.Root.Real(m.Path(member.Name))] = ldso.Launch{Config: &tree.config, RootDir: m.Path(tree.root)}
		}
	}
	m.System.LaunchOf = func(library *ldso.Loaded) ldso.Launch { return launches[library.Real] }
	m.Binaries = slices.DeleteFunc(m.Binaries, func(member *Member) bool { return member.Fallback })
}
