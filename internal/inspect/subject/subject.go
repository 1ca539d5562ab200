// Package subject opens what is to be checked, be it files, a directory, an
// archive or a package, and places it on a target as it would be used there.
package subject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
)

// Subject is a tree, or some files of this machine.
type Subject struct {
	Name string // as the user gave it; empty for files and for a tree in memory
	FS   fs.FS
	// Dir is the directory of this machine that FS shows, if it is one.
	Dir string
	// Files, if set, maps the only files to be checked to the user's names for them.
	Files map[string]string
	// Archive is what FS was read from.
	Archive *archive.Archive
	// Qualify puts Name before the labels, to tell several subjects apart.
	Qualify bool
	// Companions are the packages that are installed together with this one.
	Companions []*Subject

	// nesting counts the directories and archives that it was found in.
	nesting int
}

// Set is what a list of paths turned out to be.
type Set struct {
	Subjects       []*Subject
	StaticArchives []string
	Skipped        []Skipped

	innerArchives int
}

// Open sorts paths into subjects, and files to skip. All loose binaries form one subject.
func Open(ctx context.Context, paths []string) (*Set, error) {
	set, loose := new(Set), &Subject{FS: vfs.Host, Dir: "/", Files: map[string]string{}}
	for _, name := range paths {
		// A name that leads nowhere is a slip, and not a file to pass over.
		info, err := os.Stat(name)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, errors.Join(fmt.Errorf("%s: %w", name, vfs.Cause(err)), set.Close())
		}
		if err == nil {
			err = set.add(ctx, name, info, loose)
		}
		if ctx.Err() != nil {
			return nil, errors.Join(context.Cause(ctx), set.Close())
		}
		if err != nil {
			set.skip(name, err)
		}
	}
	if len(loose.Files) > 0 {
		set.Subjects = append(set.Subjects, loose)
	}
	for _, s := range set.Subjects {
		s.Qualify = len(set.Subjects) > 1
	}
	return set, nil
}

// An irrelevantError is that of a file which could hold no binary.
type irrelevantError string

func (e irrelevantError) Error() string { return string(e) }

func (set *Set) skip(label string, err error) {
	// A package that a failed download has turned into a web page is damaged.
	if errors.Is(err, archive.ErrUnknownFormat) && !isNamedLikeContainer(label) {
		err = irrelevantError("not a program, library, archive or package")
	}
	set.Skipped = append(set.Skipped, skip(label, err))
}

func (set *Set) add(ctx context.Context, name string, info fs.FileInfo, loose *Subject) error {
	switch {
	case info.IsDir() && archive.IsImageLayout(name):
		return set.addArchives(ctx, name)
	case info.IsDir():
		dir, err := vfs.RealPath(name)
		if err == nil {
			set.Subjects = append(set.Subjects, &Subject{Name: name, FS: vfs.Dir(dir), Dir: dir})
		}
		return vfs.Cause(err)
	case !info.Mode().IsRegular():
		return irrelevantError("not a regular file or a directory")
	}
	head, err := readHead(name)
	switch {
	case err != nil:
		return vfs.Cause(err)
	case info.Size() == 0 && !isNamedLikeContainer(name):
		return irrelevantError("the file is empty")
	case machofile.HasMagic(head) && isFatArchive(name, info.Size()), archive.IsAr(head) && string(head[8:]) != "debian-binary":
		set.StaticArchives = append(set.StaticArchives, name)
		return nil
	case elffile.HasMagic(head), machofile.HasMagic(head):
		return loose.addFile(name)
	case string(head[:2]) == "#!":
		return cmp.Or[error](checkOpaque(name), irrelevantError("it is a script; name the binary that it runs"))
	}
	return set.addArchives(ctx, name)
}

// addFile keeps the last link: a library's $ORIGIN is where it was found.
func (s *Subject) addFile(name string) error {
	if err := checkOpaque(name); err != nil {
		return err
	}
	dir, base := filepath.Split(name)
	real, err := vfs.RealPath(dir + ".")
	if err == nil {
		s.Files[vfs.Name(path.Join(real, base))] = name
	}
	return vfs.Cause(err)
}

func (set *Set) addArchives(ctx context.Context, name string) error {
	opened, err := openArchives(ctx, name)
	for _, a := range opened {
		set.Subjects = append(set.Subjects, &Subject{Name: name, FS: a.Tree, Archive: a})
	}
	return err
}

func isFatArchive(name string, size int64) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = machofile.Read(file, size)
	return errors.Is(err, machofile.ErrFatArchive)
}

func readHead(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	head := make([]byte, len("!<arch>\ndebian-binary"))
	if _, err := file.ReadAt(head, 0); err != io.EOF {
		return head, err
	}
	return head, nil
}

// Close releases the archives, inner ones first.
func (set *Set) Close() error {
	var errs []error
	for _, s := range slices.Backward(set.Subjects) {
		if s.Archive != nil {
			errs = append(errs, s.Archive.Close())
		}
	}
	return errors.Join(errs...)
}

// IsPackage reports whether the subject installs at fixed paths below "/".
func (s *Subject) IsPackage() bool {
	return s.Archive != nil && s.Archive.Kind.IsPackage()
}

// IsImage reports whether the subject is a container image, and so its own target.
func (s *Subject) IsImage() bool { return s.Archive != nil && s.Archive.Kind == archive.Image }

// Label names one of the subject's files for the user.
func (s *Subject) Label(name string) string {
	switch {
	case s.Files[name] != "":
		return s.Files[name]
	case s.Files != nil, (s.IsPackage() || s.IsImage()) && !s.Qualify:
		return "/" + name
	case s.Qualify:
		return path.Join(s.Name, name)
	}
	return name
}

// Locate names one of the subject's files in full, for an error.
func (s *Subject) Locate(name string) string {
	if s.Name == "" || s.Qualify {
		return s.Label(name)
	}
	return path.Join(s.Name, name)
}

// FirstFile returns the user's name for one of the loose files, or "".
func (s *Subject) FirstFile() string {
	if len(s.Files) == 0 {
		return ""
	}
	return slices.Min(slices.Collect(maps.Values(s.Files)))
}
