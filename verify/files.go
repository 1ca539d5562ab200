package verify

// Checks of the subject's files as files, with no process around them.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/bundle/bundle/internal/base/parallel"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/inspect/archive"
	"github.com/bundle/bundle/internal/inspect/subject"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/elffile"
	"github.com/bundle/bundle/internal/rules/code"
	"github.com/bundle/bundle/manifest"
)

func (s *scene) checkFiles() (sightings []*sighting) {
	add := func(name string, found sighting) {
		found.scene, found.file = s, name
		sightings = append(sightings, &found)
	}
	checkMode := func(name string, isProgram bool, mode fs.FileMode) {
		if isProgram && mode&0o111 == 0 {
			add(s.Label(name), sighting{code: code.NotExecutable, severity: Warning, word: says("a program lacks permission to be executed", "chmod +x")})
		}
	}
	for _, m := range s.MachO {
		checkMode(m.Name, m.IsProgram(), m.Mode)
	}
	for _, m := range s.members {
		checkMode(m.Name, m.Kind != elffile.Library, m.Mode)
		if m.Kind != elffile.Static || s.target == nil {
			continue
		}
		if !s.runs() {
			add(s.Label(m.Name), s.wrongArchitecture())
		} else if found, demands := s.judgeISA(m.Object); demands {
			add(s.Label(m.Name), found)
		}
	}
	for _, link := range s.Links {
		if s.root().Real(s.Path(link)) == "" && s.target != nil && !s.view.PlatformOnly() && s.view.Basis != target.Captured {
			add(s.Label(link), sighting{code: code.BrokenLink, severity: Warning, word: says("a symbolic link leads nowhere on "+s.where(), "")})
		}
	}
	if found, unreadable := s.judgeCompression(); unreadable {
		add(s.Name, found)
	}
	return sightings
}

func (s *scene) judgeCompression() (sighting, bool) {
	if !s.IsPackage() || s.target == nil || s.arch == nil {
		return sighting{}, false
	}
	readable := target.Decompressors(s.view)[s.Archive.Kind]
	for _, used := range s.Archive.Compressions {
		if len(readable) > 0 && used != archive.Uncompressed && !slices.Contains(readable, used) {
			return sighting{code: code.UnsupportedCompression, key: s.Name, severity: Error, word: says(
				fmt.Sprintf("%s is compressed with %s, which the package manager of %s cannot read", s.Name, used, s.where()),
				"pack with --compression gzip")}, true
		}
	}
	return sighting{}, false
}

// checkRecords compares each bundle with its record. A tree that is about to be
// shipped has only just been hashed.
func (r *run) checkRecords(ctx context.Context) (findings []Finding, err error) {
	for _, inventory := range r.inventories {
		for _, bundle := range inventory.Bundles {
			if !bundle.Whole || r.StandIns != nil {
				continue
			}
			differences, err := parallel.Map(ctx, bundle.Files, func(file manifest.File) (string, error) {
				return difference(ctx, inventory, inventory.NameOf(bundle, file.Path), file)
			})
			if err != nil {
				return nil, err
			}
			for i, how := range differences {
				if name := inventory.Label(inventory.NameOf(bundle, bundle.Files[i].Path)); how != "" {
					findings = append(findings, Finding{
						Code: code.ModifiedFile, Severity: Error, File: name,
						Message: fmt.Sprintf("%s differs from the record of %s %s: %s", name, bundle.Name, bundle.Version, how),
						Fix:     "unpack or install it again",
					})
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(inventory.Damaged)) {
			label := inventory.Label(name)
			if !slices.ContainsFunc(findings, func(f Finding) bool { return f.File == label }) {
				findings = append(findings, Finding{Code: code.BadLibrary, Severity: Error, File: label, Message: fmt.Sprintf("%s: %v", label, inventory.Damaged[name])})
			}
		}
	}
	return findings, nil
}

// difference says how a file departs from its entry in the record, or "".
func difference(ctx context.Context, inventory *subject.Inventory, name string, want manifest.File) (string, error) {
	info, err := fs.Lstat(inventory.FS, name)
	switch missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR); {
	case want.Config:
		return "", nil
	case missing && isDocumentation(want.Path):
		return "", nil // container images tell the package manager to leave these out
	case missing:
		return "it is missing", nil
	case err != nil:
		return "", fmt.Errorf("%s: %w", inventory.Locate(name), vfs.Cause(err))
	case want.Link != "":
		if link, _ := fs.ReadLink(inventory.FS, name); link != want.Link {
			return "it is not a link to " + want.Link, nil
		}
		return "", nil
	case !info.Mode().IsRegular():
		return "it is not a regular file", nil
	case info.Size() != want.Size:
		return fmt.Sprintf("it has %d bytes, not %d", info.Size(), want.Size), nil
	case fs.FileMode(want.Mode)&0o100 != 0 && info.Mode()&0o100 == 0:
		return "it is not executable", nil
	}
	content := vfs.Content{Size: want.Size, Open: func() (vfs.File, error) { return vfs.OpenAt(inventory.FS, name) }}
	digest, err := content.SHA256(ctx)
	if err != nil {
		return "", fmt.Errorf("%s: %w", inventory.Locate(name), vfs.Cause(err))
	}
	if digest != want.SHA256 {
		return "its contents have changed", nil
	}
	return "", nil
}

func isDocumentation(name string) bool {
	return strings.HasPrefix(name, "share/doc/") || strings.HasPrefix(name, "share/man/") ||
		strings.HasPrefix(name, "share/info/") || strings.HasPrefix(name, "share/locale/")
}
