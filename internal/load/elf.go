package load

import (
	"slices"

	"github.com/bundle/bundle/internal/load/ldso"
)

// Linux is the Loader of glibc and musl.
type Linux struct{ System *ldso.System }

// Images implements [Loader].
func (l Linux) Images(file string) ([]Image, error) {
	entry, err := l.System.Root.Resolve(file)
	if err != nil {
		return nil, err
	}
	object, err := l.System.Object(entry)
	if err != nil {
		return nil, err
	}
	if !object.IsDynamic() || object.Symbols == nil {
		return nil, errNotDynamic
	}
	return []Image{{ELF: object}}, nil
}

// Load implements [Loader].
func (l Linux) Load(file string, image Image, privileged bool) (*Process, error) {
	return fromELF(l.System.Load(file, image.ELF, privileged), nil), nil
}

var elfRoutes = map[ldso.Via]Route{
	ldso.ViaLoaded:      AlreadyLoaded,
	ldso.ViaRPath:       BySearchPath,
	ldso.ViaRunPath:     BySearchPath,
	ldso.ViaLibraryPath: ByEnvironment,
	ldso.ViaStub:        ByStub,
	ldso.ViaCache:       BySystem,
	ldso.ViaDefault:     BySystem,
	ldso.ViaRedirect:    ByRedirect,
}

// fromELF builds the graph of a process, whose first objects have nodes already.
func fromELF(process *ldso.Process, known []*Object) *Process {
	p := &Process{Objects: slices.Clone(known), Base: len(known), ELF: process}
	p.model = elfModel{p}
	nodes := link(p, process.Scope, func(l *ldso.Loaded) *Object {
		return &Object{Image: Image{ELF: l.Object}, Path: l.Path, Real: l.Real, Route: elfRoutes[l.Via], ELF: l}
	})
	for _, o := range p.Added() {
		o.Parent, o.Needs = nodes[o.ELF.Parent], elfNeeds(o.ELF.Needs, nodes)
	}
	p.Opened = elfNeeds(process.Opened, nodes)
	return p
}

func elfNeeds(needs []ldso.Need, nodes map[*ldso.Loaded]*Object) []Need {
	edges := make([]Need, len(needs))
	for i := range needs {
		n := &needs[i]
		edges[i] = Need{Name: n.Name, Provider: nodes[n.Provider], Optional: n.Optional, Route: elfRoutes[n.Via], Entry: n.Last().Entry, ELF: n}
		if n.Fatal != nil {
			edges[i].Unusable = &Unusable{Path: n.Fatal.Path, Reason: n.Fatal.Reason}
		}
	}
	return edges
}

// OpenByName is Dlopen for a name that by searches for. It returns the process
// afterwards, and the need that stands for the call. It is for ELF only.
func (p *Process) OpenByName(by *Object, name string) (*Process, *Need) {
	opened := fromELF(p.ELF.DlopenByName(by.ELF, name), p.Objects)
	return opened, &opened.Opened[0]
}

// ObjectOf returns the node of an object of the ELF model, or nil.
func (p *Process) ObjectOf(l *ldso.Loaded) *Object {
	return p.first(func(o *Object) bool { return o.ELF == l })
}

type elfModel struct{ p *Process }

func (m elfModel) Dlopen(by *Object, files ...string) (*Process, error) {
	return fromELF(m.p.ELF.Dlopen(by.ELF, files...), m.p.Objects), nil
}

func (m elfModel) Find(by *Object, name string) string { return m.p.ELF.Find(by.ELF, name).Path }

func (m elfModel) FindWithoutEnvironment(by *Object, name string) string {
	return m.p.ELF.WithoutLibraryPath().Find(by.ELF, name).Path
}

func (m elfModel) Bind(o *Object) Binding {
	binding := Binding{ELF: m.p.ELF.Bind(o.ELF)}
	for _, imp := range binding.ELF.Unresolved {
		binding.Unresolved = append(binding.Unresolved, Import{Name: imp.Name, Version: imp.Version, Library: imp.VersionFile, Lazy: imp.Lazy, ELF: imp})
	}
	return binding
}

func (m elfModel) Defines(o *Object, imp Import) bool { return o.ELF.Satisfies(m.p.ELF.Libc, imp.ELF) }

func (m elfModel) Searched(by *Object, need *Need, label func(*Object) string) []string {
	return need.ELF.Describe(by.ELF, func(l *ldso.Loaded) string { return label(m.p.ObjectOf(l)) })
}

func (m elfModel) FoundAt(by *Object, need *Need, label func(*Object) string) string {
	return need.ELF.Last().Describe(by.ELF, func(l *ldso.Loaded) string { return label(m.p.ObjectOf(l)) })
}
