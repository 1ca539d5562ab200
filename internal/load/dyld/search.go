package dyld

import (
	"path"
	"strings"
)

// Via is the stage of the search at which a library was found.
type Via string

// The stages, in dyld's order.
const (
	ViaLoaded        Via = "already loaded"
	ViaLibraryPath   Via = "DYLD_LIBRARY_PATH"
	ViaFrameworkPath Via = "DYLD_FRAMEWORK_PATH"
	ViaPath          Via = "its path"
	ViaRPath         Via = "LC_RPATH"
	ViaFallback      Via = "fallback directory"
	ViaRedirect      Via = "redirect"
)

// Search is the course and outcome of looking for one name.
type Search struct {
	Path string // of the file or system library accepted, or ""
	Via  Via
	// Steps lists the places tried or passed over. On success the last one
	// holds the library.
	Steps []Step
	// Skipped lists files of the right name that dyld passed over.
	Skipped []Rejection
	// TooNew is set if the search passed a system library of a later macOS.
	TooNew *Known

	image   *Image
	library *Library
}

// Step is one place in a search.
type Step struct {
	Via   Via
	Owner *Loaded // whose LC_RPATH Entry is
	Entry string  // as written: a directory, or the whole name for ViaPath
	Path  string  // of the file looked for; empty if the entry leads nowhere
	Note  string  // why the entry is ignored or useless
}

// Rejection is a file that cannot serve, and why.
type Rejection struct {
	Path, Reason string
	// Err is set if the file could not be read or parsed.
	Err error
}

// A request is a name, and who asks for it.
type request struct {
	stack  *rpathStack
	name   string
	dlopen bool
}

// A searcher carries out one request.
type searcher struct {
	Search
	request
	process *Process
}

func (s *searcher) done() bool { return s.Path != "" || s.process.failure != nil }

func (p *Process) find(r request) Search {
	if l := p.byName[r.name]; l != nil && (path.IsAbs(r.name) || strings.HasPrefix(r.name, "@rpath/")) {
		return Search{Path: l.Path, Via: ViaLoaded, image: l.Image}
	}
	return p.search(r)
}

// Find searches for a name on behalf of an image, as if nothing of that name
// were loaded yet.
func (p *Process) Find(by *Loaded, name string) Search {
	scratch := *p
	scratch.searched = 0
	scratch.byName = nil
	return scratch.search(request{stack: by.stack, name: name})
}

// WithoutLibraryPath returns the process as it would search without
// DYLD_LIBRARY_PATH and DYLD_FRAMEWORK_PATH.
func (p *Process) WithoutLibraryPath() *Process {
	plain, system := *p, *p.System
	system.LibraryPath, system.FrameworkPath = nil, nil
	plain.System = &system
	return &plain
}

func (p *Process) search(r request) Search {
	s := &searcher{request: r, process: p}
	s.search()
	s.assumeLibrary()
	if redirect := p.System.Redirect; redirect != nil {
		if file := redirect(r.stack.image, r.name, s.Path); file != s.Path {
			s.Search = Search{Steps: s.Steps, Skipped: s.Skipped, TooNew: s.TooNew}
			if file != "" {
				s.try(Step{Via: ViaRedirect, Entry: file, Path: file})
			}
		}
	}
	return s.Search
}

func (s *searcher) search() {
	system := s.process.System
	leaf, via, overrides, fallbacks := path.Base(s.name), ViaLibraryPath, system.LibraryPath, system.FallbackLibraryPath
	defaults := []string{"/usr/local/lib", "/usr/lib"}
	if framework := FrameworkPart(s.name); framework != "" {
		leaf, via, overrides, fallbacks = framework, ViaFrameworkPath, system.FrameworkPath, system.FallbackFrameworkPath
		defaults = []string{"/Library/Frameworks", "/System/Library/Frameworks"}
	}
	if s.process.restricted {
		overrides, fallbacks, defaults = nil, nil, defaults[1:]
	}
	if build, _ := s.stack.image.MacOS(); len(fallbacks) == 0 && build.SDK < major(14) {
		fallbacks = defaults
	}

	for _, dir := range overrides {
		s.try(Step{Via: via, Entry: dir, Path: dir + "/" + leaf})
	}
	if tail, ok := strings.CutPrefix(s.name, "@rpath/"); ok {
		s.searchRPaths(tail)
	} else {
		step := Step{Via: ViaPath, Entry: s.name}
		step.Path, step.Note = s.expand(s.name, s.stack.image)
		s.try(step)
	}
	if s.dlopen && via == ViaLibraryPath && strings.Contains(s.name, "/") {
		return
	}
	for _, dir := range fallbacks {
		if file := dir + "/" + leaf; file != s.name {
			s.try(Step{Via: ViaFallback, Entry: dir, Path: file})
		}
	}
}

func (s *searcher) searchRPaths(tail string) {
	steps := len(s.Steps)
	for link := s.stack; link != nil; link = link.next {
		for _, entry := range link.image.RPaths {
			if s.done() {
				return
			}
			step := Step{Via: ViaRPath, Owner: link.image, Entry: entry}
			step.Path, step.Note = s.expand(entry, link.image)
			if step.Note == "" {
				step.Path = strings.TrimSuffix(step.Path, "/") + "/" + tail
			}
			s.try(step)
		}
	}
	if len(s.Steps) == steps {
		s.try(Step{Via: ViaRPath, Note: "there is none"})
	}
}

// expand replaces the token that a path of owner's starts with, or says why it
// leads nowhere. Paths are not cleaned: ".." must apply after the links before it.
func (s *searcher) expand(name string, owner *Loaded) (expanded, note string) {
	token, _, _ := strings.Cut(name, "/")
	switch {
	case token == "@loader_path":
	case token == "@executable_path":
		owner = s.process.program()
		if owner == nil {
			return "", "depends on the program that loads it"
		}
	case strings.HasPrefix(token, "@"), token == "$ORIGIN", token == "${ORIGIN}":
		return "", "dyld does not expand " + token + " here"
	default:
		return name, ""
	}
	return path.Dir(owner.Real) + name[len(token):], ""
}

// FrameworkPart returns the end of a path from NAME.framework on, if the path is
// that of the framework's own library, and otherwise "".
func FrameworkPart(name string) string {
	end := strings.LastIndex(name, ".framework/")
	if end < 0 {
		return ""
	}
	start := strings.LastIndex(name[:end], "/") + 1
	if name[start:end] != path.Base(name) {
		return ""
	}
	return name[start:]
}

// Describe lists the places of a search for people, with label naming images.
func (s *Search) Describe(by *Loaded, label func(*Loaded) string) []string {
	var places []string
	for _, step := range s.Steps {
		text := string(step.Via)
		if step.Owner != nil && step.Owner != by {
			text += " of " + label(step.Owner)
		}
		if step.Entry != "" {
			text += " " + step.Entry
		}
		if step.Note != "" {
			text += " (" + step.Note + ")"
		}
		places = append(places, text)
	}
	for _, skipped := range s.Skipped {
		places = append(places, "skipped "+path.Clean(skipped.Path)+" ("+skipped.Reason+")")
	}
	return places
}
