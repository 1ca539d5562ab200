package rewrite

import (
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
	signings, err := parallel.Map(ctx, binaries, func(b *plan.Binary) ([]machopatch.Signing, error) {
		signings, err := (&machoEditor{routes, b}).patch()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.Source, vfs.Cause(err))
		}
		return signings, nil
	})
	checkDeclaredNames(routes, bundle, binaries)
	for i, list := range signings {
		reportSignings(bundle, binaries[i], list)
	}
	return err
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

func reportSignings(bundle *plan.Bundle, b *plan.Binary, signings []machopatch.Signing) {
	f := verify.Finding{File: b.Path}
	switch {
	case slices.ContainsFunc(signings, func(s machopatch.Signing) bool { return s.WasInvalid }):
		f.Code, f.Severity, f.Fix = code.BadSignature, verify.Error, "if the change was meant, sign it again first: codesign -f -s - FILE"
		f.Message = b.Source + " does not match its signature, and signing it anew would hide that"
	case slices.ContainsFunc(signings, func(s machopatch.Signing) bool { return s.LostIdentity }):
		f.Code, f.Severity, f.Fix = code.LostSignature, verify.Warning, "sign and notarise the packed tree, not the build"
		f.Message = b.Path + " was signed with a certificate, and is now signed ad hoc"
	default:
		return
	}
	bundle.Say(f)
}

// machoRoutes is what the editors of all files need to know about the tree.
type machoRoutes struct {
	build   *source.Build
	request *plan.Request
	tree    *plan.Tree
	// ambiguous holds the names that several shipped dylibs have. dyld would take
	// whichever is loaded first for @rpath/NAME.
	ambiguous map[string]bool
	// moves maps the build's directories above shipped libraries to the tree's, and
	// libraryDirs holds the latter.
	moves       map[string]string
	libraryDirs map[string]bool
}

func newMachORoutes(build *source.Build, bundle *plan.Bundle) *machoRoutes {
	r := &machoRoutes{build, bundle.Request, bundle.Tree, map[string]bool{}, map[string]string{}, map[string]bool{}}
	places := map[string]string{}
	for _, b := range bundle.Binaries {
		if b.IsProgram() {
			continue
		}
		if other := places[b.Soname()]; other != "" && other != b.Path {
			r.ambiguous[b.Soname()] = true
		}
		places[b.Soname()] = b.Path
		for from, to := b.Source, b.Path; to != "." && (from == b.Source || path.Base(from) == path.Base(to)); {
			from, to = path.Dir(from), path.Dir(to)
			r.moves[from], r.libraryDirs[to] = to, true
		}
	}
	return r
}

type machoEditor struct {
	*machoRoutes
	*plan.Binary
}

func (e *machoEditor) patch() (_ []machopatch.Signing, err error) {
	node := e.tree.Get(e.Path)
	original, err := node.Content.Open()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, original.Close()) }()
	file, err := machopatch.NewFile(original, node.Size())
	if err != nil {
		return nil, err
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
			return nil, err
		}
		node.Content = node.Content.Edited(edits.Size(), func(r io.ReaderAt) io.ReaderAt { return edits.Apply(r) })
		return edits.Signings(), nil
	}
	return nil, closest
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

func (e *machoEditor) relink(l *machopatch.Linkage, f form) {
	old := l.RPaths
	l.RPaths = nil
	search := func(dir string) {
		entry := e.fromLoader(dir)
		// An entry that is still right keeps its spelling, and so the file its bytes.
		if i := slices.IndexFunc(old, func(entry string) bool { return e.inTree(entry) == dir }); i >= 0 {
			entry = old[i]
		}
		l.RPaths = lists.AppendNew(l.RPaths, entry)
	}
	var external []string
	for i, written := range l.Dylibs {
		k := slices.IndexFunc(e.Needs, func(n *plan.Need) bool { return n.Written == written })
		switch n := e.Needs[k]; {
		case n.Class == manifest.Declared && len(e.request.ExternalPath) > 0:
			l.Dylibs[i] = "@rpath/" + n.Name
			external = externalPath(e.request, path.Dir(e.Path), "@loader_path")
		case n.Provider == nil, e.inTree(written) == n.Provider.Path:
		case f == byRPath && !e.ambiguous[n.Name]:
			l.Dylibs[i] = "@rpath/" + n.Name
			search(n.Dir())
		default:
			l.Dylibs[i] = e.fromLoader(path.Join(n.Dir(), n.Name))
		}
	}
	// What it opens with dlopen may lie where an old entry led.
	opens := e.CallsDlopen()
	for _, entry := range old {
		if dir := e.inTree(entry); e.libraryDirs[dir] && (f == byRPath || opens) {
			search(dir)
		}
	}
	for _, dir := range e.OldDirs {
		if moved := e.moves[e.build.Root.Real(dir)]; moved != "" && opens {
			search(moved)
		}
	}
	for _, entry := range old {
		if offset, relative := e.cutToken(entry); relative && !e.libraryDirs[e.inTree(entry)] && keepsRelativeEntry(e.build, e.Binary, offset) {
			l.RPaths = lists.AppendNew(l.RPaths, entry)
		}
	}
	l.RPaths = lists.AppendNew(l.RPaths, external...)
	if name := dyld.LeafName(l.InstallName); l.InstallName != "" && f == bareID {
		l.InstallName = name
	} else if l.InstallName != "" {
		l.InstallName = "@rpath/" + name
	}
}
