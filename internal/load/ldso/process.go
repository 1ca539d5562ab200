package ldso

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/elffile"
)

// Process is a program, or a library on its own, with all that it loads.
type Process struct {
	*Setup
	System *System
	// Scope lists the objects breadth first. The first is the one asked for.
	Scope []*Loaded
	// Interpreter is the loader itself; its Provider is nil if it is unusable.
	Interpreter Need
	// Launch is set if a stub starts the program.
	Launch *Launch
	// Secure is set for a setuid or setgid program, or one with capabilities.
	Secure bool

	// Base and Opened describe the last Dlopen, if there was one.
	Base   int
	Opened []Need

	ignoresLibraryPath, ignoresRedirect bool

	byName   map[string]*Loaded
	byObject map[*Object]*Loaded
	inScope  map[*Loaded]bool
}

// Loaded is an object at its place in a process.
type Loaded struct {
	*Object
	Path   string // as it was opened
	Real   string // without links
	Parent *Loaded
	Needs  []Need
	Via    Via // how it was first found
	// RPath and RunPath are the object's own, with the system's AddedPaths.
	RPath, RunPath []string

	// inherits is the object whose search path comes after this one's: its Parent,
	// unless dlopen loaded it.
	inherits *Loaded
	origin   string
	visited  bool
}

// SearchPath returns the RUNPATH if there is one, and else the RPATH.
func (l *Loaded) SearchPath() []string {
	if l.RunPath != nil {
		return l.RunPath
	}
	return l.RPath
}

func (s *System) newLoaded(object *Object, file string) *Loaded {
	l := &Loaded{Object: object, Path: file, Real: s.Root.Real(file), RPath: object.RPath, RunPath: object.RunPath}
	added := s.AddedPaths[l.Real]
	list := &l.RunPath
	if l.RunPath == nil && (l.RPath != nil || added.AsRPath) {
		list = &l.RPath
	}
	for _, dir := range added.Dirs {
		if !slices.Contains(*list, dir) {
			*list = append(slices.Clip(*list), dir)
		}
	}
	return l
}

// Need is one library that an object asks for, and what became of that.
type Need struct {
	Name     string
	Optional bool    // an auxiliary filter
	Provider *Loaded // nil if nothing usable was found
	Search
}

// Main returns the object that the process was started for.
func (p *Process) Main() *Loaded { return p.Scope[0] }

// program returns the main object, or nil if it is a library.
func (p *Process) program() *Loaded {
	if p.Main().Kind != elffile.Program {
		return nil
	}
	return p.Main()
}

// Chain returns the objects that led to l, from the main one to l itself.
func (l *Loaded) Chain() []*Loaded {
	var chain []*Loaded
	for ; l != nil; l = l.Parent {
		chain = append(chain, l)
	}
	slices.Reverse(chain)
	return chain
}

// Load starts a program, or loads a library as a plain C program's dlopen
// would. The object must be a dynamic one of a supported architecture.
func (s *System) Load(name string, object *Object, secure bool) *Process {
	if arch.UsesMusl(&object.Linkage) {
		return s.load(name, object, secure, Musl)
	}
	p := s.load(name, object, secure, Glibc)
	if object.Kind == elffile.Library && !slices.Contains(object.Needed, glibcName) && p.belongsWithMusl() {
		return s.load(name, object, secure, Musl)
	}
	return p
}

const glibcName = "libc.so.6"

// belongsWithMusl settles the case of a library that names no C library: it
// goes by what the library loads, or else by which loader the system has.
func (p *Process) belongsWithMusl() bool {
	return slices.ContainsFunc(p.Scope, func(l *Loaded) bool { return arch.UsesMusl(&l.Linkage) }) ||
		p.Interpreter.Provider == nil && p.System.Root.Real(p.System.Sysroot+p.Arch.MuslInterpreter()) != ""
}

