package relocate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/load/dyld"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/machopatch"
	"github.com/bundle/bundle/manifest"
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

func patchMachO(ctx context.Context, j *job, tree *layout, c *closure) error {
	seen := map[string]bool{}
	binaries := slices.DeleteFunc(slices.Clone(c.binaries), func(b *binary) bool {
		repeated := seen[b.dest]
		seen[b.dest] = true
		return repeated || !b.isDynamic()
	})
	routes := newMachORoutes(j, tree, c)
	signings, err := parallel.Map(ctx, binaries, func(b *binary) ([]machopatch.Signing, error) {
		signings, err := (&machoEditor{routes, b}).patch()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.source.Path, vfs.Cause(err))
		}
		return signings, nil
	})
	for i, list := range signings {
		j.reportSignings(binaries[i], list)
	}
	return err
}

func (j *job) reportSignings(b *binary, signings []machopatch.Signing) {
	f := verify.Finding{File: b.dest}
	switch {
	case slices.ContainsFunc(signings, func(s machopatch.Signing) bool { return s.WasInvalid }):
		f.Code, f.Severity, f.Fix = code.BadSignature, verify.Error, "if the change was meant, sign it again first: codesign -f -s - FILE"
		f.Message = b.source.Path + " does not match its signature, and signing it anew would hide that"
	case slices.ContainsFunc(signings, func(s machopatch.Signing) bool { return s.LostIdentity }):
		f.Code, f.Severity, f.Fix = code.LostSignature, verify.Warning, "sign and notarise the packed tree, not the build"
		f.Message = b.dest + " was signed with a certificate, and is now signed ad hoc"
	default:
		return
	}
	j.findings = append(j.findings, f)
}

// machoRoutes is what the editors of all files need to know about the tree.
type machoRoutes struct {
	*job
	tree *layout
	// ambiguous holds the names that several shipped dylibs bear. dyld would take
	// whichever is loaded first for @rpath/NAME.
	ambiguous map[string]bool
	// moves maps the build's directories above shipped libraries to the tree's, and
	// libraryDirs holds the latter.
	moves       map[string]string
	libraryDirs map[string]bool
}

func newMachORoutes(j *job, tree *layout, c *closure) *machoRoutes {
	r := &machoRoutes{j, tree, map[string]bool{}, map[string]string{}, map[string]bool{}}
	bearers := map[string]string{}
	for _, b := range c.binaries {
		if b.isProgram() {
			continue
		}
		r.ambiguous[b.soname()] = r.ambiguous[b.soname()] || bearers[b.soname()] != "" && bearers[b.soname()] != b.dest
		bearers[b.soname()] = b.dest
		for from, to := b.source.Path, b.dest; to != "." && (from == b.source.Path || path.Base(from) == path.Base(to)); {
			from, to = path.Dir(from), path.Dir(to)
			r.moves[from], r.libraryDirs[to] = to, true
		}
	}
	return r
}

type machoEditor struct {
	*machoRoutes
	*binary
}

func (e *machoEditor) patch() (_ []machopatch.Signing, err error) {
	node := e.tree.Get(e.dest)
	source, err := node.Content.Open()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	file, err := machopatch.NewFile(source, node.Size())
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
	return strings.TrimSuffix("@loader_path/"+vfs.Relative(path.Dir(e.dest), name), "/.")
}

// inTree returns what a path with a token leads to in the tree, or "".
func (e *machoEditor) inTree(entry string) string {
	token, rest, _ := strings.Cut(entry, "/")
	name := path.Join(path.Dir(e.dest), rest)
	if token != "@loader_path" && (token != "@executable_path" || !e.isProgram()) || strings.HasPrefix(name, "..") {
		return ""
	}
	return e.tree.real(name)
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
		l.RPaths = appendNew(l.RPaths, entry)
	}
	var external []string
	for i, written := range l.Dylibs {
		k := slices.IndexFunc(e.needs, func(n *need) bool { return n.written == written })
		switch n := e.needs[k]; {
		case n.class == manifest.Declared && len(e.ExternalPath) > 0:
			l.Dylibs[i], external = "@rpath/"+n.name, e.ExternalPath
		case n.provider == nil, e.inTree(written) == n.provider.dest:
		case f == byRPath && !e.ambiguous[n.name]:
			l.Dylibs[i] = "@rpath/" + n.name
			search(n.home())
		default:
			l.Dylibs[i] = e.fromLoader(path.Join(n.home(), n.name))
		}
	}
	// What it opens with dlopen may lie where an old entry led.
	opens := slices.ContainsFunc(e.macho.Loadable(), (*dyld.Image).CallsDlopen)
	for _, entry := range old {
		if dir := e.inTree(entry); e.libraryDirs[dir] && (f == byRPath || opens) {
			search(dir)
		}
	}
	for _, dir := range e.rpathDirs() {
		if moved := e.moves[e.root.Real(dir)]; moved != "" && opens {
			search(moved)
		}
	}
	l.RPaths = appendNew(l.RPaths, external...)
	if name := dyld.LeafName(l.InstallName); l.InstallName != "" && f == bareID {
		l.InstallName = name
	} else if l.InstallName != "" {
		l.InstallName = "@rpath/" + name
	}
}

// home returns the directory in which a shipped need's name leads to its library.
func (n *need) home() string {
	if end := strings.LastIndex(n.provider.dest, ".framework/"); end >= 0 && strings.Contains(n.name, "/") {
		return path.Dir(n.provider.dest[:end])
	}
	return path.Dir(n.provider.dest)
}
