package rewrite

import (
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/machopatch"
	"github.com/bundle/bundle/manifest"
)

// The binaries of an app or a sealed framework are edited only if they would not
// load otherwise. An edit costs the signature, and every seal around it.

// isLeftAlone reports whether a slice is one of those, and finds its libraries as it is.
func (e *machoEditor) isLeftAlone(l *machopatch.Linkage) bool {
	isSealed := slices.ContainsFunc(e.MachO.Images, func(i *dyld.Image) bool { return i.Signature != nil && i.Signature.HasSeal() })
	inFramework := strings.Contains(e.Path, ".framework/") && (isSealed || e.IsProgram())
	switch {
	case e.CameInApp():
	case !inFramework, l.InstallName != "" && l.InstallName != e.installName(l.InstallName, byRPath):
		return false
	}
	return !slices.ContainsFunc(l.Dylibs, func(written string) bool { return !e.loadsAsItIs(written, l.RPaths) })
}

func (e *machoEditor) loadsAsItIs(written string, rpaths []string) bool {
	n := e.needFor(written)
	if n == nil || n.Provider == nil {
		return n == nil || n.Class != manifest.Declared || len(e.request.ExternalPath) == 0
	}
	// On the machine that built it, an entry for the build would go on hiding the shipped copy.
	return e.leadsTo(written, rpaths) == n.Provider.Path && !e.leadsToBuild(rpaths, n) && !e.isAbsolute(e.Binary)
}

// leadsToBuild reports whether an absolute rpath led to the build's copy of a need's library.
func (e *machoEditor) leadsToBuild(rpaths []string, n *plan.Need) bool {
	tail, isByRPath := strings.CutPrefix(n.Written, "@rpath/")
	return isByRPath && slices.ContainsFunc(rpaths, func(entry string) bool {
		return path.IsAbs(entry) && e.build.Root.Real(path.Join(entry, tail)) == n.Provider.Source
	})
}

// leadsTo returns the file of the tree that a dylib's name leads to, or "". In an
// app, a library also has the rpaths of whatever loads it, and the app's programs.
func (e *machoEditor) leadsTo(written string, rpaths []string) string {
	tail, isByRPath := strings.CutPrefix(written, "@rpath/")
	if !isByRPath {
		return e.expand(written)
	}
	if found := e.firstIn(rpaths, tail); found != "" || !e.CameInApp() {
		return found
	}
	loaders := e.possibleLoaders()
	// Where one of them lent it a path of the build, it needs a path of its own.
	if slices.ContainsFunc(loaders, func(b *plan.Binary) bool { return e.leadsToBuild(b.Images()[0].SearchPath(), e.needFor(written)) }) {
		return ""
	}
	for _, loader := range loaders {
		if found := (&machoEditor{e.machoRoutes, loader}).firstIn(loader.Images()[0].SearchPath(), tail); found != "" {
			return found
		}
	}
	return ""
}

// firstIn returns the first file of the tree that some rpaths have under a name, or "".
func (e *machoEditor) firstIn(rpaths []string, name string) string {
	for _, entry := range rpaths {
		if found := e.expand(entry + "/" + name); found != "" {
			return found
		}
	}
	return ""
}

// expand is inTree for a path that may start at the program which loads a library.
func (e *machoEditor) expand(name string) string {
	if !strings.HasPrefix(name, "@executable_path") || e.IsProgram() || !e.CameInApp() {
		return e.inTree(name)
	}
	for _, program := range lists.Filter(e.possibleLoaders(), (*plan.Binary).IsProgram) {
		if found := (&machoEditor{e.machoRoutes, program}).inTree(name); found != "" {
			return found
		}
	}
	return ""
}

// possibleLoaders lists the binaries of the app that may load this one, nearest
// first. What nothing links to may be opened by any of its programs.
func (e *machoEditor) possibleLoaders() []*plan.Binary {
	chain := []*plan.Binary{e.Binary}
	for i := 0; i < len(chain); i++ {
		loaders := e.loaders[chain[i]]
		if len(loaders) == 0 && !chain[i].IsProgram() {
			loaders = e.programs[e.App]
		}
		chain = lists.AppendNew(chain, lists.Filter(loaders, func(b *plan.Binary) bool { return b.CameInApp() && b.App == e.App && b.IsDynamic() })...)
	}
	return chain[1:]
}
