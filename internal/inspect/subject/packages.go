package subject

// Packages that are named together are installed together.

import (
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/object/pkgmeta"
)

// Format is that of a package.
func (s *Subject) Format() pkgmeta.Format { return pkgmeta.Format(s.Archive.Kind) }

func (s *Subject) isConda() bool { return s.Archive != nil && s.Archive.Kind == archive.Conda }

// findCompanions picks the packages that are installed with s: those of its
// format and architecture. Of several releases of one, it takes that with the
// version of s, or else the last.
func (s *Subject) findCompanions(all []*Subject) {
	if !s.IsPackage() && !s.isConda() {
		return
	}
	own, chosen := &s.Archive.Package, map[string]*Subject{}
	for _, other := range all {
		if other == s || other.Archive == nil || other.Archive.Kind != s.Archive.Kind {
			continue
		}
		pkg, name := &other.Archive.Package, other.Archive.Package.Name
		if s.isConda() {
			name = other.Name
		}
		if name == own.Name || pkg.Arch != own.Arch && !pkg.IsForAnyArch() && !own.IsForAnyArch() {
			continue
		}
		if earlier := chosen[name]; earlier == nil || earlier.Archive.Package.Version != own.Version {
			chosen[name] = other
		}
	}
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		s.Companions = append(s.Companions, chosen[name])
	}
}

// together lists the packages of one installation, the subject last.
func (m *Mount) together() []*Subject { return append(slices.Clone(m.Companions), m.Subject) }

// unpack merges the packages' files into a tree that goes to m.at. As with a
// package manager, a file in /lib lands in /usr/lib where the first is a link.
func (m *Mount) unpack(lower *vfs.Root) (*vfs.Tree, error) {
	tree := vfs.NewTree()
	m.rebased = map[string]string{}
	for _, s := range m.together() {
		for name, node := range s.Archive.Tree.All() {
			at := "/" + name
			switch {
			case s.isConda():
			case node.Mode.IsDir():
				at = destination(lower, at)
			default:
				at = vfs.Place(lower, at)
			}
			err := tree.Put(vfs.Name(at), node)
			if s != m.Subject {
				continue // its own turn will show what is wrong with it
			}
			if err != nil {
				return nil, err
			}
			m.rebased[path.Join(m.at, at)] = name
		}
	}
	return tree, nil
}

// install lays the packages over a system, in place of their earlier releases,
// and does what ldconfig would, if anything runs it.
func (m *Mount) install(base fs.FS) error {
	m.at = "/"
	lower, database := vfs.NewRoot(base), m.View.Installed(m.Format())
	tree, err := m.unpack(lower)
	if err != nil {
		return err
	}
	m.overlay = &vfs.Overlay{Lower: without{base, m.upgradedFiles(lower, database)}, Upper: tree, At: m.at}
	m.System = m.View.System(m.overlay, m.elfStore)
	if !slices.ContainsFunc(m.together(), func(s *Subject) bool { return s.runsLdconfig(database) }) {
		return nil
	}
	var files []string
	for name := range tree.All() {
		files = append(files, "/"+name)
	}
	for link, name := range m.System.SonameLinks(files) {
		if err := tree.Put(vfs.Name(link), vfs.NewLink(name)); err != nil {
			return err
		}
	}
	// The first system remembers that the links were missing.
	m.System = m.View.System(m.overlay, m.elfStore)
	m.System.Reindexed = true
	return nil
}

func (s *Subject) runsLdconfig(database *pkgmeta.Database) bool {
	holds := func(dir string) bool { return s.Archive.Tree.Get(vfs.Name(path.Clean("/"+dir))) != nil }
	return s.Archive.Package.RunsLdconfig || database != nil && slices.ContainsFunc(database.LdconfigDirs, holds)
}

// upgradedFiles lists the files of the packages' installed releases, which go.
func (m *Mount) upgradedFiles(lower *vfs.Root, database *pkgmeta.Database) map[string]bool {
	files := map[string]bool{}
	for _, s := range m.together() {
		old := database.Named(s.Archive.Package.Name)
		if old == nil || old.Arch != s.Archive.Package.Arch {
			continue
		}
		for name := range old.Paths() {
			if entry, err := lower.Resolve(name); err == nil && !entry.Info.IsDir() {
				files[vfs.Name(vfs.Place(lower, name))] = true
			}
		}
	}
	return files
}

// without hides some files from a [vfs.Root].
type without struct {
	fs.FS
	hidden map[string]bool
}

func (w without) Lstat(name string) (fs.FileInfo, error) {
	if w.hidden[name] {
		return nil, fs.ErrNotExist
	}
	return fs.Lstat(w.FS, name)
}

func (w without) ReadLink(name string) (string, error)       { return fs.ReadLink(w.FS, name) }
func (w without) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(w.FS, name) }
