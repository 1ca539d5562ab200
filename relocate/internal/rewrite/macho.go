package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/machopatch"
	"github.com/bundle/bundle/manifest"
	"github.com/bundle/bundle/relocate/internal/source"
	"github.com/bundle/bundle/verify"
)

// A form is a way to spell a file's dylibs. Load commands have to fit into the
// padding that the linker left, so there are shorter ones to fall back on.
type form int

const (
	byRPath      form = iota // @rpath/libx.dylib, and an LC_RPATH for each directory
	byLoaderPath             // @loader_path/../lib/libx.dylib, and no LC_RPATH
	bareID                   // the same, with only a file name as install name
)

func relinkMachO(ctx context.Context, build *source.Build, bundle *plan.Bundle, binaries []*plan.Binary) error {
	routes := newMachORoutes(build, bundle)
	forms, err := parallel.Map(ctx, binaries, func(b *plan.Binary) (form, error) {
		used, err := (&machoEditor{routes, b}).patch()
		if err != nil {
			return used, fmt.Errorf("%s: %w", b.Source, vfs.Cause(err))
		}
		return used, nil
	})
	if err != nil {
		return err
	}
	checkDeclaredNames(routes, bundle, binaries)
	var bare []string
	for i, b := range binaries {
		if forms[i] == bareID {
			bare = append(bare, b.Path)
		}
		hasProvider := slices.ContainsFunc(b.Needs, func(n *plan.Need) bool { return n.Provider != nil })
		bundle.TiedToPrefix = bundle.TiedToPrefix || hasProvider && routes.isAbsolute(b)
	}
	bundle.SayOfFiles(verify.Warning, code.ChangedFile, bare, "given a bare file name as install name, for want of room, so a program that is linked to it later will not find it",
		"link it with -Wl,-headerpad_max_install_names")
	return nil
}

var installedPlace = regexp.MustCompile(`^/(opt|usr|Library|Applications|sw|nix)/`)

// checkDeclaredNames warns of names by which no target would have a declared library.
func checkDeclaredNames(routes *machoRoutes, bundle *plan.Bundle, binaries []*plan.Binary) {
	const fix = "say where it is at the target with --external-path"
	warned := map[string]bool{}
	for _, b := range binaries {
		for _, n := range b.Needs {
			switch {
			case n.Class != manifest.Declared || len(bundle.Request.ExternalPath) > 0 || warned[n.Written]:
			case path.IsAbs(n.Written) && !installedPlace.MatchString(n.Written):
				warned[n.Written] = true
				bundle.Warn(code.BuildPath, n.Written+" is not shipped, and stays named by that path, which only the build is likely to have", fix)
			case !path.IsAbs(n.Written) && !n.Optional && !(&machoEditor{routes, b}).staysBeside(n):
				warned[n.Written] = true
				bundle.Warn(code.MissingLibrary, n.Written+" is declared, but macOS has no default directories in which it would be found", fix)
			}
		}
	}
}

// staysBeside reports whether the binary keeps an rpath that found a need's library outside the tree.
func (e *machoEditor) staysBeside(n *plan.Need) bool {
	return slices.ContainsFunc(e.Images()[0].SearchPath(), func(entry string) bool {
		offset, relative := e.cutToken(entry)
		return relative && leavesTree(path.Dir(e.Path), offset) && ledTo(e.build, e.Binary, offset, n) && keepsRelativeEntry(e.build, e.Binary, offset)
	})
}

// machoRoutes is what the editors of all files need to know about the tree.
type machoRoutes struct {
	build   *source.Build
	request *plan.Request
	tree    *plan.Tree
	// ambiguous holds the names that several shipped dylibs have. dyld would take
	// whichever is loaded first for @rpath/NAME.
	ambiguous map[inApp]bool
	// moves maps the build's directories above shipped libraries to the tree's, and
	// libraryDirs holds the latter.
	moves       map[inApp]string
	libraryDirs map[inApp]bool
	// loaders lists the binaries that need each one.
	loaders map[*plan.Binary][]*plan.Binary
	// programs lists those of each app.
	programs map[string][]*plan.Binary
	// restricted holds the programs for which dyld expands no token.
	restricted map[*plan.Binary]bool
}

// An inApp is a name as one app sees it, or as the binaries outside any do.
type inApp struct{ app, name string }

