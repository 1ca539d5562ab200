// Package load is the graph of what a program loads, the same for glibc, musl
// and dyld. Its nodes are objects: the files of a process, in load order. Its
// edges are needs: each library that an object names, and how that was met.
//
// The rules of the loaders are in the packages ldso and dyld. Code that holds for
// all of them uses this graph. Code that is about one format reads the field ELF
// or MachO, of which every value here has exactly one set.
package load

import (
	"slices"

	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
)

// Process is a program, or a library on its own, with all that it loads. It
// does not change, and is safe for concurrent use.
type Process struct {
	// Objects lists the files in load order. The first is the one asked for.
	Objects []*Object
	// Opened has a need for each file of the last Dlopen. What that added are the
	// Objects from Base on.
	Opened []Need
	Base   int

	ELF   *ldso.Process
	MachO *dyld.Process
	model
}

// A model is the adapter of one loader.
type model interface {
	// Dlopen returns the process as it is after by has opened files, in one scope.
	Dlopen(by *Object, files ...string) (*Process, error)
	// Find returns the file that by would get for a name if nothing of that name
	// were loaded yet, or "".
	Find(by *Object, name string) string
	// FindWithoutEnvironment is Find without LD_LIBRARY_PATH or its DYLD_ forms.
	FindWithoutEnvironment(by *Object, name string) string
	// Bind looks up the imports of an object.
	Bind(o *Object) Binding
	// Defines reports whether an object would meet an import.
	Defines(o *Object, imp Import) bool
	// Searched lists for people the places that were tried for a need of by.
	Searched(by *Object, need *Need, label func(*Object) string) []string
	// FoundAt names for people the place that met a need of by.
	FoundAt(by *Object, need *Need, label func(*Object) string) string
}

// Object is a file at its place in a process.
type Object struct {
	Image  Image
	Path   string  // as it was opened
	Real   string  // without links
	Index  int     // in Process.Objects
	Parent *Object // the first to ask for it
	Route  Route   // by which it was first found
	Needs  []Need

	ELF   *ldso.Loaded
	MachO *dyld.Loaded
}

// Route is the way by which a library was found.
type Route uint8

// The routes.
const (
	ByPath        Route = iota // the name is a path
	AlreadyLoaded              // the process had a library of that name
	BySearchPath               // RPATH, RUNPATH or LC_RPATH
	ByEnvironment              // LD_LIBRARY_PATH, or a DYLD_ variable
	BySystem                   // ld.so.cache, or a default directory
	ByStub                     // the program's stub chose the copy in its bundle
	ByRedirect                 // the Redirect function of the system chose it
)

// Need is one library that an object asks for, and what became of that.
type Need struct {
	Name string // as the object spells it, which may be a path
	// Provider is the file that meets the need. It is nil if there is none, as for
	// a library in the shared cache of macOS, which has InSharedCache set.
	Provider      *Object
	InSharedCache bool
	Optional      bool // an auxiliary filter, or a weak dylib
	Route         Route
	// Entry is the directory that led to Provider, as its search path spells it.
	Entry string
	// Unusable is the file of the right name that made the search fail, if one did.
	Unusable *Unusable

	ELF   *ldso.Need
	MachO *dyld.Need
}

// Unusable is a file that cannot serve as a library, and why.
type Unusable struct {
	Path, Reason string
	Err          error // set if it is a Mach-O file that could not be read
}

// Binding lists the imports of an object that were not proven to bind.
type Binding struct {
	// Unresolved lists strong imports that nothing defines.
	Unresolved []Import
	// Unchecked lists those that only a library with unknown exports could define.
	Unchecked []Import
	// FromHost lists those that are to come from a program, if there is none.
	FromHost []Import
	// ELF has the rest of what glibc and musl report, such as symbol versions.
	ELF ldso.Binding
}

// Import is a symbol that an object takes from another.
type Import struct {
	Name    string
	Version string
	// Library is the name of the need that it must come from, if the file says.
	Library string
	// Behind names an absent library that this one re-exports.
	Behind string
	Lazy   bool // a miss goes unnoticed until the first call

	ELF elffile.Import
}

// link appends the objects that a load has added, and returns a map from the
// loader's own value for each object of the process to its node.
func link[Loaded comparable](p *Process, loaded []Loaded, newObject func(Loaded) *Object) map[Loaded]*Object {
	nodes := make(map[Loaded]*Object, len(loaded))
	for i, l := range loaded {
		if i >= p.Base {
			p.Objects = append(p.Objects, newObject(l))
			p.Objects[i].Index = i
		}
		nodes[l] = p.Objects[i]
	}
	return nodes
}

// Main returns the object that the process was started for.
func (p *Process) Main() *Object { return p.Objects[0] }

// Added returns what was loaded last: everything, or what a Dlopen added.
func (p *Process) Added() []*Object { return p.Objects[p.Base:] }

// Holds returns an image's place in the process, or nil.
func (p *Process) Holds(image Image) *Object {
	return p.first(func(o *Object) bool { return o.Image == image })
}

// At returns the object at a path without links, or nil.
func (p *Process) At(real string) *Object {
	return p.first(func(o *Object) bool { return o.Real == real })
}

func (p *Process) first(matches func(*Object) bool) *Object {
	if i := slices.IndexFunc(p.Objects, matches); i >= 0 {
		return p.Objects[i]
	}
	return nil
}

// Chain returns the objects that led to o, from the main one to o itself.
func (o *Object) Chain() []*Object {
	var chain []*Object
	for ; o != nil; o = o.Parent {
		chain = append(chain, o)
	}
	slices.Reverse(chain)
	return chain
}

// LacksLibrary reports whether any of the object's needs is unmet.
func (o *Object) LacksLibrary() bool {
	return slices.ContainsFunc(o.Needs, func(n Need) bool { return !n.Found() })
}

// Found reports whether anything meets the need.
func (n *Need) Found() bool { return n.Provider != nil || n.InSharedCache }

// Via is the loader's own name for the route, such as LD_LIBRARY_PATH.
func (n *Need) Via() string {
	if n.MachO != nil {
		return string(n.MachO.Search.Via)
	}
	return string(n.ELF.Via)
}

// Soname returns the name of the library without its directory. For a framework
// that is the path from NAME.framework on.
func (n *Need) Soname() string { return dyld.LeafName(n.Name) }
