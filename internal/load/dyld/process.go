package dyld

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/bundle/bundle/internal/object/machofile"
)

const libSystem = "/usr/lib/libSystem.B.dylib"

// searchLimit bounds the bytes that the searches of one load may record. Their
// number is that of the dylibs times that of the rpaths.
const searchLimit = 128 << 20

var errSearchLimit = errors.New("its dylibs and rpaths make too many combinations to search: the limit is 128 MiB of paths")

// Process is a program, or a dylib or bundle on its own, with all that it loads.
type Process struct {
	System  *System
	Arch    machofile.Arch
	Release machofile.Version // the macOS that it is judged on
	// Images lists the files in load order. The first is the one asked for.
	Images []*Loaded
	// Libraries lists the system libraries that those link to.
	Libraries []*Library

	byName   map[string]*Loaded // by real path and by install name
	byImage  map[*Image]*Loaded
	searched int   // towards searchLimit
	failure  error // ends the load

	restricted bool // the environment and relative paths do not count
	privileged bool // the program is setuid or setgid, or has a __RESTRICT segment
	validates  bool // libraries must be signed by the program's team
}

// Loaded is an image at its place in a process.
type Loaded struct {
	*Image
	Path   string  // as it was opened
	Real   string  // without links; @loader_path is its directory
	Parent *Loaded // the first to ask for it
	Via    Via     // how it was first found
	// Needs has an entry for each of Dylibs, or one for libSystem if there are none.
	Needs []Need

	stack *rpathStack // set once its needs are loaded
	scope *Process    // as it stood when the image was bound
}

// An rpathStack lists the images whose rpaths a search uses, nearest first.
type rpathStack struct {
	image *Loaded
	next  *rpathStack
}

// Need is one library that an image asks for, and what became of that.
type Need struct {
	machofile.Dylib
	Search Search
	// Provider is the file that meets the need, or Library the system library.
	Provider *Loaded
	Library  *Library
}

// Found reports whether anything meets the need. A Weak one may go unmet.
func (n *Need) Found() bool { return n.Provider != nil || n.Library != nil }

// Outdated returns the provider's compatibility version, if that is lower than
// the one linked against. Only the dyld of macOS 11 and earlier minds.
func (n *Need) Outdated() (has machofile.Version, outdated bool) {
	switch {
	case n.Provider != nil:
		has = n.Provider.ID.Compatibility
	case n.Library != nil && !n.Library.Assumed:
		has = n.Library.compatibility
	default:
		return 0, false
	}
	return has, has < n.Compatibility
}

// Main returns the image that the process was started for.
func (p *Process) Main() *Loaded { return p.Images[0] }

// Load starts a program, or loads a dylib or bundle as the dlopen of a plain C
// program would. The image must be of a dynamic kind. What cannot be found is no
// error; a malformed stub in the SDK is one.
func (s *System) Load(name string, image *Image) (*Process, error) {
	p := &Process{
		System: s, Arch: image.Arch, Release: s.releaseFor(image.Slice),
		byName: map[string]*Loaded{}, byImage: map[*Image]*Loaded{},
	}
	main := p.admit(nil, &Search{Path: name, Via: ViaPath, image: image})
	if entry, err := s.Root.Resolve(name); err == nil && image.Kind == machofile.Program {
		p.privileged = image.Restricted || entry.Info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0
	}
	p.restricted = p.privileged || p.isHardenedWithout("com.apple.security.cs.allow-dyld-environment-variables")
	p.validates = p.isHardenedWithout("com.apple.security.cs.disable-library-validation")
	p.loadNeeds(main, nil)
	if library := p.library(libSystem); library != nil {
		p.admitLibrary(library)
	}
	return p, p.failure
}

// Dlopen returns the process as it is after caller has loaded the dylib or bundle
// at a path, and what became of that request. The new images come last in its
// Images, and are visible to those of any further Dlopen. p does not change.
func (p *Process) Dlopen(caller *Loaded, name string) (*Process, Need, error) {
	next := new(*p)
	next.Images, next.Libraries = slices.Clone(p.Images), slices.Clone(p.Libraries)
	next.byName, next.byImage, next.searched = maps.Clone(p.byName), maps.Clone(p.byImage), 0
	// The images between the caller and the program lend no rpaths here.
	stack := &rpathStack{image: p.Main()}
	if caller != p.Main() {
		stack = &rpathStack{caller, stack}
	}
	need := next.require(request{stack: stack, name: name, dlopen: true}, machofile.Dylib{Path: name})
	next.loadNeeds(need.Provider, stack)
	return next, need, next.failure
}

// loadNeeds loads all that l names, and then descends into each in turn. So an
// image inherits the rpaths of the first descent to reach it, which need not pass
// through its Parent.
func (p *Process) loadNeeds(l *Loaded, outer *rpathStack) {
	if l == nil || l.stack != nil {
		return
	}
	l.stack = &rpathStack{l, outer}
	dylibs := l.Dylibs
	if len(dylibs) == 0 {
		dylibs = []machofile.Dylib{{Path: libSystem}}
	}
	for _, dylib := range dylibs {
		l.Needs = append(l.Needs, p.require(request{stack: l.stack, name: dylib.Path}, dylib))
	}
	for _, need := range l.Needs {
		p.loadNeeds(need.Provider, l.stack)
	}
}

func (p *Process) require(r request, dylib machofile.Dylib) Need {
	need := Need{Dylib: dylib, Search: p.find(r)}
	switch found := &need.Search; {
	case found.image != nil:
		need.Provider = p.admit(r.stack.image, found)
	case found.library != nil:
		need.Library = p.admitLibrary(found.library)
	}
	return need
}

// admit loads an image, unless it is loaded already under any name.
func (p *Process) admit(by *Loaded, found *Search) *Loaded {
	name, image := found.Path, found.image
	if l := p.byImage[image]; l != nil {
		return l
	}
	l := &Loaded{Image: image, Path: name, Real: cmp.Or(p.System.Root.Real(name), name), Parent: by, Via: found.Via, scope: p}
	p.Images, p.byImage[image] = append(p.Images, l), l
	for _, alias := range []string{l.Real, l.ID.Path} {
		if alias != "" && p.byName[alias] == nil {
			p.byName[alias] = l
		}
	}
	return l
}

func (p *Process) library(name string) *Library {
	library, err := p.System.library(name, p.Arch, p.Release)
	p.failure = cmp.Or(p.failure, err)
	return library
}

func (p *Process) admitLibrary(library *Library) *Library {
	if i := slices.IndexFunc(p.Libraries, func(l *Library) bool { return l.Path == library.Path }); i >= 0 {
		return p.Libraries[i]
	}
	p.Libraries = append(p.Libraries, library)
	return library
}

// program returns the main image, or nil if it is a dylib or bundle.
func (p *Process) program() *Loaded {
	if p.Main().Kind != machofile.Program {
		return nil
	}
	return p.Main()
}

// isHardenedWithout reports whether the hardened runtime applies, and the
// program lacks the entitlement that lifts one of its rules.
func (p *Process) isHardenedWithout(entitlement string) bool {
	program := p.program()
	return program != nil && program.Signature != nil && program.Signature.IsHardened() && !program.Signature.Grants(entitlement)
}
