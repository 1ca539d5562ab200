package ldso

import (
	"debug/elf"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"
)

// Via is the stage of the search at which a library was found.
type Via string

// The stages, in glibc's order.
const (
	ViaLoaded      Via = "already loaded"
	ViaPath        Via = "its path"
	ViaRPath       Via = "RPATH"
	ViaLibraryPath Via = "LD_LIBRARY_PATH"
	ViaStub        Via = "stub"
	ViaRunPath     Via = "RUNPATH"
	ViaCache       Via = "ld.so.cache"
	ViaDefault     Via = "default directory"
	ViaRedirect    Via = "redirect"
)

// Search is the course and outcome of looking for one name.
type Search struct {
	Path string // of the file accepted, or ""
	Via  Via
	// Steps lists the places tried or passed over. On success the last one
	// holds the file.
	Steps []Step
	// Skipped lists files of the right name that the loader passed over.
	Skipped []Rejection
	// Fatal is set if the loader gave up at a file of the right name.
	Fatal *Rejection

	object *Object
}

// Step is one place in a search.
type Step struct {
	Via   Via
	Owner *Loaded // whose RPATH or RUNPATH holds Entry
	Entry string  // as written
	Dir   string  // as expanded; empty if the loader ignores the entry
	Note  string  // why the entry is ignored or useless
}

// Rejection is a file that cannot serve, and why.
type Rejection struct{ Path, Reason string }

// Last returns the last place tried, which on success holds the file.
func (s *Search) Last() Step {
	if len(s.Steps) == 0 || s.Via == ViaRedirect {
		return Step{Via: s.Via}
	}
	return s.Steps[len(s.Steps)-1]
}

func (s *Search) done() bool { return s.Path != "" || s.Fatal != nil }

// Find searches for a name on behalf of an object, as if nothing of that name
// were loaded yet.
func (p *Process) Find(by *Loaded, name string) Search {
	s := p.search(by, name)
	if redirect := p.System.Redirect; redirect != nil && !p.ignoresRedirect {
		if file := redirect(by, name, &s); file != "" {
			s = Search{Via: ViaRedirect, Steps: s.Steps, Skipped: s.Skipped}
			p.try(&s, file)
		}
	}
	return s
}

func (p *Process) search(by *Loaded, name string) Search {
	var s Search
	wanted, _ := p.expandName(by, name)
	switch {
	case strings.Contains(wanted, "/"):
		s.Via = ViaPath
		if file := p.System.inSysroot(p.System.absolute(wanted)); file != "" {
			p.try(&s, file)
		}
	case p.Libc == Musl:
		p.searchMusl(&s, by, wanted)
	default:
		p.searchGlibc(&s, by, wanted)
	}
	return s
}

func (p *Process) searchGlibc(s *Search, by *Loaded, name string) {
	for l := by; l != nil; l = l.inherits {
		switch {
		case l.RunPath != nil || l.RPath == nil:
		case by.RunPath == nil:
			p.searchList(s, name, ViaRPath, l, l.RPath)
		default:
			s.Steps = append(s.Steps, Step{
				Via: ViaRPath, Owner: l, Entry: strings.Join(l.RPath, ":"),
				Note: "not inherited by an object that has a RUNPATH",
			})
		}
	}
	p.searchLibraryPath(s, name)
	p.searchList(s, name, ViaRunPath, by, by.RunPath)
	if !s.done() {
		p.searchSystem(s, name, by.HasFlag1(elf.DF_1_NODEFLIB))
	}
}

// FindDefault returns the system's own library of a name, as an object without
// a search path would get it in an empty environment. It may be nil.
func (p *Process) FindDefault(name string) (*Object, string) {
	var s Search
	p.searchSystem(&s, name, false)
	return s.object, s.Path
}