func newMachORoutes(build *source.Build, bundle *plan.Bundle) *machoRoutes {
	r := &machoRoutes{
		build: build, request: bundle.Request, tree: bundle.Tree,
		ambiguous: map[inApp]bool{}, moves: map[inApp]string{}, libraryDirs: map[inApp]bool{},
		loaders: map[*plan.Binary][]*plan.Binary{}, programs: map[string][]*plan.Binary{}, restricted: map[*plan.Binary]bool{},
	}
	places := map[inApp]string{}
	for _, b := range bundle.Binaries {
		for _, n := range b.Needs {
			r.loaders[n.Provider] = lists.AppendNew(r.loaders[n.Provider], b)
		}
		if b.IsProgram() {
			r.programs[b.App] = append(r.programs[b.App], b)
			r.restricted[b] = bundle.Tree.Get(b.Path).IsSetID() || slices.ContainsFunc(b.MachO.Slices, func(s *machofile.Slice) bool { return s.Restricted })
			continue
		}
		name := inApp{b.App, b.Soname()}
		if other := places[name]; other != "" && other != b.Path {
			r.ambiguous[name] = true
		}
		places[name] = b.Path
		for from, to := b.Source, b.Path; to != cmp.Or(b.App, ".") && (from == b.Source || path.Base(from) == path.Base(to)); {
			from, to = path.Dir(from), path.Dir(to)
			r.moves[inApp{b.App, from}], r.libraryDirs[inApp{b.App, to}] = to, true
		}
	}
	return r
}

// isAbsolute reports whether a binary is to name the tree's libraries by their
// absolute paths. Without a fixed prefix there are none, and verification objects.
func (r *machoRoutes) isAbsolute(b *plan.Binary) bool {
	return r.restricted[b] && r.request.FixedPrefix
}

type machoEditor struct {
	*machoRoutes
	*plan.Binary
}

func (e *machoEditor) patch() (_ form, err error) {
	node := e.tree.Get(e.Path)
	original, err := node.Content.Open()
	if err != nil {
		return byRPath, err
	}
	defer func() { err = errors.Join(err, original.Close()) }()
	file, err := machopatch.NewFile(original, node.Size())
	if err != nil {
		return byRPath, err
	}
	var closest *machopatch.PaddingError
	for f := byRPath; f <= bareID; f++ {
		want := file.Linkage()
		for i := range want {
			e.relink(&want[i], f)
		}
		edits, err := file.Patch(want)
		if short, ok := errors.AsType[*machopatch.PaddingError](err); ok {
			if closest == nil || short.Missing < closest.Missing {
				closest = short
			}
			continue
		}
		if err != nil || edits.Empty() {
			return f, err
		}
		node.Content = node.Content.Edited(edits.Size(), func(r io.ReaderAt) io.ReaderAt { return edits.Apply(r) })
		return f, nil
	}
	return byRPath, closest
}

// fromLoader spells a path of the tree as seen from the binary.
func (e *machoEditor) fromLoader(name string) string {
	return strings.TrimSuffix("@loader_path/"+vfs.Relative(path.Dir(e.Path), name), "/.")
}

// cutToken returns what follows the token in a path that starts at the binary's directory.
func (e *machoEditor) cutToken(entry string) (offset string, ok bool) {
	token, _, _ := strings.Cut(entry, "/")
	return entry[len(token):], token == "@loader_path" || token == "@executable_path" && e.IsProgram()
}

// inTree returns what a path with a token leads to in the tree, or "".
func (e *machoEditor) inTree(entry string) string {
	offset, relative := e.cutToken(entry)
	if !relative || leavesTree(path.Dir(e.Path), offset) {
		return ""
	}
	return e.tree.Real(path.Join(path.Dir(e.Path), offset))
}

// isSystemEntry reports whether an rpath leads into macOS, as Swift's does.
func isSystemEntry(entry string) bool { return dyld.IsSystemPath(path.Clean(entry) + "/") }

// needFor returns the need that a load command stands for, or nil in a slice that was not followed.
func (e *machoEditor) needFor(written string) *plan.Need {
	if i := slices.IndexFunc(e.Needs, func(n *plan.Need) bool { return n.Written == written }); i >= 0 {
		return e.Needs[i]
	}
	return nil
}

// A relinking works out the new linkage of one slice.
type relinking struct {
	*machoEditor
	*machopatch.Linkage
	form form
	old  []string // its rpaths
}

func (e *machoEditor) relink(l *machopatch.Linkage, f form) {
	if e.isLeftAlone(l) {
		return
	}
	r := &relinking{e, l, f, l.RPaths}
	l.RPaths = nil
	// A system directory that came first stays first: a program that carries a Swift
	// library for older releases has to get the system's copy on newer ones.
	for _, entry := range r.old {
		if offset, _ := e.cutToken(entry); isSystemEntry(entry) || e.CameInApp() && strings.HasPrefix(entry, "@") && !holdsStubs(offset) {
			l.RPaths = lists.AppendNew(l.RPaths, entry)
		}
	}
	external := r.renameDylibs()
	r.keepDirsForDlopen()
	r.demoteSystemEntries()
	l.RPaths = lists.AppendNew(l.RPaths, external...)
	if l.InstallName != "" && !e.CameInApp() {
		l.InstallName = e.installName(l.InstallName, f)
	}
}

