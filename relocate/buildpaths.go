package relocate

// An install step removes the search paths that the build ran with, and those
// were all that said where its outside libraries are. Each staged binary gets
// them back from its twin in the build tree, in memory and for resolving only.

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/host/buildtree"
	"github.com/bundle/bundle/internal/load/ldso"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
)

// A twin is a binary of the build tree whose search path leads out of it.
type twin struct {
	dirs     []string
	hasRPath bool
}

func (j *job) restoreSearchPaths(ctx context.Context, root, buildTree string) error {
	byID, byName := map[string]twin{}, map[string]twin{}
	err := j.walkBinaries(ctx, buildTree, true, func(entry vfs.Entry) {
		id, searchPath, hasRPath := j.readSearchPath(entry)
		built := twin{j.outsideDirs(searchPath, entry, buildTree), hasRPath}
		if _, known := byID[id]; id != "" && (!known || len(built.dirs) > 0) {
			byID[id] = built
		}
		if len(built.dirs) > 0 {
			byName[path.Base(entry.Path)] = built
		}
	})
	if err != nil {
		return err
	}
	return j.walkBinaries(ctx, root, false, func(entry vfs.Entry) {
		// A step that links anew changes the build ID, and one that renames keeps it.
		built := byName[path.Base(entry.Path)]
		staged, err := j.store.Get(j.root, entry)
		if err != nil { // for Mach-O, the directories are searched for every binary
			j.LibraryPath = appendNew(j.LibraryPath, built.dirs...)
			return
		}
		if identical, ok := byID[buildID(staged.Notes)]; ok {
			built = identical
		}
		if staged.RunPath == nil && (staged.RPath != nil || built.hasRPath) {
			staged.RPath = appendNew(staged.RPath, built.dirs...)
		} else {
			staged.RunPath = appendNew(staged.RunPath, built.dirs...)
		}
	})
}

// walkBinaries visits the files that may be programs or libraries. What cannot
// be read is for collect to report, or is not needed.
func (j *job) walkBinaries(ctx context.Context, dir string, skipDebris bool, visit func(vfs.Entry)) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil || file == dir:
		case entry.IsDir() && skipDebris && buildtree.IsDebrisDir(j.root, file):
			return fs.SkipDir
		case entry.Type().IsRegular():
			if info, err := entry.Info(); err == nil && (info.Mode()&0o111 != 0 || strings.Contains(entry.Name(), ".so") || path.Ext(file) == ".dylib") {
				visit(vfs.Entry{Path: file, Info: info})
			}
		}
		return context.Cause(ctx)
	})
}

// readSearchPath reads no symbols, as most of a build tree is not installed.
func (j *job) readSearchPath(entry vfs.Entry) (id string, searchPath []string, isRPath bool) {
	file, err := j.root.Open(entry)
	if err != nil {
		return "", nil, false
	}
	defer file.Close()
	if parsed, err := elffile.Read(file, entry.Info.Size()); err == nil {
		notes, _ := parsed.ReadNotes(file)
		return buildID(notes), parsed.SearchPath(), parsed.RunPath == nil
	}
	if parsed, err := machofile.Read(file, entry.Info.Size()); err == nil {
		for _, slice := range parsed.Slices {
			searchPath = append(searchPath, slice.RPaths...)
		}
	}
	return "", searchPath, false
}

// outsideDirs returns the entries that name directories outside the build tree.
func (j *job) outsideDirs(entries []string, of vfs.Entry, buildTree string) []string {
	dirs := slices.Clone(entries)
	for i, dir := range dirs {
		if rest, anchored := ldso.CutOrigin(dir); anchored {
			dirs[i] = path.Dir(of.Path) + rest
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		real := j.root.Real(dir + "/.")
		return !path.IsAbs(dir) || real == "" || vfs.Contains(buildTree, real)
	})
}