func (p *Process) searchSystem(s *Search, name string, noDefaults bool) {
	s.Via, s.Steps = ViaCache, append(s.Steps, Step{Via: ViaCache})
	if file := p.cached(name); file != "" && (!noDefaults || !p.isBeneathDefault(file)) {
		if p.try(s, p.System.Sysroot+file) == absent {
			s.Steps[len(s.Steps)-1].Note = "stale: it names " + file
		}
	}
	if !noDefaults {
		p.searchList(s, name, ViaDefault, nil, p.Dirs)
	} else if !s.done() {
		s.Steps = append(s.Steps, Step{Via: ViaDefault, Note: "disabled by -z nodefaultlib"})
	}
}

func (p *Process) searchMusl(s *Search, by *Loaded, name string) {
	p.searchList(s, name, ViaLibraryPath, p.Main(), p.libraryPath())
	for l := by; l != nil; l = l.inherits {
		via := ViaRPath
		if l.RunPath != nil {
			via = ViaRunPath
		}
		p.searchList(s, name, via, l, l.SearchPath())
	}
	p.searchList(s, name, ViaDefault, nil, p.Dirs)
}

// isMuslItself reports whether musl takes a name for one of its own parts.
func isMuslItself(name string) bool {
	stem, _, dotted := strings.Cut(name, ".")
	return dotted && slices.Contains([]string{"libc", "libpthread", "librt", "libm", "libdl", "libutil", "libxnet"}, stem)
}

func (p *Process) searchList(s *Search, name string, via Via, owner *Loaded, entries []string) {
	if len(entries) == 1 && entries[0] == "" {
		return // an empty string is no list, though an empty element is a directory
	}
	for _, entry := range entries {
		if s.done() {
			return
		}
		step := p.expandEntry(via, owner, entry, entries)
		dirs := p.variantsOf(step.Dir)
		if step.Dir != "" && len(dirs) == 0 {
			step.Note = "does not exist"
		}
		s.Via, s.Steps = via, append(s.Steps, step)
		for _, dir := range dirs {
			switch outcome := p.try(s, dir+"/"+name); {
			case outcome == unreachable && dir == step.Dir:
				return // the rest of this list is abandoned
			case s.done():
				return
			}
		}
	}
}

// variantsOf returns the existing subdirectories of dir that the loader tries,
// and last dir itself. It returns nothing if dir does not exist.
func (p *Process) variantsOf(dir string) []string {
	dirs, _ := p.variants.Get(dir, func() (dirs []string, _ error) {
		root := p.System.Root
		if _, err := root.Resolve(dir); p.Libc == Musl && errors.Is(err, syscall.ELOOP) {
			dirs = append(dirs, dir) // musl gives up there, and glibc passes on
		}
		if dir == "" || root.Real(dir+"/.") == "" {
			return dirs, nil
		}
		for _, subdir := range p.subdirs {
			if root.Real(dir+"/"+subdir) != "" {
				dirs = append(dirs, dir+"/"+subdir)
			}
		}
		return append(dirs, dir), nil
	})
	return dirs
}

// Describe lists the places of a search for people, with label naming objects.
func (s *Search) Describe(by *Loaded, label func(*Loaded) string) []string {
	var places, defaults []string
	for _, step := range s.Steps {
		if step.Via == ViaDefault && step.Entry != "" {
			defaults = append(defaults, step.Entry)
			continue
		}
		places = append(places, step.Describe(by, label))
	}
	if len(defaults) > 0 {
		places = append(places, fmt.Sprintf("default directories %s", strings.Join(defaults, ":")))
	}
	for _, skipped := range s.Skipped {
		places = append(places, fmt.Sprintf("skipped %s (%s)", path.Clean(skipped.Path), skipped.Reason))
	}
	return places
}

// Describe names one place of a search that by made.
func (step Step) Describe(by *Loaded, label func(*Loaded) string) string {
	text := string(step.Via)
	if step.Owner != nil && step.Via != ViaLibraryPath && step.Via != ViaStub && step.Owner != by {
		text += " of " + label(step.Owner)
	}
	switch {
	case step.Owner == nil:
	case step.Entry == "":
		text += " (empty entry: the working directory)"
	default:
		text += " " + step.Entry
	}
	if step.Note != "" {
		text += " (" + step.Note + ")"
	}
	return text
}
