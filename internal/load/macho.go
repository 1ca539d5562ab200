package load

import (
	"slices"

	"github.com/bundle/bundle/internal/load/dyld"
)

// MacOS is the Loader of dyld.
type MacOS struct{ System *dyld.System }

// Images implements [Loader].
func (l MacOS) Images(file string) ([]Image, error) {
	entry, err := l.System.Root.Resolve(file)
	if err != nil {
		return nil, err
	}
	object, err := l.System.Store.Get(l.System.Root, entry)
	if err != nil {
		return nil, err
	}
	if !object.IsDynamic() {
		return nil, errNotDynamic
	}
	var images []Image
	for _, image := range l.System.SlicesToRun(object) {
		images = append(images, Image{MachO: image})
	}
	return images, nil
}

// Load implements [Loader].
func (l MacOS) Load(file string, image Image, _ bool) (*Process, error) {
	process, err := l.System.Load(file, image.MachO)
	if err != nil {
		return nil, err
	}
	return fromMachO(process, nil, nil), nil
}

var machoRoutes = map[dyld.Via]Route{
	dyld.ViaLoaded:        AlreadyLoaded,
	dyld.ViaRPath:         BySearchPath,
	dyld.ViaLibraryPath:   ByEnvironment,
	dyld.ViaFrameworkPath: ByEnvironment,
	dyld.ViaFallback:      BySystem,
	dyld.ViaRedirect:      ByRedirect,
}

// fromMachO builds the graph of a process, whose first images have nodes already.
func fromMachO(process *dyld.Process, known []*Object, opened []dyld.Need) *Process {
	p := &Process{Objects: slices.Clone(known), Base: len(known), MachO: process}
	p.model = machoModel{p}
	nodes := link(p, process.Images, func(l *dyld.Loaded) *Object {
		return &Object{Image: Image{MachO: l.Image}, Path: l.Path, Real: l.Real, Route: machoRoutes[l.Via], MachO: l}
	})
	for _, o := range p.Added() {
		o.Parent, o.Needs = nodes[o.MachO.Parent], machoNeeds(o.MachO.Needs, nodes)
	}
	p.Opened = machoNeeds(opened, nodes)
	return p
}

func machoNeeds(needs []dyld.Need, nodes map[*dyld.Loaded]*Object) []Need {
	edges := make([]Need, len(needs))
	for i := range needs {
		n, search := &needs[i], &needs[i].Search
		edge := Need{Name: n.Path, Provider: nodes[n.Provider], InSharedCache: n.Library != nil, Optional: n.Weak, Route: machoRoutes[search.Via], MachO: n}
		if len(search.Steps) > 0 && edge.Route != ByPath {
			edge.Entry = search.Steps[len(search.Steps)-1].Entry
		}
		// Of several files that dyld passed over, a damaged one matters most.
		for _, skipped := range search.Skipped {
			if !edge.Found() && (edge.Unusable == nil || edge.Unusable.Err == nil) {
				edge.Unusable = new(Unusable(skipped))
			}
		}
		edges[i] = edge
	}
	return edges
}

type machoModel struct{ p *Process }

func (m machoModel) Dlopen(by *Object, files ...string) (_ *Process, err error) {
	process, opened := m.p.MachO, make([]dyld.Need, len(files))
	for i, file := range files {
		if process, opened[i], err = process.Dlopen(by.MachO, file); err != nil {
			return nil, err
		}
	}
	return fromMachO(process, m.p.Objects, opened), nil
}

func (m machoModel) Find(by *Object, name string) string { return m.p.MachO.Find(by.MachO, name).Path }

func (m machoModel) FindWithoutEnvironment(by *Object, name string) string {
	return m.p.MachO.WithoutLibraryPath().Find(by.MachO, name).Path
}

func (m machoModel) Bind(o *Object) Binding {
	binding := m.p.MachO.Bind(o.MachO)
	return Binding{Unresolved: machoImports(binding.Unresolved), Unchecked: machoImports(binding.Unchecked), FromHost: machoImports(binding.FromHost)}
}

func machoImports(unbound []dyld.Unbound) (imports []Import) {
	for _, u := range unbound {
		imp := Import{Name: u.Name, Lazy: u.Lazy}
		if u.From != nil {
			imp.Library = u.From.Path
		}
		if u.Behind != nil {
			imp.Behind = u.Behind.Path
		}
		imports = append(imports, imp)
	}
	return imports
}

func (m machoModel) Defines(o *Object, imp Import) bool {
	_, exported := o.MachO.Export(imp.Name)
	return exported
}

func (m machoModel) Searched(by *Object, need *Need, label func(*Object) string) []string {
	return need.MachO.Search.Describe(by.MachO, func(l *dyld.Loaded) string { return label(m.p.Holds(Image{MachO: l.Image})) })
}

func (m machoModel) FoundAt(by *Object, need *Need, label func(*Object) string) string {
	switch n := need.MachO; {
	case n.Library != nil && n.Library.Assumed:
		return "assumed"
	case n.Library != nil:
		return "SDK"
	case need.Route == BySearchPath:
		return m.Searched(by, need, label)[len(n.Search.Steps)-1]
	}
	return need.Via()
}