// search adds an rpath for a directory of the tree.
func (r *relinking) search(dir string) {
	entry := r.fromLoader(dir)
	// An entry that is still right keeps its spelling, and so the file its bytes.
	if i := slices.IndexFunc(r.old, func(entry string) bool { return r.inTree(entry) == dir }); i >= 0 {
		entry = r.old[i]
	}
	if r.isAbsolute(r.Binary) {
		entry = path.Join(r.request.Prefix, dir)
	}
	r.RPaths = lists.AppendNew(r.RPaths, entry)
}

// renameDylibs returns the rpaths that the declared libraries call for.
func (r *relinking) renameDylibs() (external []string) {
	for i, written := range r.Dylibs {
		switch n := r.needFor(written); {
		case n == nil:
		case n.Class == manifest.Declared && len(r.request.ExternalPath) > 0:
			r.Dylibs[i] = "@rpath/" + n.Name
			external = externalPath(r.request, path.Dir(r.Path), "@loader_path")
		case n.Provider == nil:
		case r.isAbsolute(r.Binary):
			r.Dylibs[i] = path.Join(r.request.Prefix, n.Provider.Path)
		case r.inTree(written) == n.Provider.Path, r.CameInApp() && r.leadsTo(written, r.old) == n.Provider.Path:
		case r.tree.Real(path.Join(n.Dir(), n.Name)) != n.Provider.Path:
			r.Dylibs[i] = r.fromLoader(n.Provider.Path)
		case r.mayComeFromSystem(written), r.form == byRPath && r.isPlainByRPath(n):
			r.Dylibs[i] = "@rpath/" + n.Name
			r.search(n.Dir())
		default:
			r.Dylibs[i] = r.fromLoader(path.Join(n.Dir(), n.Name))
		}
	}
	return external
}

// isPlainByRPath reports whether @rpath would lead to a need's library, and to no other.
func (r *relinking) isPlainByRPath(n *plan.Need) bool {
	earlier := r.firstIn(r.RPaths, n.Name)
	return !r.ambiguous[inApp{n.Provider.App, n.Name}] && (earlier == "" || earlier == n.Provider.Path)
}

// mayComeFromSystem reports whether an rpath leads a name to a library of some release of macOS.
func (r *relinking) mayComeFromSystem(written string) bool {
	tail, byRPath := strings.CutPrefix(written, "@rpath/")
	return byRPath && slices.ContainsFunc(r.old, func(entry string) bool { return dyld.KnownAt(path.Join(entry, tail)) != nil })
}

// keepDirsForDlopen adds the directories to which an old entry led, as what the
// binary opens may lie there.
func (r *relinking) keepDirsForDlopen() {
	opens := r.CallsDlopen()
	isLibraryDir := func(entry string) bool { return r.libraryDirs[inApp{r.App, r.inTree(entry)}] }
	for _, entry := range r.old {
		if isLibraryDir(entry) && (r.form == byRPath || opens) {
			r.search(r.inTree(entry))
		}
	}
	for _, dir := range r.OldDirs {
		if moved := r.moves[inApp{r.App, r.build.Root.Real(dir)}]; moved != "" && opens {
			r.search(moved)
		}
	}
	for _, entry := range r.old {
		if offset, relative := r.cutToken(entry); relative && !isLibraryDir(entry) && keepsRelativeEntry(r.build, r.Binary, offset) {
			r.RPaths = lists.AppendNew(r.RPaths, entry)
		}
	}
}

// demoteSystemEntries moves behind the tree's directories those of the system that
// came after another entry, as a library of macOS would otherwise hide a shipped one.
func (r *relinking) demoteSystemEntries() {
	first := slices.IndexFunc(r.old, func(entry string) bool { return !isSystemEntry(entry) })
	if first < 0 || r.CameInApp() {
		return
	}
	isLate := func(entry string) bool {
		return isSystemEntry(entry) && slices.Index(r.old, entry) > first
	}
	late := lists.Filter(r.RPaths, isLate)
	r.RPaths = append(slices.DeleteFunc(r.RPaths, isLate), late...)
}

// installName returns a name by which the dylib can be reached from its directory.
func (e *machoEditor) installName(old string, f form) string {
	name := dyld.LeafName(old)
	if dir := (&plan.Need{Library: &plan.Library{Name: name, Provider: e.Binary}}).Dir(); e.tree.Real(path.Join(dir, name)) != e.Path {
		name = dyld.LeafName(e.Path)
	}
	if f == bareID {
		return name
	}
	return "@rpath/" + name
}
