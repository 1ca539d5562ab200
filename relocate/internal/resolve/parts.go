package resolve

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/recipe"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

// shipPart ships the modules and programs of a recipe's part, with their
// libraries, and lists its other files for the layout.
func (r *resolver) shipPart(ctx context.Context, use *plan.RecipeUse, part *recipe.Part, how opening) error {
	var paths []string
	for _, file := range part.Files {
		b, err := r.build.ReadBinary(file.Source)
		switch {
		case err != nil:
			return err
		case b != nil && b.System() != how.trigger.System():
		case b != nil && !b.IsProgram():
			paths = append(paths, path.Join(part.Dir, file.Name))
		case part.KeepPosition: // only modules have one
		case b == nil:
			use.Files = append(use.Files, plan.RecipeFile{File: file, Part: part})
		default:
			if err := r.shipHelper(ctx, use, plan.RecipeFile{File: file, Part: part}); err != nil {
				return err
			}
		}
	}
	modules, err := r.modulesAt(paths)
	if err != nil {
		return err
	}
	return r.shipModules(ctx, use, part, how, modules)
}

// shipHelper ships a program that the runtime starts. One that is among the inputs
// stays where the user expects it, and gets a link.
func (r *resolver) shipHelper(ctx context.Context, use *plan.RecipeUse, file plan.RecipeFile) error {
	isNew := r.bySource[file.Source.Path] == nil
	b, err := r.shipFile(file.Source, r.classOf(file.Source.Path))
	if err != nil {
		return err
	}
	file.Binary = b
	use.Files = append(use.Files, file)
	if !isNew {
		return nil
	}
	b.Recipe, b.Dir, b.Helper = use.Name, path.Dir(file.Path()), true
	for _, image := range b.Images() {
		if err := r.loadAlone(ctx, b, b.Source, image); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) classOf(file string) manifest.Class {
	if r.finder.isOwn(file) {
		return manifest.Own
	}
	return manifest.Vendored
}

func (r *resolver) shipModules(ctx context.Context, use *plan.RecipeUse, part *recipe.Part, how opening, modules []*module) error {
	var fresh []*module
	for _, m := range modules {
		// What the host links to is no plugin. What one plugin needs of another still is.
		switch b := r.bySource[m.entry.Path]; {
		case b == nil || b.Plugin == nil && !r.isLinkedBy(how.hosts, b):
			fresh = append(fresh, m)
		case !part.KeepPosition:
			addModule(use, part, m, b)
		case b.Plugin != nil && use.BesideProgram:
			b.Plugin.Openers = append(b.Plugin.Openers, how.opener)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	extra, err := r.extraModules(part, how.opener)
	if err != nil {
		return err
	}
	fresh = append(extra, fresh...)
	var group []string
	for _, m := range fresh {
		if part.Group {
			group = append(group, m.paths[0])
		}
	}
	for _, m := range fresh {
		if err := r.shipModule(ctx, use, part, how, m, group); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) isLinkedBy(hosts []*plan.Binary, b *plan.Binary) bool {
	return len(hosts) > 0 && objectOf(r.loaded[hosts[0]].Process, b) != nil
}

// extraModules finds the libraries that a group opens by name.
func (r *resolver) extraModules(part *recipe.Part, opener *plan.Binary) ([]*module, error) {
	if !r.isLoaded(opener) {
		return nil, nil
	}
	var paths []string
	for _, name := range part.Extra {
		if file := r.loaded[opener].Process.Find(r.loaded[opener].Caller, name); file != "" {
			paths = append(paths, path.Join(r.build.Root.Real(path.Dir(file)), name))
		}
	}
	return r.modulesAt(paths)
}

// shipModule ships a module, unless it could not be opened in the build either.
func (r *resolver) shipModule(ctx context.Context, use *plan.RecipeUse, part *recipe.Part, how opening, m *module, group []string) error {
	lib, err := r.decider.decide(path.Base(m.paths[0]), provenance{path: m.entry.Path, own: r.finder.isOwn(m.entry.Path)})
	if err != nil || !lib.Class.IsShipped() || r.refused[m.entry.Path] {
		return err
	}
	hosts, caller := how.hosts, how.trigger
	if caller.IsProgram() {
		// The modules of initdb are for the server, which is one of its helpers.
		hosts, caller = slices.Concat(hosts, r.helpersOf(use)), nil
	}
	best, err := r.chooseHost(hosts, caller, append(slices.Clip(group), m.paths[0]))
	if err != nil {
		return err
	}
	if best.problem != "" && !r.isLoaded(r.bySource[m.entry.Path]) {
		// An optional part is here only because the user packs it, and is checked as an input.
		if !part.InInputs || part.Optional == "" {
			r.leaveOut(m, use, part, best.problem)
		}
		return nil
	}
	plugin := &plan.Plugin{Host: best.host, Reason: use.Reason}
	if caller != nil && best.host == hosts[0] && (part.KeepPosition || r.suffices(how.trigger, m)) {
		plugin.Host = how.trigger
	}
	if part.Group {
		plugin.Group = use.Name
	}
	if part.KeepPosition {
		plugin.Openers = []*plan.Binary{how.opener}
	}
	if err := r.shipPlugin(ctx, m, plugin, best.process); err != nil {
		return err
	}
	b := r.bySource[m.entry.Path]
	b.Recipe = use.Name
	addModule(use, part, m, b)
	r.placeModule(b, part, m, how.trigger)
	return nil
}

// suffices reports whether a module finds all of its symbols through the trigger, so
// that any program which loads that can be its host. Some of Open MPI's need libmpi too.
func (r *resolver) suffices(trigger *plan.Binary, m *module) bool {
	alone, known := r.cookbook.alone[trigger]
	if !known {
		alone, _ = r.loader.Load(trigger.Source, trigger.Images()[0], false)
		r.cookbook.alone[trigger] = alone
	}
	if alone == nil {
		return false
	}
	opened, err := alone.Dlopen(alone.Main(), m.paths[0])
	if err != nil {
		return false
	}
	_, rank := r.judgePlugin(opened, opened.Opened[0].Provider)
	return rank == loadsCleanly
}

func (r *resolver) helpersOf(use *plan.RecipeUse) (programs []*plan.Binary) {
	for _, file := range use.Files {
		if b := file.Binary; b != nil && b.IsProgram() && r.isLoaded(b) {
			programs = lists.AppendNew(programs, b)
		}
	}
	return programs
}

func addModule(use *plan.RecipeUse, part *recipe.Part, m *module, b *plan.Binary) {
	for _, name := range m.paths {
		file := recipe.File{Name: vfs.Relative(part.Dir, name), Source: m.entry}
		use.Files = append(use.Files, plan.RecipeFile{File: file, Part: part, Binary: b})
	}
}

// placeModule sends a module to its part's directory. One that the user has put
// elsewhere under contents stays there, and gets a link.
func (r *resolver) placeModule(b *plan.Binary, part *recipe.Part, m *module, trigger *plan.Binary) {
	if part.KeepPosition || part.Stays {
		return
	}
	if !b.Kept || part.InInputs {
		b.Dir = path.Dir(path.Join(part.Dest, vfs.Relative(part.Dir, m.paths[0])))
	}
	// A module that goes among the libraries can be opened by its name alone.
	if part.Dest == r.bundle.Request.PrivateDir() {
		openByName(trigger, b, path.Base(m.paths[0]))
	}
}

func (r *resolver) leaveOut(m *module, use *plan.RecipeUse, part *recipe.Part, problem string) {
	r.refused[m.entry.Path] = true
	if b := r.bySource[m.entry.Path]; b != nil {
		r.bundle.Binaries = lists.Filter(r.bundle.Binaries, func(other *plan.Binary) bool { return other != b })
		r.bundle.Dropped = append(r.bundle.Dropped, b)
		delete(r.bySource, b.Source)
		r.bundle.Explain(b.Source, plan.LeftOut, problem)
	}
	r.bundle.Warn(code.LeftOut, fmt.Sprintf("the %s plugin %s is left out: %s", use.Name, vfs.Relative(part.Dir, m.paths[0]), problem),
		"to ship it, supply what it lacks with --library-path, or declare that with --external")
}
