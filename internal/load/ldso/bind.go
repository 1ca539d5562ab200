package ldso

// The loader binds each import to the first object in scope that defines it.
// Whether the program starts depends only on whether any does, and nearly all
// imports are met by the libraries that their object names itself. So those are
// tried first, and the few imports left over are remembered for that object and
// those libraries. A thousand programs that share libgtk then pay for it once.

import (
	"slices"

	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules"
)

// Binding is what goes wrong, or nearly so, when one object is bound.
type Binding struct {
	MissingVersions []MissingVersion
	// Unversioned lists libraries that versions are wanted from but have none.
	Unversioned []*Loaded
	// Unresolved lists strong imports that nothing defines.
	Unresolved []elffile.Import
	// Indirect lists imports that are met only by objects not asked for.
	Indirect []Bound
	// Asserts lists imports that make glibc before 2.41 abort: they want a
	// version from a library that has no version tables at all.
	Asserts []Bound
	// Outgrown lists copied variables that are now larger than the copy.
	Outgrown []Bound
}

// MissingVersion is a version that a library does not define.
type MissingVersion struct {
	elffile.NeededVersion
	File     string
	Provider *Loaded // nil if nothing of that name is loaded
}

// Bound is an import and the object that meets it.
type Bound struct {
	elffile.Import
	Provider *Loaded
}

// directBinding is the part of a Binding that depends only on the libraries
// that the object names.
type directBinding struct {
	rules     matchRules
	providers []*Object
	leftover  []elffile.Import
}

// Bind checks the versions and symbols that an object of the process needs.
func (p *Process) Bind(l *Loaded) Binding {
	var b Binding
	if p.Libc == Glibc {
		p.checkVersions(l, &b)
	}
	m := p.matcher()
	for _, imp := range p.leftover(l) {
		provider, def := m.first(p.Scope, l, &imp)
		switch {
		case provider == nil && p.hasPlainForm(imp.Name):
		case provider == nil:
			imp.Lazy = imp.Lazy && p.Libc == Glibc
			b.Unresolved = append(b.Unresolved, imp)
		case !imp.Copy:
			b.Indirect = append(b.Indirect, Bound{imp, provider})
		case def.Size > imp.Size:
			b.Outgrown = append(b.Outgrown, Bound{imp, provider})
		}
	}
	for _, imp := range l.Unusual {
		if !m.skipsZero || imp.Weak {
			continue
		}
		if provider, _ := m.first(p.Scope, l, &imp); provider == nil {
			imp.Lazy = imp.Lazy && p.Libc == Glibc
			b.Unresolved = append(b.Unresolved, imp)
		}
	}
	if p.Libc == Glibc && !p.loadsLike("2.30") {
		b.Unresolved = append(b.Unresolved, p.stranded(l)...)
	}
	return b
}

// stranded returns the imports that only glibc before 2.30 fails on: it gave up
// at the library that a version record names, even for a weak import. Symbols
// have only ever moved from glibc's other parts into libc. Those parts are exempt,
// since the tables of a built-in target may be from after the move.
func (p *Process) stranded(l *Loaded) (imports []elffile.Import) {
	m := p.matcher()
	for _, imp := range l.Imports {
		named := slices.Index(p.Scope, p.byName[imp.VersionFile])
		if named < 0 || imp.VersionFile != glibcName && rules.For(imp.VersionFile).Kind == rules.Libc {
			continue
		}
		early, _ := m.first(p.Scope[:named+1], l, &imp)
		if late, _ := m.first(p.Scope[named+1:], l, &imp); early == nil && (late != nil || imp.Weak) {
			imports = append(imports, imp)
		}
	}
	return imports
}

func (p *Process) checkVersions(l *Loaded, b *Binding) {
	for _, need := range l.Versions.Needs {
		provider := p.knownAs(l, need.File)
		absent := slices.ContainsFunc(l.Needs, func(n Need) bool { return n.Name == need.File && n.Provider == nil })
		switch {
		case provider == nil && absent:
		case provider != nil && len(provider.Defs) == 0:
			b.Unversioned = append(b.Unversioned, provider)
			if !provider.Versioned && !p.AtLeast("2.41") {
				b.Asserts = append(b.Asserts, p.boundTo(l, provider, need.File)...)
			}
		default:
			for _, version := range need.Versions {
				if provider == nil || !provider.Defines(version.Name) {
					b.MissingVersions = append(b.MissingVersions, MissingVersion{version, need.File, provider})
				}
			}
		}
	}
}

