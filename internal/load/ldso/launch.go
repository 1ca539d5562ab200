package ldso

import (
	"path"
	"strconv"
	"strings"

	"github.com/bundle/bundle/internal/object/arch"
	"github.com/bundle/bundle/internal/object/stub"
)

// Launch is a stub's configuration at its place on a system.
type Launch struct {
	*stub.Config
	// RootDir is the directory that the configuration's paths start from.
	RootDir string
	// Choice is set in a process.
	stub.Choice
}

// LoaderPath returns the path of the bundle's own loader.
func (l *Launch) LoaderPath() string { return path.Join(l.RootDir, l.Glibc.Dir, l.Glibc.Loader) }

// UsesOwnGlibc reports whether a stub has chosen the bundle's glibc for the process.
func (p *Process) UsesOwnGlibc() bool { return p.Launch != nil && p.Launch.OwnGlibc }

// Release returns the number after "2." in a glibc's version, or 0 if it is not known.
func (b *Build) Release() int {
	rest, _ := strings.CutPrefix(b.Version, "2.")
	number, _, _ := strings.Cut(rest, ".")
	release, _ := strconv.Atoi(number)
	return release
}

// launch does what the stub of a program does before the loader runs. It returns
// nil if there is no stub.
func (s *System) launch(main *Loaded) *Launch {
	var launch Launch
	if own := main.Launch; own != nil {
		launch = Launch{Config: &own.Config, RootDir: own.Root(main.Real)}
	} else if s.LaunchOf != nil {
		launch = s.LaunchOf(main)
	}
	if launch.Config == nil {
		return nil
	}
	if launch.Glibc != nil {
		machine := arch.Of(&main.Header)
		// Until a loader is chosen, files are judged as the bundle's would judge them.
		probe := &Process{System: s, Setup: s.SetupOf(launch.LoaderPath(), Glibc, machine)}
		launch.Choice = launch.Choose(stubHost{probe})
	}
	return &launch
}

// A stubHost is a system as a stub sees it.
type stubHost struct{ p *Process }

func (h stubHost) open(file string) *Object {
	object, _, _ := h.p.judge(h.p.System.Sysroot + file)
	return object
}

func (h stubHost) Glibc() (release int, ok bool) {
	s, interpreter := h.p.System, h.p.Arch.Interpreter
	if loader := h.open(interpreter); s.StubsIgnoreHost || loader == nil || len(loader.Defs) == 0 {
		return 0, false
	}
	return s.SetupOf(s.Sysroot+interpreter, Glibc, h.p.Arch).Release(), true
}

func (h stubHost) Library(soname string, dirs []string) (versions []string, ok bool) {
	var library *Object
	if file := h.p.cached(soname); file != "" {
		library = h.open(file)
	}
	for i := 0; library == nil && i < len(dirs); i++ {
		library = h.open(dirs[i] + "/" + soname)
	}
	if library == nil {
		return nil, false
	}
	for _, def := range library.Defs {
		versions = append(versions, def.Name)
	}
	return versions, true
}

// environment returns the list in one of the loader's variables, once the stub has run.
func (p *Process) environment(name string, users []string, split func(string) []string) []string {
	if p.Launch == nil {
		return users
	}
	return split(p.Launch.Getenv(name, p.Launch.RootDir, strings.Join(users, ":")))
}

// searchLibraryPath searches the LD_LIBRARY_PATH that glibc's loader is given. A
// stub puts directories of the bundle before and after the user's.
func (p *Process) searchLibraryPath(s *Search, name string) {
	var before, after []string
	if p.UsesOwnGlibc() {
		before = []string{p.Launch.Glibc.Dir}
	}
	if p.Launch != nil {
		for _, library := range p.Launch.Own {
			after = append(after, library.Dir)
		}
	}
	p.searchList(s, name, ViaStub, p.Main(), before)
	p.searchList(s, name, ViaLibraryPath, p.Main(), p.libraryPath())
	p.searchList(s, name, ViaStub, p.Main(), after)
}
