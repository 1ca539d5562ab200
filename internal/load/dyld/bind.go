package dyld

// Most imports name their library, and only that library and what it re-exports
// can meet them: it does not help that another image has the symbol. A flat import
// takes the first definition in load order.

import (
	"cmp"

	"github.com/blacktop/go-macho/types"

	"github.com/bundle/bundle/internal/object/machofile"
)

// lookupLimit bounds the re-exports that one lookup follows.
const lookupLimit = 1024

// Binding lists the imports of an image that were not proven to bind.
type Binding struct {
	// Unresolved lists strong imports that nothing defines, those from a library
	// that was not found among them. A Lazy one aborts when called, and any other
	// stops the load.
	Unresolved []Unbound
	// Null lists weak imports that nothing defines. That is allowed.
	Null []Unbound
	// Assumed lists imports that are taken to be in an assumed system library,
	// because they name it or look like its symbols.
	Assumed []Unbound
	// Unchecked lists strong imports that no file defines, and that nothing ties
	// to a system library, though an assumed one would be searched for them.
	Unchecked []Unbound
	// FromHost lists strong imports from the main program, if there is none.
	FromHost []Unbound
}

// Unbound is an import, and the library that it names, if it names one.
type Unbound struct {
	machofile.Import
	From *Need
	// Behind is an absent library that From re-exports, and that may have had it.
	Behind *Need
}

// An answer is how sure a lookup is of a definition.
type answer int

const (
	missing answer = iota
	unchecked
	assumed
	defined
)

// Bind looks up the imports of an image, among the images that were loaded
// before it or with it.
func (p *Process) Bind(l *Loaded) Binding {
	var b Binding
	for _, imp := range l.Imports {
		unbound := Unbound{Import: imp}
		if imp.Ordinal > 0 {
			unbound.From = &l.Needs[imp.Ordinal-1]
		}
		var search lookup
		result := search.resolve(l, imp)
		unbound.Behind = search.absent
		switch {
		case result == defined:
		case result == assumed:
			b.Assumed = append(b.Assumed, unbound)
		case imp.Weak && result == missing && imp.Ordinal != machofile.Coalesced:
			b.Null = append(b.Null, unbound)
		case imp.Weak:
		case result == unchecked:
			b.Unchecked = append(b.Unchecked, unbound)
		case imp.Ordinal == machofile.MainProgram && p.program() == nil:
			b.FromHost = append(b.FromHost, unbound)
		default:
			b.Unresolved = append(b.Unresolved, unbound)
		}
	}
	return b
}

func (k *lookup) resolve(l *Loaded, imp machofile.Import) answer {
	switch imp.Ordinal {
	case machofile.Self:
		return k.inImage(l, imp.Name)
	case machofile.MainProgram:
		return k.inImage(l.scope.program(), imp.Name)
	case machofile.Flat, machofile.Coalesced:
		return l.scope.resolveFlat(imp)
	}
	return k.inNamed(&l.Needs[imp.Ordinal-1], imp.Name)
}

func (p *Process) resolveFlat(imp machofile.Import) answer {
	best := missing
	for _, l := range p.Images {
		if imp.Ordinal == machofile.Coalesced && l.Flags&types.WeakDefines == 0 {
			continue
		}
		if _, exported := l.Export(imp.Name); exported {
			best = max(best, new(lookup).inImage(l, imp.Name))
			if best == defined {
				return best
			}
		}
	}
	for _, library := range p.Libraries {
		best = max(best, library.lookUp(imp.Name))
	}
	return best
}

// A lookup follows re-exports, which may form a cycle.
type lookup struct {
	visited map[visit]bool
	absent  *Need // the first re-exported library that was not found
}

type visit struct {
	image *Loaded
	name  string
}

// inNamed looks in a library that the linker saw the symbol in.
func (k *lookup) inNamed(need *Need, name string) answer {
	if need.Library != nil && need.Library.Assumed {
		return assumed
	}
	return k.inNeed(need, name)
}

func (k *lookup) inNeed(need *Need, name string) answer {
	if need.Library != nil {
		return need.Library.lookUp(name)
	}
	if !need.Found() && len(k.visited) > 0 {
		k.absent = cmp.Or(k.absent, need)
	}
	return k.inImage(need.Provider, name)
}

func (k *lookup) inImage(l *Loaded, name string) answer {
	if l == nil {
		return missing
	}
	export, ok := l.Export(name)
	switch {
	case ok && export.From == machofile.Self:
		return defined
	case k.visited[visit{l, name}] || len(k.visited) >= lookupLimit:
		return missing
	case k.visited == nil:
		k.visited = map[visit]bool{}
	}
	k.visited[visit{l, name}] = true
	if ok {
		return k.inNamed(&l.Needs[export.From-1], cmp.Or(export.Original, name))
	}
	best := missing
	for i := 0; i < len(l.Needs) && best != defined; i++ {
		if l.Needs[i].Reexport {
			best = max(best, k.inNeed(&l.Needs[i], name))
		}
	}
	return best
}