// knownAs returns the object that a version record names. Unlike a needed name,
// that is not expanded, and a soname counts only once someone has asked for it.
func (p *Process) knownAs(by *Loaded, name string) *Loaded {
	provider := p.byName[name]
	if provider == nil || provider.Path == name || provider == p.Interpreter.Provider {
		return provider
	}
	asksForIt := func(l *Loaded) bool { return slices.Contains(l.Needed, name) }
	if expanded, _ := p.expand(by, name); expanded == name && (asksForIt(by) || slices.ContainsFunc(p.Scope, asksForIt)) {
		return provider
	}
	return nil
}

// boundTo returns l's imports that name file in their version and bind to provider.
func (p *Process) boundTo(l, provider *Loaded, file string) []Bound {
	var bound []Bound
	m := p.matcher()
	for _, imp := range l.Imports {
		if imp.VersionFile == file {
			if first, _ := m.first(p.Scope, l, &imp); first == provider {
				bound = append(bound, Bound{imp, provider})
			}
		}
	}
	return bound
}

// leftover returns the strong imports of l that its own libraries do not meet,
// and its copied variables, which must be looked up in order.
func (p *Process) leftover(l *Loaded) []elffile.Import {
	providers := make([]*Object, 0, len(l.Needs))
	for _, need := range l.Needs {
		if need.Provider != nil {
			providers = append(providers, need.Provider.Object)
		}
	}
	m := p.matcher()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, known := range l.bindings {
		if known.rules == m.matchRules && slices.Equal(known.providers, providers) {
			return known.leftover
		}
	}
	binding := &directBinding{rules: m.matchRules, providers: providers}
	for i := range l.Imports {
		imp := &l.Imports[i]
		defines := func(o *Object) bool { return m.match(o, imp) != nil }
		if !imp.Weak && (imp.Copy || !slices.ContainsFunc(providers, defines)) {
			binding.leftover = append(binding.leftover, *imp)
		}
	}
	l.bindings = append(l.bindings, binding)
	return binding.leftover
}

// Definer returns the object that an import of l binds to, or nil.
func (p *Process) Definer(l *Loaded, imp elffile.Import) *Loaded {
	provider, _ := p.matcher().first(p.Scope, l, &imp)
	return provider
}

// Satisfies reports whether the object defines an import acceptably.
func (o *Object) Satisfies(libc Libc, imp elffile.Import) bool {
	return (&matcher{matchRules: matchRules{libc, libc == Musl}}).match(o, &imp) != nil
}

// A matcher applies one loader's rules for which definition meets an import.
type matcher struct {
	matchRules
	scratch []elffile.Definition
}

type matchRules struct {
	libc Libc
	// skipsZero is set if a symbol whose value is zero is no definition.
	skipsZero bool
}

func (p *Process) matcher() *matcher {
	return &matcher{matchRules: matchRules{p.Libc, p.Libc == Musl || !p.AtLeast("2.28")}}
}

func (m *matcher) first(scope []*Loaded, by *Loaded, imp *elffile.Import) (*Loaded, *elffile.Definition) {
	for _, l := range scope {
		if l == by && imp.Copy {
			continue // the copy itself is no source for the copy
		}
		if def := m.match(l.Object, imp); def != nil {
			return l, def
		}
	}
	return nil, nil
}

func (m *matcher) match(o *Object, imp *elffile.Import) *elffile.Definition {
	m.scratch = o.Symbols.Definitions(m.scratch[:0], imp.Key)
	var fallback *elffile.Definition
	visible := 0
	for i := range m.scratch {
		switch def := &m.scratch[i]; {
		case def.AddressOnly && imp.Call, def.Zero && m.skipsZero:
		case m.libc == Musl:
			if !def.Hidden && !def.Indirect {
				return def
			}
		case imp.Version != "":
			if def.Version == imp.Version || !o.Versioned || def.Version == "" && !def.Hidden && !imp.ExactVersion {
				return def
			}
		case def.Version == "" || def.Oldest:
			return def
		case !def.Hidden:
			fallback, visible = def, visible+1
		}
	}
	if visible == 1 {
		return fallback
	}
	return nil
}
