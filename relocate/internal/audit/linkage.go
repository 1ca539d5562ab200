package audit

import (
	"errors"

	"github.com/bundle/bundle/internal/base/lists"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/object/machofile"
	"github.com/bundle/bundle/internal/plan"
)

// A linkage holds the parts of a binary that say where its libraries are.
type linkage map[plan.ChangeKind][]string

func linkageOf(b *plan.Binary) linkage {
	if b.ELF != nil {
		return elfLinkage(b.ELF.File)
	}
	return machoLinkage(b.MachO.File)
}

func readLinkage(content *vfs.Content, isELF bool) (_ linkage, err error) {
	file, err := content.Open()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if isELF {
		parsed, err := elffile.Read(file, content.Size)
		if err != nil {
			return nil, err
		}
		return elfLinkage(parsed), nil
	}
	parsed, err := machofile.Read(file, content.Size)
	if err != nil {
		return nil, err
	}
	return machoLinkage(parsed), nil
}

func elfLinkage(file *elffile.File) linkage {
	return linkage{
		plan.ChangedSearchPath: file.SearchPath(), plan.ChangedNeeded: file.Needed,
		plan.ChangedSoname: {file.Soname}, plan.ChangedInterpreter: {file.Interp},
	}
}

func machoLinkage(file *machofile.File) linkage {
	var rpaths, dylibs, ids []string
	for _, slice := range file.Slices {
		rpaths, ids = lists.AppendNew(rpaths, slice.RPaths...), lists.AppendNew(ids, slice.ID.Path)
		for _, dylib := range slice.Dylibs {
			dylibs = lists.AppendNew(dylibs, dylib.Path)
		}
	}
	return linkage{plan.ChangedSearchPath: rpaths, plan.ChangedNeeded: dylibs, plan.ChangedSoname: ids}
}
