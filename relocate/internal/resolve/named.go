package resolve

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
)

// namedModules returns what one --plugin stands for: files and directories of this
// machine, inputs, or else a library that one of the hosts would find by that name.
func (r *resolver) namedModules(ctx context.Context, glob string, hosts []*plan.Binary) ([]*module, error) {
	paths, err := r.matchFiles(ctx, glob)
	if err != nil {
		return nil, err
	}
	modules, err := r.modulesAt(append(paths, r.matchInputs(glob)...))
	if len(modules) == 0 && err == nil && !strings.Contains(glob, "/") {
		modules, err = r.moduleNamed(glob, hosts)
	}
	if len(modules) == 0 {
		r.bundle.Warn(code.UnusedPattern, "--plugin "+text.ShellWord(glob)+" matches no library", "")
	}
	return modules, err
}

// matchFiles takes all that lies below a directory, if that is named without a wildcard.
func (r *resolver) matchFiles(ctx context.Context, glob string) (paths []string, _ error) {
	matches, err := r.build.Glob(glob)
	if err != nil {
		return nil, err
	}
	for _, name := range matches {
		given, entry, err := r.build.Locate(name)
		if err != nil {
			continue
		}
		if !entry.Info.IsDir() || name != r.bundle.Request.Path(glob) {
			paths = append(paths, given)
			continue
		}
		err = r.build.Walk(ctx, entry.Path, func(file string, _ fs.DirEntry) error {
			paths = append(paths, path.Join(given, vfs.Relative(entry.Path, file)))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// matchInputs matches the inputs' names, and their places in the tree.
func (r *resolver) matchInputs(glob string) (paths []string) {
	for _, b := range r.finder.inputs {
		names := append([]string{b.Path, path.Base(b.Source)}, b.Aliases...)
		for _, input := range r.build.Inputs {
			names = append(names, vfs.Relative(input, b.Source))
		}
		matches := func(name string) bool {
			return doublestar.MatchUnvalidated(glob, name) || strings.HasPrefix(name, path.Clean(glob)+"/")
		}
		if slices.ContainsFunc(names, matches) {
			paths = append(paths, b.Source)
		}
	}
	return paths
}

// moduleNamed searches as dlopen would, from each object that calls it.
func (r *resolver) moduleNamed(name string, hosts []*plan.Binary) ([]*module, error) {
	if len(hosts) == 0 {
		hosts = lists.Filter(r.bundle.Binaries, r.isLoaded)
	}
	for _, host := range hosts {
		p := r.loaded[host].Process
		for _, o := range p.Objects {
			if o != p.Main() && !o.Image.CallsDlopen() {
				continue
			}
			if file := p.Find(o, name); file != "" {
				modules, err := r.modulesAt([]string{file})
				for _, m := range modules {
					m.byName = true
				}
				return modules, err
			}
		}
	}
	return nil, nil
}

// openByName makes an opener's search path lead to a plugin.
func openByName(opener, plugin *plan.Binary, name string) {
	if !slices.ContainsFunc(opener.Needs, func(n *plan.Need) bool { return n.Name == name }) {
		library := &plan.Library{Name: name, Class: plugin.Class, Provider: plugin}
		opener.Needs = append(opener.Needs, &plan.Need{Written: name, Library: library, Opened: true})
	}
}