func (s *System) load(name string, object *Object, secure bool, libc Libc) *Process {
	main := s.newLoaded(object, name)
	main.origin = path.Dir(name)
	p := &Process{System: s, Secure: secure, byName: map[string]*Loaded{}, byObject: map[*Object]*Loaded{}, inScope: map[*Loaded]bool{}}
	p.Launch = s.launch(main)
	p.start(main, libc)
	p.register(main)
	p.enter(main)

	if object.Kind == elffile.Program {
		main.origin = path.Dir(main.Real)
	}
	preload := p.preload
	if !secure {
		preload = slices.Concat(p.environment("LD_PRELOAD", s.Preload, SplitPreload), preload)
	}
	for _, name := range preload {
		p.require(main, name, true)
	}
	main.Needs = nil // a preload is no need of the program
	p.readAhead(p.Scope[:1])
	p.loadNeeds(main)
	if object.Kind == elffile.Library {
		p.addLibc(main)
	}
	p.loadFrom(1)
	p.bindAhead()
	return p
}

// Dlopen returns the process as it is after caller has opened files with
// RTLD_GLOBAL. What that added is its Scope from Base on.
func (p *Process) Dlopen(caller *Loaded, files ...string) *Process {
	next := p.fork()
	for _, file := range files {
		found := Search{Via: ViaPath}
		next.try(&found, file)
		if len(found.Skipped) > 0 {
			found.Fatal = &found.Skipped[0] // there is no other file to go on to
		}
		next.open(caller, file, found)
	}
	return next
}

// DlopenByName is Dlopen for a name that caller searches for.
func (p *Process) DlopenByName(caller *Loaded, name string) *Process {
	next := p.fork()
	searcher := caller
	if p.Libc == Musl {
		searcher = cmp.Or(p.program(), caller) // musl does not look at who calls
	}
	if loaded := p.loadedAs(name); loaded != nil {
		next.open(caller, name, Search{Path: loaded.Path, Via: ViaLoaded, object: loaded.Object})
	} else {
		next.open(caller, name, next.Find(searcher, name))
	}
	return next
}

func (p *Process) fork() *Process {
	next := *p
	next.Scope, next.Base, next.Opened = slices.Clone(p.Scope), len(p.Scope), nil
	next.byName, next.byObject, next.inScope = maps.Clone(p.byName), maps.Clone(p.byObject), maps.Clone(p.inScope)
	return &next
}

func (p *Process) open(caller *Loaded, name string, found Search) {
	need, first := Need{Name: name, Search: found}, len(p.Scope)
	if found.Path != "" {
		isNew := p.byObject[found.object] == nil
		need.Provider = p.admit(caller, found.Path, &found)
		if isNew {
			need.Provider.inherits = p.program() // not the caller's search path
		}
		p.enter(need.Provider)
		p.loadFrom(first)
	}
	p.Opened = append(p.Opened, need)
}

func (p *Process) loadFrom(first int) {
	for first < len(p.Scope) {
		level := p.Scope[first:]
		first = len(p.Scope)
		p.readAhead(level)
		for _, l := range level {
			p.loadNeeds(l)
		}
	}
}

// start finds the interpreter, which counts as loaded before anything else.
func (p *Process) start(main *Loaded, libc Libc) {
	s := p.System
	key := setupKey{libc: libc, arch: arch.Of(&main.Header)}
	name := key.arch.Interpreter
	if p.UsesOwnGlibc() {
		name = p.Launch.LoaderPath()
	} else if main.Kind == elffile.Program && main.Interp != "" {
		name = main.Interp
	} else if libc == Musl {
		name = key.arch.MuslInterpreter()
	}
	key.interpreter = s.inSysroot(s.absolute(name))
	if s.Redirect != nil {
		var found Search
		if key.interpreter != "" {
			found.Path = s.Root.Real(key.interpreter)
		}
		key.interpreter = cmp.Or(s.Redirect(nil, name, &found), key.interpreter)
	}
	p.Setup = s.setup(key)
	p.Interpreter = Need{Name: name, Search: Search{Via: ViaPath}}
	if key.interpreter != "" && p.try(&p.Interpreter.Search, key.interpreter) == accepted {
		p.Interpreter.Provider = p.admit(main, name, &p.Interpreter.Search)
	}
}

