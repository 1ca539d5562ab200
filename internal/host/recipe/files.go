package recipe

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/bundle/bundle/internal/base/vfs"
)

// File is one name of a part.
type File struct {
	Name   string    // from the part's directory
	Source vfs.Entry // behind any links
	// SameAs is the name of the part under which this file's bytes are shipped, if
	// that is another.
	SameAs string
}

// A lister walks the directory of one part.
type lister struct {
	*Finder
	part *Part
	skip []string
	// claimed holds the paths that earlier parts cover.
	claimed map[string]bool
	// above holds the directories that are being walked, as a link may lead back to one.
	above []string
}

func (f *Finder) listFiles(r *Recipe, part *Part, claimed map[string]bool) error {
	l := &lister{Finder: f, part: part, skip: slices.Concat(r.Skip, part.Skip), claimed: claimed}
	if err := l.walk(".", f.Root.Real(part.Dir), len(part.Only) == 0); err != nil {
		return err
	}
	linkCopies(part)
	return nil
}

// walk lists dir, which is the part's entry of that name. covered is set if a
// pattern has matched the directory as a whole.
func (l *lister) walk(name, dir string, covered bool) error {
	if slices.Contains(l.above, dir) {
		return nil
	}
	l.above = append(l.above, dir)
	defer func() { l.above = l.above[:len(l.above)-1] }()
	entries, err := fs.ReadDir(l.Root.FS(), vfs.Name(dir))
	if err != nil && l.part.LeftOut == "" {
		return fmt.Errorf("%s: %w", dir, vfs.Cause(err))
	}
	for _, entry := range entries {
		inner := path.Join(name, entry.Name())
		file := path.Join(l.part.Dir, inner)
		wanted := covered || matchesAny(l.part.Only, inner)
		if !wanted && !l.mayHoldMatch(inner) || l.claimed[file] || isNamed(l.skip, inner) || l.Excludes(l.part.Dir, file) {
			continue
		}
		source, err := l.Root.Resolve(path.Join(dir, entry.Name()))
		switch {
		case err != nil: // a link that leads nowhere
		case source.Info.IsDir():
			if err := l.walk(inner, source.Path, wanted); err != nil {
				return err
			}
		case wanted && source.Info.Mode().IsRegular():
			l.claimed[file] = true
			l.part.Files = append(l.part.Files, File{Name: inner, Source: source})
		}
	}
	return nil
}

// mayHoldMatch spares walking the rest of a directory such as lib or share.
func (l *lister) mayHoldMatch(dir string) bool {
	depth := strings.Count(dir, "/") + 1
	return slices.ContainsFunc(l.part.Only, func(pattern string) bool {
		elements := strings.Split(pattern, "/")
		if len(elements) <= depth {
			return strings.Contains(pattern, "**")
		}
		// Braces that span a slash cannot be cut there.
		matched, err := doublestar.Match(path.Join(elements[:depth]...), dir)
		return matched || err != nil || strings.Contains(pattern, "{")
	})
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// isNamed reports whether a pattern matches a path of a part, or its last element.
func isNamed(patterns []string, name string) bool {
	return matchesAny(patterns, name) || matchesAny(patterns, path.Base(name))
}

// linkCopies ships the bytes of each file once, under its real name if the part
// has that. git installs one program under more than a hundred names.
func linkCopies(part *Part) {
	holders := map[vfs.ID]File{}
	isReal := func(file File) bool { return file.Source.Path == path.Join(part.Dir, file.Name) }
	for _, file := range part.Files {
		if holder, seen := holders[file.Source.ID()]; !seen || isReal(file) && !isReal(holder) {
			holders[file.Source.ID()] = file
		}
	}
	for i, file := range part.Files {
		if holder := holders[file.Source.ID()]; holder.Name != file.Name {
			part.Files[i].SameAs, part.Files[i].Source = holder.Name, holder.Source
		}
	}
}
