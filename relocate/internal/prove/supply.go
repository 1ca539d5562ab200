package prove

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/embedded"
	"github.com/bundle/bundle/internal/inspect/target"
)

// A supply knows the ways in which a file of the build host may be there at the target.
type supply struct {
	*proof
	host *embedded.Host
	// packaged holds what the packages install, if there are no other formats.
	packaged *vfs.Root
	// shippedAs maps the files of this machine, without links, to their names in the tree.
	shippedAs func() map[string][]string
	// roots holds the files of each target, or nil where those are not known.
	roots func() []*vfs.Root
	err   error
}

func (p *proof) newSupply(ctx context.Context, host *embedded.Host) (*supply, error) {
	s := &supply{proof: p, host: host}
	installed, err := p.installed()
	if installed != nil {
		s.packaged = vfs.NewRoot(installed)
	}
	s.shippedAs = sync.OnceValue(func() map[string][]string {
		names := map[string][]string{}
		for file := range p.Tree.Files() {
			if path.IsAbs(file.Source) {
				real := p.build.Root.Real(file.Source)
				names[real] = append(names[real], file.Path)
			}
		}
		return names
	})
	s.roots = sync.OnceValue(func() []*vfs.Root {
		roots := make([]*vfs.Root, len(p.targets))
		for i, t := range p.targets {
			if p.arch == nil || t.MacOS != nil {
				continue
			}
			view, err := t.View(ctx, p.arch)
			if err != nil {
				s.err = err
			} else if view.Basis == target.Files {
				roots[i] = vfs.NewRoot(view.FS)
			}
		}
		return roots
	})
	return s, err
}

func (s *supply) provides(r embedded.Reference, file string) bool {
	return s.isReportedAlready(r) || s.RecipeServes(s.host.Source(file)) || s.isInPlace(r, file) || s.isPointedAt(r, file) || s.targetsHave(file)
}

// isReportedAlready reports whether rewriting has looked for the path, as it does
// for what own files say of their old prefix and their build directory.
func (s *supply) isReportedAlready(r embedded.Reference) bool {
	dirs := slices.Clone(s.build.Temporary)
	for _, tree := range s.build.Installed {
		dirs = append(dirs, tree.Dir)
	}
	return !r.File.Vendored && r.Prefix == "" && slices.ContainsFunc(dirs, func(dir string) bool { return vfs.Contains(dir, r.Found) })
}

// isInPlace reports whether the bundle has the file where the reference leads.
func (s *supply) isInPlace(r embedded.Reference, file string) bool {
	has := func(prefix string) bool {
		inner, inside := vfs.Within(prefix, file)
		return inside && s.Tree.Real(inner) != ""
	}
	return r.Prefix != "" && has(r.Prefix) || s.Request.FixedPrefix && has(s.Request.Prefix) || s.packaged != nil && s.packaged.Real(file) != ""
}

// isPointedAt reports whether the file is shipped, and a variable says where.
func (s *supply) isPointedAt(r embedded.Reference, file string) bool {
	below, _ := vfs.Within(s.host.Unit(r.Found), file)
	return slices.ContainsFunc(s.shippedAs()[s.build.Root.Real(s.host.Source(file))], func(name string) bool {
		return s.Request.PointsAt(name, strings.TrimSuffix(name, "/"+below))
	})
}

func (s *supply) targetsHave(file string) bool {
	return len(s.targets) > 0 && !slices.ContainsFunc(s.roots(), func(root *vfs.Root) bool { return root == nil || root.Real(file) == "" })
}

// lacking lists the targets that are known to lack what a reference leads to.
func (s *supply) lacking(r embedded.Reference) (names []string) {
	for i, root := range s.roots() {
		if root != nil && root.Real(r.Lacking) == "" {
			names = append(names, s.targets[i].Name)
		}
	}
	return names
}