// addLibc puts libc in the scope of a library that does not ask for it: any
// program that loads the library will have it.
func (p *Process) addLibc(main *Loaded) {
	if p.byName[glibcName] == nil {
		p.require(main, glibcName, true)
		main.Needs = main.Needs[:len(main.Needs)-1]
	}
}

func (p *Process) loadNeeds(l *Loaded) {
	if l.visited || l == p.Interpreter.Provider {
		return
	}
	l.visited = true
	for _, name := range l.Needed {
		p.require(l, name, false)
	}
	if p.Libc == Musl {
		return
	}
	for _, name := range l.Filters {
		p.require(l, name, false)
	}
	for _, name := range l.Auxiliary {
		p.require(l, name, true)
	}
	// A filtee takes the filter's place in the walk, so its needs come next.
	for _, filtee := range l.Needs[len(l.Needed):] {
		if filtee.Provider != nil {
			p.loadNeeds(filtee.Provider)
		}
	}
}

func (p *Process) require(by *Loaded, name string, optional bool) {
	need := Need{Name: name, Optional: optional}
	wanted, allowed := p.expandName(by, name)
	switch loaded := p.loadedAs(wanted); {
	case !allowed:
		need.Fatal = &Rejection{name, "a privileged program may not use $ORIGIN or other tokens in a library's name"}
	case loaded != nil:
		need.Provider, need.Via, need.Path = loaded, ViaLoaded, loaded.Path
	default:
		need.Search = p.Find(by, name)
		if need.Path != "" {
			need.Provider = p.admit(by, wanted, &need.Search)
		}
	}
	if need.Provider != nil {
		p.enter(need.Provider)
	}
	by.Needs = append(by.Needs, need)
}

func (p *Process) loadedAs(name string) *Loaded {
	if p.Libc == Musl && isMuslItself(name) {
		return p.Interpreter.Provider
	}
	return p.byName[name]
}

// admit loads a file that a search accepted, unless it is loaded already under
// another name.
func (p *Process) admit(by *Loaded, name string, found *Search) *Loaded {
	l := p.byObject[found.object]
	if l == nil {
		origin, _ := path.Split(found.Path)
		l = p.System.newLoaded(found.object, found.Path)
		l.Parent, l.inherits, l.Via, l.origin = by, by, found.Via, strings.TrimSuffix(origin, "/")
		p.register(l)
	}
	if p.Libc == Glibc {
		p.alias(name, l)
	} else if !strings.Contains(name, "/") {
		p.alias(path.Base(l.Path), l) // musl remembers one name for each file
	}
	return l
}

func (p *Process) register(l *Loaded) {
	p.byObject[l.Object] = l
	if p.Libc == Glibc {
		p.alias(l.Path, l)
		p.alias(l.Soname, l)
	}
}

func (p *Process) alias(name string, l *Loaded) {
	if _, taken := p.byName[name]; !taken && name != "" {
		p.byName[name] = l
	}
}

func (p *Process) enter(l *Loaded) {
	if !p.inScope[l] {
		p.inScope[l] = true
		p.Scope = append(p.Scope, l)
	}
}

// IsDefaultDir reports whether a directory without links is one of those that
// the loader searches by itself.
func (p *Process) IsDefaultDir(real string) bool {
	s := p.System
	return slices.ContainsFunc(p.Dirs, func(dir string) bool { return s.Root.Real(s.Sysroot+dir) == real })
}

// absolute anchors a relative path at the working directory. Paths are not
// cleaned: ".." must apply after the links before it.
func (s *System) absolute(name string) string {
	switch {
	case path.IsAbs(name):
		return name
	case s.WorkDir == "":
		return ""
	case name == "" || name == ".":
		return s.WorkDir
	}
	return s.WorkDir + "/" + name
}

// inSysroot returns an absolute path's counterpart in the sysroot, if that
// exists. Without one it names something of the build, such as its tree.
func (s *System) inSysroot(name string) string {
	if s.Sysroot != "" && name != "" && !vfs.Contains(s.Sysroot, name) && s.Root.Real(s.Sysroot+name) != "" {
		return s.Sysroot + name
	}
	return name
}
