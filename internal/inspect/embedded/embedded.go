// Package embedded finds the paths that shipped files hold in their strings.
//
// A program that was built to read /usr/share/app still reads it after it has
// been packed. That works on the build host and fails at the customer's. Nothing
// is run here, so it is not known whether a path is ever opened. To keep false
// alarms rare, a path counts only if the file's own package or prefix has
// something there, and internal/rules does not know it to be dispensable.
package embedded

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/origin"
)

// File is a regular file of a bundle.
type File struct {
	// Name is its path in the bundle, and Source that on the build host, if known.
	Name, Source string
	Content      *vfs.Content
	Vendored     bool
}

// A Reference is a path that a file names, and that the target would lack.
type Reference struct {
	File File
	// Named is the path as the file has it. Found is the file or directory that this
	// stands for, which may have a suffix more.
	Named, Found string
	// Prefix is set if the file holds only the part below that, and so may look
	// for it in the bundle.
	Prefix string
	// Lacking is a file at or below Found that the target lacks. Package owns it,
	// unless that is nil.
	Lacking string
	Package *origin.Package
}

// Search looks for references.
type Search struct {
	*Host
	Packages *origin.Database
	// Provided reports whether a file of the build host is at the target too, or
	// needs no warning for another reason.
	Provided func(r Reference, file string) bool

	companions *origin.Companions
	owners     map[string]*origin.Package
}

// References returns those of some files, in order.
func (s *Search) References(ctx context.Context, files []File) ([]Reference, error) {
	byFile, err := parallel.Map(ctx, files, func(file File) ([]Reference, error) { return s.candidates(ctx, file) })
	if err != nil {
		return nil, err
	}
	references := slices.Concat(byFile...)
	var sources []string
	for _, r := range references {
		sources = append(sources, r.File.Source)
	}
	s.companions, s.owners = s.Packages.Companions(), s.Packages.Owners(sources)
	var missed []Reference
	for _, r := range references {
		if s.isMissed(&r) {
			missed = append(missed, r)
		}
	}
	return missed, nil
}

// candidates returns the paths in a file that lead to something on the build host.
func (h *Host) candidates(ctx context.Context, file File) (references []Reference, _ error) {
	mentions, err := h.mentions(ctx, file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, vfs.Cause(err))
	}
	seen := map[string]bool{}
	for _, m := range mentions {
		r := Reference{File: file, Named: path.Clean(m.path), Prefix: m.prefix}
		found := h.meanings(m)
		for _, piece := range m.pieces() {
			if len(found) == 0 && h.Source(r.Named) == "" {
				m, found = piece, h.meanings(piece)
			}
		}
		for _, r.Found = range found {
			if m.runsOn || m.open {
				r.Named = r.Found
			}
			if !seen[r.Found] {
				seen[r.Found] = true
				references = append(references, r)
			}
		}
	}
	return references, nil
}

// mentions returns the paths that a file names. Relative ones are taken from its
// prefix, and come last.
func (h *Host) mentions(ctx context.Context, file File) ([]mention, error) {
	all, err := readMentions(ctx, file.Content, h.tops)
	var absolute, relative []mention
	prefix := h.prefixOf(file)
	for _, m := range all {
		if path.IsAbs(m.path) {
			absolute = append(absolute, m)
		} else if prefix != "" {
			m.path, m.prefix = path.Join(prefix, m.path), prefix
			relative = append(relative, m)
		}
	}
	return append(absolute, relative...), err
}

// meanings returns the files or directories of the build host that a mention may
// stand for, unless a program can do without them.
func (h *Host) meanings(m mention) (found []string) {
	named := path.Clean(m.path)
	if !h.matters(named) {
		return nil
	}
	if h.Source(named) != "" {
		found = append(found, named)
	}
	for m.runsOn && h.Source(path.Dir(named)) == "" && named != "/" {
		named = path.Dir(named)
	}
	if dir, base := path.Split(named); h.Source(dir) != "" && !h.IsShared(named) {
		for _, entry := range h.root.ReadDir(h.Source(dir)) {
			name := entry.Name()
			extends := strings.HasPrefix(name, base+".") || m.open && strings.HasPrefix(name, base)
			if name != base && (extends || m.runsOn && strings.HasPrefix(base, name)) {
				found = append(found, dir+name)
			}
		}
	}
	return slices.DeleteFunc(found, func(name string) bool {
		return h.IsShared(name) || h.IsShared(h.asNamed(h.root.Real(h.Source(name)))) || !h.matters(name)
	})
}

// isMissed reports whether the file's package or prefix has something at the path
// that the target lacks. It fills in the package.
func (s *Search) isMissed(r *Reference) bool {
	if s.root.Real(s.Source(r.Found)) == s.root.Real(r.File.Source) {
		return false // a program's own path is in its messages
	}
	if s.isDataFile(r) && s.lacks(r, r.Found) {
		source := s.Source(r.Found)
		r.Package = s.Packages.Owners([]string{source})[source]
		return true
	}
	owner := s.owners[r.File.Source]
	if owner == nil || owner.Manager == origin.Conda {
		return s.prefixHas(r) && s.lacksAny(r)
	}
	spellings := s.spellings(r.Found)
	for _, pkg := range s.companions.Of(owner, !r.File.Vendored) {
		for _, file := range s.companions.Files(pkg) {
			isBelow := slices.ContainsFunc(spellings, func(dir string) bool { return vfs.Contains(dir, file) })
			if isBelow && s.lacks(r, file) {
				r.Package = pkg
				return true
			}
		}
	}
	return false
}

// isDataFile reports whether an input names a whole path below /usr/share. If that is
// a file, such as a word list, it counts whichever package has it.
func (s *Search) isDataFile(r *Reference) bool {
	return !r.File.Vendored && r.Prefix == "" && r.Named == r.Found && vfs.Contains("/usr/share", r.Found)
}

// prefixHas reports whether a path lies in the prefix of a file that is no system
// package's. In the system's own prefix, what the packages have is not the file's.
func (s *Search) prefixHas(r *Reference) bool {
	prefix := s.prefixOf(r.File)
	if prefix == "" || !vfs.Contains(prefix, r.Found) {
		return false
	}
	source := s.Source(r.Found)
	return prefix != "/" && prefix != "/usr" || s.Packages.Owners([]string{source})[source] == nil
}

// spellings lists the names under which a package may list a path.
func (h *Host) spellings(named string) []string {
	names := []string{named, h.asNamed(h.root.Real(h.Source(named)))}
	for _, name := range names {
		// Packages from before the merge of /usr list /lib and /bin.
		if unmerged, ok := strings.CutPrefix(name, "/usr/"); ok {
			names = append(names, "/"+unmerged)
		}
	}
	return names
}

// lacks reports whether a path is a file that matters, and is not at the target.
// It enters such a file in the reference.
func (s *Search) lacks(r *Reference, file string) bool {
	source := s.Source(file)
	if source == "" || !s.matters(file) {
		return false
	}
	entry, err := s.root.Resolve(source)
	if err != nil || !entry.Info.Mode().IsRegular() || s.Provided(*r, file) {
		return false
	}
	r.Lacking = file
	return true
}

// lacksAny is lacks for what a reference leads to, be it a file or a directory.
func (s *Search) lacksAny(r *Reference) bool {
	found := s.lacks(r, r.Found)
	s.walk(s.Source(r.Found), func(name string, _ fs.DirEntry) bool {
		found = found || s.lacks(r, s.asNamed(name))
		return !found
	})
	return found
}
