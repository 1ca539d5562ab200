// Package subject opens what is to be checked, be it files, a directory, an
// archive or a package, and places it on a target as it would be used there.
package subject

import (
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
}

// Set is what a list of paths turned out to be.
type Set struct {
	Subjects       []*Subject
	StaticArchives []string
}

// Open sorts paths into subjects. All loose binaries form one.
func Open(ctx context.Context, paths []string) (*Set, error) {
	set, loose := new(Set), &Subject{FS: vfs.Host, Dir: "/", Files: map[string]string{}}
	for _, name := range paths {
		if err := set.add(ctx, name, loose, len(paths) > 1); err != nil {
			return nil, errors.Join(err, set.Close())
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

func (set *Set) add(ctx context.Context, name string, loose *Subject, amongOthers bool) error {
	fail := func(err error) error { return fmt.Errorf("%s: %w", name, vfs.Cause(err)) }
	info, err := os.Stat(name)
	if err != nil {
		return fail(err)
	}
	if info.IsDir() {
		dir, err := vfs.RealPath(name)
		set.Subjects = append(set.Subjects, &Subject{Name: name, FS: vfs.Dir(dir), Dir: dir})
		return err
	}
	if !info.Mode().IsRegular() {
		return fail(errors.New("not a regular file or a directory"))
	}
	head, err := readHead(name)
	switch {
	case err != nil:
		return fail(err)
	case machofile.HasMagic(head) && isFatArchive(name, info.Size()):
		set.StaticArchives = append(set.StaticArchives, name)
		return nil
	case elffile.HasMagic(head), machofile.HasMagic(head):
		// The last link is kept: a library's $ORIGIN is where it was found.
		dir, base := filepath.Split(name)
		real, err := vfs.RealPath(dir + ".")
		loose.Files[vfs.Name(path.Join(real, base))] = name
		return err
	case archive.IsAr(head) && string(head[8:]) != "debian-binary":
		set.StaticArchives = append(set.StaticArchives, name)
		return nil
	case amongOthers && string(head[:2]) == "#!":
		return nil // bin/* holds scripts too
	}
	opened, err := archive.Open(ctx, name, "")
	if errors.Is(err, archive.ErrUnknownFormat) {
		return fail(errors.New(describeUnknown(head, info.Size())))
	}
	if err == nil {
		set.Subjects = append(set.Subjects, &Subject{Name: name, FS: opened.Tree, Archive: opened})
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

func describeUnknown(head []byte, size int64) string {
	switch {
	case size == 0:
		return "the file is empty"
	case string(head[:2]) == "#!":
		return "it is a script; name the binary that it runs"
	}
	return "not a program, library, archive or package"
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

// Close releases the archives.
func (set *Set) Close() error {
	var errs []error
	for _, s := range set.Subjects {
		if s.Archive != nil {
			errs = append(errs, s.Archive.Close())
		}
	}
	return errors.Join(errs...)
}

// IsPackage reports whether the subject installs at fixed paths below "/".
func (s *Subject) IsPackage() bool {
	return s.Archive != nil && (s.Archive.Kind == archive.Deb || s.Archive.Kind == archive.RPM)
}

// Label names one of the subject's files for the user.
func (s *Subject) Label(name string) string {
	switch {
	case s.Files[name] != "":
		return s.Files[name]
	case s.Files != nil, s.IsPackage() && !s.Qualify:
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
